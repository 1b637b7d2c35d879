/* SPDX-License-Identifier: MIT */
#include "invariants.h"

void invariants_mend_frame(struct report_frame *frame)
{
    if (frame->runtime) {
        frame->origin = ORIGIN_OPENMP;
    } else if (frame->origin == ORIGIN_UNKNOWN) {
        /* The first release stored only `runtime`, which outranks the module's name. */
        enum origin origin = origin_of_module(frame->module);
        frame->origin = origin == ORIGIN_OPENMP ? ORIGIN_SYSTEM : origin;
    }
    frame->runtime = frame->origin == ORIGIN_OPENMP;
    frame->inlined |= frame->tail_call;
}

static int compare_threads(const void *left, const void *right)
{
    return COMPARE(((const struct report_thread *)left)->lwp,
                   ((const struct report_thread *)right)->lwp);
}

static const char *establish_threads(struct report *process)
{
    if (process->threads.count > 1)
        qsort(process->threads.items, process->threads.count, sizeof *process->threads.items,
              compare_threads);
    report_lwp_t previous = 0;
    FOR_EACH (thread, process->threads) {
        if (thread->lwp == previous)
            return "each thread should have an \"lwp\" of its own";
        previous = thread->lwp;
        for (size_t i = 1; i < thread->cpus.count; i++)
            if (thread->cpus.items[i] <= thread->cpus.items[i - 1])
                return "\"cpus\" should be in ascending order";
    }
    return NULL;
}

static const char *establish_regions(struct report *process)
{
    FOR_EACH (region, process->regions) {
        if (region->parent >= region - process->regions.items)
            return "a region should come after its parent";
        const struct report_thread *primary = report_find_thread(process, region->primary);
        if (!primary || (size_t)region->start_frame >= primary->frames.count)
            region->start_frame = REPORT_NONE;
        /* A member that a script has dropped may be the one that runs. */
        FOR_EACH (lwp, region->members)
            if (*lwp && !report_find_thread(process, *lwp)) {
                process->threads_missing = true;
                region->settled = false;
            }
    }
    return NULL;
}

static const char *establish_dependences(struct report *process)
{
    report_index_t previous = REPORT_NONE;
    FOR_EACH (dependence, process->dependences) {
        /* One whose task has been filtered out keeps its place, and says nothing. */
        if (dependence->task == REPORT_NONE)
            *dependence = (struct report_dependence){.task = previous, .predecessor = REPORT_NONE};
        if (dependence->task < previous)
            return "dependences should be in the order of their tasks";
        previous = dependence->task;
    }
    return NULL;
}

static bool is_group(const mpi_group_t *group)
{
    FOR_EACH (run, *group) {
        int64_t last = run->first + ((int64_t)run->count - 1) * run->stride;
        if (run->first < 0 || run->count < 1 || !run->stride || last < 0 || last > INT32_MAX)
            return false;
    }
    return mpi_group_size(group) <= INT32_MAX;
}

static const char *establish_mpi(const struct report *process)
{
    const struct report_mpi *mpi = process->mpi ? process->mpi : &(struct report_mpi){0};
    int64_t highest = REPORT_NONE;
    FOR_EACH (thread, process->threads)
        if (thread_waits(thread, WAIT_MPI))
            highest = MAX(highest, thread->wait->mpi.envelope.communicator);
    const mpi_requests_t queues[] = {mpi->sends, mpi->receives, mpi->unexpected, mpi->collectives};
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        FOR_EACH (request, queues[i])
            highest = MAX(highest, request->envelope.communicator);
    FOR_EACH (channel, mpi->channels)
        highest = MAX(highest, channel->communicator);
    if (highest >= (int64_t)mpi->communicators.count)
        return "each \"communicator_id\" should be that of one of the \"communicators\"";
    FOR_EACH (communicator, mpi->communicators)
        if (!is_group(&communicator->members) || !is_group(&communicator->remote_members))
            return "\"members\" should be runs of ranks, each with \"first\", \"count\" and "
                   "\"stride\"";
    return NULL;
}

const char *invariants_establish(struct report *process)
{
    if (process->pid < 0 && process->threads.count == 0)
        return "a process has no \"pid\"";
    if (process->signal < 0 || process->facts < 0)
        return "\"signal\" and \"facts\" should not be huge";
    /* Facts of a later edition were passed over, and the rest could mislead without them. */
    if (process->facts > REPORT_FACTS)
        process->facts = 0;
    const char *fault = establish_threads(process);
    if (!fault)
        fault = establish_mpi(process);
    if (!fault)
        fault = establish_regions(process);
    return fault ? fault : establish_dependences(process);
}
