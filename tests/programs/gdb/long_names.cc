// A thread waits for its own lock in a function whose name is long.  The mangled name of
// assemble<Wide> has over 511 bytes.  That of assemble<Tree<N>::type> is short, but the demangled
// one doubles with each level.
#include <omp.h>
#include <utility>

#include "settle.h"

template <class Left, class Right> struct Sum {
};
template <int N> struct Tree {
    using type = Sum<typename Tree<N - 1>::type, typename Tree<N - 1>::type>;
};
template <> struct Tree<0> {
    using type = double;
};
using Wide = std::make_integer_sequence<int, 130>;

static omp_lock_t lock;

template <class Expression> void assemble()
{
#pragma omp parallel num_threads(2) // @region
    {
        arrive(omp_get_thread_num());
        omp_set_lock(&lock); // @lock
    }
}

int main()
{
    omp_init_lock(&lock);
    omp_set_lock(&lock);
    expect(2);
#ifdef LEVELS
    assemble<Tree<LEVELS>::type>();
#else
    assemble<Wide>();
#endif
}
