/* SPDX-License-Identifier: MIT */
#include "job.h"

#include "crowding.h"
#include "needs.h"
#include "words.h"

struct job *job_new(void)
{
    struct job *job = allocate(1, sizeof *job);
    job->storage = report_new();
    return job;
}

void job_add(struct job *job, const struct report *report)
{
    processes_add(job, report);
    crowding_add(job, job->processes.items[job->processes.count - 1], report);
}

void job_add_note(struct job *job, const char *sentence)
{
    report_append(job->storage, &job->storage->notes, report_copy(job->storage, sentence));
}

static bool some_process_is(const struct job *job, enum verdict verdict)
{
    FOR_EACH (process, job->processes)
        if ((*process)->verdict == verdict)
            return true;
    return false;
}

static bool some_process_is_unreadable(const struct job *job)
{
    FOR_EACH (process, job->processes)
        if ((*process)->is_unreadable && (*process)->verdict == VERDICT_UNKNOWN)
            return true;
    return false;
}

static bool some_rank_moves(const struct job *job, const struct solver *solver)
{
    FOR_EACH (process, job->processes)
        if ((*process)->mpi && !(*process)->mpi->is_finalizing
            && solver_stuck(solver, (*process)->node) <= GRADE_BUSY)
            return true;
    return false;
}

static enum verdict choose_verdict(const struct job *job, const struct solver *solver,
                                   const causes_t *causes)
{
    if (some_process_is(job, VERDICT_CRASH))
        return VERDICT_CRASH;
    enum grade grade = causes->count ? causes->items[0].grade : GRADE_NONE;
    if (grade >= GRADE_LASTED)
        return grade == GRADE_PROVEN ? VERDICT_DEADLOCK : VERDICT_STALLED;
    if (grade == GRADE_SEEN || (grade == GRADE_UNKNOWN && !some_rank_moves(job, solver))
        || some_process_is_unreadable(job))
        return VERDICT_UNKNOWN;
    if (job->worlds.count || some_process_is(job, VERDICT_RUNNING))
        return VERDICT_RUNNING;
    return some_process_is(job, VERDICT_UNKNOWN) ? VERDICT_UNKNOWN : VERDICT_IDLE;
}

/* Whether counts alone could prove that its calls wait for good. */
static bool needs_no_time(const struct rank *rank)
{
    FOR_EACH (call, rank->calls)
        if (!call->is_settled || (rank->counting != COUNTING_ARRIVALS && !call->receive))
            return false;
    return rank->is_confirmed && rank->counting != COUNTING_NONE && rank->rest == GRADE_PROVEN;
}

/* Ranks that are missing here may be in a report that is merged with this one later. */
static bool is_unsettled(const struct job *job, const struct solver *solver)
{
    FOR_EACH (process, job->processes) {
        const struct rank *rank = (*process)->mpi;
        enum grade stuck = solver_stuck(solver, (*process)->node);
        if (!rank || !rank->calls.count || rank->has_moved || stuck == GRADE_PROVEN)
            continue;
        bool is_whole = (int64_t)rank->world->ranks.count >= rank->world->size;
        bool may_matter =
            rank->is_finalizing ? !is_whole || stuck == GRADE_SEEN : stuck >= GRADE_UNKNOWN;
        if (may_matter && !(stuck == GRADE_UNKNOWN && needs_no_time(rank)))
            return true;
    }
    return false;
}

const struct job_report *job_diagnose(struct job *job)
{
    struct solver solver = {0};
    processes_gather(job);
    needs_solve(job, &solver);
    causes_t causes = causes_find(job, &solver);
    struct job_report *result = report_alloc(job->storage, 1, sizeof *result);
    *result = (struct job_report){.verdict = choose_verdict(job, &solver, &causes),
                                  .has_mpi = job->worlds.count > 0,
                                  .is_unsettled = is_unsettled(job, &solver)};
    word_job(job, &solver, &causes, result);
    if (result->verdict == VERDICT_RUNNING || result->verdict == VERDICT_IDLE)
        crowding_find(job, result);
    FOR_EACH (note, job->storage->notes)
        report_append(job->storage, &result->notes, *note);
    causes_free(&causes);
    solver_free(&solver);
    return result;
}

void job_free(struct job *job)
{
    processes_free(job);
    report_free(job->storage);
    free(job);
}
