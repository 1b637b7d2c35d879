/* SPDX-License-Identifier: MIT */
#include "missing_threads.h"

#include "limits.h"

/* A report of the first release has only the frames to show it. */
static bool runs_python(const struct report *report)
{
    if (report->python)
        return true;
    FOR_EACH (thread, report->threads)
        FOR_EACH (frame, thread->frames)
            if ((*frame)->origin == ORIGIN_PYTHON)
                return true;
    return origin_of_module(report->program) == ORIGIN_PYTHON;
}

static bool cause_is_in_doubt(const struct report *report, const struct report_thread *thread)
{
    return thread->pool >= 0 && report->pools.items[thread->pool].cause_in_doubt;
}

static const char *fork_remedy(struct report *report, const struct report_thread *thread)
{
    enum { FIRST_WITH_PAUSE = 9 };
    if (runs_python(report))
        return "Start the child without fork: multiprocessing.get_context(\"spawn\") or "
               "\"forkserver\", as mp_context for a ProcessPoolExecutor, or joblib's default "
               "backend. Or create the pool before the first call into OpenMP code. Failing that, "
               "keep the child to one thread: OMP_NUM_THREADS=1, and 1 for a library's own setting "
               "such as n_jobs, which overrides it.";
    bool can_pause = thread->runtime >= 0
                     && report->runtimes.items[thread->runtime].gcc_major >= FIRST_WITH_PAUSE;
    return SAY("Fork before the first parallel region, or exec in the child.%s Failing that, keep "
               "the child to one thread with omp_set_num_threads(1), or both processes with "
               "OMP_NUM_THREADS=1; a num_threads clause overrides these.",
               can_pause ? " Or call omp_pause_resource_all(omp_pause_soft) just before the fork: "
                           "it ends the workers, and each process then starts its own."
                         : "");
}

/* Nothing is left to prove the fork, which is only the likelier cause. */
static void word_likely_fork(struct wording *wording, const struct report_thread *thread)
{
    struct report *report = wording->report;
    wording->headline = "this process was probably forked after a parallel region, and waits for "
                        "workers that it does not have";
    wording->message =
        SAY("%s waits for workers that do not exist. Most likely a fork left them in the parent "
            "process: it copies libgomp's record of them, but not the threads. Their stacks have "
            "been freed since, so nothing shows that they did not end instead.",
            say_thread(report, thread));
    wording->remedy = SAY("%s If no region ran before the fork, look for pthread_exit or "
                          "pthread_cancel of the workers.",
                          fork_remedy(report, thread));
}

static void word_fault_after_fork(struct wording *wording, const struct report_thread *thread)
{
    struct report *report = wording->report;
    wording->headline = "this process was forked after a parallel region, and libgomp has faulted "
                        "on a worker that only its parent has";
    wording->message = SAY(
        "%s faulted in libgomp%s. This process was forked after a parallel region, and libgomp "
        "still writes to its records of the parent's workers. Those lie on the workers' stacks, "
        "which the C library is free to unmap in the child.",
        say_thread(report, thread), say_where(report, thread));
    if (cause_is_in_doubt(report, thread))
        show_line(wording, "workers that ended by pthread_exit or pthread_cancel, and were joined "
                           "or detached, would look the same");
    wording->remedy = fork_remedy(report, thread);
}

void word_fork_after_parallel(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    const struct report_thread *thread = finding->threads.items[0];
    const struct report_region *region = finding->region;
    const char *awaited = "the thread that forked was a worker, and is now idle. The thread that "
                          "would give it work exists";
    if (finding->reason == REASON_STACK_UNMAPPED) {
        word_fault_after_fork(wording, thread);
        return;
    }
    show_threads(wording, &finding->threads);
    if (finding->reason != REASON_WORKER_FORKED && cause_is_in_doubt(report, thread)) {
        word_likely_fork(wording, thread);
        return;
    }
    if (finding->reason == REASON_POOL) {
        awaited =
            SAY("%s waits for the workers of its pool, which exist", say_thread(report, thread));
    } else if (finding->reason == REASON_PLAIN) {
        awaited = SAY("%s waits for %s, which %s", say_region(report, region),
                      say_members(report, &region->lost_in_fork),
                      by_count(region->lost_in_fork.count, "exists", "exist"));
        if (report->threads.count < (size_t)region->team_size)
            show_line(wording, SAY("the team has %d members, but the process has %zu %s",
                                   region->team_size, report->threads.count,
                                   by_count(report->threads.count, "thread", "threads")));
    }
    wording->headline =
        "this process was forked after a parallel region, and waits for threads that "
        "only its parent has";
    wording->message =
        SAY("%s only in the parent process. libgomp keeps its workers from one region to "
            "the next; fork copies its record of them, but not the threads.",
            awaited);
    wording->remedy = fork_remedy(report, thread);
}

/* Only in a process that may be a fork's child. */
static void word_doubtful_loss(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    const struct report_thread *thread = finding->threads.items[0];
    wording->headline = "a team waits for a thread that no longer exists";
    wording->message =
        SAY("%s waits for a worker that no longer exists. Another thread has had its stack since, "
            "and nothing is left to show whether the worker ended or a fork left it behind.",
            say_thread(report, thread));
    show_threads(wording, &finding->threads);
    wording->remedy = SAY("Look for pthread_exit or pthread_cancel of a worker. If there is none, "
                          "this process was forked after a parallel region. %s",
                          fork_remedy(report, thread));
}

void word_missing_thread(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    const struct report_thread *thread = finding->threads.items[0];
    const struct report_region *region = finding->region;
    if (finding->reason != REASON_OWNER_ENDS && cause_is_in_doubt(report, thread)) {
        word_doubtful_loss(wording, finding);
        return;
    }
    wording->headline = "a thread has left its team by ending, and the rest wait for it";
    if (finding->reason == REASON_POOL)
        wording->message =
            SAY("%s waits for the workers of its pool, of which %d ended without leaving it.",
                say_thread(report, thread), report->pools.items[thread->pool].exited);
    else if (finding->reason == REASON_OWNER_ENDS)
        wording->message =
            SAY("%s is ending inside %s. It waits for its workers to become idle, and they "
                "wait for it at a barrier.",
                say_thread(report, thread), say_region(report, region));
    else
        wording->message = SAY("%s waits for %s, which %s ended without leaving the team.",
                               say_region(report, region), say_members(report, &region->exited),
                               by_count(region->exited.count, "has", "have"));
    show_threads(wording, &finding->threads);
    show_limits_of_missing_thread(wording);
    wording->remedy =
        SAY("libgomp cannot replace a thread. Look for pthread_exit or pthread_cancel in what this "
            "region, or an earlier one, calls%s; leave a region by its end or with `omp cancel`.",
            finding->reason == REASON_OWNER_ENDS ? ", and for a longjmp out of it" : "");
}
