/* SPDX-License-Identifier: MIT */
#include "subjects.h"

#include "ompstack/common/complain.h"
#include "ompstack/common/descriptors.h"
#include "profile/make.h"
#include "sampler.h"
#include "target/live/proc.h"
#include "target/process/rank.h"
#include "usage.h"
#include "util/clock.h"
#include "util/text.h"

/* An exec, or another ompstack's stop, makes a few ticks fail. */
#define FAILURE_PATIENCE (500 * NS_PER_MS)
#define USAGE_INTERVAL (500 * NS_PER_MS)
/* A sample that stands for this much more than its interval follows a gap, as after Ctrl-Z. */
#define LONGEST_DELAY NS_PER_SECOND

enum {
    SUBJECT_LIMIT = 1024, /* each keeps its sampler to the end */
    BYSTANDER_SLOWDOWN = 10
};

void subjects_open(struct subjects *subjects, const struct options *options)
{
    *subjects =
        (struct subjects){.options = options, .tally = tally_new(), .pace = pace_at(options->rate)};
}

void subjects_close(struct subjects *subjects)
{
    tally_free(subjects->tally);
    FOR_EACH (subject, subjects->all) {
        if (subject->sampler)
            sampler_close(subject->sampler);
        free(subject->failure);
    }
    free(subjects->all.items);
}

/* Whoever reads the result later does not see the complaint, and must not take it for whole. */
static void report_failure(struct subjects *subjects, const char *message)
{
    complain("%s", message);
    char *note = text_format("Samples are missing: %s", message);
    tally_add_note(subjects->tally, note);
    free(note);
    subjects->failures++;
}

void subjects_add(struct subjects *subjects, pid_t pid, bool is_named)
{
    FOR_EACH (subject, subjects->all)
        if (subject->pid == pid && (subject->due != NEVER || subject->is_named))
            return;
    struct failure failure = {0};
    if (subjects->kept == SUBJECT_LIMIT) {
        char *note = text_format("Only the first %d processes were sampled.", SUBJECT_LIMIT);
        tally_add_note(subjects->tally, note);
        free(note);
        return;
    }
    struct subject subject = {.pid = pid,
                              .is_named = is_named,
                              .sampler = sampler_open(pid, subjects->options, &failure),
                              .due = NEVER};
    if (subject.sampler) {
        subject.number = tally_add_process(subjects->tally, pid);
        subject.due = pace_next(&subjects->pace, clock_ns());
        subjects->live++;
        subjects->kept++;
    } else if (failure.kind != FAILURE_GONE || (is_named && !subjects->options->starts_program)) {
        report_failure(subjects, failure.message);
    }
    if (subject.sampler || is_named)
        VECTOR_ADD(subjects->all, subject);
}

/* A launcher, a script, or a Python that only waits for its pool would count as serial time. */
bool subjects_include(const struct subjects *subjects, const struct subject *subject)
{
    const struct options *options = subjects->options;
    bool is_one_of_several =
        subject->is_named && !options->starts_program && options->operand_count > 1;
    return subject->sampler && subject->samples && subject->has_runtime
           && (subject->has_workers || !subjects->any_has_workers || subject->rank != RANK_NONE
               || is_one_of_several);
}

static void retire(struct subjects *subjects, struct subject *subject)
{
    subject->due = NEVER;
    subjects->live--;
    if (subjects_include(subjects, subject))
        return;
    sampler_close(subject->sampler);
    subject->sampler = NULL;
    subjects->kept--;
}

/* Both change with an exec. */
static void record_name_and_rank(struct subjects *subjects, struct subject *subject)
{
    char *link = text_format("/proc/%d/exe", subject->pid);
    char *program = realpath(link, NULL);
    struct proc_stat stat;
    bool lives = proc_read_stat(subject->pid, subject->pid, &stat) && !proc_has_ended(&stat);
    int64_t rank = rank_of_process(subject->pid);
    if (rank != RANK_NONE || !subject->samples)
        subject->rank = rank;
    if (lives && (program || !subject->samples))
        tally_name_process(subjects->tally, subject->number,
                           program ? path_base(program) : stat.name, subject->rank);
    free(program);
    free(link);
}

