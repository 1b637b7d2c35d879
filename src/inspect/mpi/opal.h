/* The objects and containers of Open MPI.  Each object starts with a pointer to its class, which
   has a name and the object's size, so a layout can be checked in a stripped library.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_MPI_OPAL_H
#define INSPECT_MPI_OPAL_H

#include "memory.h"

enum { OPAL_HEADER_SIZE = 16, OPAL_LIST_SIZE = 64, OPAL_ITEM_SIZE = 56 };

/* Set `session`, and zero the rest, to begin. */
struct opal {
    const struct session *session;
    struct map classes;
    /* Of an opal_mutex_t.  It depends on the architecture, and moves whatever follows a mutex. */
    uint64_t mutex_size;
};

void opal_release(struct opal *opal);

/* The name of an object's class, or "" if it is no object. */
const char *opal_class_name(struct opal *opal, ompd_addr_t object);
/* The size of an object's class or ancestor that has this name; 0 if it is no such object. */
uint64_t opal_size_as(struct opal *opal, ompd_addr_t object, const char *class_name);
/* The offset of the first word from `from` on that points to an object of this class; else 0. */
uint64_t opal_find_member(struct opal *opal, ompd_addr_t object, uint64_t from, uint64_t size,
                          const char *class_name);

/* These replace `items`, and fail if the container is damaged, is being changed, or has more than
   `limit` items. */
bool opal_read_list(struct opal *opal, ompd_addr_t list, size_t limit, addresses_t *items);
/* All that it has made, whether in use or not. */
bool opal_read_free_list(struct opal *opal, ompd_addr_t list, size_t limit, addresses_t *items);
/* Without the empty slots.  It learns `mutex_size`, which free lists need. */
bool opal_read_array(struct opal *opal, ompd_addr_t array, size_t limit, addresses_t *items);

#endif
