// A region in a function whose mangled name is longer than the 511 bytes of a gompd_symbol_t.
#include <utility>

#include "ready.h"

namespace simulation
{
template <int... Stencil>
__attribute__((noinline)) void assemble_system(std::integer_sequence<int, Stencil...>)
{
#pragma omp parallel num_threads(2)
    {
        ready_when_all(2);
        rest();
    }
}
} // namespace simulation

int main()
{
    simulation::assemble_system(std::make_integer_sequence<int, 150>());
}
