#include "environment.h"

#include <string.h>

enum {
    MAX_STRING_BYTES = 8 << 20, /* of arguments and environment; Linux allows 6 MiB */
    MAX_VARIABLES = 1 << 16,
    MAX_ENTRY_SIZE = 1024,
    MAX_WORDS_TO_ARGC = 32, /* a static s390x program needs 23 */
    SMALLEST_PAGE = 4096,
    STACK_END_ZEROS = 5 /* the last string's terminator, then a null word */
};

/* What the kernel put at the top of the stack: arguments, environment and the program's path.
   setenv and unsetenv change the pointers to these strings, never the strings. */
struct stack_strings {
    ompd_addr_t address;
    struct gompd_text text;
    uint64_t argc;
    bool had_variables;
};

static bool starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

/* The three left out can be long, and libgomp's memory always has them. */
static bool is_wanted(const char *entry)
{
    return (starts_with(entry, "OMP_") || starts_with(entry, "GOMP_"))
           && !starts_with(entry, "OMP_PLACES") && !starts_with(entry, "GOMP_CPU_AFFINITY")
           && !starts_with(entry, "OMP_AFFINITY_FORMAT");
}

static ompd_rc_t keep_if_wanted(const char *entry, struct gompd_text *environment)
{
    if (!is_wanted(entry))
        return ompd_rc_ok;
    return gompd_text_add_bytes(environment, entry, strlen(entry) + 1);
}

static ompd_rc_t read_pointer_variable(struct gompd_target *target, const char *name,
                                       ompd_addr_t *value)
{
    ompd_addr_t address;
    TRY(gompd_find_symbol(target, GOMPD_ANYWHERE, name, &address));
    TRY(gompd_read_pointer(target, address, 0, value));
    return *value ? ompd_rc_ok : ompd_rc_unavailable;
}

/* Unavailable unless argc, argv and envp start at `vector`. */
static ompd_rc_t match_vectors(struct gompd_target *target, ompd_addr_t vector,
                               struct stack_strings *strings)
{
    ompd_addr_t argc;
    ompd_addr_t first;
    ompd_addr_t word;
    TRY(gompd_read_pointer(target, vector, 0, &argc));
    TRY(gompd_read_pointer(target, vector, 1, &first));
    if (argc == 0 || first <= vector || first - vector > MAX_STRING_BYTES
        || argc >= (first - vector) / gompd_facts(target)->pointer_size)
        return ompd_rc_unavailable;
    TRY(gompd_read_pointer(target, vector, argc + 1, &word));
    if (word)
        return ompd_rc_unavailable;
    TRY(gompd_read_pointer(target, vector, argc + 2, &word));
    strings->address = first;
    strings->argc = argc;
    strings->had_variables = word != 0;
    return ompd_rc_ok;
}

/* __libc_stack_end points at argc, or a few words below it. */
static ompd_rc_t find_stack_strings(struct gompd_target *target, struct stack_strings *strings)
{
    ompd_addr_t vector;
    TRY(read_pointer_variable(target, "__libc_stack_end", &vector));
    ompd_rc_t rc = ompd_rc_unavailable;
    for (int i = 0; i < MAX_WORDS_TO_ARGC && rc == ompd_rc_unavailable; i++) {
        rc = match_vectors(target, vector, strings);
        vector += gompd_facts(target)->pointer_size;
    }
    return rc;
}

/* Page by page, so as not to read past the stack's end. */
static ompd_rc_t read_stack_strings(struct gompd_target *target, struct stack_strings *strings)
{
    static const char end[STACK_END_ZEROS];
    struct gompd_text *text = &strings->text;
    TRY(find_stack_strings(target, strings));
    while (text->length < MAX_STRING_BYTES) {
        char page[SMALLEST_PAGE];
        ompd_addr_t address = strings->address + text->length;
        size_t size = SMALLEST_PAGE - address % SMALLEST_PAGE;
        TRY(gompd_read_bytes(target, address, size, page));
        TRY(gompd_text_add_bytes(text, page, size));
        if (text->length >= sizeof end
            && memcmp(text->bytes + text->length - sizeof end, end, sizeof end) == 0)
            return ompd_rc_ok;
    }
    return ompd_rc_unavailable;
}

/* Unavailable if the program wiped the strings, as setproctitle does. */
static ompd_rc_t collect_initial(const struct stack_strings *strings,
                                 struct gompd_text *environment)
{
    bool has_variables = false;
    uint64_t index = 0;
    for (size_t at = 0; at < strings->text.length; index++) {
        const char *entry = strings->text.bytes + at;
        if (index >= strings->argc) {
            has_variables = has_variables || strchr(entry, '=');
            TRY(keep_if_wanted(entry, environment));
        }
        at += strlen(entry) + 1;
    }
    return has_variables || !strings->had_variables ? ompd_rc_ok : ompd_rc_unavailable;
}

static ompd_rc_t collect_entry(struct gompd_target *target, const struct stack_strings *strings,
                               ompd_addr_t address, struct gompd_text *environment)
{
    if (address - strings->address < strings->text.length)
        return keep_if_wanted(strings->text.bytes + (address - strings->address), environment);
    char entry[MAX_ENTRY_SIZE];
    ompd_rc_t rc = gompd_read_string(target, address, entry, sizeof entry);
    if (rc == ompd_rc_incomplete)
        return is_wanted(entry) ? ompd_rc_unavailable : ompd_rc_ok;
    TRY(rc);
    return keep_if_wanted(entry, environment);
}

static ompd_rc_t collect_present(struct gompd_target *target, const struct stack_strings *strings,
                                 struct gompd_text *environment)
{
    ompd_addr_t entries;
    TRY(read_pointer_variable(target, "environ", &entries));
    for (uint64_t i = 0; i < MAX_VARIABLES; i++) {
        ompd_addr_t entry;
        TRY(gompd_read_pointer(target, entries, i, &entry));
        if (!entry)
            return ompd_rc_ok;
        TRY(collect_entry(target, strings, entry, environment));
    }
    return ompd_rc_unavailable;
}

static ompd_rc_t collect(struct gompd_target *target, struct stack_strings *strings,
                         struct gompd_environments *found)
{
    TRY(read_stack_strings(target, strings));
    TRY(collect_initial(strings, &found->candidates[found->count++]));
    if (gompd_facts(target)->loaded_with_program)
        return ompd_rc_ok;
    return collect_present(target, strings, &found->candidates[found->count++]);
}

ompd_rc_t gompd_environments_read(struct gompd_target *target, struct gompd_environments *found)
{
    struct stack_strings strings = {0};
    *found = (struct gompd_environments){0};
    ompd_rc_t rc = collect(target, &strings, found);
    gompd_text_clear(&strings.text);
    if (rc != ompd_rc_ok)
        gompd_environments_clear(found);
    return rc == ompd_rc_unavailable ? ompd_rc_ok : rc;
}

void gompd_environments_clear(struct gompd_environments *environments)
{
    while (environments->count)
        gompd_text_clear(&environments->candidates[--environments->count]);
}

const char *gompd_environment_next(const struct gompd_text *environment, const char *name,
                                   const char *suffix, size_t *cursor)
{
    while (*cursor < environment->length) {
        const char *entry = environment->bytes + *cursor;
        *cursor += strlen(entry) + 1;
        if (!starts_with(entry, name) || !starts_with(entry + strlen(name), suffix))
            continue;
        const char *rest = entry + strlen(name) + strlen(suffix);
        if (*rest == '=')
            return rest + 1;
    }
    return NULL;
}
