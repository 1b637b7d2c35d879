/* A program without OpenMP that uses builds of module.c as its arguments say:
     local:PATH  global:PATH  lazy:PATH   open one, which becomes the current module
     sum  tails                           call every open module
     cross                                call the current module from inside the first
     close                                stop the current module's workers, and close it
     probe                                look for libgomp, as libraries do
     park                                 wait inside the current module's region */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

extern void GOMP_parallel(void) __attribute__((weak));
extern void omp_set_lock(void) __attribute__((weak));

enum { MAX_MODULES = 8 };

static void *modules[MAX_MODULES];
static int count;

static void open_module(const char *word)
{
    int mode = word[0] == 'g' ? RTLD_NOW | RTLD_GLOBAL : word[1] == 'a' ? RTLD_LAZY : RTLD_NOW;
    if (!(modules[count++] = dlopen(strchr(word, ':') + 1, mode))) {
        puts(dlerror());
        exit(1);
    }
}

static void park(void)
{
    printf("READY %d\n", getpid());
    fflush(stdout);
    pause();
}

static long around(void *module, void (*call)(void))
{
    return ((long (*)(void (*)(void)))dlsym(module, "around"))(call);
}

static void call_module(const char *word, void *module)
{
    if (strcmp(word, "sum") == 0)
        printf("sum %ld\n", ((long (*)(void))dlsym(module, "sum"))());
    for (int again = 0; strcmp(word, "tails") == 0 && again < 2; again++) {
        ((void (*)(void))dlsym(module, "tail_critical"))();
        ((void (*)(void))dlsym(module, "tail_loop"))();
    }
}

static void close_module(void)
{
    enum { PAUSE_HARD = 2 };
    void *module = modules[--count];
    ((int (*)(int))dlsym(module, "omp_pause_resource_all"))(PAUSE_HARD);
    Dl_info runtime;
    dladdr(dlsym(module, "omp_get_level"), &runtime);
    char *path = strdup(runtime.dli_fname);
    dlclose(module);
    printf("runtime %s\n", dlopen(path, RTLD_NOLOAD | RTLD_LAZY) ? "kept" : "unloaded");
    free(path);
}

int main(int argc, char **argv)
{
    for (char **word = argv + 1; word < argv + argc; word++) {
        if (strchr(*word, ':'))
            open_module(*word);
        else if (strcmp(*word, "close") == 0)
            close_module();
        else if (strcmp(*word, "cross") == 0)
            printf("cross %ld\n", around(modules[0], dlsym(modules[count - 1], "tail_critical"))
                                      + around(modules[0], dlsym(modules[count - 1], "tail_loop")));
        else if (strcmp(*word, "park") == 0)
            around(modules[count - 1], park);
        else if (strcmp(*word, "probe") == 0)
            printf("found %d\n", !!GOMP_parallel + !!omp_set_lock
                                     + !!dlsym(RTLD_DEFAULT, "GOMP_parallel")
                                     + !!dlsym(RTLD_DEFAULT, "GOMP_barrier"));
        else
            for (int i = 0; i < count; i++)
                call_module(*word, modules[i]);
    }
    return 0;
}
