#include "lost_agent.h"

#include "target.h"

#define DESCRIPTOR_MAGIC UINT64_C(0x746e656761646d67)

/* The descriptor begins a cache line of .data, which linkers put shortly after .dynamic. */
enum { DESCRIPTOR_ALIGNMENT = 64, MAX_DISTANCE = 8192 };

struct row {
    enum gompd_field field;
    uint16_t offset[2]; /* 64-bit, 32-bit */
    uint16_t size[2];
};

#define AT(id, offset, size, offset32, size32) {F_##id, {offset, offset32}, {size, size32}},
static const struct row version_1[] = {
#include "agent-layout-1.def"
};
static const struct row version_2[] = {
#include "agent-layout-2.def"
};
#undef AT

static const struct layout {
    uint64_t version;
    const struct row *rows;
    size_t count;
} layouts[] = {{1, version_1, COUNT_OF(version_1)}, {2, version_2, COUNT_OF(version_2)}};

static void clear_layout(struct gompd_target *target)
{
    for (enum gompd_field field = F_agent_descriptor; field < GOMPD_FIELD_COUNT; field++)
        target->layout[field] = (struct gompd_extent){0};
}

static void set_layout(struct gompd_target *target, const struct layout *layout)
{
    int width = target->facts.pointer_size == 4 ? 1 : 0;
    for (const struct row *row = layout->rows; row < layout->rows + layout->count; row++)
        target->layout[row->field] =
            (struct gompd_extent){row->offset[width], row->size[width], true};
}

/* A descriptor says where its own file is loaded, which a stray copy of the magic does not. */
static bool is_descriptor(struct gompd_target *target, const struct gompd_loaded *module,
                          const struct layout *layout, ompd_addr_t at)
{
    uint64_t magic, version, start, end;
    return gompd_getValue(target, F_AGENT_MAGIC, at, &magic) == ompd_rc_ok
           && magic == DESCRIPTOR_MAGIC
           && gompd_getValue(target, F_AGENT_VERSION, at, &version) == ompd_rc_ok
           && version == layout->version
           && gompd_getValue(target, F_AGENT_MODULE_START, at, &start) == ompd_rc_ok
           && gompd_getValue(target, F_AGENT_MODULE_END, at, &end) == ompd_rc_ok
           && start == module->base && at < end;
}

/* Leaves the target with the layout that fits, or with none. */
static ompd_addr_t find_descriptor(struct gompd_target *target, const struct gompd_loaded *module)
{
    ompd_addr_t first = module->dynamic - module->dynamic % DESCRIPTOR_ALIGNMENT;
    for (const struct layout *layout = layouts; layout < layouts + COUNT_OF(layouts); layout++) {
        set_layout(target, layout);
        for (ompd_addr_t distance = 0; distance < MAX_DISTANCE; distance += DESCRIPTOR_ALIGNMENT)
            if (is_descriptor(target, module, layout, first + distance))
                return first + distance;
        clear_layout(target);
    }
    return 0;
}

ompd_rc_t gompd_lost_agent_find(struct gompd_target *target)
{
    const struct gompd_modules *modules = &target->symbols.modules;
    target->facts.agent = 0;
    clear_layout(target);
    for (size_t i = 0; i < modules->count && !target->facts.agent; i++) {
        /* gcore keeps a file's exports, though not their values.  The kernel keeps neither. */
        ompd_addr_t unused;
        ompd_rc_t rc = gompd_module_export(target, &modules->items[i], "gompd_agent", &unused);
        if (rc == ompd_rc_nomem)
            return rc;
        if (rc == ompd_rc_unavailable || rc == ompd_rc_unsupported)
            continue;
        target->facts.agent = find_descriptor(target, &modules->items[i]);
    }
    return ompd_rc_ok;
}
