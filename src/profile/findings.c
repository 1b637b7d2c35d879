/* SPDX-License-Identifier: MIT */
#include "findings.h"

#include <math.h>

#include "crowding.h"
#include "diagnose/text/remedies.h"
#include "statistics.h"
#include "util/text.h"

enum { MAX_PER_KIND = 3, MAX_EVIDENCE = 3 };

/* Of all thread time: a smaller loss is not worth a finding. */
#define MIN_LOSS 0.05
/* Of a row's thread time. */
#define MIN_BARRIER 0.2
#define MIN_BARRIER_IF_EVEN 0.3
#define MIN_OVERHEAD 0.3
/* At or below this load balance, the same threads have more work all along. */
#define UNEVEN 0.85
#define VERY_UNEVEN 0.7
/* Of the time that threads wanted a CPU: so much without one can make any of them late. */
#define STARVED 0.1
/* Of a process's thread time. */
#define MIN_LONG_SPINNING 0.1
#define MIN_ACTIVE_SPINNING 0.3
#define MIN_OTHERS 0.15 /* of the threads that wanted a CPU */
/* Of the elapsed time: so much in delayed samples can move a share by three points. */
#define MANY_DELAYED 0.1
#define MOSTLY 0.5
#define SOMETIMES 0.1

#define SAY(...) arena_format(&profile->arena, __VA_ARGS__)
#define SHOW(finding, ...) LIST_ADD(&profile->arena, (finding)->evidence, SAY(__VA_ARGS__))

/* It lasts until the next is added.  `row` may be NULL. */
static struct report_finding *add_finding(struct profile *profile, enum finding_kind kind,
                                          const struct profile_row *row)
{
    struct profile_finding finding = {.finding.kind = kind};
    if (row) {
        finding.function = row->function;
        finding.file = row->file;
        finding.line = row->line;
    }
    size_t index = LIST_ADD(&profile->arena, profile->findings, finding);
    return &profile->findings.items[index].finding;
}

/* "the process", "rank 3", "rank 3 (and 7 more processes)". */
static const char *say_process(struct profile *profile, const struct profile_process *process,
                               size_t count)
{
    if (profile->processes.count == 1)
        return "the process";
    const char *name = profile_process_words(&profile->arena, process);
    return count > 1 ? SAY("%s (and %zu more)", name, count - 1) : name;
}

/* ---- CPUs ---- */

static bool find_cpu_quota(struct profile *profile)
{
    const struct profile_process *worst = NULL;
    size_t count = 0;
    FOR_EACH (process, profile->processes) {
        if (process->cpu.throttled < THROTTLED_SHARE)
            continue;
        count++;
        worst = !worst || process->cpu.throttled > worst->cpu.throttled ? process : worst;
    }
    if (!worst)
        return false;
    const struct profile_cpu *cpu = &worst->cpu;
    struct report_finding *finding = add_finding(profile, FINDING_CPU_QUOTA, NULL);
    finding->message =
        SAY("The cgroup of %s has a quota of %.3g CPU%s, and was throttled in %.0f%% "
            "of its periods. All its threads then stand still.",
            say_process(profile, worst, count), cpu->quota, cpu->quota > 1 ? "s" : "",
            100 * cpu->throttled);
    SHOW(finding, "it has %d OpenMP thread%s, and sees %d CPU%s", (int)worst->table.threads,
         worst->table.threads == 1 ? "" : "s", (int)cpu->allowed, cpu->allowed == 1 ? "" : "s");
    finding->remedy =
        worst->table.threads > threads_for_quota(cpu->quota)
            ? remedy_cpu_quota(&profile->arena, cpu->quota)
            : "Raise the quota, or run fewer processes or other threads in the cgroup.";
    return true;
}

static bool is_notable(const struct profile_row *row, enum activity activity, double part_of_row)
{
    double seen = row->split.of[activity];
    double loss = activity == ACTIVITY_BARRIER ? seen - row->false_waiting : seen;
    return row->samples >= MIN_SAMPLES && loss >= MIN_LOSS && seen > row->error.of[activity]
           && loss >= part_of_row * split_total(&row->split);
}

