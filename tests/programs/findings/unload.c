/* Runs a region in the library named, and unloads that, and libgomp with it, when told to. */
#include "scene.h"

#include <dlfcn.h>

int main(int argc, char **argv)
{
    alarm(SCENE_SECONDS);
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    int (*count_threads)(void) = library ? (int (*)(void))dlsym(library, "count_threads") : NULL;
    if (!count_threads)
        return 2;
    progress = count_threads();
    ready();
    getchar();
    dlclose(library);
    puts("UNLOADED");
    fflush(stdout);
    pause();
    return 0;
}
