/* Loads a library into a namespace of its own, with a second libgomp and a second libc. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    void *library = argc == 2 ? dlmopen(LM_ID_NEWLM, argv[1], RTLD_NOW) : NULL;
    if (!library)
        return 1;
    ((int (*)(void))dlsym(library, "count_threads"))();
    printf("READY %d\n", getpid());
    fflush(stdout);
    pause();
}