/* Most of what rand costs under contention is taking its lock, which looks like work. */
static bool is_contended(const struct profile_row *row)
{
    if (!row->function || !row->locks.count || !is_notable(row, ACTIVITY_LOCK, 0))
        return false;
    double loss = row->split.of[ACTIVITY_LOCK];
    if (call_draws_random_numbers(row->locks.items->site.call))
        FOR_EACH (line, row->lines)
            loss += call_draws_random_numbers(line->call) ? line->share : 0;
    return loss >= CONTENDED_SHARE * split_total(&row->split);
}

/* Threads that are woken to try a lock want a CPU too.  If the others fit, the lock is the
   cause. */
static bool is_crowded_by_lock(const struct profile *profile, const struct crowd *crowd)
{
    bool has_contention = false;
    FOR_EACH (row, profile->table.rows)
        has_contention |= is_contended(row);
    const struct profile_table *table = &crowd->process->table;
    return has_contention && crowd->count == 1 && table->split.of[ACTIVITY_LOCK] >= CONTENDED_SHARE
           && process_useful(crowd->process) + crowd->others
                  < MIN_CROWDING * crowd->process->cpu.allowed;
}

static bool find_oversubscription(struct profile *profile)
{
    struct crowd crowd = crowd_find(profile);
    if (!crowd.process || is_crowded_by_lock(profile, &crowd))
        return false;
    const struct profile_cpu *cpu = &crowd.process->cpu;
    const char *cpus = SAY("%d CPU%s", (int)cpu->allowed, cpu->allowed == 1 ? "" : "s");
    struct report_finding *finding = add_finding(profile, FINDING_OVERSUBSCRIBED, NULL);
    if (crowd.count > 1)
        finding->message = SAY("%zu processes share %s, and on average %.1f of their threads "
                               "wanted one.",
                               crowd.count, cpus, crowd.wanted);
    else if (crowd.wanted >= MIN_CROWDING * cpu->allowed)
        finding->message = SAY("On average %.1f threads of %s wanted a CPU, and it may use %s.",
                               crowd.wanted, say_process(profile, crowd.process, 1), cpus);
    else
        finding->message = SAY("For %.0f%% of the time, %s had more threads awake than its %s.",
                               100 * cpu->crowded, say_process(profile, crowd.process, 1), cpus);
    SHOW(finding, "threads had no CPU for %.0f%% of the time that they wanted one",
         100 * (1 - fraction(crowd.used, crowd.wanted)));
    SHOW(finding, "OpenMP had up to %d thread%s", crowd.threads, crowd.threads == 1 ? "" : "s");
    bool has_others = crowd.others >= MIN_OTHERS * crowd.wanted;
    if (has_others)
        SHOW(finding, "on average %.1f of the threads that wanted a CPU were not OpenMP's",
             crowd.others);

    const char *fewer =
        crowd.count > 1 ? remedy_crowded_host(&profile->arena, (int64_t)crowd.count, cpu->allowed)
                        : remedy_oversubscribed(&profile->arena, NULL);
    finding->remedy =
        SAY("%s%s%s", fewer,
            crowd.count == 1 && crowd.process->rank >= 0
                ? " The launcher may have bound the rank to too few: see mpirun's --map-by "
                  "slot:PE=N or --bind-to none, or srun's --cpus-per-task."
                : "",
            has_others ? " If the other threads are a BLAS library's, limit them with "
                         "OPENBLAS_NUM_THREADS or MKL_NUM_THREADS, or with threadpoolctl."
                       : "");
    return true;
}

/* The largest part of the time, in any process, that threads which wanted a CPU had none. */
static double starvation(const struct profile *profile)
{
    double most = 0;
    FOR_EACH (process, profile->processes)
        most = fmax(most, cpu_starvation(&process->cpu));
    return most;
}