static bool shows_workers(const struct sample *sample)
{
    FOR_EACH (thread, sample->threads)
        if (thread->activity == ACTIVITY_IDLE)
            return true;
    return sample->teams.count > 0;
}

static void record(struct subjects *subjects, struct subject *subject, const struct sample *sample)
{
    bool has_new_runtime = !subject->has_runtime && sampler_has_runtime(subject->sampler);
    subjects->any_has_runtime |= subject->has_runtime |= has_new_runtime;
    subjects->any_has_workers |= subject->has_workers |= shows_workers(sample);
    if (has_new_runtime || clock_ns() >= subject->usage_due) {
        record_name_and_rank(subjects, subject);
        usage_record(subjects->tally, subject->number, subject->pid);
        subject->usage_due = clock_ns() + USAGE_INTERVAL;
    }
    bool is_stopped = sample->weight_ns == 0;
    if (is_stopped
        || sample->weight_ns > LONGEST_DELAY + 2 * BYSTANDER_SLOWDOWN * subjects->pace.interval)
        return;
    tally_add(subjects->tally, subject->number, sample);
    subject->samples++;
}

static void tick(struct subjects *subjects, struct subject *subject)
{
    uint64_t cpu_time = clock_cpu_ns();
    struct failure failure = {0};
    const struct sample *sample = sampler_tick(subject->sampler, &failure);
    if (sample)
        record(subjects, subject, sample);
    else if (!subject->failure)
        subject->failing_since = clock_ns();
    free(subject->failure);
    subject->failure = sample ? NULL : text_copy(failure.message);
    if (subject->samples > 1) /* the first has tables to load */
        pace_charge(&subjects->pace, clock_cpu_ns() - cpu_time, subjects->live);

    subject->due = pace_next(&subjects->pace, subject->due);
    if (subjects->any_has_runtime && !subject->has_runtime)
        subject->due += (BYSTANDER_SLOWDOWN - 1) * subjects->pace.interval;
    if (sample)
        return;
    if (failure.kind == FAILURE_GONE) {
        retire(subjects, subject);
    } else if (clock_ns() - subject->failing_since >= FAILURE_PATIENCE) {
        report_failure(subjects, failure.message);
        retire(subjects, subject);
    }
}

static struct subject *first_due(const struct subjects *subjects)
{
    struct subject *first = NULL;
    FOR_EACH (subject, subjects->all)
        if (!first || subject->due < first->due)
            first = subject;
    return first;
}

uint64_t subjects_tick(struct subjects *subjects)
{
    struct subject *first = first_due(subjects);
    if (first && first->due <= clock_ns()) {
        tick(subjects, first);
        first = first_due(subjects);
    }
    return first ? first->due : NEVER;
}

void subjects_finish(struct subjects *subjects)
{
    FOR_EACH (subject, subjects->all) {
        /* However short the time was, or however low the rate. */
        if (subject->due != NEVER && !subject->samples)
            tick(subjects, subject);
        if (subject->due == NEVER)
            continue;
        if (subject->samples)
            usage_record(subjects->tally, subject->number, subject->pid);
        if (subject->failure && !subject->has_runtime)
            report_failure(subjects, subject->failure);
    }
}

struct profile *subjects_profile(const struct subjects *subjects, const bool *wanted)
{
    numbers_t numbers = {0};
    FOR_EACH (subject, subjects->all) {
        if (subjects_include(subjects, subject)
            && (!wanted || wanted[subject - subjects->all.items]))
            VECTOR_ADD(numbers, (int64_t)subject->number);
    }
    struct profile *profile = numbers.count ? profile_make(subjects->tally, numbers) : NULL;
    free(numbers.items);
    return profile;
}
