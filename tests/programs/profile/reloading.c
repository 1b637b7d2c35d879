/* Runs the region of one library until a line of input, and then that of another, which is loaded
   in its place.  With -DKERNEL=NAME this is such a library.  Usage: reloading FIRST SECOND.
   SPDX-License-Identifier: MIT */
#include <dlfcn.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#ifdef KERNEL

__attribute__((noinline)) static void KERNEL(void)
{
#pragma omp parallel num_threads(2)
    for (volatile int i = 0; i < 1000000; i++)
        ;
}

void step(void)
{
    KERNEL();
}

#else

int main(int argc, char **argv)
{
    dlopen("libgomp.so.1", RTLD_NOW); /* which must outlast its pool */
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        void (*step)(void) = (void (*)(void))dlsym(library, "step");
        step();
        printf(i == 1 ? "READY %d\n" : "RELOADED %d\n", (int)getpid());
        fflush(stdout);
        while (poll(&(struct pollfd){.events = POLLIN}, 1, 0) == 0)
            step();
        getchar();
        dlclose(library);
    }
    return 0;
}

#endif