/* A short spin between regions is what makes the next one start quickly. */
static void find_idle_spinning(struct profile *profile)
{
    const struct profile_process *worst = NULL;
    size_t count = 0;
    FOR_EACH (process, profile->processes) {
        bool spins = process->long_spinning >= MIN_LONG_SPINNING
                     || (process->spins_forever && process->idle_spinning >= MIN_ACTIVE_SPINNING);
        if (!spins || process->table.samples < MIN_SAMPLES)
            continue;
        count++;
        worst = !worst || process->idle_spinning > worst->idle_spinning ? process : worst;
    }
    if (!worst)
        return;
    const struct profile_table *table = &worst->table;
    struct report_finding *finding = add_finding(profile, FINDING_IDLE_SPINNING, NULL);
    finding->message =
        SAY("Idle workers of %s spin instead of sleeping%s: %.0f%% of its threads' time.",
            say_process(profile, worst, count),
            worst->spins_forever ? ", since the wait policy is active" : "",
            100 * worst->idle_spinning);
    SHOW(finding, "on average %.1f idle workers were on a CPU",
         worst->idle_spinning * table->thread_seconds / table->seconds);
    finding->remedy = remedy_idle_spinning();
}

/* ---- Regions ---- */

/* "critical(matrix)", "a lock in rand". */
static const char *say_lock(struct profile *profile, const struct profile_lock *lock)
{
    if (lock->kind == WAIT_CRITICAL && same_text(lock->name, "critical"))
        return "the unnamed critical section";
    return lock->name || !lock->site.call
               ? profile_lock_words(lock)
               : SAY("%s in %s", profile_lock_words(lock), lock->site.call);
}

static bool find_contention(struct profile *profile, const struct profile_row *row)
{
    if (!is_contended(row))
        return false;
    double lock = row->split.of[ACTIVITY_LOCK];
    const struct profile_lock *first = row->locks.items;
    double for_first = 0;
    FOR_EACH (each, row->locks)
        if (each->kind == first->kind
            && same_text(say_lock(profile, each), say_lock(profile, first)))
            for_first += each->site.share;
    bool one_lock = for_first >= (1 - MIN_LOSS) * lock;
    struct report_finding *finding = add_finding(profile, FINDING_CONTENTION, row);
    finding->message =
        SAY("In %s, threads spend %.0f%% of their time waiting for %s.",
            profile_row_words(&profile->arena, row), 100 * lock / split_total(&row->split),
            one_lock ? say_lock(profile, first) : "locks");
    for (size_t i = 0; i < MIN(row->locks.count, MAX_EVIDENCE); i++) {
        const struct profile_lock *each = &row->locks.items[i];
        if (i == 0 || each->site.share >= MIN_LOSS * lock)
            SHOW(finding, "%.0f%% of the waiting is in %s%s", 100 * each->site.share / lock,
                 profile_line_words(&profile->arena, &each->site),
                 one_lock ? "" : SAY(", for %s", profile_lock_words(each)));
    }
    finding->remedy = remedy_contention(first->kind, first->site.call);
    return true;
}

static const char *remedy_for_lateness(const struct profile_row *row)
{
    const struct profile_lateness *late = &row->lateness;
    if (late->mpi >= MOSTLY)
        return remedy_straggler(LATE_MPI);
    if (late->asleep >= MOSTLY)
        return remedy_straggler(LATE_ASLEEP);
    if (late->tasks >= MOSTLY)
        return remedy_straggler(LATE_TASK);
    if (late->construct != LATE_WORK)
        return remedy_straggler(late->construct);
    /* A schedule is known only at some ticks. */
    if (late->dynamic >= SOMETIMES)
        return remedy_straggler(same_text(row->schedule, schedule_name(SCHEDULE_SECTIONS))
                                    ? LATE_SECTION
                                    : LATE_DYNAMIC_LOOP);
    /* Without the source, a loop whose dear iterations all fall to one thread looks the same. */
    if (late->alone >= MOSTLY)
        return "One thread at a time runs this part. If it is a single or master construct, divide "
               "it among the team. If it is a loop whose dear iterations all fall to one thread, "
               "try schedule(dynamic).";
    return "Share the work more evenly. If it is a loop with a static schedule whose iterations "
           "differ in cost, try schedule(dynamic) or schedule(guided).";
}

