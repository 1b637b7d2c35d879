/* SPDX-License-Identifier: MIT */
#include "report.h"

#include "util/text.h"

struct report *report_new(void)
{
    struct report *report = allocate(1, sizeof *report);
    *report = (struct report){.pid = REPORT_NONE,
                              .rank = REPORT_NONE,
                              .time = REPORT_NONE,
                              .pause_ms = REPORT_NONE,
                              .stack_limit = REPORT_NONE,
                              .samples = 1,
                              .verdict = VERDICT_UNKNOWN};
    return report;
}

void report_free(struct report *report)
{
    if (report)
        arena_release(&report->arena);
    free(report);
}

void report_append(struct report *report, report_strings_t *list, const char *text)
{
    if (text)
        LIST_ADD(&report->arena, *list, text);
}

void report_warn(struct report *report, const char *sentence)
{
    report->complete = false;
    report_append(report, &report->warnings, sentence);
}

static int compare_lwp(const void *key, const void *thread)
{
    return COMPARE(*(const report_lwp_t *)key, ((const struct report_thread *)thread)->lwp);
}

const struct report_thread *report_find_thread(const struct report *report, report_lwp_t lwp)
{
    if (!lwp || !report->threads.count)
        return NULL;
    return bsearch(&lwp, report->threads.items, report->threads.count, sizeof(struct report_thread),
                   compare_lwp);
}

const struct report_thread *report_main_thread(const struct report *report)
{
    return report_find_thread(report, (report_lwp_t)report->pid);
}

const struct report_region *thread_region(const struct report *report,
                                          const struct report_thread *thread)
{
    return thread->region < 0 ? NULL : &report->regions.items[thread->region];
}

const struct report_thread *thread_holder(const struct report *report,
                                          const struct report_thread *thread)
{
    return thread->wait ? report_find_thread(report, thread->wait->holder) : NULL;
}

const struct report_icv *icv_find(const report_icvs_t *icvs, const char *name)
{
    FOR_EACH (icv, *icvs)
        if (same_text(icv->name, name))
            return icv;
    return NULL;
}

int64_t report_icv_number(const struct report *report, report_index_t runtime,
                          const struct report_thread *thread, const char *name)
{
    const struct report_icv *icv = thread ? icv_find(&thread->icvs, name) : NULL;
    if (!icv && runtime >= 0)
        icv = icv_find(&report->runtimes.items[runtime].icvs, name);
    return icv && icv->is_number ? icv->number : REPORT_NONE;
}

bool thread_in_team(const struct report *report, const struct report_thread *thread)
{
    return thread->region >= 0 && thread_region(report, thread)->level > 0;
}

bool thread_in_explicit_task(const struct report *report, const struct report_thread *thread)
{
    return thread->task >= 0 && report->tasks.items[thread->task].is_explicit;
}

bool thread_crashed(const struct report *report, const struct report_thread *thread)
{
    return report->signal && report->signal_thread == thread->lwp;
}

bool thread_at_barrier(const struct report_thread *thread, enum barrier_place place)
{
    return thread_waits(thread, WAIT_BARRIER) && thread->wait->barrier == place;
}

bool thread_is_docked(const struct report_thread *thread)
{
    return thread->blocked && !thread->wait;
}

bool thread_is_stranded(const struct report *report, const struct report_thread *thread)
{
    return thread->in_unloaded_code && thread->runtime < 0 && thread->lwp != report->pid;
}

bool report_has_active_region(const struct report *report)
{
    FOR_EACH (region, report->regions)
        if (region->level > 0)
            return true;
    return false;
}

bool report_may_miss_openmp(const struct report *report)
{
    FOR_EACH (runtime, report->runtimes)
        if (runtime->damaged || (runtime->is_libgomp && !runtime->examined))
            return true;
    /* A libgomp that is linked statically is found only through the executable's file. */
    return report->is_core && !report->complete && report->runtimes.count == 0;
}

bool thread_waits_for_lock_in_handler(const struct report_thread *thread)
{
    return thread->in_handler
           && (thread_wait_has(thread, FOR_LOCK) || thread_waits(thread, WAIT_SYSTEM_LOCK));
}

bool cpus_lie_within(const report_numbers_t *inner, const report_numbers_t *outer)
{
    size_t found = 0;
    FOR_EACH (cpu, *outer)
        found += found < inner->count && inner->items[found] == *cpu;
    return found == inner->count;
}
