/* SPDX-License-Identifier: MIT */
#include "jobs.h"

#include "diagnose/job/job.h"
#include "examine.h"
#include "probes.h"
#include "util/clock.h"
#include "util/text.h"

enum {
    LOOKING_SHARE = 200, /* looks at a job that goes on take one part in this many of the time */
    EARLY_RETRIES = 3
};

#define TALLY_INTERVAL (400 * NS_PER_MS) /* of colleagues, each of which has to wake for it */
#define FIRST_RETRY (500 * NS_PER_MS)
#define LONGEST_REST (60 * NS_PER_SECOND)

/* The ranks at one moment, and what they are in together. */
struct view {
    gathered_t reports;
    enum report_release release;
    bool is_stuck; /* the verdict is a deadlock or a stall, even if `release` discounts it */
    char *summary;
};

static const struct options *options_of(const struct jobs *jobs)
{
    return jobs->gatherer.supervisor->options;
}

void jobs_release(struct jobs *jobs)
{
    colleagues_close(&jobs->gatherer.colleagues);
    gathered_free(&jobs->gatherer.sent);
    departures_release(&jobs->gatherer.departures);
    free(jobs->launches.items);
}

void jobs_restart_suspicions(struct jobs *jobs)
{
    FOR_EACH (launch, jobs->launches)
        suspicion_restart(&launch->suspicion, options_of(jobs), clock_ns());
}

static struct launch *launch_of(struct jobs *jobs, pid_t launcher)
{
    FOR_EACH (launch, jobs->launches)
        if (launch->launcher == launcher)
            return launch;
    size_t index = VECTOR_ADD(jobs->launches, (struct launch){.launcher = launcher});
    return &jobs->launches.items[index];
}

static void list_launches(struct jobs *jobs)
{
    size_t kept = 0;
    FOR_EACH (launch, jobs->launches)
        if (gather_own_tally(&jobs->gatherer, launch->launcher).ranks)
            jobs->launches.items[kept++] = *launch;
    jobs->launches.count = kept;
    FOR_EACH (process, jobs->gatherer.supervisor->all)
        if (pulse_is_of_rank(&process->pulse))
            launch_of(jobs, process->launcher);
}

/* Takes over the reports.  With `is_last`, these ranks are not looked at again. */
static void keep_reports(struct jobs *jobs, gathered_t *gathered, bool is_last)
{
    FOR_EACH (report, *gathered) {
        struct supervised *own = supervisor_find(jobs->gatherer.supervisor, (pid_t)(*report)->pid);
        if (own && is_last)
            own->is_reported = true;
        reports_add(jobs->gatherer.reports, *report);
    }
    gathered->count = 0;
    gathered_free(gathered);
}

/* Hands the reports of ranks that have exited early over to the launch's last report. */
static void keep_departed(struct jobs *jobs, pid_t launcher)
{
    struct departures *departures = &jobs->gatherer.departures;
    size_t kept = 0;
    FOR_EACH (departure, departures->gone)
        if (departure->launcher == launcher)
            reports_add(jobs->gatherer.reports, departure->report);
        else
            departures->gone.items[kept++] = *departure;
    departures->gone.count = kept;
}

/* ---- Hangs ---- */

static void view_free(struct view *view)
{
    gathered_free(&view->reports);
    free(view->summary);
    view->summary = NULL;
}

/* Waiting for a rank that is not in sight, as on another node, is no stall. */
static enum report_release release_of(const struct job_report *job, const gathered_t *reports,
                                      size_t departed)
{
    bool is_whole = true;
    bool needs_non_owner = false;
    FOR_EACH (report, *reports) {
        is_whole &= (*report)->mpi && (size_t)(*report)->mpi->size == reports->count + departed;
        needs_non_owner |= (*report)->release == RELEASE_NON_OWNER;
    }
    if (job->verdict == VERDICT_DEADLOCK)
        return needs_non_owner ? RELEASE_NON_OWNER : RELEASE_NOTHING;
    return job->verdict == VERDICT_STALLED && is_whole ? RELEASE_THREAD : RELEASE_NOT_NEEDED;
}

