/* SPDX-License-Identifier: MIT */
#include "slowness.h"

#include "frames.h"
#include "util/map.h"
#include "util/text.h"

/* By its frames, so that this serves also a Python whose GIL cannot be read. */
static bool wants_gil(const struct report_thread *thread)
{
    static const char *const takers[] = {"take_gil", "PyGILState_Ensure", "PyEval_RestoreThread",
                                         "PyEval_AcquireThread"};
    for (size_t i = 0; thread->wait && !thread_wait_has(thread, IN_OPENMP) && i < COUNT_OF(takers);
         i++)
        if (frames_find(thread, takers[i]))
            return true;
    return thread_waits(thread, WAIT_GIL);
}

static bool is_in_io(const struct report_thread *thread)
{
    static const char calls[] = "*(_|GI_|libc_)@(?(p|f)@(read|write)?(v)?(64)|f?(data)sync|msync|"
                                "open?(at)?(64)|recv*|send*|IO_*|gfortran_st_*)";
    FOR_EACH (frame, thread->frames) {
        if ((*frame)->origin != ORIGIN_SYSTEM)
            break;
        if ((*frame)->function && text_matches((*frame)->function, calls))
            return true;
    }
    return false;
}

enum lateness thread_lateness(const struct report *report, const struct report_thread *thread,
                              bool computes, enum lateness construct)
{
    if (wants_gil(thread))
        return LATE_GIL;
    if (thread_mpi_call(thread))
        return LATE_MPI;
    if (thread->wait && (thread->blocked || !computes))
        return LATE_WAIT;
    if (is_in_io(thread))
        return LATE_IO;
    if (!computes)
        return LATE_ASLEEP;
    if (thread_in_explicit_task(report, thread))
        return LATE_TASK;
    if (thread->loop && thread->loop->schedule == SCHEDULE_STATIC)
        return LATE_STATIC_LOOP;
    if (thread->loop
        && (thread->loop->schedule == SCHEDULE_DYNAMIC
            || thread->loop->schedule == SCHEDULE_GUIDED))
        return LATE_DYNAMIC_LOOP;
    return thread->loop && thread->loop->schedule == SCHEDULE_SECTIONS ? LATE_SECTION : construct;
}

bool lateness_has_same_place(const struct report_lateness *a, const struct report_lateness *b)
{
    return a->line == b->line
           && (a->function == b->function || same_text(a->function, b->function));
}

bool call_draws_random_numbers(const char *call)
{
    return call && text_matches(call, "*(_)?(s)@(rand|random)");
}

/* Without masks, as in a core, libgomp's count at its start stands for them. */
int64_t report_count_cpus(const struct report *report)
{
    struct map cpus = {0};
    const uint32_t *last = NULL;
    report_index_t runtime = REPORT_NONE;
    FOR_EACH (thread, report->threads) {
        runtime = MAX(runtime, thread->runtime);
        /* A library may keep a thread of its own on a CPU that the rest may not use. */
        if (thread->runtime < 0 || thread->cpus.items == last)
            continue;
        FOR_EACH (cpu, thread->cpus)
            map_add(&cpus, *cpu);
        last = thread->cpus.items;
    }
    int64_t count = (int64_t)cpus.count;
    map_clear(&cpus, NULL);
    return count ? count : report_icv_number(report, runtime, NULL, "num-procs-var");
}

double report_cpu_quota(const struct report *report)
{
    const struct report_limits *limits = report->limits;
    return limits && limits->cpu_quota_us > 0 && limits->cpu_period_us > 0
               ? (double)limits->cpu_quota_us / (double)limits->cpu_period_us
               : 0;
}
