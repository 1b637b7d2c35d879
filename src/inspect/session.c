/* The entry points, and the order in which a look does its work.
   SPDX-License-Identifier: MIT */
#include "inspect.h"

#include "diagnose/rules/findings.h"

#include <stdlib.h>
#include <string.h>

static const char no_memory[] = "There is not enough memory to make the report.";

struct session *inspect_open(const inspect_host_t *host)
{
    struct session *session = callbacks_install() ? calloc(1, sizeof *session) : NULL;
    if (session)
        session->host = *host;
    return session;
}

void inspect_close(struct session *session)
{
    if (!session)
        return;
    runtimes_free(session);
    free(session->trails.items);
    table_free(&session->trail_by_lwp);
    free(session->error);
    free(session);
}

inspect_status_t session_fail(struct session *session, inspect_status_t status,
                              const char *sentences)
{
    free(session->error);
    session->error = strdup(sentences);
    return status;
}

static bool explain(const struct session *session, inspect_status_t status, struct failure *failure)
{
    return status == inspect_ok
           || failure_set(failure,
                          status == inspect_host_failed  ? FAILURE_HOST
                          : status == inspect_no_runtime ? FAILURE_NO_RUNTIME
                                                         : FAILURE_OTHER,
                          "%s", session->error);
}

static inspect_status_t fail_in_host(struct session *session)
{
    return session_fail(session, inspect_host_failed, "The process could not be read.");
}

/* All that can be done while the target runs. */
static inspect_status_t prepare(struct session *session, bool reuse)
{
    inspect_process_t process = {0};
    if (session->host.get_process(session->host.context, &process) != ompd_rc_ok)
        return fail_in_host(session);
    session->big_endian = process.flags & INSPECT_PROCESS_BIG_ENDIAN;
    session->pointer_size = process.pointer_size ? process.pointer_size : sizeof(void *);
    if (!runtimes_find(session, reuse))
        return session_fail(session, inspect_no_memory, no_memory);
    return runtimes_check(session);
}

/* With more besides the implicit ones, the host may not have kept the pages that a pass after the
 * stop would read. */
enum { KEPT_TASK_LIMIT = 1024 };

static void capture_with_frames(snapshot_t *snapshot)
{
    if (!snapshot->session->has_frames) {
        snapshot->session->has_frames = true;
        capture_teams(snapshot);
    }
}

/* The pause.  It reads all that the target may change, and unwinds only if tasks are many. */
static bool copy_target(snapshot_t *snapshot, inspect_stop_t how)
{
    const inspect_host_t *host = &snapshot->session->host;
    if (host->stop && host->stop(host->context, how) != ompd_rc_ok)
        return false;
    snapshot->report->torn = host->stop && how == inspect_stop_none;
    snapshot->session->has_frames = !host->stop && !snapshot->is_glance;
    snapshot->is_copying = true;

    capture_freeze(snapshot);
    capture_threads(snapshot);
    if (!snapshot->no_memory) {
        capture_teams(snapshot);
        icvs_capture_runtimes(snapshot);
    }
    if (!snapshot->no_memory && !snapshot->is_glance)
        capture_pending_tasks(snapshot);
    capture_thaw(snapshot);
    if (!snapshot->no_memory && !snapshot->is_glance
        && snapshot->tasks.count > snapshot->threads.count + KEPT_TASK_LIMIT) {
        capture_freeze(snapshot);
        capture_with_frames(snapshot);
        capture_thaw(snapshot);
    }
    snapshot->is_copying = false;
    if (host->stop)
        host->resume(host->context);
    return true;
}

static bool has_memory(const snapshot_t *snapshot)
{
    return !snapshot->no_memory && !report_out_of_memory(snapshot->report);
}

/* The rest of a look, from what the host has copied. */
static void study_copy(snapshot_t *snapshot)
{
    assemble_process(snapshot);
    capture_freeze(snapshot);
    capture_with_frames(snapshot);
    icvs_capture_threads(snapshot);
    assemble_report(snapshot);
    capture_thaw(snapshot);
}

