/* SPDX-License-Identifier: MIT */
#include "run.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "examine.h"
#include "jobs.h"
#include "notices.h"
#include "ompstack/common/complain.h"
#include "ompstack/common/descriptors.h"
#include "ompstack/common/family.h"
#include "ompstack/common/launcher.h"
#include "ompstack/common/program.h"
#include "ompstack/common/relay.h"
#include "ompstack/common/rescue.h"
#include "ompstack/common/threads.h"
#include "oom.h"
#include "preloads.h"
#include "reports.h"
#include "supervised.h"
#include "target/live/proc.h"
#include "target/process/rank.h"
#include "util/map.h"

enum { STATUS_ENDED = 124 }; /* as timeout(1) has it */

#define PROBE_INTERVAL (200 * NS_PER_MS)
#define ENDING_INTERVAL (100 * NS_PER_MS)
/* From SIGTERM to SIGKILL, unless --kill-after says otherwise. */
#define SHORT_GRACE NS_PER_SECOND
#define CHECKPOINT_GRACE (30 * NS_PER_SECOND)
#define KILLING_TIME (2 * NS_PER_SECOND)
/* mpirun kills all ranks as soon as one has gone, and others may still be reporting. */
#define RANK_LINGER NS_PER_SECOND
/* Ranks often crash or exit together, and the others need a moment to come to wait for them. */
#define DEATH_SPREAD (100 * NS_PER_MS)

/* A rank that has given notice of its death, and waits until the others have been looked at. */
struct dying_rank {
    int channel;
    pid_t launcher;
};

struct run {
    const struct options *options;
    struct relay relay;
    struct notices notices;
    struct supervisor supervisor;
    struct reports reports;
    struct jobs jobs;
    VECTOR(struct dying_rank) dying;
    bool is_rank;
    bool is_blind;     /* ompstack has failed, and looks at nothing any more */
    bool sees_crashes; /* gompd-run.so is preloaded, and has not told of the program's crash yet */
    int64_t oom_kills; /* in the cgroup, before the program started */
    uint64_t time_out; /* 0 once the program is to be ended */

    /* SIGTERM */
    VECTOR(struct caller) held; /* processes that have had it, and wait to see if the job has */
    uint64_t hold_until;
    struct map group_killers; /* the set of processes that have sent it to a group */
    bool was_terminated;
    uint64_t kill_time;
};

static struct rescue_state state_of(const struct run *run, int owed_signal)
{
    int status = run->time_out ? program_shell_status(run->relay.wait_status) : STATUS_ENDED;
    return (struct rescue_state){.program = run->relay.program,
                                 .deadline = run->time_out,
                                 .status = run->relay.has_exited ? status : -1,
                                 .owed_signal = owed_signal};
}

static const char *program_name(const struct run *run)
{
    return run->options->operands[0];
}

/* ---- Notices ---- */

static struct supervised *find_anew(struct run *run, pid_t pid)
{
    if (!supervisor_find(&run->supervisor, pid))
        supervisor_list(&run->supervisor);
    return supervisor_find(&run->supervisor, pid);
}

static void release_held(struct run *run)
{
    FOR_EACH (caller, run->held)
        close(caller->channel);
    run->held.count = 0;
    run->hold_until = NEVER;
}

/* Each takes a descriptor, and a report needs some too. */
static bool has_room_to_hold(const struct run *run, const struct caller *caller)
{
    return caller->pid == run->relay.program || caller->channel < sysconf(_SC_OPEN_MAX) / 2;
}

/* Gives whether the caller is to be held for its SIGTERM.  It may take over its channel. */
static bool serve_notice(struct run *run, struct caller *caller)
{
    struct supervised *process = find_anew(run, caller->pid);
    struct notice notice;
    if (!notices_read(caller, !process, &notice))
        return false;
    if (process)
        notice.lwp = threads_find(caller->pid, notice.lwp);
    if (notice.kind == NOTICE_SIGNAL && notice.number == SIGTERM)
        return process && !run->was_terminated && has_room_to_hold(run, caller);
    if (caller->pid == run->relay.program
        && (notice.kind == NOTICE_SIGNAL || notice.kind == NOTICE_OTHER_TOOL))
        run->sees_crashes = false;
    if (process && notice.kind == NOTICE_OTHER_TOOL)
        process->is_under_other_tool = true;
    if (notice.kind == NOTICE_GROUP_KILL)
        map_add(&run->group_killers, (uint64_t)caller->pid);

    if (process && notice.kind == NOTICE_RANK_EXIT && has_room_to_hold(run, caller)) {
        departures_add(&run->jobs.gatherer.departures, process, caller);
        caller->channel = -1;
    }

    bool is_exit = notice.kind == NOTICE_EXIT || notice.kind == NOTICE_MPI_ABORT;
    bool is_death = process
                    && (notice.kind == NOTICE_SIGNAL
                        || (is_exit && !process->is_dying && !run->was_terminated));
    pid_t launcher =
        is_death ? examine_death(&run->supervisor, &run->reports, process, &notice) : 0;
    if (launcher && has_room_to_hold(run, caller)) {
        VECTOR_ADD(run->dying, (struct dying_rank){caller->channel, launcher});
        caller->channel = -1;
    }
    return false;
}