static void look_again(struct jobs *jobs, struct view *view, pid_t launcher, enum stopping stopping,
                       uint64_t moment)
{
    view_free(view);
    view->reports = gather_looks(&jobs->gatherer, launcher, stopping, moment, false);
    struct job *job = job_new();
    FOR_EACH (report, view->reports) {
        /* The pulses vouch for a look without a stop, which a stop will confirm. */
        struct report vouched = **report;
        vouched.torn &= stopping == STOP_ALL || options_of(jobs)->no_stop;
        job_add(job, &vouched);
    }
    const struct departures *departures = &jobs->gatherer.departures;
    FOR_EACH (departure, departures->gone)
        if (departure->launcher == launcher)
            job_add(job, departure->report);
    const struct job_report *diagnosis = job_diagnose(job);
    view->release = release_of(diagnosis, &view->reports, departures_count(departures, launcher));
    view->is_stuck =
        diagnosis->verdict == VERDICT_DEADLOCK || diagnosis->verdict == VERDICT_STALLED;
    view->summary = text_copy(diagnosis->summary ? diagnosis->summary : "");
    job_free(job);
}

/* The preload's records show most of what matters without a stop.  So the first look stops no rank,
   and later ones stop more only as a hang becomes likelier. */
static struct view look_at_launch(struct jobs *jobs, const struct launch *launch, bool is_all_held)
{
    const struct options *options = options_of(jobs);
    struct view view = {0};
    uint64_t moment = gather_pulses(&jobs->gatherer, launch->launcher);
    look_again(jobs, &view, launch->launcher, STOP_NONE, moment);
    if (options->no_stop)
        return view;
    bool is_final = view.release == RELEASE_NOTHING
                    || (view.release != RELEASE_NOT_NEEDED
                        && suspicion_seems_final(&launch->suspicion, options, clock_ns()));
    if (!is_final && (is_all_held || view.is_stuck)) {
        look_again(jobs, &view, launch->launcher, STOP_UNNOTICED, moment);
        FOR_EACH (report, view.reports)
            is_final |= view.release == RELEASE_NOTHING && (*report)->torn;
    }
    if (is_final)
        look_again(jobs, &view, launch->launcher, STOP_ALL, moment);
    return view;
}

static void write_and_tell(struct jobs *jobs, pid_t launcher, struct outcome outcome)
{
    reports_write(jobs->gatherer.reports);
    outcome.met_verdict = jobs->gatherer.reports->met_verdict;
    gather_tell(&jobs->gatherer, launcher, outcome);
    gather_end_turn(&jobs->gatherer);
}

/* Whether every rank of the job is held, and none is out of sight. */
static bool is_at_rest(const struct tally *tally)
{
    return tally->held >= tally->size;
}

static enum suspicion_action note_look(struct launch *launch, const struct options *options,
                                       const struct tally *tally, enum report_release release)
{
    struct suspicion *suspicion = &launch->suspicion;
    uint64_t now = clock_ns();
    enum suspicion_action action = suspicion_note_look(suspicion, options, release, now);
    suspicion->is_settling = false; /* a stop does not disturb a pulse */
    /* While some ranks go on, `launch->next_look` spaces the looks.  They are not counted as in
       vain, which would delay the look at a real hang later. */
    if (!is_at_rest(tally))
        suspicion->looks_in_vain--;
    if (launch->looked_waits != tally->waits)
        launch->retries = 0;
    launch->looked_waits = tally->waits;
    /* A colleague may have been slow to answer, or a thread still on its way to a wait. */
    if (tally->held == tally->ranks && launch->retries < EARLY_RETRIES) {
        suspicion->next_look = MIN(suspicion->next_look, now + (FIRST_RETRY << launch->retries));
        launch->retries++;
    }
    return action;
}

/* Gives whether the program is to be ended.  If so, this ompstack keeps its turn to report. */
static bool examine_suspect(struct jobs *jobs, struct launch *launch, const struct tally *tally)
{
    uint64_t started = clock_ns();
    struct view view = look_at_launch(jobs, launch, tally->held == tally->ranks);
    uint64_t now = clock_ns();
    launch->next_look = now + MIN((now - started) * LOOKING_SHARE, LONGEST_REST);
    enum suspicion_action action = note_look(launch, options_of(jobs), tally, view.release);
    if (action != SUSPICION_WAIT) {
        examine_announce(jobs->gatherer.reports, "the MPI job", view.release, action);
        if (options_of(jobs)->output) /* which may be a file for each rank */
            reports_announce(jobs->gatherer.reports, "%s.", view.summary);
        keep_reports(jobs, &view.reports, action == SUSPICION_END);
    }
    view_free(&view);
    if (action == SUSPICION_REPORT)
        write_and_tell(jobs, launch->launcher, (struct outcome){0});
    if (action == SUSPICION_WAIT)
        gather_end_turn(&jobs->gatherer);
    return action == SUSPICION_END;
}

