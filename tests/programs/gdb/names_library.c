/* Names its arguments as its OMPD libraries.  Built with -DLIBRARY, it is one that only leaves a
   sign of having been loaded. */
#include <stdio.h>

#ifdef LIBRARY

__attribute__((constructor)) static void loaded(void)
{
    (void)fputs("THE LIBRARY WAS LOADED\n", stderr);
}

#else

#include <omp.h>

char **ompd_dll_locations;

static __attribute__((noinline)) int named(void)
{
    return omp_get_thread_num();
}

int main(int argc, char **argv)
{
    (void)argc;
    ompd_dll_locations = argv + 1;
    return named();
}

#endif
