/* SPDX-License-Identifier: MIT */
#include "libarchive.h"

#include <dlfcn.h>

struct libarchive libarchive;

/* It stays loaded.  The second place is where it was when gompd was built. */
bool libarchive_load(void)
{
    static bool is_loaded;
    if (is_loaded)
        return true;
    void *library = dlopen(LIBARCHIVE_NAME, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        library = dlopen(LIBARCHIVE_LIBDIR "/" LIBARCHIVE_NAME, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return false;
    is_loaded = true;
#define FIND(name) is_loaded &= (libarchive.name = dlsym(library, "archive_" #name)) != NULL;
    EACH_LIBARCHIVE_FUNCTION(FIND)
#undef FIND
    return is_loaded;
}
