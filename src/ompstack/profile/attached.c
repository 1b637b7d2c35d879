/* SPDX-License-Identifier: MIT */
#include "attached.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "ompstack/common/complain.h"
#include "ompstack/common/descriptors.h"
#include "ompstack/common/destination.h"
#include "ompstack/common/family.h"
#include "ompstack/common/relay.h"
#include "recording.h"

/* How long to wait for a libgomp, unless --duration says: Python loads it with some import. */
#define RUNTIME_PATIENCE (5 * NS_PER_SECOND)

static bool is_ignored(int signal)
{
    struct sigaction action;
    return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

/* They take effect between ticks, when no thread is stopped.  The last two only make a write
   fail. */
static int open_signals(void)
{
    static const int wanted[] = {SIGINT, SIGTERM, SIGHUP, SIGTSTP, SIGWINCH, SIGPIPE, SIGXFSZ};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        sigaddset(&signals, wanted[i]);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
}

/* Gives whether one of them ends the profile. */
static bool serve_signals(int signals, struct recording *recording)
{
    for (struct signalfd_siginfo info; read(signals, &info, sizeof info) == sizeof info;) {
        int signal = (int)info.ssi_signo;
        /* nohup is heeded.  A script's background job ignores SIGINT too, but only for the sake of
           the terminal's, and `kill -INT` is how scripts end a profiler. */
        if (is_ignored(signal) && (signal == SIGHUP || info.ssi_code == SI_KERNEL))
            continue;
        if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP)
            return true;
        if (signal == SIGTSTP) {
            panel_remove(&recording->panel);
            relay_take_default_action(SIGTSTP);
        }
        recording_redraw(recording);
    }
    return false;
}

static bool is_over(const struct recording *recording)
{
    const struct subjects *subjects = &recording->subjects;
    uint64_t now = clock_ns();
    if (!subjects->live || now >= recording->end)
        return true;
    return recording->end == NEVER && !subjects->any_has_runtime
           && now >= recording->started + RUNTIME_PATIENCE;
}

static void add_named(struct recording *recording)
{
    family_t family = {0};
    for (char **operand = recording->options->operands; *operand; operand++)
        family_add(&family, options_pid(*operand));
    FOR_EACH (member, family) {
        subjects_add(&recording->subjects, member->pid, true);
        VECTOR_ADD(recording->finder.ancestors, member->pid);
    }
    free(family.items);
}

int profile_attached(const struct options *options)
{
    if (!destination_check_pattern(options->output))
        return STATUS_NO_REPORT;
    int signals = open_signals();
    if (signals < 0) {
        complain("cannot receive signals: %s. Raise ulimit -n.", strerror(errno));
        return STATUS_NO_REPORT;
    }
    struct recording recording;
    recording_open(&recording, options);
    add_named(&recording);
    recording_start(&recording);
    for (;;) {
        uint64_t due = recording_step(&recording);
        if (is_over(&recording)
            || (descriptors_await(&signals, 1, due) && serve_signals(signals, &recording)))
            break;
    }
    enum status status = recording_finish(&recording);
    recording_close(&recording);
    close(signals);
    return (int)status;
}
