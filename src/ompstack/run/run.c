/* SPDX-License-Identifier: MIT */
#include "run.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "launch.h"
#include "ompstack/common/complain.h"
#include "supervised.h"
#include "target/process/rank.h"
#include "util/clock.h"
#include "util/memory.h"
#include "util/numbers.h"

enum { STATUS_ENDED = 124 }; /* as timeout(1) has it */

/* In milliseconds. */
enum {
    GLANCE_INTERVAL = 200,
    /* A batch system signals every process of a job, in any order, within this time. */
    TERMINATION_SPREAD = 100,
    NOTICE_PATIENCE = 1000, /* for a process that has connected to say why, or to hang up */
    /* From SIGTERM to SIGKILL.  A program that was asked to end may have results to save. */
    GRACE = 1000,
    GRACE_WHEN_TERMINATED = 5000,
    RANK_LINGER = 1000,
    KILL_PATIENCE = 2000,
    ENDING_POLL = 10
};

/* Glances take no more than this share of one CPU, however large the job. */
enum { GLANCE_SHARE = 50 };

struct run {
    const struct options *options;
    struct wards wards;
    struct output *output; /* NULL between reports that go to standard error */
    int signals;
    int notices;
    bool exited;
    int wait_status;
    bool terminated; /* ompstack has had SIGTERM */
    bool is_rank;
    bool continued;
    bool ending; /* the reports are done */
    bool crash_reported;
    bool met_verdict;
};

static uint64_t after(unsigned milliseconds)
{
    return clock_ns() + milliseconds * NS_PER_MS;
}

static bool is_readable(int fd, int milliseconds)
{
    return poll(&(struct pollfd){fd, POLLIN, 0}, 1, milliseconds) > 0;
}

/* ---- Reports ---- */

static struct output *open_reports(struct run *run)
{
    if (!run->output)
        run->output = must_have(output_open(run->options, stderr)); /* only -o can be refused */
    return run->output;
}

static void close_reports(struct run *run)
{
    if (run->output)
        run->met_verdict |= output_close(run->output) == STATUS_VERDICT;
    run->output = NULL;
}

static void answer_crash(struct run *run, struct ward *ward, const struct notice *notice)
{
    ward->crashed = true;
    struct report *report = wards_look_at_crash(&run->wards, ward, notice);
    if (!report)
        return;
    run->crash_reported = true;
    if (run->options->output || run->options->format == FORMAT_TEXT)
        complain("process %d has crashed: %s.", ward->pid, strsignal(notice->signal));
    output_add(open_reports(run), report);
    report_free(report);
    /* A file stays open, to hold all the reports of the run. */
    if (!run->options->output)
        close_reports(run);
}

/* ---- Signals ---- */

static void reap(struct run *run)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
        if (pid == run->wards.program && !WIFSTOPPED(status)) {
            run->exited = true;
            run->wait_status = status;
        }
}

/* The terminal signals the program too, but for a hang-up, which goes to the session's leader.
   A descendant has signalled either its whole group or its parent. */
static bool needs_passing_on(struct run *run, const struct signalfd_siginfo *info)
{
    if (info->ssi_code > 0)
        return info->ssi_signo == SIGALRM || (info->ssi_signo == SIGHUP && getsid(0) == getpid());
    wards_update(&run->wards);
    return (pid_t)info->ssi_pid != getpid() && !wards_find(&run->wards, (pid_t)info->ssi_pid);
}

static void take_signals(struct run *run)
{
    struct signalfd_siginfo info;
    while (read(run->signals, &info, sizeof info) == sizeof info) {
        if (info.ssi_signo == SIGCHLD)
            reap(run);
        else if (info.ssi_signo == SIGTERM)
            run->terminated = true;
        else if (!run->exited && needs_passing_on(run, &info))
            kill(run->wards.program, (int)info.ssi_signo);
        run->continued |= info.ssi_signo == SIGCONT;
    }
}

/* Takes all but those of job control, which must stop ompstack along with the program. */
static int open_signals(struct launch *launch)
{
    sigset_t taken;
    sigfillset(&taken);
    sigdelset(&taken, SIGTSTP);
    sigdelset(&taken, SIGTTIN);
    sigdelset(&taken, SIGTTOU);
    sigprocmask(SIG_BLOCK, &taken, &launch->mask);
    /* If it were ignored, the program's status would be lost. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &launch->child_action);
    return signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC);
}

/* ---- Notices of fatal signals ---- */

/* The kernel picks an unused abstract name. */
static int open_notices(struct sockaddr_un *address)
{
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    socklen_t size = sizeof *address;
    if (listener < 0 || bind(listener, (struct sockaddr *)address, sizeof(sa_family_t)) != 0
        || getsockname(listener, (struct sockaddr *)address, &size) != 0
        || listen(listener, SOMAXCONN) != 0)
        return -1;
    return listener;
}

/* If the whole job is being terminated, keeps the process alive for the report. */
static void answer_termination(struct run *run, struct ward *ward, int channel)
{
    if (!run->terminated && wards_uses_openmp(&run->wards, ward)) {
        uint64_t deadline = after(TERMINATION_SPREAD);
        while (!run->terminated && clock_ns() < deadline)
            if (is_readable(run->signals, ENDING_POLL))
                take_signals(run);
    }
    /* It hangs up as it leaves its handler, and is then as it was. */
    if (run->terminated && send(channel, "", 1, MSG_NOSIGNAL) == 1)
        is_readable(channel, NOTICE_PATIENCE);
}

static void serve_notice(struct run *run, int channel)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        return;
    wards_update(&run->wards);
    struct ward *ward = wards_find(&run->wards, peer.pid);
    struct notice notice;
    if (!ward || ward->crashed || !is_readable(channel, NOTICE_PATIENCE)
        || recv(channel, &notice, sizeof notice, 0) != sizeof notice)
        return;
    if (notice.signal == SIGTERM)
        answer_termination(run, ward, channel);
    else
        answer_crash(run, ward, &notice);
}

