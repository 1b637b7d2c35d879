/* Where a region was started and what it runs, which libgomp does not keep. */
#ifndef GOMPD_RUNTIME_ORIGIN_H
#define GOMPD_RUNTIME_ORIGIN_H

#include "member.h"
#include "task_stack.h"

/* Each is 0, or GOMPD_UNKNOWN, unless a stack or the agent proves it. */
struct gompd_origin {
    struct gompd_memo memo;
    ompd_addr_t function;
    ompd_addr_t call_site;
    ompd_word_t start_frame;
    enum gompd_entry entry;
};

ompd_rc_t gompd_origin_of(struct gompd_space *space, const struct gompd_region *region,
                          const struct gompd_origin **origin);
/* From the primary and those workers alone.  `origin` is zeroed beforehand. */
ompd_rc_t gompd_origin_find(struct gompd_space *space, const struct gompd_region *region,
                            struct gompd_workers workers, struct gompd_origin *origin);

/* A member's implicit task as it lies on its thread, or NULL. */
ompd_rc_t gompd_implicit_stacked_task(struct gompd_space *space, const struct gompd_region *region,
                                      uint64_t number, const struct gompd_stacked_task **stacked);

#endif
