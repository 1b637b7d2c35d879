// Member 0 holds a lock on the main thread's stack, for which 1 waits; 2 is at a barrier.
#include <omp.h>

#include "settle.h"

namespace sim
{

struct Guarded {
    double total = 0;
    omp_lock_t lock{};
};

template <int Size> class Mesh
{
  public:
    Mesh()
    {
        omp_init_lock(&rows[1].lock);
    }

    void relax(int sweeps)
    {
#pragma omp parallel num_threads(Size) // @region
        {
            const int me = omp_get_thread_num();
            if (me == 0)
                omp_set_lock(&rows[1].lock);
#pragma omp barrier
            arrive(me);
            if (me == 0)
                park();
            if (me == 1)
                omp_set_lock(&rows[1].lock); // @take
#pragma omp barrier                          // @barrier
            rows[0].total += me * sweeps;
        }
    }

  private:
    int width = 12;
    Guarded rows[Size];
};

} // namespace sim

int main()
{
    sim::Mesh<3> mesh;
    expect(3);
    mesh.relax(5); // @call-relax
}