static void accept_notices(struct run *run)
{
    /* A stream of crashes must not keep signals and the time-out waiting. */
    uint64_t deadline = clock_ns() + PROBE_INTERVAL;
    for (struct caller caller; clock_ns() < deadline && notices_accept(&run->notices, &caller);) {
        if (serve_notice(run, &caller)) {
            VECTOR_ADD(run->held, caller);
            run->hold_until = MIN(run->hold_until, clock_ns() + TERMINATION_SPREAD);
        } else if (caller.channel >= 0) {
            close(caller.channel);
        }
    }
}

/* Dying ranks are let go last, since the launcher kills all ranks as soon as one has died. */
static void serve_notices(struct run *run)
{
    struct departures *departures = &run->jobs.gatherer.departures;
    accept_notices(run);
    for (size_t count = 0; count < run->dying.count + departures->waiting.count;) {
        count = run->dying.count + departures->waiting.count;
        if ((run->dying.count || departures_are_early(departures, &run->supervisor))
            && descriptors_await(&run->notices.fd, 1, clock_ns() + DEATH_SPREAD))
            accept_notices(run);
    }
    departures_allow(departures, &run->supervisor);
    FOR_EACH (rank, run->dying)
        jobs_report_death(&run->jobs, rank->launcher);
    FOR_EACH (rank, run->dying)
        close(rank->channel);
    run->dying.count = 0;
}

/* ---- Signals ---- */

static bool is_from_inside(struct run *run, const struct received *received)
{
    pid_t sender = received->sender;
    return sender
           && (sender == run->relay.program || find_anew(run, sender)
               || map_get_index(&run->group_killers, (uint64_t)sender) >= 0);
}

static void report_termination(struct run *run, const struct received *received)
{
    /* The processes that have had it too are on their way to give notice. */
    uint64_t deadline = clock_ns() + TERMINATION_SPREAD;
    while (received->was_sent_to_many && clock_ns() < deadline
           && descriptors_await(&run->notices.fd, 1, deadline))
        serve_notices(run);
    FOR_EACH (caller, run->held)
        threads_await_parking(caller->pid);
    rescue_save(state_of(run, received->was_sent_to_many ? 0 : SIGTERM));
    if (!jobs_is_end_reported(&run->jobs)) {
        reports_announce(&run->reports, "received SIGTERM; passing it on to %s.",
                         program_name(run));
        if (!run->is_blind)
            examine_all(&run->supervisor, &run->reports, false);
    }
    reports_write(&run->reports);
    rescue_save(state_of(run, 0));
    release_held(run);
    run->was_terminated = true;
    if (run->options->has_kill_after)
        run->kill_time = clock_ns() + options_ns(run->options->kill_after);
}

static void restart_suspicions(struct run *run)
{
    FOR_EACH (process, run->supervisor.all)
        suspicion_restart(&process->suspicion, run->options, clock_ns());
    jobs_restart_suspicions(&run->jobs);
}

static void follow_stop(struct run *run, uint64_t deadline)
{
    release_held(run);
    reports_write(&run->reports);
    relay_follow_stop(&run->relay, deadline);
    /* If it was woken for a notice, ompstack serves that and stops again. */
    if (!descriptors_await(&run->notices.fd, 1, 0))
        run->relay.stop_signal = 0;
    restart_suspicions(run);
}

static void note_continuation(struct run *run)
{
    restart_suspicions(run);
    /* mpirun sends SIGCONT, SIGTERM and SIGKILL, a second apart. */
    if (run->is_rank && !run->is_blind)
        supervisor_rehearse(&run->supervisor);
}

/* What a supervised process sends is meant for its group, which the program is in, or for the
   program's parent.  Only a SIGTERM to the parent is a request to end the job. */
static void serve_signal(struct run *run, const struct received *received)
{
    bool is_request = received->signal == SIGTERM && !received->was_sent_to_many;
    if (!is_request && is_from_inside(run, received))
        return;
    if (received->signal == SIGTERM && !run->was_terminated)
        report_termination(run, received);
    relay_pass_on(&run->relay, received);
    if (received->signal == SIGCONT && !run->was_terminated)
        note_continuation(run);
}

