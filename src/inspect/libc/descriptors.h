/* glibc's descriptor of a thread, to which a pthread_t points.  Its layout is private, but for a
   few offsets that glibc exports for debuggers.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_LIBC_DESCRIPTORS_H
#define INSPECT_LIBC_DESCRIPTORS_H

#include "inspect/snapshot/snapshot.h"

struct descriptor_layout {
    uint64_t size;
    uint64_t id;    /* the offset of the thread's LWP */
    uint64_t links; /* and of the pointers to the next and the previous thread's links */
};

/* False if the C library does not describe it. */
bool descriptor_layout_read(const struct session *session, struct descriptor_layout *layout);
/* The offset of the member that a symbol such as _thread_db_pthread_tid describes. */
bool descriptor_offset(const struct session *session, const char *name, uint64_t *offset);

/* The living thread whose descriptor is at `address`, or NULL if there is no such descriptor. */
const struct seen_thread *descriptor_thread(const struct snapshot *snapshot,
                                            const struct descriptor_layout *layout,
                                            ompd_addr_t address);

/* Goes through the living threads whose stacks glibc made. */
struct descriptor_walk {
    const struct seen_thread *thread; /* these two are valid after each step that succeeds */
    ompd_addr_t descriptor;

    const struct snapshot *snapshot;
    const struct descriptor_layout *layout;
    ompd_addr_t head;
    ompd_addr_t links;
    size_t steps;
};

struct descriptor_walk descriptor_walk_start(const struct snapshot *snapshot,
                                             const struct descriptor_layout *layout);
bool descriptor_walk_next(struct descriptor_walk *walk);

/* The descriptor of such a thread; 0 for another. */
ompd_addr_t descriptor_find(const struct snapshot *snapshot, const struct descriptor_layout *layout,
                            const struct seen_thread *thread);

#endif
