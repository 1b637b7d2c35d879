/* SPDX-License-Identifier: MIT */
#include "departures.h"

#include <unistd.h>

#include "ompstack/common/family.h"
#include "ompstack/common/launcher.h"

void departures_add(struct departures *departures, struct supervised *process,
                    const struct caller *caller)
{
    process->is_departing = true;
    VECTOR_ADD(departures->waiting, (struct departure){*caller, launcher_of(caller->pid), NULL});
}

/* Cheaper than a first probe, which the end of a short job would have to wait for. */
static bool has_mpi(pid_t pid)
{
    return family_maps(pid, (const char *[]){"/libmpi", NULL});
}

static bool has_ranks_left(const struct supervisor *supervisor, pid_t launcher)
{
    FOR_EACH (process, supervisor->all) {
        pid_t pid = (pid_t)process->pid;
        if (!process->is_departing && launcher && launcher_of(pid) == launcher && has_mpi(pid))
            return true;
    }
    return false;
}

bool departures_are_early(const struct departures *departures, const struct supervisor *supervisor)
{
    pid_t checked = 0;
    FOR_EACH (departure, departures->waiting) {
        if (departure->launcher != checked && has_ranks_left(supervisor, departure->launcher))
            return true;
        checked = departure->launcher;
    }
    return false;
}

static void forget_ended_jobs(struct departures *departures, const struct supervisor *supervisor)
{
    size_t kept = 0;
    FOR_EACH (departure, departures->gone)
        if (supervisor_find(supervisor, departure->launcher))
            departures->gone.items[kept++] = *departure;
        else
            report_free(departure->report);
    departures->gone.count = kept;
}

void departures_allow(struct departures *departures, const struct supervisor *supervisor)
{
    bool are_early = departures_are_early(departures, supervisor);
    if (are_early)
        forget_ended_jobs(departures, supervisor);
    FOR_EACH (departure, departures->waiting) {
        struct supervised *process = supervisor_find(supervisor, departure->caller.pid);
        if (process)
            process->pulse = (struct pulse){0};
        if (are_early && process)
            departure->report = supervised_look(supervisor, process,
                                                supervisor->options->no_stop ? INSPECT_NO_STOP : 0);
        close(departure->caller.channel);
        if (!departure->report)
            continue;
        report_append(departure->report, &departure->report->warnings,
                      "This rank has since exited. It is shown as it was at its end.");
        VECTOR_ADD(departures->gone, *departure);
    }
    departures->waiting.count = 0;
}

size_t departures_count(const struct departures *departures, pid_t launcher)
{
    size_t count = 0;
    FOR_EACH (departure, departures->gone)
        count += departure->launcher == launcher;
    return count;
}

void departures_name_job(struct departures *departures, pid_t launcher, const struct report *rank)
{
    FOR_EACH (departure, departures->gone) {
        struct report_mpi *mpi = departure->report->mpi;
        if (departure->launcher == launcher && mpi && !mpi->job && rank->mpi
            && mpi->size == rank->mpi->size)
            mpi->job = report_copy(departure->report, rank->mpi->job);
    }
}

void departures_release(struct departures *departures)
{
    FOR_EACH (departure, departures->gone)
        report_free(departure->report);
    free(departures->gone.items);
    free(departures->waiting.items);
}