/* Waits for something to happen, until `deadline` at most, and deals with it. */
static void serve(struct run *run, uint64_t deadline)
{
    int sources[] = {run->relay.fd, run->notices.fd, run->jobs.gatherer.colleagues.fd};
    bool has_news = descriptors_await(sources, COUNT_OF(sources), MIN(deadline, run->hold_until));
    /* Notices come second, since one may explain a signal. */
    received_t signals = relay_receive(&run->relay);
    rescue_unblock_faults();
    rescue_save(state_of(run, 0));
    run->supervisor.list_is_stale |= has_news;
    serve_notices(run);
    gather_serve(&run->jobs.gatherer);
    jobs_follow_colleague(&run->jobs);
    FOR_EACH (received, signals)
        serve_signal(run, received);
    free(signals.items);
    if (clock_ns() >= run->hold_until && !descriptors_await(&run->relay.fd, 1, 0))
        release_held(run);
}

/* ---- Ending the program ---- */

static void signal_all(struct run *run, int signal)
{
    supervisor_list(&run->supervisor);
    FOR_EACH (process, run->supervisor.all)
        kill((pid_t)process->pid, signal);
}

static bool ignores_sigterm(pid_t pid)
{
    struct proc_status status;
    return proc_read_status(pid, pid, &status) && status.ignored & BIT(SIGTERM - 1);
}

/* One that does not ignore SIGTERM, and yet outlives it, has a handler or waits for it. */
static bool is_any_handling_sigterm(const struct run *run)
{
    FOR_EACH (process, run->supervisor.all) {
        struct proc_stat stat;
        pid_t pid = (pid_t)process->pid;
        if (process->handles_sigterm && proc_read_stat(pid, pid, &stat)
            && (!proc_has_ended(&stat) || proc_count_threads(pid) > 1))
            return true;
    }
    return false;
}

/* Gives whether any process is left. */
static bool await_exits(struct run *run)
{
    serve(run, clock_ns() + ENDING_INTERVAL);
    supervisor_list(&run->supervisor);
    return run->supervisor.all.count > 0;
}

static void kill_all(struct run *run)
{
    uint64_t deadline = clock_ns() + KILLING_TIME;
    do
        signal_all(run, SIGKILL);
    while (await_exits(run) && clock_ns() < deadline);
}

enum ending { ENDING_HANG, ENDING_TIME_OUT };

/* Reports all but `known` first. */
static int end_all(struct run *run, pid_t known, enum ending ending)
{
    uint64_t grace = ending == ENDING_HANG ? SHORT_GRACE : CHECKPOINT_GRACE;
    /* From here on the program is ended, even if ompstack fails while it reports. */
    run->time_out = 0;
    rescue_save(state_of(run, 0));
    struct supervised *reported = supervisor_find(&run->supervisor, known);
    if (reported)
        reported->is_reported = true;
    if (!run->is_blind && jobs_begin_report(&run->jobs))
        examine_all(&run->supervisor, &run->reports, true);
    jobs_end_report(&run->jobs, ending == ENDING_HANG);
    reports_write(&run->reports);
    notices_close(&run->notices);
    release_held(run);
    run->was_terminated = true;

    supervisor_list(&run->supervisor);
    FOR_EACH (process, run->supervisor.all)
        process->handles_sigterm = !ignores_sigterm((pid_t)process->pid);
    signal_all(run, SIGTERM);
    FOR_EACH (process, run->supervisor.all)
        if (threads_are_stopped((pid_t)process->pid))
            kill((pid_t)process->pid, SIGCONT);

    const struct options *options = run->options;
    uint64_t least = options->has_kill_after ? options_ns(options->kill_after) : SHORT_GRACE;
    uint64_t most = options->has_kill_after ? least : grace;
    for (uint64_t started = clock_ns(); await_exits(run);) {
        uint64_t waited = clock_ns() - started;
        if (waited >= most || (waited >= least && !is_any_handling_sigterm(run))) {
            kill_all(run);
            break;
        }
    }
    return STATUS_ENDED;
}

/* ---- The run ---- */

static void serve_for(struct run *run, uint64_t duration)
{
    for (uint64_t deadline = clock_ns() + duration; clock_ns() < deadline;)
        serve(run, deadline);
}

