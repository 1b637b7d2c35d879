/* A program without MPI.  Usage: host [MODULE ARGUMENT...]
   It says whether it finds MPI, in each way that libraries try.  Then it loads MODULE for itself
   alone, as an interpreter would, says so again, and calls the module's main. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

extern int MPI_Init(int *argc, char ***argv) __attribute__((weak));
extern int MPI_Abort(int comm, int status) __attribute__((weak));

static void probe(void)
{
    printf("found %d %d %d %d\n", MPI_Init != NULL, MPI_Abort != NULL,
           dlsym(RTLD_DEFAULT, "MPI_Init") != NULL, dlsym(RTLD_NEXT, "PMPI_Abort") != NULL);
}

int main(int argc, char **argv)
{
    probe();
    if (argc < 2)
        return 0;
    void *module = dlopen(argv[1], RTLD_LAZY | RTLD_LOCAL);
    int (*module_main)(int, char **) = module ? dlsym(module, "main") : NULL;
    if (!module_main) {
        fprintf(stderr, "%s\n", dlerror());
        return 2;
    }
    probe();
    return module_main(argc - 1, argv + 1);
}
