/* Loads a library and unloads it, then loads it again and calls argv[2].  A line of input comes
   before each step but the first. */
#include <dlfcn.h>

#include "ready.h"

int main(int argc, char **argv)
{
    void *library = argc == 3 && omp_get_max_threads() ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!library)
        return 1;
    ready();
    getchar();
    dlclose(library);
    puts("unloaded");
    fflush(stdout);
    getchar();
    ((void (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), argv[2]))();
    return 0;
}
