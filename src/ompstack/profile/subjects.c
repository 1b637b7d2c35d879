/* SPDX-License-Identifier: MIT */
#include "subjects.h"

#include "ompstack/common/complain.h"
#include "profile/make.h"
#include "sampler.h"
#include "target/live/refusal.h"
#include "target/process/rank.h"
#include "util/clock.h"
#include "util/text.h"

/* An exec, or another ompstack's stop, makes a process unreadable for a moment. */
#define FAILURE_PATIENCE (250 * NS_PER_MS)
#define RETRY_INTERVAL (10 * NS_PER_MS)
/* A tick that is later than this follows a gap, as after Ctrl-Z, which its sample cannot stand
   for. */
#define LONGEST_DELAY (500 * NS_PER_MS)
/* The longest that a sampler waits for its tick, since signals are not served meanwhile. */
#define LONGEST_WAIT (20 * NS_PER_MS)

enum {
    SUBJECT_LIMIT = 1024, /* each keeps its sampler to the end */
    BYSTANDER_SLOWDOWN = 10
};

void subjects_open(struct subjects *subjects, const struct options *options)
{
    *subjects = (struct subjects){.options = options,
                                  .tally = tally_new(),
                                  .pace = pace_every(options_ns(1 / options->rate), clock_ns())};
}

