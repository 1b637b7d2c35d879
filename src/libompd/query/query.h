/* The query layer: where things are in the target.  Only this layer knows an offset, a width or
   a byte order.

   Statuses keep three things apart: ompd_rc_unavailable is "this target has none",
   ompd_rc_device_read_error is "unreadable", and ompd_rc_error is "read, but damaged". */
#ifndef GOMPD_QUERY_H
#define GOMPD_QUERY_H

#include "tool.h"

/* One copy of libgomp in one address space. */
struct gompd_target;

/* Types are fields too: one has a size and no offset. */
enum gompd_field {
#define TYPE(id, name) F_##id,
#define FIELD(id, type, member, flags) F_##id,
#include "fields.def"

#include "agent-fields.def"
#undef TYPE
#undef FIELD
    GOMPD_FIELD_COUNT
};

/* What never changes about a target. */
struct gompd_facts {
    ompd_address_space_context_t *context;
    const char *architecture;
    const char *warning; /* or NULL */
    int gcc_major;       /* GOMPD_UNKNOWN if it is newer than any that gompd knows */
    int gcc_at_least;    /* always known: test this for changes of meaning */
    gompd_layout_source_t layout_source;
    unsigned pointer_size;
    bool is_static;           /* libgomp is linked into a larger file */
    bool loaded_with_program; /* false also where the link map does not prove it */
    ompd_addr_t code;         /* an address in libgomp's code */
    ompd_addr_t agent;        /* the agent's descriptor, or 0 */
};

enum { GOMPD_SENTENCE_SIZE = 512 };

/* `module` may be NULL.  With ompd_rc_incompatible, `why` holds a sentence. */
ompd_rc_t gompd_target_open(ompd_address_space_context_t *context, const char *module,
                            char why[GOMPD_SENTENCE_SIZE], struct gompd_target **target);
/* One without a libgomp, good only for reading memory and decoding futex waits.  Unsupported for an
   architecture that is not known, or whose sizes are not the tool's. */
ompd_rc_t gompd_target_open_bare(ompd_address_space_context_t *context, const char *architecture,
                                 struct gompd_target **target);
void gompd_target_close(struct gompd_target *target);
const struct gompd_facts *gompd_facts(const struct gompd_target *target);

/* Between hold and release the target is taken to be stopped, and nothing is read twice.  Pairs
   nest, and every entry point is one.  Only `bulk` holds may read more than was asked for. */
void gompd_target_hold(struct gompd_target *target, bool bulk);
void gompd_target_release(struct gompd_target *target, bool bulk);

/* ---- Fields.  `base` is the address of the struct that holds the field. ---- */

/* These three are the one way to a field, whichever source described it.  Each is unavailable for
   a field that this target lacks, and writes its result only on success. */

/* Reads nothing, so a `base` of 0 gives the field's offset. */
ompd_rc_t gompd_getAddress(const struct gompd_target *target, enum gompd_field field,
                           ompd_addr_t base, ompd_addr_t *address);
ompd_rc_t gompd_getSize(const struct gompd_target *target, enum gompd_field field,
                        ompd_size_t *size);
/* In the host's byte order, and sign-extended if the field is SIGNED.  ompd_rc_error for a field
   that is not 1, 2, 4 or 8 bytes wide. */
ompd_rc_t gompd_getValue(struct gompd_target *target, enum gompd_field field, ompd_addr_t base,
                         uint64_t *value);

/* The rest are shorthands for them. */

bool gompd_has(const struct gompd_target *target, enum gompd_field field);

/* gompd_getAddress within an expression, for a field that is known to exist.  A missing one is at
   0, where nothing can be read. */
ompd_addr_t gompd_at(const struct gompd_target *target, enum gompd_field field, ompd_addr_t base);
/* gompd_getSize likewise; 0 for a missing field. */
ompd_size_t gompd_sizeof(const struct gompd_target *target, enum gompd_field field);

struct gompd_slot {
    enum gompd_field field;
    ompd_addr_t base;
    uint64_t *value;
};

/* gompd_getValue for several fields, with one read for those that lie close together.  The slot
   of a missing OPTIONAL field is left alone. */
ompd_rc_t gompd_get_values(struct gompd_target *target, const struct gompd_slot *slots,
                           size_t count);

/* ---- Plain memory ---- */

ompd_rc_t gompd_read_bytes(struct gompd_target *target, ompd_addr_t address, size_t size,
                           void *bytes);
/* An unsigned integer of 1, 2, 4 or 8 bytes. */
ompd_rc_t gompd_read_integer(struct gompd_target *target, ompd_addr_t address, size_t size,
                             uint64_t *value);
