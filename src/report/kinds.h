/* The report's enumerations, with their names in JSON.  Each name function gives NULL for the
   value that means "not known", which is 0.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_KINDS_H
#define REPORT_KINDS_H

#include <stdbool.h>

enum wait_kind {
    WAIT_UNKNOWN, /* also one that a later release has added */
#define WAIT(id, name, traits, words) WAIT_##id,
#include "wait_kinds.def"
#undef WAIT
    WAIT_KIND_COUNT
};

enum wait_trait {
    IN_OPENMP = 1 << 0,
    FOR_TEAM = 1 << 1,        /* other members of its team end it */
    FOR_TASKS = 1 << 2,       /* tasks end it by completing */
    FOR_LOCK = 1 << 3,        /* for something that one thread holds at a time */
    IS_VARIABLE = 1 << 4,     /* which the program declares, and releases by a call */
    IS_BRIEF = 1 << 5,        /* it comes and goes in a healthy program, so it makes no stall */
    IS_VAGUE = 1 << 6,        /* the function that the thread has called says more */
    HANDLER_MAY_END = 1 << 7, /* it may be a semaphore's, or a bare futex */
    IS_OBJECT = 1 << 8        /* on a variable that is no lock, and whose name is worth giving */
};

const char *wait_kind_name(enum wait_kind kind);
const char *wait_kind_words(enum wait_kind kind);
bool wait_kind_has(enum wait_kind kind, enum wait_trait trait);

enum finding_kind {
    FINDING_OTHER, /* one that a later release has added */
#define FINDING(id, name, topic, word) FINDING_##id,
#include "finding_kinds.def"
#undef FINDING
    FINDING_KIND_COUNT
};

enum finding_topic { TOPIC_SPEED, TOPIC_SETUP, TOPIC_HANG, TOPIC_CRASH };

const char *finding_name(enum finding_kind kind);
enum finding_topic finding_topic(enum finding_kind kind);

enum thread_state {
    STATE_UNKNOWN,
#define STATE(id, name, is_wait) STATE_##id,
#include "states.def"
#undef STATE
    STATE_COUNT
};

const char *state_name(enum thread_state state);
bool state_is_wait(enum thread_state state);

/* In the order in which a job's totals are listed. */
enum verdict {
    VERDICT_CRASH,
    VERDICT_DEADLOCK,
    VERDICT_STALLED,
    VERDICT_RUNNING,
    VERDICT_IDLE,
    VERDICT_UNKNOWN,
    VERDICT_COUNT
};

const char *report_verdict_name(enum verdict verdict);

/* What could still end a hang. */
enum report_release {
    RELEASE_NOT_NEEDED, /* nothing hangs, or it is not known */
    RELEASE_NOTHING,
    RELEASE_NON_OWNER, /* only a thread that releases a lock which it does not hold */
    RELEASE_HANDLER,   /* only a signal handler */
    RELEASE_THREAD     /* a thread that can run, or a device */
};

enum task_state {
    TASK_UNKNOWN,
    TASK_RUNNING,
    TASK_SUSPENDED,
    TASK_QUEUED,
    TASK_BLOCKED,
    TASK_DETACHED,
    TASK_OFFLOADED,
    TASK_STATE_COUNT
};

const char *task_state_name(enum task_state state);

enum schedule {
    SCHEDULE_UNKNOWN,
    SCHEDULE_STATIC,
    SCHEDULE_DYNAMIC,
    SCHEDULE_GUIDED,
    SCHEDULE_SECTIONS,
    SCHEDULE_COUNT
};

const char *schedule_name(enum schedule schedule);

/* "SIGSEGV"; NULL for a signal that has only a number. */
const char *signal_name(int signal);

#endif
