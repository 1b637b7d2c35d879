/* Which release this libgomp is, and the three sources of its layout. */
#include "target.h"

#include <string.h>

#include "lost_agent.h"

/* No struct of libgomp's or the agent's comes near this size. */
enum { MAX_TYPE_SIZE = 1 << 20 };

enum {
#define TYPE(id, name) COUNTED_##id,
#define FIELD(id, type, member, flag) COUNTED_##id,
#include "fields.def"
#undef TYPE
#undef FIELD
    FIRST_AGENT_FIELD
};

static const struct release {
    int major;
    const char *markers[2];
} releases[] = {
#define RELEASE(major, marker, another) {major, {#marker, #another}},
#include "releases.def"
#undef RELEASE
};

static const struct table {
    int first;
    int last;
    struct row {
        bool present;
        uint16_t offset[2]; /* 64-bit, 32-bit */
        uint16_t size[2];
    } rows[FIRST_AGENT_FIELD];
} tables[] = {
#define AT(id, offset, size, offset32, size32)                                                     \
    [F_##id] = {true, {offset, offset32}, {size, size32}},
#define LAYOUT(first, last, ...) {first, last, {__VA_ARGS__}},
#include "layouts.def"
#undef LAYOUT
#undef AT
};

/* ---- The release ---- */

static ompd_rc_t find_release(struct gompd_target *target)
{
    for (size_t i = COUNT_OF(releases); i--;) {
        for (size_t m = 0; m < COUNT_OF(releases[i].markers); m++) {
            ompd_addr_t address;
            ompd_rc_t rc = gompd_libgomp_export(target, releases[i].markers[m], &address);
            if (rc == ompd_rc_unavailable)
                continue;
            target->facts.gcc_major = target->facts.gcc_at_least = releases[i].major;
            return rc;
        }
    }
    return gompd_refuse_old_release(target);
}

static bool seems_newer(const struct gompd_target *target)
{
    const struct release *newest = &releases[COUNT_OF(releases) - 1];
    return target->facts.gcc_at_least == newest->major && target->symbols.exports_known
           && target->symbols.libgomp.version_count > NEWEST_VERSION_COUNT;
}

/* ---- Sources.  Each describes one field, or is unavailable. ---- */

struct source {
    ompd_rc_t (*describe)(struct gompd_target *target, const struct source *source,
                          enum gompd_field field, uint64_t *offset, uint64_t *size);
    ompd_addr_t file; /* an address in the file that describes */
    const char *refusal;
};

static bool is_type(enum gompd_field field)
{
    return gompd_fields[field].type == field;
}

static void name_field(char name[GOMPD_MAX_SYMBOL], const char *prefix, enum gompd_field field,
                       const char *separator)
{
    name[0] = '\0';
    gompd_append(name, GOMPD_MAX_SYMBOL, prefix);
    gompd_append(name, GOMPD_MAX_SYMBOL, gompd_fields[gompd_fields[field].type].name);
    if (!is_type(field)) {
        gompd_append(name, GOMPD_MAX_SYMBOL, separator);
        gompd_append(name, GOMPD_MAX_SYMBOL, gompd_fields[field].name);
    }
}

static ompd_rc_t read_symbol(struct gompd_target *target, const struct source *source,
                             const char *prefix, enum gompd_field field, uint64_t *value)
{
    char name[GOMPD_MAX_SYMBOL];
    ompd_addr_t address;
    name_field(name, prefix, field, "_");
    TRY(gompd_export_near(target, source->file, name, &address));
    return gompd_read_integer(target, address, sizeof *value, value);
}

static ompd_rc_t from_symbols(struct gompd_target *target, const struct source *source,
                              enum gompd_field field, uint64_t *offset, uint64_t *size)
{
    if (!is_type(field))
        TRY(read_symbol(target, source, "gompd_query_address_", field, offset));
    return read_symbol(target, source, "gompd_query_size_", field, size);
}

static ompd_rc_t from_types(struct gompd_target *target, const struct source *source,
                            enum gompd_field field, uint64_t *offset, uint64_t *size)
{
    const gompd_tool_callbacks_t *tool = &gompd_tool.extension;
    const char *type = gompd_fields[gompd_fields[field].type].name;
    ompd_address_space_context_t *context = target->facts.context;
    if (!tool->get_type_size || !tool->get_member)
        return ompd_rc_unavailable;
    ompd_rc_t rc = is_type(field) ? tool->get_type_size(context, source->file, type, size)
                                  : tool->get_member(context, source->file, type,
                                                     gompd_fields[field].name, offset, size);
    return rc == ompd_rc_ok || rc == ompd_rc_nomem ? rc : ompd_rc_unavailable;
}

static ompd_rc_t from_table(struct gompd_target *target, const struct source *source,
                            enum gompd_field field, uint64_t *offset, uint64_t *size)
{
    (void)source;
    int major = target->facts.gcc_at_least;
    bool narrow = target->facts.pointer_size == 4;
    for (const struct table *table = tables; table < tables + COUNT_OF(tables); table++) {
        if (table->first <= major && major <= table->last && table->rows[field].present) {
            *offset = table->rows[field].offset[narrow];
            *size = table->rows[field].size[narrow];
            return ompd_rc_ok;
        }
    }
    return ompd_rc_unavailable;
}

static ompd_rc_t load_field(struct gompd_target *target, const struct source *source,
                            enum gompd_field field)
{
    uint64_t offset = 0;
    uint64_t size = 0;
    target->layout[field] = (struct gompd_extent){0};
    TRY(source->describe(target, source, field, &offset, &size));
    uint64_t room = is_type(field) ? MAX_TYPE_SIZE : gompd_sizeof(target, gompd_fields[field].type);
    if (size > room || offset > room - size || (is_type(field) && !size))
        return ompd_rc_unavailable;
    target->layout[field] = (struct gompd_extent){(uint32_t)offset, (uint32_t)size, true};
    return ompd_rc_ok;
}

/* Unavailable if the source knows nothing of libgomp. */
static ompd_rc_t load_fields(struct gompd_target *target, const struct source *source)
{
    TRY(load_field(target, source, F_THREAD));
    for (int field = 0; field < FIRST_AGENT_FIELD; field++)
        TRY(gompd_optional(load_field(target, source, field)));
    return ompd_rc_ok;
}

static bool agrees_with_table(struct gompd_target *target)
{
    for (int field = 0; field < FIRST_AGENT_FIELD; field++) {
        uint64_t offset;
        uint64_t size;
        if (gompd_has(target, field)
            && (from_table(target, NULL, field, &offset, &size) != ompd_rc_ok
                || offset != gompd_at(target, field, 0) || size != gompd_sizeof(target, field)))
            return false;
    }
    return true;
}

/* Also unavailable if the source knows only a part, and the table says the same of that part, as
   when a static link leaves types out.  Otherwise what it lacks has been renamed or removed. */
static ompd_rc_t load_layout(struct gompd_target *target, const struct source *source)
{
    TRY(load_fields(target, source));
    for (int field = 0; field < FIRST_AGENT_FIELD; field++) {
        if (gompd_has(target, field) || gompd_fields[field].flag == GOMPD_OPTIONAL)
            continue;
        if (source->describe != from_table && !seems_newer(target) && agrees_with_table(target))
            return ompd_rc_unavailable;
        char name[GOMPD_MAX_SYMBOL];
        name_field(name, "", field, ".");
        return gompd_refuse(target, source->refusal, name);
    }
    return ompd_rc_ok;
}

static ompd_rc_t load_from_symbols(struct gompd_target *target)
{
    static const char probe[] = "gompd_query_size_gomp_thread";
    struct source source = {from_symbols, 0,
                            "The target's gompd_query_ symbols do not describe %s; export all that "
                            "this version of gompd reads, or none."};
    ompd_rc_t rc = gompd_libgomp_export(target, probe, &source.file);
    if (rc == ompd_rc_unavailable) {
        /* The program may describe its libgomp, but another libgomp may not. */
        ompd_addr_t other;
        TRY(gompd_any_export(target, probe, &source.file));
        rc = gompd_export_near(target, source.file, "GOMP_PLUGIN_fatal", &other);
        if (rc == ompd_rc_ok && other != target->facts.code)
            return ompd_rc_unavailable;
    }
    TRY(gompd_optional(rc));
    return load_layout(target, &source);
}

static ompd_rc_t load_libgomp(struct gompd_target *target)
{
    struct gompd_facts *facts = &target->facts;
    facts->layout_source = gompd_layout_symbols;
    ompd_rc_t rc = load_from_symbols(target);
    if (rc != ompd_rc_unavailable)
        return rc;
    facts->layout_source = gompd_layout_types;
    rc = load_layout(target, &(struct source){from_types, facts->code,
                                              "This libgomp's debug information has no %s, which "
                                              "gompd needs; a newer gompd may know this release."});
    if (rc != ompd_rc_unavailable)
        return rc;
    facts->layout_source = gompd_layout_table;
    return load_layout(target, &(struct source){from_table, facts->code,
                                                "gompd's tables lack %s; run "
                                                "build-aux/generate-layouts and build it again."});
}

/* The agent may be of another version, so whatever it does not describe is merely absent. */
static ompd_rc_t load_agent(struct gompd_target *target)
{
    const struct source source = {from_symbols, target->facts.agent, NULL};
    ompd_rc_t rc = target->facts.agent ? ompd_rc_ok : ompd_rc_unavailable;
    for (int field = FIRST_AGENT_FIELD; rc == ompd_rc_ok && field < GOMPD_FIELD_COUNT; field++)
        rc = gompd_optional(load_field(target, &source, field));
    return rc == ompd_rc_ok || rc == ompd_rc_nomem ? rc : gompd_lost_agent_find(target);
}

ompd_rc_t gompd_layout_choose(struct gompd_target *target)
{
    TRY(find_release(target));
    TRY(load_libgomp(target));
    if (seems_newer(target)) {
        target->facts.gcc_major = GOMPD_UNKNOWN;
        target->facts.warning =
            target->facts.layout_source == gompd_layout_table
                ? "This libgomp is newer than any that gompd knows, and only part of its layout "
                  "could be checked; install its debug information, or use a newer gompd."
                : "This libgomp is newer than any that gompd knows; its layout is described, but "
                  "gompd assumes that the fields mean what they did before.";
    }
    return load_agent(target);
}
