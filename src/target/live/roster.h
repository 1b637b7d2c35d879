/* The threads of a process that is read again and again, with their files in /proc kept open.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_LIVE_ROSTER_H
#define TARGET_LIVE_ROSTER_H

#include "live.h"

struct roster_entry {
    uint64_t lwp;
    uint64_t inner_lwp; /* 0 until it is asked for */
    int descriptor;     /* of its file "syscall", or -1 */
    /* The ticker's own. */
    uint64_t spared_until;
    unsigned cut_transfers;
};

/* Set `live`, and zero the rest, to begin. */
struct roster {
    const struct live *live;
    lwps_t lwps;
    VECTOR(struct roster_entry) entries; /* in the same order */
    bool is_outdated;
    unsigned wary_updates; /* how many more will not trust the number of threads */
};

void roster_release(struct roster *roster);

/* Lists the threads again if their number has changed, if one was found to be gone, or if lately
   new ones have taken the place of as many others, as the workers of nested teams do.  Gives
   whether the list has changed. */
bool roster_update(struct roster *roster);

/* Each takes a thread that is listed. */
struct roster_entry *roster_find(const struct roster *roster, uint64_t lwp);
/* 0 unless the process is in another PID namespace. */
uint64_t roster_inner_lwp(const struct roster *roster, uint64_t lwp);
enum proc_sight roster_read_registers(struct roster *roster, struct roster_entry *entry,
                                      struct registers *registers);

#endif
