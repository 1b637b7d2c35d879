/* The locks of stdio's streams, which record the descriptor of the thread that holds them.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_LIBC_STREAMS_H
#define INSPECT_LIBC_STREAMS_H

#include "descriptors.h"

/* What the C library's lock at `address` guards, and who holds it. */
struct stream_lock {
    bool is_streams;
    int32_t descriptor; /* of that stream; negative if it has none */
    const struct seen_thread *holder;
};

/* `layout` is NULL if it is not known. */
struct stream_lock streams_read_lock(const struct snapshot *snapshot,
                                     const struct descriptor_layout *layout, ompd_addr_t address);
/* "stdout", "the stream of descriptor 5", or NULL.  It lives as long as `report`. */
const char *streams_name(struct report *report, int32_t descriptor);

#endif
