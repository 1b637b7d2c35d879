/* Waits for threads that a fork left behind, or that have ended.
   SPDX-License-Identifier: MIT */
#include "findings.h"

#include <string.h>

static const char *say_members(diagnosis_t *diagnosis, const region_t *region,
                               gompd_presence_t presence)
{
    uint32_t *numbers = report_alloc(diagnosis->report, region->members.count, sizeof *numbers);
    size_t count = 0;
    FOR_EACH (member, region->members)
        if (numbers && member->presence == presence)
            numbers[count++] = (uint32_t)member->thread_num;
    return SAY(diagnosis, "%s %s", by_count(count, "thread", "threads"),
               say_numbers(diagnosis, numbers, count));
}

static bool is_python(const struct session *session)
{
    FOR_EACH (module, session->modules) {
        const char *name = basename(module->path);
        if (strncmp(name, "python", strlen("python")) == 0
            || strncmp(name, "libpython", strlen("libpython")) == 0)
            return true;
    }
    return false;
}

static const char *fork_remedy(diagnosis_t *diagnosis, const thread_t *thread)
{
    enum { FIRST_WITH_PAUSE = 9 };
    bool can_pause = diagnosis->report->runtimes[thread->runtime].gcc_major >= FIRST_WITH_PAUSE;
    return SAY(diagnosis,
               "%s%s Failing that, keep the child to one thread with omp_set_num_threads(1), or "
               "both processes with OMP_NUM_THREADS=1; a num_threads clause overrides these.",
               is_python(diagnosis->snapshot->session)
                   ? "Start the child without fork: multiprocessing.set_start_method(\"spawn\"), "
                     "or \"forkserver\". Or fork before the first call into OpenMP code."
                   : "Fork before the first parallel region, or exec in the child.",
               can_pause ? " Or call omp_pause_resource_all(omp_pause_soft) just before the fork: "
                           "it ends the workers, and each process then starts its own."
                         : "");
}

/* The finding is about the chosen threads; `awaited` says who waits for whom. */
static struct report_finding *report_fork(diagnosis_t *diagnosis, const char *awaited)
{
    hang_headline(diagnosis, "this process was forked after a parallel region, and waits for "
                             "threads that only its parent has");
    struct report_finding *finding = finding_add(
        diagnosis, FINDING_FORK_AFTER_PARALLEL, &diagnosis->chosen,
        SAY(diagnosis,
            "%s only in the parent process. libgomp keeps its workers from one region to the next; "
            "fork copies its record of them, but not the threads.",
            awaited),
        fork_remedy(diagnosis, diagnosis->chosen.items[0]));
    finding_show_threads(diagnosis, finding, &diagnosis->chosen);
    return finding;
}

static void report_exit(diagnosis_t *diagnosis, const char *message)
{
    hang_headline(diagnosis, "a thread has left its team by ending, and the rest wait for it");
    struct report_finding *finding = finding_add(
        diagnosis, FINDING_MISSING_THREAD, &diagnosis->chosen, message,
        "libgomp cannot replace a thread. Look for pthread_exit or pthread_cancel in what this "
        "region, or an earlier one, calls; leave a region by its end or with `omp cancel`.");
    finding_show_threads(diagnosis, finding, &diagnosis->chosen);
}

static bool waits_for_team(const thread_t *thread)
{
    ompd_word_t kind = thread->wait.kind;
    return kind == gompd_wait_barrier || kind == gompd_wait_team_change
           || kind == gompd_wait_ordered || kind == gompd_wait_doacross;
}

static bool find_absent_members(diagnosis_t *diagnosis, const region_t *region)
{
    size_t lost = region_count_members(region, gompd_member_lost_in_fork);
    size_t gone = region_count_members(region, gompd_member_exited);
    if (!(lost || gone) || !choose_stuck(diagnosis, region, waits_for_team))
        return false;
    if (!lost) {
        report_exit(diagnosis,
                    SAY(diagnosis, "%s waits for %s, which %s ended without leaving the team.",
                        say_region(diagnosis, region),
                        say_members(diagnosis, region, gompd_member_exited),
                        by_count(gone, "has", "have")));
        return true;
    }
    struct report_finding *finding = report_fork(
        diagnosis, SAY(diagnosis, "%s waits for %s, which %s", say_region(diagnosis, region),
                       say_members(diagnosis, region, gompd_member_lost_in_fork),
                       by_count(lost, "exists", "exist")));
    size_t threads = diagnosis->snapshot->threads.count;
    finding_show(diagnosis, finding,
                 SAY(diagnosis, "the team has %d members, but the process has %zu %s",
                     (int)region->info.team_size, threads, by_count(threads, "thread", "threads")));
    return true;
}

/* For a thread stuck at its pool's dock, where no team shows who is missing. */
static void examine_pool(diagnosis_t *diagnosis, thread_t *thread)
{
    const gompd_pool_info_t *pool = thread_pool(diagnosis->snapshot, thread);
    const char *who = say_thread(diagnosis, thread);
    choose_none(diagnosis);
    choose(diagnosis, thread);
    if (!pool || !diagnosis->chosen.count)
        return;
    if (thread->wait.kind == gompd_wait_dock)
        report_fork(diagnosis, "The thread that forked was a worker, and is now idle. The thread "
                               "that would give it work exists");
    else if (pool->lost_in_fork > 0)
        report_fork(diagnosis,
                    SAY(diagnosis, "%s waits for the workers of its pool, which exist", who));
    else if (pool->exited > 0)
        report_exit(
            diagnosis,
            SAY(diagnosis,
                "%s waits for the workers of its pool, of which %d ended without leaving it.", who,
                (int)pool->exited));
    else if (graph_need(&diagnosis->graph, thread)->kind == need_all)
        report_exit(diagnosis,
                    SAY(diagnosis,
                        "%s is ending inside %s. It waits for its workers to become idle, and they "
                        "wait for it at a barrier.",
                        who, say_region(diagnosis, thread_region(diagnosis->snapshot, thread))));
}

void find_absent_threads(diagnosis_t *diagnosis)
{
    bool found = false;
    FOR_EACH (region, diagnosis->snapshot->regions)
        found |= diagnosis->stuck.count && find_absent_members(diagnosis, region);
    FOR_EACH (thread, diagnosis->stuck)
        if (!found
            && ((*thread)->wait.kind == gompd_wait_dock
                || (*thread)->wait.kind == gompd_wait_team_change))
            examine_pool(diagnosis, *thread);
}
