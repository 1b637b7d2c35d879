/* The accessors of fields. */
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

ompd_addr_t gompd_at(const struct gompd_target *target, enum gompd_field field, ompd_addr_t base)
{
    return base + target->layout[field].offset;
}

ompd_size_t gompd_sizeof(const struct gompd_target *target, enum gompd_field field)
{
    return target->layout[field].size;
}

ompd_rc_t gompd_getAddress(const struct gompd_target *target, enum gompd_field field,
                           ompd_addr_t base, ompd_addr_t *address)
{
    if (!gompd_has(target, field))
        return ompd_rc_unavailable;
    *address = gompd_at(target, field, base);
    return ompd_rc_ok;
}

ompd_rc_t gompd_getSize(const struct gompd_target *target, enum gompd_field field,
                        ompd_size_t *size)
{
    if (!gompd_has(target, field))
        return ompd_rc_unavailable;
    *size = gompd_sizeof(target, field);
    return ompd_rc_ok;
}

static ompd_rc_t convert(const struct gompd_target *target, enum gompd_field field,
                         const uint8_t *bytes, uint64_t *value)
{
    unsigned size = target->layout[field].size;
    TRY(gompd_to_host(target, bytes, size, value));
    if (gompd_fields[field].flag == GOMPD_SIGNED)
        *value = gompd_extend(*value, size * 8);
    return ompd_rc_ok;
}

/* A run of slots that one read serves. */
struct span {
    ompd_addr_t start;
    ompd_addr_t end;
    size_t count;
};

static ompd_rc_t find_span(const struct gompd_target *target, const struct gompd_slot *slots,
                           size_t count, struct span *span)
{
    for (*span = (struct span){UINT64_MAX, 0, 0}; span->count < count; span->count++) {
        const struct gompd_slot *slot = &slots[span->count];
        if (!gompd_has(target, slot->field)) {
            if (gompd_fields[slot->field].flag != GOMPD_OPTIONAL)
                return ompd_rc_unavailable;
            continue;
        }
        ompd_size_t size = gompd_sizeof(target, slot->field);
        if (size == 0 || size > sizeof *slot->value)
            return ompd_rc_error;
        ompd_addr_t start = gompd_at(target, slot->field, slot->base);
        ompd_addr_t end = start + size;
        if (!slot->base || end < slot->base)
            return ompd_rc_device_read_error;
        start = start < span->start ? start : span->start;
        end = end > span->end ? end : span->end;
        if (end - start > MAX_SPAN)
            break;
        span->start = start;
        span->end = end;
    }
    return ompd_rc_ok;
}

ompd_rc_t gompd_get_values(struct gompd_target *target, const struct gompd_slot *slots,
                           size_t count)
{
    for (struct span span; count; slots += span.count, count -= span.count) {
        uint8_t bytes[MAX_SPAN];
        TRY(find_span(target, slots, count, &span));
        if (span.end)
            TRY(gompd_read_bytes(target, span.start, span.end - span.start, bytes));
        for (const struct gompd_slot *slot = slots; slot < slots + span.count; slot++) {
            if (!gompd_has(target, slot->field))
                continue;
            size_t offset = gompd_at(target, slot->field, slot->base) - span.start;
            TRY(convert(target, slot->field, bytes + offset, slot->value));
        }
    }
    return ompd_rc_ok;
}

ompd_rc_t gompd_getValue(struct gompd_target *target, enum gompd_field field, ompd_addr_t base,
                         uint64_t *value)
{
    if (!gompd_has(target, field))
        return ompd_rc_unavailable;
    return gompd_get_values(target, &(struct gompd_slot){field, base, value}, 1);
}
