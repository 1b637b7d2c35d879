/* Puts the flow analysis's answers where a test can see them.

   check-flow holders PID
       For each byte on its standard input: looks at the process, which has the agent; compares
   every lock that the code of any frame claims with the agent's records; and writes the byte back.
   At the end it prints its counts, as JSON, on its standard error.

   check-flow calls CORE PROGRAM [SYSROOT]
       Prints a line of JSON for each call on each stack: what was called, and with what arguments.
   SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "inspect/flow/flow.h"
#include "inspect/inspect.h"
#include "inspect/snapshot/runtimes.h"
#include "target/core/core.h"
#include "target/live/live.h"
#include "util/file.h"
#include "util/text.h"

struct counts {
    uint64_t looks;
    uint64_t stacks;
    uint64_t held;   /* by the agent's records */
    uint64_t claims; /* that a holder could be named from */
    uint64_t wrong;
    struct map sites;
};

static bool is_same_lock(const struct session *session, const struct flow_lock *claim,
                         const struct report_lock *lock)
{
    const struct loaded_file *file = file_at(session, lock->address);
    switch (claim->kind) {
    case FLOW_CRITICAL:
        return lock->kind == WAIT_CRITICAL
               && (!lock->address || (file && file->origin == ORIGIN_OPENMP));
    case FLOW_ATOMIC:
        return lock->kind == WAIT_ATOMIC;
    default:
        return lock->address == claim->address;
    }
}

static bool could_name_holder(struct flow *flow, const struct flow_lock *claim, int *are_paired)
{
    if (claim->kind == FLOW_LOCK && *are_paired < 0)
        *are_paired = flow_unsets_are_paired(flow);
    return claim->kind == FLOW_CRITICAL || claim->kind == FLOW_ATOMIC
           || (claim->kind == FLOW_NAMED_CRITICAL && claim->address)
           || (claim->kind == FLOW_LOCK && claim->address && *are_paired);
}

static void check_claim(const struct session *session, const struct report *report,
                        report_lwp_t lwp, const struct flow_lock *claim, struct counts *counts)
{
    ompd_addr_t site = claim->sites.count ? claim->sites.items[0] : 0;
    counts->claims++;
    map_add(&counts->sites, site);
    FOR_EACH (lock, report->locks)
        if (lock->holder == lwp && is_same_lock(session, claim, lock))
            return;
    counts->wrong++;
    const struct loaded_file *file = file_at(session, site);
    fprintf(stderr, "wrong: LWP %u does not hold what it took at %s+%#" PRIx64 "\n", lwp,
            file ? file->path : "", site - (file ? file->start : 0));
}

static void check_look(const struct session *session, struct flow *flow,
                       const struct report *report, struct counts *counts, int *are_paired)
{
    counts->looks++;
    FOR_EACH (lock, report->locks)
        counts->held += lock->holder && lock->holder_source == HOLDER_FROM_AGENT;
    FOR_EACH (thread, report->threads) {
        counts->stacks += thread->frames.count > 0;
        for (uint64_t index = 0; index < thread->frames.count; index++) {
            struct flow_lock claims[FLOW_MAX_LOCKS];
            size_t count = flow_locks(flow, thread->lwp, index, claims);
            for (size_t i = 0; i < count; i++)
                if (could_name_holder(flow, &claims[i], are_paired))
                    check_claim(session, report, thread->lwp, &claims[i], counts);
        }
    }
}

static bool check_holders(pid_t pid, struct failure *failure)
{
    struct live live;
    bool is_well = live_open(&live, pid, (struct target_settings){0}, failure);
    inspect_host_t host = live_host(&live);
    struct session *session = inspect_open(&host);
    struct counts counts = {0};
    int are_paired = -1;
    for (char byte; is_well && read(STDIN_FILENO, &byte, 1) == 1;) {
        struct report *report =
            live_refresh(&live, failure) ? inspect_look(session, INSPECT_BRIEF, failure) : NULL;
        is_well = report
                  && (report->all_locks
                      || failure_set(failure, FAILURE_OTHER, "The agent's records are not whole."));
        if (is_well) {
            struct flow *flow = flow_open(session);
            check_look(session, flow, report, &counts, &are_paired);
            flow_close(flow);
        }
        report_free(report);
        is_well = is_well && write(STDOUT_FILENO, &byte, 1) == 1;
    }
    fprintf(stderr,
            "{\"looks\": %" PRIu64 ", \"stacks\": %" PRIu64 ", \"held\": %" PRIu64
            ", \"claims\": %" PRIu64 ", \"sites\": %zu, \"wrong\": %" PRIu64 "}\n",
            counts.looks, counts.stacks, counts.held, counts.claims, counts.sites.count,
            counts.wrong);
    map_clear(&counts.sites, NULL);
    inspect_close(session);
    live_close(&live);
    return is_well;
}

static void print_call(const struct session *session, struct flow *flow, report_lwp_t lwp,
                       uint64_t index)
{
    gompd_frame_t caller = {.size = sizeof caller};
    struct flow_callee callee;
    if (!ASK_HOST(session, get_frame, lwp, index + 1, &caller)
        || !flow_callee(flow, caller.pc, &callee) || !callee.name)
        return;
    struct flow_argument arguments[FLOW_ARGUMENT_COUNT];
    flow_arguments(flow, lwp, index, callee.entry, arguments);
    printf("{\"callee\": \"%s\", \"arguments\": [", callee.name);
    for (size_t i = 0; i < FLOW_ARGUMENT_COUNT; i++)
        printf("%s[%u, %" PRIu64 "]", i ? ", " : "", arguments[i].size, arguments[i].value);
    printf("]}\n");
}

static bool print_calls(const char *path, const char *program, const char *sysroot,
                        struct failure *failure)
{
    struct core core;
    struct report *report = NULL;
    struct core_file file = {.name = path, .fd = open_regular(path)};
    if (core_open(&core, &file, program, (struct target_settings){.sysroot = sysroot}, failure)) {
        inspect_host_t host = core_host(&core);
        struct session *session = inspect_open(&host);
        report = inspect_look(session, INSPECT_BRIEF | INSPECT_ANY_PROCESS, failure);
        struct flow *flow = flow_open(session);
        for (size_t i = 0; report && i < report->threads.count; i++)
            for (uint64_t index = 0; index < report->threads.items[i].frames.count; index++)
                print_call(session, flow, report->threads.items[i].lwp, index);
        flow_close(flow);
        inspect_close(session);
    }
    core_close(&core);
    close(file.fd);
    bool has_report = report;
    report_free(report);
    return has_report;
}

int main(int argc, char **argv)
{
    struct failure failure;
    if (argc == 3 && same_text(argv[1], "holders")
            ? check_holders((pid_t)strtol(argv[2], NULL, 10), &failure)
        : (argc == 4 || argc == 5) && same_text(argv[1], "calls")
            ? print_calls(argv[2], argv[3], argv[4], &failure)
            : failure_set(&failure, FAILURE_OTHER, "The usage is at the head of check-flow.c."))
        return 0;
    fprintf(stderr, "check-flow: %s\n", failure.message);
    return 1;
}