/* The unsigned integer of 1, 2, 4 or 8 bytes that the target's `bytes` hold. */
ompd_rc_t gompd_to_host(const struct gompd_target *target, const void *bytes, size_t size,
                        uint64_t *value);
/* Item `index` of an array of pointers or longs. */
ompd_rc_t gompd_read_pointer(struct gompd_target *target, ompd_addr_t array, uint64_t index,
                             ompd_addr_t *value);
/* Always terminated; ompd_rc_incomplete if it was cut to fit. */
ompd_rc_t gompd_read_string(struct gompd_target *target, ompd_addr_t address, char *text,
                            size_t capacity);

/* ---- Symbols and globals ---- */

enum gompd_module { GOMPD_IN_LIBGOMP, GOMPD_IN_LIBC, GOMPD_ANYWHERE };

/* Unavailable if there is no such symbol. */
ompd_rc_t gompd_find_symbol(struct gompd_target *target, enum gompd_module module, const char *name,
                            ompd_addr_t *address);

/* False only if the loaded file that holds `address` imports no name that starts with `prefix`. */
ompd_rc_t gompd_may_import(struct gompd_target *target, ompd_addr_t address, const char *prefix,
                           bool *may);
/* The same for every loaded file but libgomp and the agent. */
ompd_rc_t gompd_program_may_import(struct gompd_target *target, const char *prefix, bool *may);

/* libgomp's variables that are not exported; globals.def lists them. */
enum gompd_global {
#define GLOBAL(id, symbol, type) G_##id,
#include "globals.def"
#undef GLOBAL
    GOMPD_GLOBAL_COUNT
};

/* Unavailable where neither a symbol nor an accessor gives it.  An int is sign-extended. */
ompd_rc_t gompd_global_address(struct gompd_target *target, enum gompd_global global,
                               ompd_addr_t *address);
ompd_rc_t gompd_global_value(struct gompd_target *target, enum gompd_global global,
                             uint64_t *value);

/* ---- The C library's threads ---- */

struct gompd_native {
    ompd_addr_t pthread;
    ompd_addr_t state; /* its gomp_thread */
    gompd_lwp_t lwp;   /* 0: it has ended and was not joined */
    bool is_main;
};

/* Each takes constant time once the threads have been listed, is unavailable for a thread that
   the C library does not list, and never follows the address that it is given. */
ompd_rc_t gompd_native_by_lwp(struct gompd_target *target, gompd_lwp_t lwp,
                              struct gompd_native *native);
ompd_rc_t gompd_native_by_pthread(struct gompd_target *target, ompd_addr_t pthread,
                                  struct gompd_native *native);
ompd_rc_t gompd_native_by_state(struct gompd_target *target, ompd_addr_t state,
                                struct gompd_native *native);

/* gompd_get_values for fields of this thread's gomp_thread; ompd_rc_stale_handle if it has ended.
   Within one hold, finding a thread and reading its gomp_thread take one read together. */
ompd_rc_t gompd_native_get_values(struct gompd_target *target, const struct gompd_native *native,
                                  const struct gompd_slot *slots, size_t count);

/* A thread that has ended may be unmapped, so finding one again costs up to three more reads.  They
   are spared if the first of these is true, or if the caller knows from libgomp that the thread is
   there, and says so with the second, for this hold. */
bool gompd_native_tool_has(struct gompd_target *target, const struct gompd_native *native);
void gompd_native_vouch(struct gompd_target *target, const struct gompd_native *native);

/* Whether `address` lies just beneath the thread's gomp_thread, at the top of its stack.  If so,
   later holds read the two together. */
bool gompd_native_near(struct gompd_target *target, const struct gompd_native *native,
                       ompd_addr_t address);

/* For a thread that is no longer listed: whether its record shows that it ended by itself, as a
   detached one does, and was not lost in a fork.  This follows `state`. */
bool gompd_native_has_exited(struct gompd_target *target, ompd_addr_t state);

/* Whether any thread that has had this stack, its present one too, was unwound by pthread_exit or a
   cancellation.  Unknown if the memory is no thread's stack any more.  This follows `state`. */
enum gompd_stack_past { GOMPD_PAST_UNKNOWN, GOMPD_PAST_UNWOUND, GOMPD_PAST_NEVER_UNWOUND };
enum gompd_stack_past gompd_native_stack_past(struct gompd_target *target, ompd_addr_t state);

/* The smallest stack that the C library lets a thread have. */
uint64_t gompd_native_min_stack(const struct gompd_target *target);

/* The main thread first, then by age.  The array lasts until the outermost hold ends.  A damaged
   list gives ompd_rc_incomplete with the threads that could be reached. */
ompd_rc_t gompd_native_list(struct gompd_target *target, const struct gompd_native **threads,
                            size_t *count);

#endif
