/* Has no OpenMP of its own: loads the libraries that it is given, and rests. */
#include <dlfcn.h>

#include "ready.h"

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (!dlopen(argv[i], RTLD_NOW)) {
            puts(dlerror());
            return 1;
        }
    }
    ready();
    rest();
}