/* Whether waiting for the busiest member accounts for most of the time at barriers. */
static bool imbalance_explains_waits(const struct profile_row *row)
{
    double explained = row->split.of[ACTIVITY_WORK] * (1 / row->balance - 1);
    return explained >= MOSTLY * row->split.of[ACTIVITY_BARRIER];
}

/* Waiting for a CPU makes threads late too.  So then only a clear and lasting difference in work
   counts, which remains when the time without a CPU is taken out, and explains most of the wait. */
static bool is_late_despite_cpus(const struct profile_row *row)
{
    /* Any thread may run a `single`, so their work can be even. */
    if (row->lateness.construct == LATE_SINGLE)
        return true;
    double balance = fmax(row->balance, row->lateness.balance);
    return balance <= (row->late_thread >= 0 ? UNEVEN : VERY_UNEVEN)
           && imbalance_explains_waits(row);
}

static bool has_straggler(const struct profile_row *row, bool lacks_cpus)
{
    const struct profile_lateness *late = &row->lateness;
    const double *of = row->split.of;
    if (row->balance < 0 || late->samples < MIN_SAMPLES
        || !is_notable(row, ACTIVITY_BARRIER,
                       row->balance <= UNEVEN ? MIN_BARRIER : MIN_BARRIER_IF_EVEN))
        return false;
    /* When all are at a barrier, nobody is late: they are being woken, or the region is short. */
    double for_nobody = row->all_waiting, for_work = late->wall;
    /* Where a large team was examined in part, the members' work tells which it was. */
    if (imbalance_explains_waits(row))
        for_work += late->undecided;
    else
        for_nobody += late->undecided;
    bool waits_for_work = for_work >= fmax(MIN_BARRIER * row->wall, for_nobody);
    bool has_other_cause = of[ACTIVITY_LOCK] + of[ACTIVITY_SCHEDULING] >= of[ACTIVITY_BARRIER] / 2;
    return waits_for_work && !has_other_cause && (!lacks_cpus || is_late_despite_cpus(row));
}

static void add_straggler(struct profile *profile, const struct profile_row *row)
{
    const struct profile_lateness *late = &row->lateness;
    struct report_finding *finding = add_finding(profile, FINDING_STRAGGLER, row);
    finding->message = SAY("In %s, threads spend %.0f%% of their time at barriers, waiting for %s.",
                           profile_row_words(&profile->arena, row),
                           100 * row->split.of[ACTIVITY_BARRIER] / split_total(&row->split),
                           row->late_thread >= 0    ? SAY("thread %d", (int)row->late_thread)
                           : row->balance <= UNEVEN ? "those that have more work"
                                                    : "now one thread and now another");
    SHOW(finding, "half of the team or more waited in %lld of %lld samples%s",
         (long long)(late->samples + late->undecided_samples), (long long)row->samples,
         row->late_thread < 0
             ? ""
             : SAY(", and in %.0f%% of those for thread %d",
                   100 * row->members.items[row->late_thread].late, (int)row->late_thread));
    if (row->balance <= UNEVEN)
        SHOW(finding, "on average a thread has %.0f%% of the busiest one's work",
             100 * row->balance);
    if (late->line.function || late->line.call)
        SHOW(finding, "%.0f%% of the late threads' time is in %s", 100 * late->line.share,
             profile_line_words(&profile->arena, &late->line));
    if (late->statement.line && late->statement.line != late->line.line)
        SHOW(finding, "%.0f%% of their time is in calls from %s", 100 * late->statement.share,
             profile_line_words(&profile->arena, &late->statement));
    finding->remedy = remedy_for_lateness(row);
}

/* These losses have more than one cause, so they get a hint and no finding.  Says if it gave
   one. */
