/* SPDX-License-Identifier: MIT */
#include "inspect.h"

#include <stdio.h>

#include "confirm.h"
#include "crash/crash.h"
#include "diagnose/diagnose.h"
#include "diagnose/graph/hang.h"
#include "heap_locks.h"
#include "inspect/capture/assemble.h"
#include "inspect/capture/forks.h"
#include "inspect/capture/guards.h"
#include "inspect/capture/icvs.h"
#include "inspect/capture/locks.h"
#include "inspect/capture/other_runtime.h"
#include "inspect/capture/process.h"
#include "inspect/capture/regions.h"
#include "inspect/capture/suspension.h"
#include "inspect/capture/threads.h"
#include "inspect/capture/waits.h"
#include "inspect/holders/holders.h"
#include "inspect/snapshot/callbacks.h"
#include "inspect/snapshot/runtimes.h"
#include "libc/frame_memory.h"
#include "libc/helpers.h"
#include "libc/signal_frames.h"
#include "libc/stacks.h"
#include "libc/waits.h"
#include "limits/limits.h"
#include "mpi/reader.h"
#include "python/reader.h"
#include "samples.h"
#include "watch/watch.h"

static const struct inspect_reader *const readers[] = {&libc_signal_frames_reader,
                                                       &libc_stacks_reader,
                                                       &libc_helpers_reader,
                                                       &libc_waits_reader,
                                                       &mpi_reader,
                                                       &mpi_records_reader,
                                                       &python_reader};

struct session *inspect_open(const inspect_host_t *host)
{
    callbacks_install();
    struct session *session = allocate(1, sizeof *session);
    session->host = *host;
    return session;
}

void inspect_close(struct session *session)
{
    runtimes_release(session);
    python_release(session);
    samples_release(session);
    watch_release(session);
    free(session);
}

static bool fail_in_host(struct failure *failure)
{
    return failure_set(failure, FAILURE_HOST, "The process could not be read.");
}

bool inspect_prepare(struct session *session, bool reuse, struct failure *failure)
{
    inspect_process_t process = {0};
    if (!ASK_HOST(session, get_process, &process))
        return fail_in_host(failure);
    session->big_endian = process.flags & INSPECT_PROCESS_BIG_ENDIAN;
    session->pointer_size = process.pointer_size ? process.pointer_size : sizeof(void *);
    snprintf(session->architecture, sizeof session->architecture, "%s",
             process.architecture ? process.architecture : "");
    runtimes_find(session, reuse);
    python_prepare(session, reuse);
    return true;
}

static void capture_with_frames(struct snapshot *snapshot)
{
    if (snapshot->session->has_frames || snapshot->is_probe)
        return;
    snapshot->session->has_frames = true;
    threads_capture(snapshot);
    regions_capture(snapshot);
}

static void capture_pending_tasks(struct snapshot *snapshot)
{
    unsigned flags = snapshot->session->flags;
    if (!(flags & INSPECT_BRIEF) || flags & INSPECT_ALL_TASKS)
        regions_capture_pending_tasks(snapshot, SIZE_MAX);
    else if (flags & INSPECT_SOME_TASKS)
        regions_capture_pending_tasks(snapshot, INSPECT_TASK_LIMIT);
}

/* The pause.  It reads all that the target may change, and unwinds only if the tasks were too
   many for the host to keep. */
static void copy_target(struct snapshot *snapshot)
{
    snapshot->is_copying = true;
    snapshot_freeze(snapshot);
    threads_list(snapshot);
    threads_capture(snapshot);
    regions_capture(snapshot);
    icvs_capture_runtimes(snapshot);
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        readers[i]->copy(snapshot);
    if (!snapshot->is_probe) {
        crash_copy(snapshot);
        locks_capture(snapshot);
        capture_pending_tasks(snapshot);
    }
    snapshot_thaw(snapshot);
    const inspect_host_t *host = &snapshot->session->host;
    if (host->keep_reads && !host->keep_reads(host->context, true)) {
        snapshot_freeze(snapshot);
        capture_with_frames(snapshot);
        snapshot_thaw(snapshot);
    }
    snapshot->is_copying = false;
}

/* Records the facts, from what the host has copied. */
static void study_copy(struct snapshot *snapshot)
{
    struct symbolizer symbolizer = {.snapshot = snapshot};
    process_describe(snapshot);
    snapshot_freeze(snapshot);
    capture_with_frames(snapshot);
    icvs_recheck_runtimes(snapshot);
    if (!snapshot->is_probe && !(snapshot->session->flags & INSPECT_BRIEF))
        icvs_capture_threads(snapshot);
    assemble_report(snapshot, &symbolizer);
    process_describe_threads(snapshot);
    waits_assemble(snapshot, &symbolizer);
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        readers[i]->describe(snapshot);
    holders_find(snapshot, &symbolizer);
    if (!snapshot->is_probe && !(snapshot->session->flags & INSPECT_BRIEF)) {
        crash_describe(snapshot, &symbolizer);
        limits_describe(snapshot);
    }
    heap_locks_name(snapshot, &symbolizer);
    waits_describe(snapshot, &symbolizer);
    mpi_describe_waits(snapshot->report);
    other_runtime_assemble(snapshot);
    locks_assemble(snapshot, &symbolizer);
    guards_leave(snapshot, &symbolizer);
    snapshot_thaw(snapshot);
    process_add_warnings(snapshot);
    symbolizer_release(&symbolizer);
}

