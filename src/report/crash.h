/* How a process came to die.  report.h says how "not known" is spelled.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_CRASH_H
#define REPORT_CRASH_H

#include <stdbool.h>
#include <stdint.h>

/* Why libgomp gave up. */
enum runtime_failure { RUNTIME_FAILURE_OTHER, RUNTIME_FAILURE_THREAD, RUNTIME_FAILURE_MEMORY };

/* libgomp has printed a message and called exit. */
struct report_runtime_error {
    uint32_t thread;
    enum runtime_failure failure;
    const char *message;
    int32_t error;        /* the errno with which a thread could not be made; 0 if not known */
    int64_t bytes;        /* that could not be allocated */
    int32_t threads_made; /* of the team that was forming, the thread that starts it included */
    int64_t worker_stack; /* the size that each worker's has, in bytes */
};

struct report_crash {
    /* In the frames of the thread that took the signal: where it first struck.  Those before it are
       a handler's, which has raised the signal again or aborted. */
    int32_t frame;
    const char *abort_message; /* glibc's */
    /* The clauses of that thread's region that give it private copies: "reduction(+:grad)". */
    const char *private_clauses;
    const struct report_runtime_error *runtime_error;
};

#endif
