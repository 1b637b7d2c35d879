/* Runs the region of one library until a line of input, and then that of another, which is loaded
   in its place.  With -DKERNEL=NAME this is such a library.  Usage: reloading FIRST SECOND.
   SPDX-License-Identifier: MIT */
#include <dlfcn.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#ifdef KERNEL

/* One lasting region: on a busy machine, short ones may be seen only at their barriers. */
__attribute__((noinline)) static void KERNEL(const char *greeting)
{
#pragma omp parallel num_threads(2)
    {
#pragma omp single nowait
        dprintf(STDOUT_FILENO, "%s %d\n", greeting, (int)getpid());
        while (poll(&(struct pollfd){.events = POLLIN}, 1, 0) == 0)
            for (volatile int i = 0; i < 1000000; i++)
                ;
    }
}

void run(const char *greeting)
{
    KERNEL(greeting);
}

#else

int main(int argc, char **argv)
{
    dlopen("libgomp.so.1", RTLD_NOW); /* which must outlast its pool */
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        void (*run)(const char *) = (void (*)(const char *))dlsym(library, "run");
        run(i == 1 ? "READY" : "RELOADED");
        getchar();
        dlclose(library);
    }
    return 0;
}

#endif
