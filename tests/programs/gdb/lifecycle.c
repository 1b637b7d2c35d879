/* Does not link libgomp.  It loads argv[1], runs a region there, and then forks a child that runs
   another.  Built with -DREGION, it is that library. */
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef REGION

static _Atomic int members;

__attribute__((noinline)) void in_region(void)
{
    members++;
}

void region(int size)
{
#pragma omp parallel num_threads(size)
    in_region();
}

#else

static __attribute__((noinline)) void reach(int stage)
{
    __asm__ volatile("" : : "r"(stage));
}

int main(int argc, char **argv)
{
    reach(1);
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!library)
        return 0;
    void (*region)(int) = (void (*)(int))dlsym(library, "region");
    reach(2);
    region(argc);
    reach(3);
    if (fork() == 0) {
        reach(4);
        region(argc);
    }
    wait(NULL);
    return 0;
}

#endif
