/* SPDX-License-Identifier: MIT */
#include "kinds.h"

#include <signal.h>

#include "util/numbers.h"

static const struct {
    const char *name;
    const char *words;
    unsigned traits;
} waits[WAIT_KIND_COUNT] = {
#define WAIT(id, name, traits, words) [WAIT_##id] = {name, words, traits},
#include "wait_kinds.def"
#undef WAIT
};

const char *wait_kind_name(enum wait_kind kind)
{
    return waits[kind].name;
}

const char *wait_kind_words(enum wait_kind kind)
{
    return waits[kind].words;
}

bool wait_kind_has(enum wait_kind kind, enum wait_trait trait)
{
    return waits[kind].traits & trait;
}

static const struct {
    const char *name;
    enum finding_topic topic;
} findings[FINDING_KIND_COUNT] = {
    [FINDING_OTHER] = {"other", TOPIC_SPEED},
#define FINDING(id, name, topic, word) [FINDING_##id] = {name, topic},
#include "finding_kinds.def"
#undef FINDING
};

const char *finding_name(enum finding_kind kind)
{
    return findings[kind].name;
}

enum finding_topic finding_topic(enum finding_kind kind)
{
    return findings[kind].topic;
}

static const struct {
    const char *name;
    bool is_wait;
} states[STATE_COUNT] = {
#define STATE(id, name, is_wait) [STATE_##id] = {#name, is_wait},
#include "states.def"
#undef STATE
};

const char *state_name(enum thread_state state)
{
    return states[state].name;
}

bool state_is_wait(enum thread_state state)
{
    return states[state].is_wait;
}

const char *report_verdict_name(enum verdict verdict)
{
    static const char *const names[VERDICT_COUNT] = {
        [VERDICT_CRASH] = "crash",     [VERDICT_DEADLOCK] = "deadlock",
        [VERDICT_STALLED] = "stalled", [VERDICT_RUNNING] = "running",
        [VERDICT_IDLE] = "idle",       [VERDICT_UNKNOWN] = "unknown"};
    return names[verdict];
}

const char *task_state_name(enum task_state state)
{
    static const char *const names[TASK_STATE_COUNT] = {
        [TASK_RUNNING] = "running", [TASK_SUSPENDED] = "suspended", [TASK_QUEUED] = "queued",
        [TASK_BLOCKED] = "blocked", [TASK_DETACHED] = "detached",   [TASK_OFFLOADED] = "offloaded"};
    return names[state];
}

const char *schedule_name(enum schedule schedule)
{
    static const char *const names[SCHEDULE_COUNT] = {[SCHEDULE_STATIC] = "static",
                                                      [SCHEDULE_DYNAMIC] = "dynamic",
                                                      [SCHEDULE_GUIDED] = "guided",
                                                      [SCHEDULE_SECTIONS] = "sections"};
    return names[schedule];
}

/* sigabbrev_np would need glibc 2.32. */
const char *signal_name(int signal)
{
#define SIGNAL(name) [name] = #name
    static const char *const names[] = {
        SIGNAL(SIGHUP),  SIGNAL(SIGINT),    SIGNAL(SIGQUIT), SIGNAL(SIGILL),   SIGNAL(SIGTRAP),
        SIGNAL(SIGABRT), SIGNAL(SIGBUS),    SIGNAL(SIGFPE),  SIGNAL(SIGKILL),  SIGNAL(SIGUSR1),
        SIGNAL(SIGSEGV), SIGNAL(SIGUSR2),   SIGNAL(SIGPIPE), SIGNAL(SIGALRM),  SIGNAL(SIGTERM),
        SIGNAL(SIGCHLD), SIGNAL(SIGCONT),   SIGNAL(SIGXCPU), SIGNAL(SIGXFSZ),  SIGNAL(SIGPROF),
        SIGNAL(SIGIO),   SIGNAL(SIGVTALRM), SIGNAL(SIGSYS),  SIGNAL(SIGWINCH), SIGNAL(SIGURG),
        SIGNAL(SIGSTOP), SIGNAL(SIGTSTP),   SIGNAL(SIGTTIN), SIGNAL(SIGTTOU)};
#undef SIGNAL
    return (size_t)signal < COUNT_OF(names) ? names[signal] : NULL;
}
