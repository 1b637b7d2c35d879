/* Which function of libgomp a thread is in.  Tail calls take most of them off the stack, and a
   stripped libgomp names nothing else, so the program's call is decoded.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_SAMPLING_ENTRIES_H
#define INSPECT_SAMPLING_ENTRIES_H

#include "tick.h"

struct entry_point {
    const char *prefix;
    enum activity activity; /* of a thread that is in it without waiting */
    enum wait_kind lock;    /* that it acts on */
    /* Its first argument is that lock, or the body of the region that it starts. */
    bool has_subject;
};

struct entry_call {
    const struct entry_point *entry; /* NULL if the thread runs the program's code */
    size_t caller;                   /* the index of the program's frame that made it; or 0 */
    ompd_addr_t site;                /* and its return address */
};

/* The innermost call into the runtime, if the thread is in it or in the C library on its behalf. */
struct entry_call entries_find(struct lore *lore, const struct report_thread *thread);

/* Whether the thread runs that entry point's own code. */
bool entries_is_innermost(const struct report_thread *thread, const struct entry_point *entry);

/* The lock or the body that the call before `site` passes on every path; or 0. */
ompd_addr_t entries_subject(struct lore *lore, ompd_addr_t site);

bool entry_starts_region(const struct entry_point *entry);

/* The index of its innermost frame that is not of a system library, or the number of its frames. */
size_t entries_skip_system(const struct report_thread *thread);

#endif
