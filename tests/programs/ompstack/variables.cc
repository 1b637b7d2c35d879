// Each worker waits for a lock that is kept in another kind of C++ variable.
#include <array>
#include <mutex>

#include "ready.h"

namespace solver
{
struct Empty {
};
struct Base {
    omp_lock_t inherited;
};
struct Block : Empty, Base {
    std::mutex mutex;
    static omp_lock_t shared;
};
omp_lock_t Block::shared;
std::array<Block, 3> blocks;
} // namespace solver

int main()
{
    using solver::blocks;
    omp_lock_t *locks[] = {&blocks[2].inherited, &solver::Block::shared};
    for (omp_lock_t *lock : locks) {
        omp_init_lock(lock);
        omp_set_lock(lock);
    }
    blocks[1].mutex.lock();
#pragma omp parallel num_threads(4)
    {
        int index = omp_get_thread_num() - 1;
        ready_when_all(4);
        if (index < 0)
            rest();
        else if (index < 2)
            omp_set_lock(locks[index]);
        else
            blocks[1].mutex.lock();
    }
    return 0;
}
