/* Where each field lies, and where that knowledge comes from. */
#ifndef GOMPD_QUERY_LAYOUT_H
#define GOMPD_QUERY_LAYOUT_H

#include "query.h"

struct gompd_extent {
    uint32_t offset;
    uint32_t size;
    bool present;
};

enum gompd_field_flag { GOMPD_PLAIN, GOMPD_SIGNED, GOMPD_OPTIONAL };

struct gompd_field_info {
    const char *name;      /* of the type or the member */
    enum gompd_field type; /* a type's is itself */
    enum gompd_field_flag flag;
};

extern const struct gompd_field_info gompd_fields[GOMPD_FIELD_COUNT];

/* Sets the release, the layout and its source, and the agent's fields. */
ompd_rc_t gompd_layout_choose(struct gompd_target *target);

/* Compares the layout with libgomp's code, which also gives the architecture and the distance
   from a thread pointer to its gomp_thread. */
ompd_rc_t gompd_layout_check_code(struct gompd_target *target, uint64_t *tls_offset);
/* Compares it with the main thread's team, if there is one. */
ompd_rc_t gompd_layout_check_team(struct gompd_target *target);

#endif
