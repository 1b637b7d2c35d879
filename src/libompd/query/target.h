/* The state behind struct gompd_target, private to the query layer. */
#ifndef GOMPD_QUERY_TARGET_H
#define GOMPD_QUERY_TARGET_H

#include "arch.h"
#include "layout.h"
#include "memory.h"
#include "symbols.h"
#include "threads.h"

struct gompd_target {
    struct gompd_facts facts;
    const struct gompd_arch *arch;
    bool big_endian;
    /* device_to_host was seen only to reorder bytes, so a bulk hold spares the tool the calls. */
    bool plain_byte_order;
    bool is_unoptimized;  /* libgomp was built without inlining */
    ompd_addr_t tls_slot; /* the GOT slot with the offset of gomp_thread, or 0 */
    struct gompd_memory memory;
    struct gompd_symbols symbols;
    struct gompd_extent layout[GOMPD_FIELD_COUNT];
    ompd_addr_t globals[GOMPD_GLOBAL_COUNT]; /* 0: not found */
    struct gompd_threads threads;
    char *why; /* the refusal, while opening */
};

/* Writes the sentence, with `detail` in place of its %s, and gives ompd_rc_incompatible. */
ompd_rc_t gompd_refuse(struct gompd_target *target, const char *sentence, const char *detail);
ompd_rc_t gompd_refuse_old_release(struct gompd_target *target);
/* Appends as much as fits, and terminates. */
void gompd_append(char *text, size_t capacity, const char *more);

/* The architectures that have the target's pointer size and byte order, in turn, from NULL to
   NULL. */
const struct gompd_arch *gompd_next_arch(const struct gompd_target *target,
                                         const struct gompd_arch *previous);

/* Fills target->globals. */
ompd_rc_t gompd_globals_find(struct gompd_target *target);

/* For a step whose finding nothing is no failure. */
static inline ompd_rc_t gompd_optional(ompd_rc_t rc)
{
    return rc == ompd_rc_unavailable ? ompd_rc_ok : rc;
}

/* Address arithmetic wraps at the target's width. */
static inline ompd_addr_t gompd_wrap(const struct gompd_target *target, ompd_addr_t address)
{
    return target->facts.pointer_size == 4 ? (uint32_t)address : address;
}

/* The low `bits` of `value`, sign-extended. */
static inline uint64_t gompd_extend(uint64_t value, unsigned bits)
{
    uint64_t sign = UINT64_C(1) << (bits - 1);
    return ((value & (sign | (sign - 1))) ^ sign) - sign;
}

#endif