static bool examine_launch(struct jobs *jobs, struct launch *launch)
{
    struct gatherer *gatherer = &jobs->gatherer;
    struct tally tally = gather_own_tally(gatherer, launch->launcher);
    if (tally.held && launch->launcher == gatherer->colleagues.launcher) {
        if (clock_ns() < launch->next_tally)
            return false;
        launch->next_tally = clock_ns() + TALLY_INTERVAL;
        if (!gather_tallies(gatherer, launch->launcher, &tally))
            return false;
    }
    tally.size -= MIN(tally.size, departures_count(&gatherer->departures, launch->launcher));
    /* Pulses cannot tell a deadlock from a stall, which gets one early look. */
    struct probe probe = {.release = tally.held ? RELEASE_THREAD : RELEASE_NOT_NEEDED,
                          .waits = tally.waits};
    uint64_t now = clock_ns();
    suspicion_note_probe(&launch->suspicion, options_of(jobs), probe, now);
    return suspicion_needs_look(&launch->suspicion, now)
           && (is_at_rest(&tally) || now >= launch->next_look)
           && gather_take_turn(gatherer, launch->launcher, false)
           && examine_suspect(jobs, launch, &tally);
}

bool jobs_examine_hangs(struct jobs *jobs)
{
    list_launches(jobs);
    FOR_EACH (launch, jobs->launches)
        if (!launch->has_lost_rank && !jobs_is_end_reported(jobs) && examine_launch(jobs, launch))
            return true;
    return false;
}

/* ---- Ends ---- */

static void add_ranks(struct jobs *jobs, pid_t launcher, enum stopping stopping)
{
    uint64_t moment = gather_pulses(&jobs->gatherer, launcher);
    gathered_t gathered = gather_looks(&jobs->gatherer, launcher, stopping, moment, true);
    keep_reports(jobs, &gathered, stopping == STOP_ALL);
}

bool jobs_is_end_reported(const struct jobs *jobs)
{
    return jobs->gatherer.outcome.is_final;
}

void jobs_report_death(struct jobs *jobs, pid_t launcher)
{
    struct gatherer *gatherer = &jobs->gatherer;
    struct launch *launch = launch_of(jobs, launcher);
    if (launch->has_lost_rank || !gather_take_turn(gatherer, launcher, true)) {
        jobs_follow_colleague(jobs);
        reports_write_soon(gatherer->reports);
        return;
    }
    launch->has_lost_rank = true;
    add_ranks(jobs, launcher, STOP_UNNOTICED);
    keep_departed(jobs, launcher);
    write_and_tell(jobs, launcher, (struct outcome){.is_final = true});
}

bool jobs_begin_report(struct jobs *jobs)
{
    struct gatherer *gatherer = &jobs->gatherer;
    pid_t launcher = gatherer->colleagues.launcher;
    if (jobs_is_end_reported(jobs))
        return false;
    supervisor_take_pulses(gatherer->supervisor);
    list_launches(jobs);
    FOR_EACH (launch, jobs->launches) {
        if (departures_count(&gatherer->departures, launch->launcher))
            add_ranks(jobs, launch->launcher, STOP_ALL);
        keep_departed(jobs, launch->launcher);
    }
    if (gatherer->colleagues.turn >= 0) /* jobs_examine_hangs has added them */
        return true;
    if (gatherer->colleagues.fd < 0 || !gather_own_tally(gatherer, launcher).ranks)
        return true;
    if (!gather_take_turn(gatherer, launcher, true)) {
        jobs_follow_colleague(jobs);
        return false;
    }
    add_ranks(jobs, launcher, STOP_ALL);
    return true;
}

void jobs_end_report(struct jobs *jobs, bool is_hung)
{
    struct colleagues *colleagues = &jobs->gatherer.colleagues;
    if (colleagues->turn >= 0)
        write_and_tell(jobs, colleagues->launcher,
                       (struct outcome){.is_final = true, .is_ending = is_hung});
    colleagues_close(colleagues);
}

static void forget_sent(struct gatherer *gatherer)
{
    FOR_EACH (process, gatherer->supervisor->all)
        if (process->was_sent)
            reports_remove(gatherer->reports, (pid_t)process->pid);
}

bool jobs_follow_colleague(struct jobs *jobs)
{
    struct gatherer *gatherer = &jobs->gatherer;
    struct outcome *outcome = &gatherer->outcome;
    if (outcome->has_come) {
        outcome->has_come = false;
        gatherer->reports->met_verdict |= outcome->met_verdict;
        if (outcome->is_written)
            forget_sent(gatherer);
        else
            keep_reports(jobs, &gatherer->sent, false);
        reports_write(gatherer->reports);
        gather_acknowledge(gatherer);
    }
    return outcome->is_ending;
}
