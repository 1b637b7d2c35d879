#include "look.h"

#include <stdlib.h>

#include "inspect/inspect.h"
#include "target/core/core.h"
#include "target/live/live.h"

enum { EXEC_LIMIT = 5 /* how often one look starts over for a new program */ };

struct watch {
    pid_t id;
    const struct options *options;
    struct live live;
    inspect_session_t *session; /* NULL while `live` is closed */
    inspect_process_t crash;    /* only its signal and fault address */
    uint64_t crash_context;
};

static bool explain(const inspect_session_t *session, inspect_status_t status, const char *subject,
                    struct failure *failure)
{
    if (status == inspect_no_memory)
        return failure_no_memory(failure);
    return failure_set(failure, status == inspect_no_runtime ? FAILURE_NO_RUNTIME : FAILURE_OTHER,
                       "%s: %s", subject, inspect_error(session));
}

static uint64_t flags_for(const struct options *options)
{
    return (options->no_stop ? INSPECT_NO_STOP : 0) | (options->force ? INSPECT_ANY_PROCESS : 0)
           | (options->samples > 1 ? INSPECT_SAMPLE : 0);
}

report_process_t *look_at_core(const char *path, const char *executable,
                               const struct options *options, struct failure *failure)
{
    report_process_t *report = NULL;
    struct core core;
    if (core_open(&core, path, executable, options, failure)) {
        inspect_host_t host = core_host(&core);
        inspect_session_t *session = must_have(inspect_open(&host));
        inspect_status_t status = inspect_look(session, flags_for(options), &report);
        if (status != inspect_ok) {
            explain(session, status, path, failure);
            core_explain(&core, failure);
            report = NULL;
        }
        inspect_close(session);
    }
    core_close(&core);
    return report;
}

static void end_session(struct watch *watch)
{
    if (!watch->session)
        return;
    inspect_close(watch->session);
    live_close(&watch->live);
    watch->session = NULL;
}

static bool start_session(struct watch *watch, struct failure *failure)
{
    end_session(watch);
    if (!live_open(&watch->live, watch->id, watch->options, failure)) {
        live_close(&watch->live);
        return false;
    }
    watch->id = watch->live.pid;
    inspect_host_t host = live_host(&watch->live);
    watch->session = must_have(inspect_open(&host));
    return true;
}

struct watch *watch_open(pid_t pid, const struct options *options, struct failure *failure)
{
    struct watch *watch = allocate(1, sizeof *watch);
    watch->id = pid;
    watch->options = options;
    if (start_session(watch, failure))
        return watch;
    free(watch);
    return NULL;
}

void watch_close(struct watch *watch)
{
    if (watch)
        end_session(watch);
    free(watch);
}

static bool prepare(struct watch *watch, struct failure *failure)
{
    if ((!watch->session || live_is_replaced(&watch->live)) && !start_session(watch, failure))
        return false;
    return live_refresh(&watch->live, failure);
}

static bool succeeded(const struct watch *watch, inspect_status_t status, struct failure *failure)
{
    if (status == inspect_host_failed) {
        *failure = watch->live.failure;
    } else if (status != inspect_ok) {
        const char *program = watch->live.target.program;
        char *subject = text_format("process %d (%s)", watch->id, program ? program : "unnamed");
        explain(watch->session, status, subject, failure);
        free(subject);
    }
    return status == inspect_ok;
}

bool watch_glance(struct watch *watch, bool *suspect, struct failure *failure)
{
    uint64_t found = 0;
    bool seen = prepare(watch, failure)
                && succeeded(watch, inspect_glance(watch->session, &found), failure);
    *suspect = seen && found;
    return seen;
}

void watch_set_crash(struct watch *watch, pid_t lwp, int signal, const uint64_t *fault_address,
                     uint64_t context)
{
    watch->crash_context = context;
    watch->crash =
        (inspect_process_t){.flags = fault_address ? INSPECT_PROCESS_HAS_FAULT_ADDRESS : 0,
                            .signal = (uint64_t)signal,
                            .signal_lwp = (gompd_lwp_t)lwp,
                            .fault_address = fault_address ? *fault_address : 0};
}

static void apply_crash(const inspect_process_t *crash, inspect_process_t *process)
{
    process->flags = (process->flags & ~(uint64_t)INSPECT_PROCESS_HAS_FAULT_ADDRESS) | crash->flags;
    process->signal = crash->signal;
    process->signal_lwp = crash->signal_lwp;
    process->fault_address = crash->fault_address;
}

report_process_t *watch_look(struct watch *watch, uint64_t flags, struct failure *failure)
{
    for (int attempt = 0; attempt < EXEC_LIMIT; attempt++) {
        report_process_t *report;
        if (prepare(watch, failure)) {
            apply_crash(&watch->crash, &watch->live.target.process);
            watch->live.crash_context = watch->crash_context;
            if (succeeded(watch, inspect_look(watch->session, flags, &report), failure)) {
                watch->crash = (inspect_process_t){0};
                return report;
            }
        }
        if (!watch->session || !live_is_replaced(&watch->live))
            return NULL;
    }
    failure_set(failure, FAILURE_OTHER,
                "process %d keeps replacing its program. Look again once it has settled.",
                watch->id);
    return NULL;
}

report_process_t *look_at_process(pid_t pid, const struct options *options, struct failure *failure)
{
    struct watch *watch = watch_open(pid, options, failure);
    if (!watch)
        return NULL;
    report_process_t *report = watch_look(watch, flags_for(options), failure);
    for (unsigned taken = 1; report && taken < options->samples; taken++) {
        sleep_ns((uint64_t)(options->interval * (double)NS_PER_SECOND));
        report_process_t *next = watch_look(watch, flags_for(options), failure);
        if (!next) {
            report->complete = false;
            report_append(report, &report->warnings,
                          report_format(report, "Only %u of %u samples were taken: %s", taken,
                                        options->samples, failure->message));
            break;
        }
        report_process_free(report);
        report = next;
    }
    watch_close(watch);
    return report;
}