static bool note_overhead(struct profile *profile, const struct profile_row *row, bool lacks_cpus)
{
    const char *what, *hint;
    if (row->function && is_notable(row, ACTIVITY_SCHEDULING, MIN_OVERHEAD)) {
        what = SAY("threads spend %.0f%% of their time getting work from libgomp, or waiting for "
                   "tasks",
                   100 * row->split.of[ACTIVITY_SCHEDULING] / split_total(&row->split));
        hint = "If the pieces are small, make them larger: a chunk size for a dynamic loop, a "
               "cut-off for recursive tasks, or a grainsize for a taskloop.";
    } else if (row->team_size == 1 && is_notable(row, ACTIVITY_BARRIER, MIN_OVERHEAD)) {
        what = SAY("one thread spends %.0f%% of its time starting and ending the region",
                   100 * row->split.of[ACTIVITY_BARRIER] / split_total(&row->split));
        hint = "Enter it less often, with more work each time.";
    } else if (!lacks_cpus && is_notable(row, ACTIVITY_BARRIER, MIN_OVERHEAD)
               && row->all_waiting >= MOSTLY * row->wall) {
        what = SAY("the whole team is starting, ending or at a barrier in %.0f%% of the samples",
                   100 * row->all_waiting / row->wall);
        hint = "There is little work between barriers. Make an outer loop parallel, merge regions, "
               "or keep small cases serial with an if clause.";
    } else {
        return false;
    }
    LIST_ADD(&profile->arena, profile->notes,
             SAY("In %s, %s. %s", profile_row_words(&profile->arena, row), what, hint));
    return true;
}

/* `starved` is negative if a finding has named the cause. */
static void note_lack_of_cpus(struct profile *profile, double starved)
{
    const char *time = starved < 0 ? "The time in which threads had no CPU"
                                   : SAY("Threads had no CPU for %.0f%% of the time that they "
                                         "wanted one: the machine may be busy. That time",
                                         100 * starved);
    const char *spinning = profile->table.split.spinning >= MIN_LONG_SPINNING
                               ? " Threads spin while they wait; with OMP_WAIT_POLICY=passive they "
                                 "would give up their CPUs."
                               : "";
    LIST_ADD(&profile->arena, profile->notes,
             SAY("%s counts as what they were about to do, and makes others wait. With enough CPUs "
                 "the shares and the gains would differ.%s",
                 time, spinning));
}

static void note_delayed_samples(struct profile *profile)
{
    const struct profile_table *table = &profile->table;
    const double *of = table->split.of;
    if (table->delayed >= MANY_DELAYED && table->samples >= MIN_SAMPLES
        && 1 - of[ACTIVITY_WORK] - of[ACTIVITY_UNKNOWN] >= MIN_LOSS)
        LIST_ADD(&profile->arena, profile->notes,
                 SAY("ompstack was busy or had no CPU when the samples of %.0f%% of the time were "
                     "due. Delayed samples can show too much waiting. Lower --rate, or leave one "
                     "CPU free.",
                     100 * table->delayed));
}

void profile_find(struct profile *profile)
{
    bool is_throttled = find_cpu_quota(profile);
    bool is_crowded = find_oversubscription(profile);
    double starved = starvation(profile);
    bool lacks_cpus = is_throttled || is_crowded || starved >= STARVED;
    if (lacks_cpus)
        note_lack_of_cpus(profile, is_throttled || is_crowded ? -1 : starved);
    else
        note_delayed_samples(profile);

    size_t contended = 0, held_up = 0, hinted = 0;
    FOR_EACH (row, profile->table.rows) {
        if (contended < MAX_PER_KIND)
            contended += find_contention(profile, row);
        if (hinted < MAX_PER_KIND)
            hinted += note_overhead(profile, row, lacks_cpus);
        if (held_up < MAX_PER_KIND && has_straggler(row, lacks_cpus)) {
            add_straggler(profile, row);
            held_up++;
        }
    }
    find_idle_spinning(profile);
}
