/* Like an interpreter, it is not linked with libgomp.  It loads copies of one OpenMP library, and
   runs a region in each.

   many_libraries DIRECTORY COUNT [close|stay]     loads DIRECTORY/0.so and so on

   With `close` it also unloads every other one, and with `stay` it does not end.  With
   -DLIBRARY, this is that library. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef LIBRARY
int count_threads(void)
{
    int count = 0;
#pragma omp parallel num_threads(1)
#pragma omp critical
    count++;
    return count;
}
#else
int main(int argc, char **argv)
{
    int total = 0;
    for (int i = 0; i < atoi(argv[2]); i++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/%d.so", argv[1], i);
        void *library = dlopen(path, RTLD_NOW);
        if (!library) {
            puts(dlerror());
            return 1;
        }
        total += ((int (*)(void))dlsym(library, "count_threads"))();
        if (argc > 3 && strcmp(argv[3], "close") == 0 && i % 2)
            dlclose(library);
    }
    printf("%d regions\n", total);
    if (argc > 3 && strcmp(argv[3], "stay") == 0) {
        printf("READY %d\n", (int)getpid());
        fflush(stdout);
        pause();
    }
    return 0;
}
#endif
