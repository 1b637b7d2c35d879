/* SPDX-License-Identifier: MIT */
#include "roster.h"

#include <errno.h>
#include <unistd.h>

/* Each has a page of the kernel's memory. */
enum { MOST_DESCRIPTORS = 8192 };
enum { WARY_UPDATES = 100 };

static size_t open_descriptors; /* for all processes together */

/* Most of ulimit -n is left to others. */
static bool has_too_many_descriptors(void)
{
    static size_t limit;
    if (!limit)
        limit = MIN((size_t)getdtablesize() / 4, MOST_DESCRIPTORS);
    return open_descriptors > limit;
}

static void close_entry(struct roster_entry *entry)
{
    if (entry->descriptor < 0)
        return;
    close(entry->descriptor);
    entry->descriptor = -1;
    open_descriptors--;
}

void roster_release(struct roster *roster)
{
    FOR_EACH (entry, roster->entries)
        close_entry(entry);
    free(roster->entries.items);
    free(roster->lwps.items);
}

struct roster_entry *roster_find(const struct roster *roster, uint64_t lwp)
{
    struct roster_entry *entry = VECTOR_FLOOR(roster->entries, lwp);
    return entry && entry->lwp == lwp ? entry : NULL;
}

bool roster_update(struct roster *roster)
{
    pid_t pid = roster->live->pid;
    if (roster->wary_updates)
        roster->wary_updates--;
    else if (!roster->is_outdated && roster->lwps.count
             && proc_count_threads(pid) == roster->lwps.count)
        return false;
    struct roster now = {.live = roster->live, .wary_updates = roster->wary_updates};
    proc_list_threads(pid, &now.lwps);
    bool has_changed = now.lwps.count != roster->lwps.count;
    FOR_EACH (lwp, now.lwps) {
        struct roster_entry *known = roster_find(roster, *lwp);
        has_changed |= !known;
        if (!known && now.lwps.count == roster->lwps.count)
            now.wary_updates = WARY_UPDATES;
        VECTOR_ADD(now.entries,
                   known ? *known : (struct roster_entry){.lwp = *lwp, .descriptor = -1});
        if (known)
            known->descriptor = -1;
    }
    roster_release(roster);
    *roster = now;
    return has_changed;
}

uint64_t roster_inner_lwp(const struct roster *roster, uint64_t lwp)
{
    const struct live *live = roster->live;
    struct roster_entry *entry = roster_find(roster, lwp);
    if (live->in_namespace && !entry->inner_lwp)
        entry->inner_lwp = details_inner_lwp(&live->details, live->pid, (pid_t)lwp);
    return entry->inner_lwp;
}

enum proc_sight roster_read_registers(struct roster *roster, struct roster_entry *entry,
                                      struct registers *registers)
{
    const struct live *live = roster->live;
    if (entry->descriptor < 0) {
        entry->descriptor = proc_open(live->pid, (pid_t)entry->lwp, "syscall");
        open_descriptors += entry->descriptor >= 0;
    }
    enum proc_sight sight =
        entry->descriptor >= 0 ? proc_see_registers(entry->descriptor, live->target.arch, registers)
        : errno == ENOENT || errno == ESRCH ? PROC_GONE
                                            : PROC_UNSEEN;
    if (has_too_many_descriptors() || sight == PROC_GONE)
        close_entry(entry);
    /* A main thread that has ended stays in the list. */
    roster->is_outdated |= sight == PROC_GONE && (pid_t)entry->lwp != live->pid;
    return sight;
}
