#include "look.h"

#include <stdlib.h>

#include "inspect/inspect.h"
#include "target/core/core.h"
#include "target/live/live.h"
#include "util/clock.h"
#include "util/memory.h"
#include "util/text.h"

enum { EXEC_LIMIT = 5 /* how often one look starts over for a new program */ };

struct watch {
    pid_t id;
    const struct options *options;
    struct live live;
    struct session *session; /* NULL while `live` is closed */
    inspect_process_t crash; /* only its signal and fault address */
};

static uint64_t flags_for(const struct options *options)
{
    return (options->no_stop ? INSPECT_NO_STOP : 0) | (options->force ? INSPECT_ANY_PROCESS : 0)
           | (options->samples > 1 ? INSPECT_SAMPLE : 0)
           | (options->no_watch ? INSPECT_NO_WATCH : 0);
}

/* Only the last sample is shown, so only that is worth watching. */
static uint64_t flags_for_sample(const struct options *options, unsigned taken)
{
    return flags_for(options) | (taken + 1 < options->samples ? INSPECT_NO_WATCH : 0);
}

struct target_settings look_settings(const struct options *options)
{
    return (struct target_settings){.sysroot = options->sysroot,
                                    .debug_directory = options->debug_dir,
                                    .debuginfod = options->debuginfod,
                                    .trust_files = options->force,
                                    .library_lines = options->runtime_frames};
}

struct report *look_at_core(const struct core_file *file, const char *executable,
                            const struct options *options, struct failure *failure)
{
    struct report *report = NULL;
    struct core core;
    if (core_open(&core, file, executable, look_settings(options), failure)) {
        inspect_host_t host = core_host(&core);
        struct session *session = inspect_open(&host);
        /* A gap may be why no runtime can be read, and the threads are still worth showing. */
        uint64_t flags = flags_for(options) | (core.has_gaps ? INSPECT_ANY_PROCESS : 0);
        report = inspect_look(session, flags, failure);
        if (!report) {
            failure_set(failure, failure->kind, "%s: %s", file->name, failure->message);
            core_explain(&core, failure);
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
    if (!live_open(&watch->live, watch->id, look_settings(watch->options), failure)) {
        live_close(&watch->live);
        return false;
    }
    watch->id = watch->live.pid;
    inspect_host_t host = live_host(&watch->live);
    watch->session = inspect_open(&host);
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

/* Says which process a failure of inspect's is about. */
static bool explain(const struct watch *watch, struct failure *failure)
{
    const char *program = watch->live.target.program;
    if (failure->kind != FAILURE_HOST)
        return failure_set(failure, failure->kind, "process %d (%s): %s", watch->id,
                           program ? program : "unnamed", failure->message);
    *failure = watch->live.failure;
    return false;
}

bool watch_probe(struct watch *watch, struct probe *probe, struct failure *failure)
{
    return prepare(watch, failure)
           && (inspect_probe(watch->session, probe, failure) || explain(watch, failure));
}

void watch_set_crash(struct watch *watch, pid_t lwp, int signal, const uint64_t *fault_address)
{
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

struct report *watch_look(struct watch *watch, uint64_t flags, struct failure *failure)
{
    for (int attempt = 0; attempt < EXEC_LIMIT; attempt++) {
        if (prepare(watch, failure)) {
            apply_crash(&watch->crash, &watch->live.target.process);
            struct report *report = inspect_look(watch->session, flags, failure);
            if (report) {
                watch->crash = (inspect_process_t){0};
                return report;
            }
            explain(watch, failure);
        }
        if (!watch->session || !live_is_replaced(&watch->live))
            return NULL;
    }
    failure_set(failure, FAILURE_OTHER,
                "process %d keeps replacing its program. Try again once it has settled.",
                watch->id);
    return NULL;
}

/* A rank that only polls is now and then caught where its queues cannot be trusted. */
static struct report *look_until_clear(struct watch *watch, struct failure *failure)
{
    enum { ATTEMPTS = 4 };
    const struct options *options = watch->options;
    struct report *report = watch_look(watch, flags_for_sample(options, 0), failure);
    for (int i = 1; i < ATTEMPTS && options->samples == 1; i++) {
        if (!report || !report->mpi || !report->mpi->was_changing)
            break;
        sleep_ns(NS_PER_MS);
        report_free(report);
        report = watch_look(watch, flags_for(options), failure);
    }
    return report;
}

struct report *look_at_process(pid_t pid, const struct options *options, struct failure *failure)
{
    struct watch *watch = watch_open(pid, options, failure);
    if (!watch)
        return NULL;
    struct report *report = look_until_clear(watch, failure);
    for (unsigned taken = 1; report && taken < options->samples; taken++) {
        sleep_ns(options_ns(options->interval));
        struct report *next = watch_look(watch, flags_for_sample(options, taken), failure);
        if (!next) {
            report->complete = false;
            report_append(report, &report->warnings,
                          report_format(report, "Only %u of %u samples were taken: %s", taken,
                                        options->samples, failure->message));
            break;
        }
        report_free(report);
        report = next;
    }
    watch_close(watch);
    return report;
}
