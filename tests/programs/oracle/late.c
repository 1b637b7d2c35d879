/* Loads OpenMP by dlopen: late LIBRARY SCENE [NAME=VALUE]... -- [NAME=VALUE]...

   The first settings are made before libgomp starts, the others after it. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char **put_settings(char **words)
{
    for (; *words && strcmp(*words, "--") != 0; words++)
        putenv(*words);
    return *words ? words + 1 : words;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return EXIT_FAILURE;
    char **later = put_settings(argv + 3);
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        return EXIT_FAILURE;
    }
    put_settings(later);
    int (*play)(int, char **) = (int (*)(int, char **))dlsym(library, "main");
    return play(2, argv + 1);
}