static int program_status(struct run *run)
{
    int status = run->relay.wait_status;
    /* ompstack's own SIGTERM may be on its way, or may have come since signals were read. */
    bool died_of_sigterm = WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM;
    if (died_of_sigterm && !run->was_terminated)
        serve_for(run, TERMINATION_SPREAD);
    if (died_of_sigterm && run->was_terminated) {
        if (run->is_rank)
            serve_for(run, RANK_LINGER);
        return STATUS_ENDED;
    }
    if (run->sees_crashes && WIFSIGNALED(status) && notice_is_crash(WTERMSIG(status)))
        complain("%s was ended by a signal that could not be intercepted (%s), so there is no "
                 "report. `ompstack CORE` reads its core file.",
                 program_name(run), strsignal(WTERMSIG(status)));
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
        oom_explain(program_name(run), run->oom_kills);
    return program_shell_status(status);
}

static int supervise(struct run *run)
{
    run->supervisor.program = run->relay.program;
    if (run->relay.witness.pid)
        VECTOR_ADD(run->supervisor.outsiders, run->relay.witness.pid);
    run->supervisor.list_is_stale = true;
    for (uint64_t next_probe = clock_ns();;) {
        uint64_t deadline = MIN(run->time_out, run->kill_time);
        serve(run, MIN(deadline, next_probe));
        if (run->relay.has_exited)
            return program_status(run);
        if (jobs_follow_colleague(&run->jobs))
            return end_all(run, 0, ENDING_HANG);
        if (clock_ns() >= run->kill_time) {
            kill_all(run);
            return STATUS_ENDED;
        }
        if (clock_ns() >= run->time_out) {
            reports_announce(&run->reports, "the time is up; ending %s.", program_name(run));
            return end_all(run, 0, ENDING_TIME_OUT);
        }
        if (run->relay.stop_signal) {
            follow_stop(run, deadline);
        } else if (clock_ns() >= next_probe) {
            pid_t hung = run->is_blind ? 0 : examine_hangs(&run->supervisor, &run->reports);
            if (hung || (!run->is_blind && jobs_examine_hangs(&run->jobs)))
                return end_all(run, hung, ENDING_HANG);
            reports_write_soon(&run->reports);
            next_probe = clock_ns() + PROBE_INTERVAL;
        }
    }
}

static void take_over(struct run *run, const struct rescue_state *state)
{
    complain("ompstack has crashed or run out of memory, so %s is no longer watched.",
             program_name(run));
    run->is_blind = true;
    run->time_out = state->deadline;
    rescue_take_over(&run->relay, state, run->options->operands);
}

static bool start(struct run *run, struct failure *failure)
{
    const struct options *options = run->options;
    if (!relay_open(&run->relay, failure))
        return false;
    run->oom_kills = oom_count_kills();
    struct rescue_state state;
    if (rescue_has_happened(&state)) {
        take_over(run, &state);
        return true;
    }
    run->supervisor.outsiders = family_descendants(getpid(), (numbers_t){0});
    /* Orphans stay descendants, which is also what lets Yama allow a look at them. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (!options->no_preload && !notices_open(&run->notices, failure))
        complain("%s Crashes and failing exits will be missed.", failure->message);
    if (!preloads_start_program(options, &run->notices, &run->relay, &run->sees_crashes, failure))
        return false;
    run->time_out = options->timeout > 0 ? clock_ns() + options_ns(options->timeout) : NEVER;
    descriptors_leave_to_program(options->output);
    colleagues_open(&run->jobs.gatherer.colleagues, launcher_of(getpid()),
                    rank_of_process(getpid()));
    run->jobs.gatherer.notices = run->notices.fd;
    rescue_prepare(options->argv, state_of(run, 0));
    return true;
}

int run_command(const struct options *options)
{
    struct run run = {.options = options,
                      .notices.fd = -1,
                      .supervisor.options = options,
                      .jobs.gatherer = {.supervisor = &run.supervisor,
                                        .reports = &run.reports,
                                        .colleagues = {.fd = -1, .turn = -1},
                                        .teller = -1},
                      .is_rank = rank_of_process(getpid()) != RANK_NONE,
                      .hold_until = NEVER,
                      .kill_time = NEVER};
    if (!reports_open(&run.reports, options))
        return STATUS_NO_REPORT;
    struct failure failure;
    int status = STATUS_NO_REPORT;
    if (start(&run, &failure))
        status = supervise(&run);
    else
        complain("%s", failure.message);

    notices_close(&run.notices);
    release_held(&run);
    free(run.held.items);
    free(run.dying.items);
    jobs_release(&run.jobs);
    map_clear(&run.group_killers, NULL);
    reports_close(&run.reports);
    witness_end(&run.relay.witness);
    supervisor_release(&run.supervisor);
    if (run.reports.met_verdict)
        return STATUS_VERDICT;
    if (status == STATUS_SIGNAL + SIGINT)
        relay_follow_interrupt(&run.relay);
    return status;
}
