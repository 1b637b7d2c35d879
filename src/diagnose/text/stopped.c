/* SPDX-License-Identifier: MIT */
#include "stopped.h"

#include <inttypes.h>
#include <signal.h>

static void word_signal(struct wording *wording, const struct report_suspension *suspension)
{
    struct report *report = wording->report;
    int signal = suspension->signal;
    wording->headline = SAY("the process is stopped%s, until it gets SIGCONT",
                            signal ? SAY(" by %s", say_signal(report, signal)) : "");
    if (signal == SIGTTIN || signal == SIGTTOU) {
        wording->message = SAY("the process was stopped by %s, for %s its terminal from the "
                               "background. None of its threads runs.",
                               say_signal(report, signal),
                               signal == SIGTTIN ? "reading" : "writing to or changing");
        wording->remedy = "Resume it in the foreground with `fg`, or start it with its input and "
                          "output redirected. After SIGCONT alone it would stop again.";
        return;
    }
    wording->message = SAY("the process was stopped by %s, as by Ctrl-Z, `kill -STOP` or a batch "
                           "system that suspends a job. None of its threads runs.",
                           signal ? say_signal(report, signal) : "a signal");
    wording->remedy =
        SAY("SIGCONT resumes it: `fg`, `kill -CONT %" PRId64 "`, or the batch system's "
            "own command, such as `scontrol resume`.",
            report->pid);
}

void word_process_stopped(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    const struct report_suspension *suspension = report->suspension;
    (void)finding;
    if (suspension->kind == SUSPENSION_FREEZER) {
        wording->headline = "the process is stopped, because its cgroup is frozen";
        wording->message = "the process's cgroup is frozen, as by `docker pause` or a batch system "
                           "that suspends a job. None of its threads runs.";
        if (suspension->cgroup)
            show_line(wording, SAY("the cgroup is %s", suspension->cgroup));
        wording->remedy = "Thaw it with what froze it: `docker unpause`, `systemctl thaw`, or the "
                          "batch system's own command. SIGCONT does not.";
    } else if (suspension->kind == SUSPENSION_TRACER) {
        const char *tracer =
            suspension->tracer ? SAY("process %u", suspension->tracer) : "another process";
        wording->headline = SAY("the process is stopped by %s, which traces it", tracer);
        wording->message = SAY("a debugger or other tracer, %s, holds all the threads.", tracer);
        wording->remedy = "Continue in the debugger, or detach it. SIGCONT does not resume it.";
    } else if (suspension->kind == SUSPENSION_SIGNAL) {
        word_signal(wording, suspension);
    } else {
        wording->headline = "the process is stopped";
        wording->message = "the process is stopped from outside. None of its threads runs.";
        wording->remedy = "Resume it with what stopped it.";
    }
}
