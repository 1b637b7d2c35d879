/* SPDX-License-Identifier: MIT */
#include "guards.h"

#include <string.h>

#include "report/wrappers.h"

enum { MAX_GUARDS_SOUGHT = 64 };

struct mover {
    const struct snapshot *snapshot;
    struct symbolizer *symbolizer;
    struct map by_lock; /* where each was taken, if a guard object was sought for it */
};

/* The call has returned, so only the functions that it was inlined into are known. */
static const struct report_frame *leave_inlined(const struct mover *mover,
                                                const struct report_frame *call,
                                                bool (*is_passed)(const struct report_frame *frame))
{
    if (!call || !call->inlined)
        return call;
    const struct machine_frame *machine =
        symbolizer_frame(mover->symbolizer, call->pc, FRAME_AFTER_CALL);
    for (size_t i = 0; i + 1 < machine->count; i++)
        if (call == &machine->frames[i] && is_passed(call))
            call = &machine->frames[i + 1];
    return call;
}

/* A constructor that is not inlined has returned too.  But the object that it made is still among
   the holder's variables, and is declared on the line that took the lock. */
static const struct report_frame *find_guard_object(const struct mover *mover, report_lwp_t holder,
                                                    ompd_addr_t lock,
                                                    const struct report_frame *constructor)
{
    struct report *report = mover->snapshot->report;
    const struct report_thread *thread = report_find_thread(report, holder);
    inspect_guard_t guard = {0};
    if (!thread || !ASK_HOST(mover->snapshot->session, find_guard, holder, lock, &guard)
        || !guard.type)
        return constructor;
    const char *call = report_format(report, "::%.*s(", (int)strcspn(guard.type, "<"), guard.type);
    if (!strstr(constructor->function, call))
        return constructor;
    FOR_EACH (frame, thread->frames) {
        /* With inlining, nothing says which function's it is.  A later one is not made yet. */
        if ((*frame)->pc != guard.pc || (*frame)->tail_call)
            continue;
        if ((*frame)->inlined || !guard.line || guard.line > (*frame)->line)
            break;
        struct report_frame *place = arena_duplicate(&report->arena, *frame, 1, sizeof *place);
        place->line = (uint32_t)guard.line;
        place->pc = place->offset = 0;
        return place;
    }
    return constructor;
}

static const struct report_frame *leave_guard(struct mover *mover, report_lwp_t holder,
                                              ompd_addr_t lock,
                                              const struct report_frame *held_from)
{
    held_from = leave_inlined(mover, held_from, frame_is_guard);
    if (!held_from || !frame_is_guard(held_from))
        return held_from;
    if (!map_get(&mover->by_lock, lock) && mover->by_lock.count < MAX_GUARDS_SOUGHT)
        map_put(&mover->by_lock, lock, (void *)find_guard_object(mover, holder, lock, held_from));
    const struct report_frame *found = map_get(&mover->by_lock, lock);
    return found ? found : held_from;
}

void guards_leave(struct snapshot *snapshot, struct symbolizer *symbolizer)
{
    struct mover mover = {.snapshot = snapshot, .symbolizer = symbolizer};
    FOR_EACH (thread, snapshot->report->threads) {
        FOR_EACH (set, thread->set_locks)
            set->site = leave_inlined(&mover, set->site, frame_is_guard);
        if (!thread_wait_has(thread, IS_VARIABLE))
            continue;
        struct report_wait *wait = thread->wait;
        wait->site = wrappers_caller(thread, wait->site, frame_is_guard);
        wait->held_from = leave_guard(&mover, wait->holder, wait->address, wait->held_from);
        const struct report_frame *caller =
            leave_inlined(&mover, wait->held_from, frame_is_wrapper);
        wait->held_from_caller = caller == wait->held_from ? NULL : caller;
    }
    FOR_EACH (lock, snapshot->report->locks)
        if (wait_kind_has(lock->kind, IS_VARIABLE))
            lock->held_from = leave_guard(&mover, lock->holder, lock->address, lock->held_from);
    map_clear(&mover.by_lock, NULL);
}
