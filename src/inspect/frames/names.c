/* SPDX-License-Identifier: MIT */
#include "names.h"

#include "util/table.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The C++ ABI fixes this name, and declares it in no C header. */
char *demangle_cxx(const char *mangled, char *buffer, size_t *length,
                   int *status) __asm__("__cxa_demangle");

const char *name_outlined_suffix(const char *symbol)
{
    return strstr(symbol, "._omp_fn.");
}

bool name_is_fortran_file(const char *file)
{
    static const char *const extensions[] = {".f",   ".for", ".fpp", ".ftn", ".f77",
                                             ".f90", ".f95", ".f03", ".f08"};
    const char *extension = file ? strrchr(file, '.') : NULL;
    for (size_t i = 0; extension && i < COUNT_OF(extensions); i++)
        if (strcasecmp(extension, extensions[i]) == 0)
            return true;
    return false;
}

/* `name` has no suffix such as ".constprop.0". */
static const char *demangle(struct report *report, const char *name, const char *file)
{
    if (strncmp(name, "_Z", 2) == 0) {
        int status;
        char *plain = demangle_cxx(name, NULL, NULL, &status);
        const char *result = plain ? report_copy(report, plain) : name;
        free(plain);
        return result;
    }
    const char *separator = strstr(name, "_MOD_");
    if (separator && strncmp(name, "__", 2) == 0 && separator > name + 2)
        return report_format(report, "%.*s::%s", (int)(separator - name - 2), name + 2,
                             separator + strlen("_MOD_"));
    size_t length = strlen(name);
    if (name_is_fortran_file(file) && length > 2 && name[length - 1] == '_'
        && strcmp(name, "MAIN__") != 0)
        return report_format(report, "%.*s", (int)length - 1, name);
    return name;
}

const char *name_readable(struct report *report, const char *symbol, const char *declared,
                          const char *file)
{
    if (declared && strcmp(symbol, "MAIN__") == 0)
        symbol = declared;
    /* What follows the name is a symbol version, or tells apart the compiler's copies of it. */
    size_t length = symbol[0] ? strcspn(symbol + 1, ".@") + 1 : 0;
    const char *name = report_format(report, "%.*s", (int)length, symbol);
    name = name ? demangle(report, name, file) : NULL;
    const char *outlined = name_outlined_suffix(symbol);
    return name && outlined ? report_format(report, "%s%s", name, outlined) : name;
}
