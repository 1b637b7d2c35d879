/* Preloaded into a debugger: makes one allocation of libgompd-inspect.so's fail. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

/* Counts that library's allocations down, and the one that reaches 0 fails. */
long allocations_left;

void *real_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *memory, size_t size) __asm__("__libc_realloc");

static bool fails(const void *caller)
{
    Dl_info module;
    return allocations_left > 0 && dladdr(caller, &module)
           && strstr(module.dli_fname, "libgompd-inspect") && --allocations_left == 0;
}

void *calloc(size_t count, size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : real_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : real_realloc(memory, size);
}
