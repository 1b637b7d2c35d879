/* SPDX-License-Identifier: MIT */
#include "spinning.h"

/* libgomp's own default, and a count that takes a good part of a second on any machine. */
enum { DEFAULT_SPINS = 300000, LONG_SPINS = 100000000 };

static int64_t spin_count(const struct report *report, report_index_t runtime)
{
    return report_icv_number(report, runtime, NULL, "gomp-spin-count-var");
}

bool may_spin_long(const struct report *report, report_index_t runtime)
{
    return spin_count(report, runtime) < 0 || spin_count(report, runtime) > DEFAULT_SPINS;
}

/* A worker that gets no CPU takes long over a short spin, so time alone shows nothing. */
static bool wastes_cpu(const struct report *report, const struct report_thread *thread)
{
    const struct report_spinning *spinning = thread->spinning;
    if (!spinning || !may_spin_long(report, thread->runtime))
        return false;
    bool has_long_count = spin_count(report, thread->runtime) >= LONG_SPINS;
    if (!report->watched)
        return has_long_count;
    if (report->samples >= MANY_SAMPLES)
        return 2 * (int64_t)spinning->samples >= report->samples;
    return spinning->lasted_ms >= LASTING_MS
           && (has_long_count || spinning->cpu_ms >= LASTING_MS / 2);
}

void find_idle_spinning(struct diagnosis *diagnosis)
{
    const struct report *report = diagnosis->report;
    threads_t threads = {0};
    FOR_EACH (thread, report->threads)
        if (wastes_cpu(report, thread))
            VECTOR_ADD(threads, thread);
    if (threads.count)
        FINDING_ADD(diagnosis, .kind = FINDING_IDLE_SPINNING, .threads = threads,
                    .is_note = !report->watched);
}
