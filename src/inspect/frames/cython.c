/* A name is a prefix, each package, module and class as its length and its letters, and the
   function.  One that Python can call has a serial number before it, which looks like a length.
   SPDX-License-Identifier: MIT */
#include "cython.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "util/numbers.h"
#include "util/text.h"

#define DIGITS "0123456789"

enum { MAX_SCOPES = 32 };

struct piece {
    const char *text;
    int length;
};

/* Each version of a function with fused types is numbered: __pyx_fuse_0_1__pyx_f_... */
static const char *skip_fused(const char *name)
{
    static const char fused[] = "__pyx_fuse_";
    if (!starts_with(name, fused))
        return name;
    name += strlen(fused);
    name += strspn(name, DIGITS);
    while (name[0] == '_' && isdigit((unsigned char)name[1]))
        name += 1 + strspn(name + 1, DIGITS);
    return name;
}

static const struct prefix {
    const char *text;
    bool is_numbered;
    const char *method; /* where the name is a class's */
} prefixes[] = {
    {"__pyx_f_", false, ""},
    {"__pyx_pf_", true, ""},
    {"__pyx_pw_", true, ""},
    {"__pyx_gb_", true, ""},
    {"__pyx_getprop_", false, ""},
    {"__pyx_setprop_", false, ""},
    {"__pyx_tp_new_", false, ".__new__"},
    {"__pyx_tp_dealloc_", false, ".__dealloc__"},
};

static const struct prefix *find_prefix(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(name, prefixes[i].text))
            return &prefixes[i];
    return NULL;
}

/* Takes "7sklearn_" if something follows it before `end`. */
static bool take_scope(const char **at, const char *end, struct piece *scope)
{
    char *letters;
    size_t length = isdigit((unsigned char)**at) ? strtoul(*at, &letters, 10) : 0;
    if (!length || length >= (size_t)(end - letters) || letters + length + 1 == end
        || letters[length] != '_')
        return false;
    *scope = (struct piece){letters, (int)length};
    *at = letters + length + 1;
    return true;
}

static bool names_module(struct piece scope, const char *module)
{
    const char *file = module ? path_base(module) : "";
    return strncmp(file, scope.text, (size_t)scope.length) == 0 && file[scope.length] == '.';
}

/* "4load_data" may be function 4, load_data, or `data` in the scope `load`.  It is a scope if a
   number follows, or if it is spelled as classes are. */
static bool is_inner_scope(struct piece scope, const char *rest)
{
    return isdigit((unsigned char)*rest)
           || isupper((unsigned char)scope.text[strspn(scope.text, "_")]);
}

const char *cython_name(struct arena *arena, const char *name, const char *module)
{
    const struct prefix *prefix = name ? find_prefix(skip_fused(name)) : NULL;
    if (!prefix)
        return name;
    const char *start = skip_fused(name) + strlen(prefix->text);
    /* The wrapper of a fused function has all of that one's name as its own. */
    const char *wrapped = strstr(start, "__pyx_f_");
    if (wrapped) {
        prefix = find_prefix(wrapped);
        start = wrapped + strlen(prefix->text);
    }
    const char *end = start + strcspn(start, ".(");
    const char *at = NULL;
    struct piece scope;
    struct piece own = {0};
    /* A package may have the name of a module within it, so the last that matches is the module. */
    const char *next = start;
    for (size_t i = 0; i < MAX_SCOPES && take_scope(&next, end, &scope); i++)
        if (names_module(scope, module)) {
            own = scope;
            at = next;
        }
    /* Several modules may be linked into one file: then all of the path is shown. */
    if (!at) {
        at = start;
        if (!take_scope(&at, end, &own))
            return name;
    }
    const char *path = arena_format(arena, "%.*s", own.length, own.text);
    next = at;
    for (size_t i = 0; i < MAX_SCOPES && take_scope(&next, end, &scope)
                       && (!prefix->is_numbered || is_inner_scope(scope, next));
         i++, at = next)
        path = arena_format(arena, "%s.%.*s", path, scope.length, scope.text);
    at = skip_fused(at + strspn(at, DIGITS));
    const char *outlined = strstr(end, "._omp_fn.");
    return arena_format(arena, "%s.%.*s%s%s", path, (int)(end - at), at, prefix->method,
                        outlined ? outlined : "");
}
