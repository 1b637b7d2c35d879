/* The accessors of fields.  Nothing else reads the layout, which layout.c fills. */
#include "target.h"

/* One read covers fields up to this far apart: a whole team, and less than a page. */
enum { MAX_SPAN = 2048 };

const struct gompd_field_info gompd_fields[GOMPD_FIELD_COUNT] = {
#define TYPE(id, name) [F_##id] = {#name, F_##id, GOMPD_PLAIN},
#define FIELD(id, type, member, flag) [F_##id] = {#member, F_##type, GOMPD_##flag},
#include "fields.def"

#include "agent-fields.def"
#undef TYPE
#undef FIELD
};

bool gompd_has(const struct gompd_target *target, enum gompd_field field)
{
    return (unsigned)field < GOMPD_FIELD_COUNT && target->layout[field].present;
}

ompd_rc_t gompd_getAddress(const struct gompd_target *target, enum gompd_field field,
                           ompd_addr_t base, ompd_addr_t *address)
{
    if (!gompd_has(target, field))
        return ompd_rc_unavailable;
    *address = base + target->layout[field].offset;
    return ompd_rc_ok;
}

ompd_rc_t gompd_getSize(const struct gompd_target *target, enum gompd_field field,
                        ompd_size_t *size)
{
    if (!gompd_has(target, field))
        return ompd_rc_unavailable;
    *size = target->layout[field].size;
    return ompd_rc_ok;
}

/* Where a field that holds a number lies. */
static ompd_rc_t locate_value(const struct gompd_target *target, enum gompd_field field,
                              ompd_addr_t base, ompd_addr_t *address, ompd_size_t *size)
{
    TRY(gompd_getAddress(target, field, base, address));
    TRY(gompd_getSize(target, field, size));
    if (*size == 0 || *size > sizeof(uint64_t))
        return ompd_rc_error;
    return !base || *address + *size < base ? ompd_rc_device_read_error : ompd_rc_ok;
}

ompd_rc_t gompd_getValue(struct gompd_target *target, enum gompd_field field, ompd_addr_t base,
                         uint64_t *value)
{
    ompd_addr_t address;
    ompd_size_t size;
    TRY(locate_value(target, field, base, &address, &size));
    TRY(gompd_read_integer(target, address, size, value));
    if (gompd_fields[field].flag == GOMPD_SIGNED)
        *value = gompd_extend(*value, size * 8);
    return ompd_rc_ok;
}

/* ---- Shorthands ---- */

ompd_addr_t gompd_at(const struct gompd_target *target, enum gompd_field field, ompd_addr_t base)
{
    ompd_addr_t address;
    return gompd_getAddress(target, field, base, &address) == ompd_rc_ok ? address : 0;
}

ompd_size_t gompd_sizeof(const struct gompd_target *target, enum gompd_field field)
{
    ompd_size_t size;
    return gompd_getSize(target, field, &size) == ompd_rc_ok ? size : 0;
}

static bool is_left_out(const struct gompd_target *target, const struct gompd_slot *slot)
{
    return gompd_fields[slot->field].flag == GOMPD_OPTIONAL && !gompd_has(target, slot->field);
}

/* Caches, with one read, as many of the first slots as lie close together, and says how many. */
static ompd_rc_t prefetch_run(struct gompd_target *target, const struct gompd_slot *slots,
                              size_t count, size_t *run)
{
    ompd_addr_t low = UINT64_MAX;
    ompd_addr_t high = 0;
    for (*run = 0; *run < count; ++*run) {
        const struct gompd_slot *slot = &slots[*run];
        if (is_left_out(target, slot))
            continue;
        ompd_addr_t address;
        ompd_size_t size;
        TRY(locate_value(target, slot->field, slot->base, &address, &size));
        ompd_addr_t start = address < low ? address : low;
        ompd_addr_t end = address + size > high ? address + size : high;
        if (end - start > MAX_SPAN)
            break;
        low = start;
        high = end;
    }
    uint8_t bytes[MAX_SPAN];
    return high ? gompd_read_bytes(target, low, high - low, bytes) : ompd_rc_ok;
}

static ompd_rc_t get_held_values(struct gompd_target *target, const struct gompd_slot *slots,
                                 size_t count)
{
    /* A bulk hold caches whole pages by itself. */
    size_t cached = target->memory.bulk_holds ? count : 0;
    for (size_t i = 0; i < count; i++, cached--) {
        if (!cached)
            TRY(prefetch_run(target, slots + i, count - i, &cached));
        if (!is_left_out(target, &slots[i]))
            TRY(gompd_getValue(target, slots[i].field, slots[i].base, slots[i].value));
    }
    return ompd_rc_ok;
}

ompd_rc_t gompd_get_values(struct gompd_target *target, const struct gompd_slot *slots,
                           size_t count)
{
    gompd_target_hold(target, false);
    ompd_rc_t rc = get_held_values(target, slots, count);
    gompd_target_release(target, false);
    return rc;
}
