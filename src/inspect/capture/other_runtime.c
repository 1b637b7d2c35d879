/* SPDX-License-Identifier: MIT */
#include "other_runtime.h"

#include "inspect/snapshot/runtimes.h"
#include "report/other_runtime.h"

static report_index_t find_runtime(const struct snapshot *snapshot, const struct seen_thread *seen)
{
    const struct session *session = snapshot->session;
    const struct report_thread *thread = reported_thread(snapshot, seen);
    FOR_EACH (frame, thread->frames) {
        report_index_t runtime =
            (*frame)->runtime ? runtimes_other_at(session, (*frame)->pc) : REPORT_NONE;
        if (runtime >= 0)
            return runtime;
    }
    /* A new worker has no such frame yet, and its team waits for it. */
    return seen->start_routine ? runtimes_other_at(session, seen->start_routine) : REPORT_NONE;
}

static bool runs_program(const struct report_thread *thread)
{
    FOR_EACH (frame, thread->frames)
        if (!(*frame)->runtime)
            return true;
    return thread->frames_cut;
}

/* A worker with nothing of the program's on its stack is idle or at the end of a region.  Like
   libgomp's idle ones it has no wait, so that it makes no deadlock and releases nobody. */
static void describe_wait(struct report *report, struct report_thread *thread)
{
    if (!runs_program(thread)) {
        thread->wait = NULL;
        return;
    }
    const char *call = other_runtime_call(thread);
    *thread->wait = (struct report_wait){.kind = WAIT_OTHER_RUNTIME,
                                         .description = call ? report_format(report, "in %s", call)
                                                             : wait_kind_words(WAIT_OTHER_RUNTIME),
                                         .address = thread->wait->address,
                                         .sharing = thread->wait->sharing,
                                         .timed = thread->wait->timed};
}

void other_runtime_assemble(const struct snapshot *snapshot)
{
    struct report *report = snapshot->report;
    if (!runtimes_have_other(snapshot->session))
        return;
    FOR_EACH (seen, snapshot->threads) {
        struct report_thread *thread = reported_thread(snapshot, seen);
        if (thread->runtime >= 0)
            continue;
        thread->runtime = find_runtime(snapshot, seen);
        if (thread->runtime >= 0)
            thread->state = STATE_UNKNOWN;
        if (thread->wait && !thread->wait->holder && other_runtime_is_running(report, thread))
            describe_wait(report, thread);
    }
}
