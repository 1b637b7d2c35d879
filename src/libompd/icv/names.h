/* libgomp's names for the values of enumerated ICVs. */
#ifndef GOMPD_ICV_NAMES_H
#define GOMPD_ICV_NAMES_H

#include <stdint.h>

/* A table ends with a NULL name.  Of two names for a value, the first is the one to print. */
struct gompd_name {
    const char *name;
    uint64_t value;
};

enum { GOMPD_BIND_PRIMARY = 2, GOMPD_DEFAULT_ALLOCATOR = 1 };
enum { GOMPD_KIND_STATIC = 1, GOMPD_KIND_AUTO = 4 };
#define GOMPD_KIND_MONOTONIC 0x80000000u

extern const struct gompd_name gompd_boolean_names[];
extern const struct gompd_name gompd_bind_names[];
extern const struct gompd_name gompd_schedule_names[];
extern const struct gompd_name gompd_wait_policy_names[];
extern const struct gompd_name gompd_offload_names[];
extern const struct gompd_name gompd_generator_names[];
extern const struct gompd_name gompd_allocator_names[];

/* NULL if the value has no name. */
const char *gompd_name_of(const struct gompd_name *names, uint64_t value);

#endif