/* Waits for something to happen, until `deadline` at most, and deals with it. */
static void serve(struct run *run, uint64_t deadline)
{
    uint64_t now = clock_ns();
    struct pollfd sources[] = {{run->signals, POLLIN, 0}, {run->notices, POLLIN, 0}};
    poll(sources, COUNT_OF(sources), deadline > now ? (int)((deadline - now) / NS_PER_MS) + 1 : 0);
    take_signals(run);
    for (int channel; (channel = accept4(run->notices, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        if (!run->ending)
            serve_notice(run, channel);
        close(channel);
    }
}

static void serve_for(struct run *run, unsigned milliseconds)
{
    for (uint64_t deadline = after(milliseconds); clock_ns() < deadline;)
        serve(run, deadline);
}

/* ---- The run ---- */

/* Gives each ward `signal`, if it is not 0, again and again until none is left. */
static void await_wards(struct run *run, int signal, unsigned patience)
{
    for (uint64_t deadline = after(patience); clock_ns() < deadline;) {
        wards_signal(&run->wards, signal);
        if (run->wards.all.count == 0)
            return;
        serve(run, after(ENDING_POLL));
    }
}

/* `deadlocked` may be NULL. */
static int report_and_end(struct run *run, const struct report *deadlocked, const char *why)
{
    /* Nothing else goes where JSON or DOT does, so that it can be parsed. */
    if (run->options->output || run->options->format == FORMAT_TEXT)
        complain("%s; ending %s.", why, run->options->operands[0]);
    wards_report(&run->wards, deadlocked, open_reports(run));
    close_reports(run);

    run->ending = true;
    /* mpirun kills all ranks as soon as one has gone, and others may still be reporting. */
    if (run->is_rank && run->terminated)
        serve_for(run, RANK_LINGER);
    wards_signal(&run->wards, SIGTERM);
    wards_signal(&run->wards, SIGCONT);
    await_wards(run, 0, run->terminated ? GRACE_WHEN_TERMINATED : GRACE);
    await_wards(run, SIGKILL, KILL_PATIENCE);
    reap(run);
    return STATUS_ENDED;
}

static int program_status(const struct run *run)
{
    int status = run->wait_status;
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    if (!run->crash_reported && notice_is_crash(WTERMSIG(status)))
        complain("%s was ended by a signal that could not be intercepted (%s), so there is no "
                 "report. `ompstack CORE` reads its core file.",
                 run->options->operands[0], strsignal(WTERMSIG(status)));
    return STATUS_SIGNAL + WTERMSIG(status);
}

/* Allows for the rest of the job, ompstack included, to be signalled too. */
static bool is_job_terminated(struct run *run)
{
    bool program_was =
        run->exited && WIFSIGNALED(run->wait_status) && WTERMSIG(run->wait_status) == SIGTERM;
    if (run->terminated || program_was)
        serve_for(run, TERMINATION_SPREAD);
    return run->terminated;
}

static uint64_t cpu_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

static int supervise(struct run *run)
{
    double seconds = run->options->timeout;
    bool limited = seconds > 0 && seconds < (double)(INT64_MAX / NS_PER_SECOND);
    uint64_t limit = limited ? clock_ns() + (uint64_t)(seconds * NS_PER_SECOND) : UINT64_MAX;
    uint64_t next_glance = after(GLANCE_INTERVAL);
    uint64_t last_cost = 0;
    for (;;) {
        serve(run, MIN(limit, next_glance));
        if (is_job_terminated(run))
            return report_and_end(run, NULL, "received SIGTERM");
        if (run->exited)
            return program_status(run);
        if (clock_ns() >= limit)
            return report_and_end(run, NULL, "the time is up");
        /* mpirun sends SIGCONT, SIGTERM and SIGKILL, a second apart. */
        if (run->is_rank && run->continued)
            wards_rehearse(&run->wards);
        run->continued = false;
        if (clock_ns() < next_glance)
            continue;

        uint64_t started = cpu_ns();
        struct report *deadlocked = wards_find_deadlock(&run->wards);
        if (deadlocked) {
            int status = report_and_end(run, deadlocked, "found a deadlock");
            report_free(deadlocked);
            return status;
        }
        /* One costly round, such as the first at a new process, says little. */
        uint64_t cost = cpu_ns() - started;
        next_glance = MAX(after(GLANCE_INTERVAL), clock_ns() + MIN(cost, last_cost) * GLANCE_SHARE);
        last_cost = cost;
    }
}

int run_command(const struct options *options)
{
    struct run run = {.options = options,
                      .wards.options = options,
                      .is_rank = rank_of_process(getpid()) != RANK_NONE};
    run.output = output_open(options, stderr);
    if (!run.output)
        return STATUS_NO_REPORT;

    struct sockaddr_un address;
    struct launch launch = {.argv = options->operands, .socket_name = address.sun_path + 1};
    int status = STATUS_NO_REPORT;
    /* Orphans stay descendants, which is also what lets Yama allow a look at them. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if ((run.notices = open_notices(&address)) < 0 || (run.signals = open_signals(&launch)) < 0)
        complain("cannot prepare to watch %s: %s.", options->operands[0], strerror(errno));
    else if ((run.wards.program = launch_program(&launch)) > 0)
        status = supervise(&run);

    close_reports(&run);
    wards_release(&run.wards);
    return run.met_verdict ? STATUS_VERDICT : status;
}
