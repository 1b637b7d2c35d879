/* A self-deadlock in functions with very long names.  With "doubling", the mangled name is short,
   and its plain form doubles with each of DEPTH levels.  With "wide", the mangled name has about
   WIDTH times 20 bytes. */
#include <cstdio>
#include <cstring>
#include <omp.h>
#include <unistd.h>
#include <utility>

#ifndef DEPTH
#define DEPTH 1
#endif
#ifndef WIDTH
#define WIDTH 1
#endif

static omp_lock_t lock;

namespace mesh
{
template <class Left, class Right> struct Sum {
};
template <int N> struct Tree {
    using type = Sum<typename Tree<N - 1>::type, typename Tree<N - 1>::type>;
};
template <> struct Tree<0> {
    using type = double;
};
template <long N> struct Element {
};

template <class... Parts> __attribute__((noipa)) void assemble_system(Parts...)
{
#pragma omp parallel num_threads(16)
    {
        omp_set_lock(&lock);
        asm volatile("");
    }
    asm volatile("");
}

template <size_t... N> void widen(std::index_sequence<N...>)
{
    assemble_system(Element<1000000000 + N>()...);
}
} // namespace mesh

int main(int, char **argv)
{
    omp_init_lock(&lock);
    printf("READY %d\n", getpid());
    fflush(stdout);
    if (strcmp(argv[1], "doubling") == 0)
        mesh::assemble_system(mesh::Tree<DEPTH>::type());
    else
        mesh::widen(std::make_index_sequence<WIDTH>());
}
