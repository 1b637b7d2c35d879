/* SPDX-License-Identifier: MIT */
#include "descendants.h"

#include "diagnose/diagnose.h"
#include "diagnose/text/descendants.h"
#include "family.h"
#include "look.h"
#include "util/clock.h"

/* A hint must not hold up the report that was asked for.  After this time, the rest are only
   listed. */
#define PROBING_TIME (2 * NS_PER_SECOND)
#define SECOND_PROBE_DELAY (100 * NS_PER_MS)

struct suspect {
    size_t index; /* among the report's descendants */
    struct watch *watch;
    struct probe first;
};

typedef VECTOR(struct suspect) suspects_t;

static void list_descendant(struct report *report, pid_t pid, bool has_openmp)
{
    struct proc_stat stat;
    LIST_ADD(&report->arena, report->descendants,
             (struct report_descendant){
                 .pid = pid,
                 .program = proc_read_stat(pid, pid, &stat) ? report_copy(report, stat.name) : NULL,
                 .has_openmp = has_openmp});
}

static void probe_descendant(struct report *report, pid_t pid, const struct options *options,
                             suspects_t *suspects)
{
    struct failure failure;
    struct probe probe = {0};
    struct watch *watch = watch_open(pid, options, &failure);
    if (watch && watch_probe(watch, &probe, &failure))
        list_descendant(report, pid, probe.has_openmp);
    else if (failure.kind == FAILURE_OTHER && family_maps_openmp(pid))
        list_descendant(report, pid, true);
    if (probe.release == RELEASE_NOT_NEEDED)
        watch_close(watch);
    else
        VECTOR_ADD(*suspects, (struct suspect){report->descendants.count - 1, watch, probe});
}

/* A probe can be torn, and a healthy team is often all asleep for a moment. */
static void confirm(struct report *report, const suspects_t *suspects)
{
    if (suspects->count)
        sleep_ns(SECOND_PROBE_DELAY);
    FOR_EACH (suspect, *suspects) {
        struct failure failure;
        struct probe second;
        report->descendants.items[suspect->index].seems_stuck =
            watch_probe(suspect->watch, &second, &failure)
            && second.release == suspect->first.release && second.waits == suspect->first.waits
            && second.wakeups == suspect->first.wakeups;
        watch_close(suspect->watch);
    }
}

static void find_descendants(struct report *report, const struct options *options)
{
    numbers_t named = {0};
    for (size_t i = 0; i < options->operand_count; i++)
        VECTOR_ADD(named, options_pid(options->operands[i]));
    numbers_t pids = family_descendants((pid_t)report->pid, named);
    suspects_t suspects = {0};
    uint64_t deadline = clock_ns() + PROBING_TIME;
    FOR_EACH (pid, pids) {
        if (clock_ns() < deadline)
            probe_descendant(report, (pid_t)*pid, options, &suspects);
        else if (family_maps_openmp((pid_t)*pid))
            list_descendant(report, (pid_t)*pid, true);
    }
    confirm(report, &suspects);
    free(suspects.items);
    free(pids.items);
    free(named.items);
}

void descendants_add(struct report *report, const struct options *options)
{
    find_descendants(report, options);
    if (report->descendants.count)
        diagnose_report(report);
}

void descendants_list(struct report *report)
{
    if (report->verdict != VERDICT_IDLE)
        return;
    numbers_t pids = family_descendants((pid_t)report->pid, (numbers_t){0});
    FOR_EACH (pid, pids)
        if (family_maps_openmp((pid_t)*pid))
            list_descendant(report, (pid_t)*pid, true);
    free(pids.items);
    if (report->descendants.count)
        diagnose_report(report);
}

void descendants_explain(pid_t pid, const struct options *options, struct failure *failure)
{
    struct report *report = report_new();
    report->pid = pid;
    find_descendants(report, options);
    if (report->descendants.count)
        failure_set(failure, failure->kind, "process %d has no OpenMP runtime loaded, but %s. %s",
                    pid, say_descendants(report), say_descendants_remedy(report));
    report_free(report);
}
