/* SPDX-License-Identifier: MIT */
#include "names.h"

#include <ctype.h>
#include <setjmp.h>
#include <string.h>

#include "report/frames.h"
#include "util/text.h"

/* A mangled name refers back to its own parts, so its plain form can double with each level of a
   template.  Unlike __cxa_demangle, this form of the demangler, from libsupc++, can be abandoned
   midway: it allocates nothing. */
int demangle_cxx(const char *mangled, void (*add)(const char *piece, size_t length, void *data),
                 void *data) __asm__("__gcclibcxx_demangle_callback");

enum { MAX_NAME_SIZE = 16384 };

struct plain_name {
    char text[MAX_NAME_SIZE];
    size_t length;
    jmp_buf too_long;
};

static void add_piece(const char *piece, size_t length, void *data)
{
    struct plain_name *name = data;
    if (length >= sizeof name->text - name->length)
        longjmp(name->too_long, 1);
    memcpy(name->text + name->length, piece, length);
    name->length += length;
}

static const char *demangle_whole(struct arena *arena, const char *mangled)
{
    struct plain_name name;
    name.length = 0;
    if (setjmp(name.too_long) || demangle_cxx(mangled, add_piece, &name) != 0)
        return NULL;
    return arena_format(arena, "%.*s", (int)name.length, name.text);
}

/* For a name that is too long for the demangler or for us: its scopes and identifier, as far as
   the first template's arguments.  Each is mangled as its length and its letters. */
static const char *demangle_start(struct arena *arena, const char *mangled)
{
    const char *at = mangled + strlen("_Z");
    at += strspn(at, "ZLNKVRO"); /* local, static, nested, and a member function's qualifiers */
    const char *name = starts_with(at, "St") ? "std" : NULL;
    at += name ? strlen("St") : 0;
    bool is_nested = memchr(mangled, 'N', (size_t)(at - mangled));
    for (bool more = true; more && isdigit((unsigned char)*at); more = is_nested) {
        char *letters;
        size_t length = strtoul(at, &letters, 10);
        if (length > strnlen(letters, MAX_NAME_SIZE))
            break;
        name = arena_format(arena, "%s%s%.*s", name ? name : "", name ? "::" : "", (int)length,
                            letters);
        at = letters + length;
        if (strlen(name) > MAX_NAME_SIZE)
            break;
    }
    if (!name)
        return arena_format(arena, "%.*s", MAX_NAME_SIZE, mangled);
    return arena_format(arena, "%s%s", name, *at == 'I' ? "<...>" : "(...)");
}

/* `name` has no suffix such as ".constprop.0". */
static const char *demangle(struct arena *arena, const char *name, const char *file)
{
    if (starts_with(name, "_Z")) {
        const char *whole = demangle_whole(arena, name);
        return whole ? whole : demangle_start(arena, name);
    }
    const char *separator = strstr(name, "_MOD_");
    if (separator && starts_with(name, "__") && separator > name + 2)
        return arena_format(arena, "%.*s::%s", (int)(separator - name - 2), name + 2,
                            separator + strlen("_MOD_"));
    size_t length = strlen(name);
    if (length > 2 && name[length - 1] == '_' && !same_text(name, "MAIN__")
        && file_is_fortran(file))
        return arena_format(arena, "%.*s", (int)length - 1, name);
    return arena_format(arena, "%.*s", MAX_NAME_SIZE, name);
}

const char *name_outlined_suffix(const char *symbol)
{
    return strstr(symbol, "._omp_fn.");
}

const char *name_readable(struct arena *arena, const char *symbol, const char *declared,
                          const char *file)
{
    if (declared && same_text(symbol, "MAIN__"))
        symbol = declared;
    /* What follows the name is a symbol version, or tells apart the compiler's copies of it. */
    size_t length = symbol[0] ? strcspn(symbol + 1, ".@") + 1 : 0;
    const char *name = demangle(arena, arena_format(arena, "%.*s", (int)length, symbol), file);
    const char *outlined = name_outlined_suffix(symbol);
    return outlined ? arena_format(arena, "%s%s", name, outlined) : name;
}