/* On success, snapshot_finish is due. */
static bool capture(struct session *session, struct snapshot *snapshot, inspect_stop_t how,
                    bool is_probe, struct failure *failure)
{
    const inspect_host_t *host = &session->host;
    snapshot_init(snapshot, session, is_probe);
    process_copy(snapshot);
    suspension_capture(snapshot);
    if (host->stop && !ASK_HOST(session, stop, how)) {
        report_free(snapshot_finish(snapshot));
        return fail_in_host(failure);
    }
    session->stops += host->stop && how != inspect_stop_none;
    snapshot->report->torn = host->stop && how == inspect_stop_none;
    session->has_frames = !host->stop && !is_probe;
    copy_target(snapshot);
    if (host->stop)
        host->resume(host->context);
    study_copy(snapshot);
    return true;
}

/* A process with no runtime may have unloaded it from under its workers.  Asking does not stop
   it, since most likely it is just the wrong process. */
static bool has_stranded_thread(struct session *session)
{
    struct snapshot snapshot;
    struct failure ignored;
    if (!capture(session, &snapshot, inspect_stop_none, true, &ignored))
        return false;
    struct report *report = snapshot_finish(&snapshot);
    bool found = false;
    FOR_EACH (thread, report->threads)
        found |= thread_is_stranded(report, thread);
    report_free(report);
    return found;
}

static inspect_stop_t stop_for(unsigned flags)
{
    return flags & INSPECT_NO_STOP ? inspect_stop_none : inspect_stop_full;
}

static struct report *stop_again(struct session *session)
{
    struct snapshot snapshot;
    struct failure ignored;
    session->flags = (session->flags & INSPECT_NO_STOP) | INSPECT_BRIEF;
    return capture(session, &snapshot, stop_for(session->flags), false, &ignored)
               ? snapshot_finish(&snapshot)
               : NULL;
}

struct report *inspect_look(struct session *session, unsigned flags, struct failure *failure)
{
    session->flags = flags;
    if (!inspect_prepare(session, false, failure))
        return NULL;
    if (!(flags & INSPECT_ANY_PROCESS) && !runtimes_check(session, failure)
        && !has_stranded_thread(session))
        return NULL;
    mpi_prepare(session);
    if (flags & INSPECT_SAMPLE)
        watch_before_sample(session);
    else
        watch_release(session);
    struct snapshot snapshot;
    if (!capture(session, &snapshot, stop_for(flags), false, failure))
        return NULL;
    if (flags & INSPECT_SAMPLE)
        samples_record(&snapshot);
    if (flags & INSPECT_BRIEF)
        return snapshot_finish(&snapshot);
    confirm_hang(&snapshot);
    forks_discard_torn(snapshot.report);
    bool may_wait = !(flags & INSPECT_NO_WATCH);
    watch_snapshot(&snapshot, flags & INSPECT_SAMPLE, may_wait);
    struct report *report = snapshot_finish(&snapshot);
    watch_report(session, report, may_wait, stop_again);
    diagnose_report(report);
    return report;
}

/* A thread on a CPU shows no registers, so nothing proves that it is blocked.  It is presumed to be
   if the agent's record or libgomp's memory says that it waits or is idle. */
static void presume_blocked(const struct snapshot *snapshot)
{
    FOR_EACH (thread, snapshot->threads) {
        struct report_thread *reported = reported_thread(snapshot, thread);
        if (!thread->has_registers && thread_waits(reported, WAIT_GIL)) {
            reported->unread = false;
        } else if (!thread->has_registers
                   && (reported->wait || thread->info.idle
                       || thread->wait.kind == gompd_wait_dock)) {
            reported->blocked = true;
            reported->unread = false;
        }
        /* Only a look can tell whether a signal handler has brought it there. */
        if ((int64_t)thread->lwp == snapshot->report->pid
            && thread_waits(reported, WAIT_SYSTEM_LOCK)
            && is_in_c_library(snapshot->session, thread->pc))
            reported->in_handler = true;
    }
}

bool inspect_probe(struct session *session, struct probe *probe, struct failure *failure)
{
    struct snapshot snapshot;
    if (!inspect_prepare(session, true, failure) || !runtimes_check(session, failure)
        || !capture(session, &snapshot, inspect_stop_none, true, failure))
        return false;
    presume_blocked(&snapshot);
    struct hang hang;
    hang_find(&hang, snapshot.report);
    *probe = (struct probe){.release = hang.release,
                            .has_openmp = session->runtimes.count > 0,
                            .rank = records_probe(&snapshot)};
    FOR_EACH (thread, *hang_waiters(&hang)) {
        const struct seen_thread *seen =
            &snapshot.threads.items[*thread - snapshot.report->threads.items];
        probe->waits +=
            hash_number(hash_number(seen->lwp, seen->wait.address), (uint64_t)seen->wait.value);
        inspect_thread_details_t details = {0};
        if (hang.release != RELEASE_NOTHING && seen->has_registers
            && !thread_waits(*thread, WAIT_GIL)
            && ASK_HOST(session, get_thread_details, seen->lwp, &details))
            probe->wakeups += details.switches;
    }
    hang_free(&hang);
    report_free(snapshot_finish(&snapshot));
    return true;
}