/* On success the caller frees the snapshot. */
static inspect_status_t begin(struct session *session, snapshot_t *snapshot, inspect_stop_t how,
                              bool is_glance)
{
    inspect_status_t status = inspect_ok;
    bool ready = snapshot_init(snapshot, session);
    snapshot->is_glance = is_glance;
    if (ready && !copy_target(snapshot, how))
        status = fail_in_host(session);
    else if (!ready || !has_memory(snapshot))
        status = session_fail(session, inspect_no_memory, no_memory);
    if (status != inspect_ok)
        snapshot_free(snapshot);
    return status;
}

/* A process with no runtime may have unloaded it from under its workers.  Asking does not stop
   it, since most likely it is just the wrong process. */
static bool has_stranded_thread(struct session *session)
{
    snapshot_t snapshot;
    if (begin(session, &snapshot, inspect_stop_none, true) != inspect_ok)
        return false;
    assemble_process(&snapshot);
    bool found = false;
    FOR_EACH (thread, snapshot.threads)
        found = found || thread_is_stranded(&snapshot, thread);
    snapshot_free(&snapshot);
    return found;
}

static inspect_status_t look(struct session *session, uint64_t flags, struct report **process)
{
    inspect_status_t status = prepare(session, false);
    if (status == inspect_host_failed || status == inspect_no_memory)
        return status;
    if (status != inspect_ok && !(flags & INSPECT_ANY_PROCESS) && !has_stranded_thread(session))
        return runtimes_check(session);

    snapshot_t snapshot;
    status = begin(session, &snapshot,
                   flags & INSPECT_NO_STOP ? inspect_stop_none : inspect_stop_full, false);
    if (status != inspect_ok)
        return status;
    study_copy(&snapshot);
    if (has_memory(&snapshot) && flags & INSPECT_SAMPLE)
        samples_record(&snapshot);
    if (has_memory(&snapshot))
        verdict_reach(&snapshot);
    if (has_memory(&snapshot)) {
        *process = snapshot.report;
        snapshot.report = NULL;
    } else {
        status = session_fail(session, inspect_no_memory, no_memory);
    }
    snapshot_free(&snapshot);
    return status;
}

/* A hash of the waits that seem deadlocked, or 0.  A thread on a CPU shows no registers, so here
   the word of the agent or of libgomp's memory that it waits is taken for being blocked. */
static uint64_t suspect_deadlock(snapshot_t *snapshot)
{
    FOR_EACH (thread, snapshot->threads) {
        thread_report(snapshot, thread)->lwp = thread->lwp;
        if (!thread->has_registers && thread->info.idle)
            thread->wait.kind = gompd_wait_dock;
        if (!thread->has_registers && thread->wait.kind != gompd_wait_none)
            thread->wait.blocked = 1;
        foreign_classify(snapshot, thread);
    }
    graph_t graph;
    threads_t stuck = {0};
    graph_solve(&graph, snapshot);
    graph_find_deadlock(&graph, &stuck);
    uint64_t hash = 0;
    FOR_EACH (thread, stuck)
        hash = hash_add(hash_add(hash_add(hash, (*thread)->lwp), (*thread)->wait.address),
                        (uint64_t)(*thread)->wait.value);
    free(stuck.items);
    graph_free(&graph);
    return hash;
}

struct report *inspect_look(struct session *session, unsigned flags, struct failure *failure)
{
    struct report *report = NULL;
    explain(session, look(session, flags, &report), failure);
    return report;
}

bool inspect_probe(struct session *session, struct probe *probe, struct failure *failure)
{
    snapshot_t snapshot;
    inspect_status_t status = prepare(session, true);
    if (status == inspect_ok)
        status = begin(session, &snapshot, inspect_stop_none, true);
    if (status != inspect_ok)
        return explain(session, status, failure);
    probe->waits = suspect_deadlock(&snapshot);
    probe->release = probe->waits ? RELEASE_NOTHING : RELEASE_NOT_NEEDED;
    snapshot_free(&snapshot);
    return true;
}