void subjects_close(struct subjects *subjects)
{
    tally_free(subjects->tally);
    FOR_EACH (subject, subjects->all) {
        sampler_close(subject->sampler);
        usage_release(&subject->usage);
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

/* A launcher, a script, or a Python that only waits for its pool would count as serial time. */
static bool is_bystander(const struct subjects *subjects, const struct subject *subject)
{
    const struct options *options = subjects->options;
    bool is_one_of_several =
        subject->is_named && !options->starts_program && options->operand_count > 1;
    if (subject->has_workers || is_one_of_several)
        return false;
    FOR_EACH (other, subjects->all)
        if (other->has_workers && (subject->rank == RANK_NONE || subject->rank == other->rank))
            return true;
    return false;
}

bool subjects_include(const struct subjects *subjects, const struct subject *subject)
{
    return subject->sampler && subject->samples && subject->has_runtime
           && !is_bystander(subjects, subject);
}

static void forget_failure(struct subject *subject)
{
    free(subject->failure);
    subject->failure = NULL;
}

static void retire(struct subjects *subjects, struct subject *subject)
{
    subject->turn.due = NEVER;
    subjects->live--;
    usage_release(&subject->usage);
    room_note(&subjects->room, subject, NULL);
    forget_failure(subject);
    if (subjects_include(subjects, subject))
        return;
    sampler_close(subject->sampler);
    subject->sampler = NULL;
    subjects->kept--;
}

static void handle_failure(struct subjects *subjects, struct subject *subject,
                           const struct failure *failure)
{
    uint64_t now = clock_ns();
    if (!subject->failure)
        subject->failing_since = now;
    free(subject->failure);
    subject->failure = text_copy(failure->message);
    subject->turn.due = now + RETRY_INTERVAL;
    bool has_ended = !refusal_check_alive(subject->pid, &(struct failure){0});
    if (!has_ended && now - subject->failing_since < FAILURE_PATIENCE)
        return;
    bool was_never_there =
        subject->is_named && !subject->sampler && !subjects->options->starts_program;
    if (!has_ended || was_never_there)
        report_failure(subjects, failure->message);
    retire(subjects, subject);
}

static void open_sampler(struct subjects *subjects, struct subject *subject)
{
    struct failure failure = {0};
    subject->sampler = sampler_open(subject->pid, subjects->options, &failure);
    if (!subject->sampler)
        return handle_failure(subjects, subject, &failure);
    forget_failure(subject);
    uint64_t now = clock_ns();
    subject->turn = pace_next(&subjects->pace, now, 0, now);
}

/* A script may start any number of short commands, so one that left nothing gives up its place. */
static struct subject *find_place(struct subjects *subjects, pid_t pid)
{
    FOR_EACH (subject, subjects->all) {
        if (subject->turn.due != NEVER || subject->sampler || subject->is_named)
            continue;
        tally_replace_process(subjects->tally, subject->number, pid);
        return subject;
    }
    size_t index = VECTOR_ADD(subjects->all,
                              (struct subject){.number = tally_add_process(subjects->tally, pid)});
    return &subjects->all.items[index];
}

void subjects_add(struct subjects *subjects, pid_t pid, bool is_named)
{
    FOR_EACH (subject, subjects->all)
        if (subject->pid == pid && (subject->turn.due != NEVER || subject->is_named))
            return;
    if (subjects->kept == SUBJECT_LIMIT) {
        char *note = text_format("Only the first %d processes were sampled.", SUBJECT_LIMIT);
        tally_add_note(subjects->tally, note);
        free(note);
        return;
    }
    struct subject *subject = find_place(subjects, pid);
    size_t number = subject->number;
    *subject =
        (struct subject){.pid = pid, .rank = RANK_NONE, .number = number, .is_named = is_named};
    subjects->live++;
    subjects->kept++;
    open_sampler(subjects, subject);
}

/* Both change with an exec. */
static void record_name_and_rank(struct subjects *subjects, struct subject *subject)
{
    int64_t rank = rank_of_process(subject->pid);
    if (rank != RANK_NONE) /* which it also is once the process has ended */
        subject->rank = rank;
    tally_name_process(subjects->tally, subject->number, sampler_program(subject->sampler),
                       subject->rank);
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
    if (!subject->has_workers && shows_workers(sample)) {
        subject->has_workers = true;
        /* Its first thread may have been bound to one CPU, and its workers to others. */
        subjects->room.cpus_due = subject->usage.due = 0;
    }
    room_note(&subjects->room, subject, sample);
    if (has_new_runtime || clock_ns() >= subject->usage.due) {
        record_name_and_rank(subjects, subject);
        usage_record(&subject->usage, subject->pid, subject->sampler, subjects->tally,
                     subject->number);
    }
    tally_add(subjects->tally, subject->number, sample);
    subject->samples++;
}

/* The first sample has had to wait while the other processes were opened. */
static bool follows_gap(const struct subjects *subjects, const struct subject *subject)
{
    return !subject->samples || subject->turn.postponement > LONGEST_DELAY
           || clock_ns() > subject->turn.due + subjects->pace.interval / 2 + LONGEST_DELAY;
}

static void tick(struct subjects *subjects, struct subject *subject, uint64_t time)
{
    if (!subject->sampler)
        return open_sampler(subjects, subject);
    subjects->pace.last_time = time;
    uint64_t cpu_time = clock_cpu_ns();
    struct failure failure = {0};
    const struct sample *taken =
        sampler_tick(subject->sampler, time, room_for(subjects, subject), &failure);
    if (!taken)
        return handle_failure(subjects, subject, &failure);
    forget_failure(subject);
    struct sample sample = *taken;
    sample.is_delayed |= subject->turn.postponement > 0;
    if (follows_gap(subjects, subject))
        sample.weight_ns = MIN(sample.weight_ns, subjects->pace.interval);
    if (sample.weight_ns)
        record(subjects, subject, &sample);
    if (subject->samples > 1) /* the first has tables to load */
        pace_charge(&subjects->pace, clock_cpu_ns() - cpu_time, subjects->live, clock_ns());

    subject->turn = pace_next(&subjects->pace, subject->turn.due, sample.standstill_ns, clock_ns());
    if (subjects->any_has_runtime && !subject->has_runtime)
        subject->turn.due += (BYSTANDER_SLOWDOWN - 1) * subjects->pace.interval;
}

static struct subject *first_due(const struct subjects *subjects)
{
    struct subject *first = NULL;
    FOR_EACH (subject, subjects->all)
        if (!first || subject->turn.due < first->turn.due)
            first = subject;
    return first;
}

static uint64_t time_of_tick(const struct subjects *subjects, const struct subject *subject)
{
    return subject->sampler ? pace_plan(&subjects->pace, subject->turn.due, subjects->live)
                            : subject->turn.due;
}

/* A sampler waits for the time of its tick itself. */
static uint64_t time_to_call(const struct subjects *subjects, const struct subject *subject)
{
    if (!subjects->live)
        return NEVER;
    uint64_t time = time_of_tick(subjects, subject);
    return subject->sampler ? time - MIN(time, LONGEST_WAIT) : time;
}

uint64_t subjects_tick(struct subjects *subjects)
{
    struct subject *first = first_due(subjects);
    if (time_to_call(subjects, first) <= clock_ns())
        tick(subjects, first, time_of_tick(subjects, first));
    return time_to_call(subjects, first_due(subjects));
}

void subjects_finish(struct subjects *subjects)
{
    FOR_EACH (subject, subjects->all) {
        /* However short the time was, or however low the rate. */
        if (subject->turn.due != NEVER && !subject->samples)
            tick(subjects, subject, clock_ns());
        if (subject->turn.due == NEVER)
            continue;
        if (subject->samples)
            usage_record(&subject->usage, subject->pid, subject->sampler, subjects->tally,
                         subject->number);
        if (subject->failure && !subject->samples)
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
