/* Preloaded into ompstack, this makes its tracing thread crash. */
#include <stdlib.h>

long ptrace(void)
{
    abort();
}
