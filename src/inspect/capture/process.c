/* SPDX-License-Identifier: MIT */
#include "process.h"

#include <signal.h>

#include "inspect/snapshot/memory.h"
#include "inspect/snapshot/runtimes.h"
#include "util/clock.h"
#include "util/text.h"

enum { MAX_HOST_WARNINGS = 256, MAX_CPU_WORDS = 1024, LOWEST_MAPPING = 64 * 1024 };

#define GIB BIT(30)

/* The signals that `ompstack run` catches in place of their default action. */
static uint64_t our_handlers(const struct session *session)
{
    uint64_t signals = 0;
    ompd_addr_t address = 0;
    FOR_EACH (file, session->files) {
        if (file->origin != ORIGIN_OPENMP)
            continue;
        if (starts_with(path_base(file->path), "libgompd-crash"))
            return BIT(SIGTERM - 1);
        if (ASK_HOST(session, lookup_symbol, "gompd_run_stand_ins", file->path, &address))
            session_read(session, address, sizeof signals, 1, &signals);
    }
    return signals;
}

void process_copy(struct snapshot *snapshot)
{
    snapshot->our_handlers = our_handlers(snapshot->session);
}

void process_describe(struct snapshot *snapshot)
{
    struct report *report = snapshot->report;
    inspect_process_t process = {0};
    if (!ASK_HOST(snapshot->session, get_process, &process))
        report_warn(report, "The process's own description could not be read.");
    report->program = report_copy(report, process.program);
    report->host = report_copy(report, process.host);
    report->pid = process.pid ? (int64_t)process.pid : REPORT_NONE;
    report->rank = process.flags & INSPECT_PROCESS_HAS_RANK ? (int64_t)process.rank : REPORT_NONE;
    report->is_core = process.flags & INSPECT_PROCESS_CORE;
    report->threads_missing |= (process.flags & INSPECT_PROCESS_THREADS_MISSING) != 0;
    report->time = process.time ? (int64_t)process.time : REPORT_NONE;
    if (snapshot->session->host.stop && !report->torn)
        report->pause_ms = (double)process.pause_ns / NS_PER_MS;
    report->signal = (int32_t)process.signal;
    report->signal_thread = (report_lwp_t)process.signal_lwp;
    report->has_fault_address = process.flags & INSPECT_PROCESS_HAS_FAULT_ADDRESS;
    report->fault_address = process.fault_address;
    report->has_handlers = process.flags & INSPECT_PROCESS_HAS_HANDLERS;
    report->handlers = report->has_handlers ? process.handlers & ~snapshot->our_handlers : 0;
    report->stack_limit = process.stack_limit ? (int64_t)process.stack_limit : REPORT_NONE;
}

static bool has_cpu(const inspect_thread_details_t *details, uint32_t cpu)
{
    return cpu / 64 < details->cpu_words && details->cpus[cpu / 64] & BIT(cpu % 64);
}

/* Most threads have the mask of the one before, and share its list. */
static report_numbers_t list_cpus(struct report *report, const inspect_thread_details_t *details,
                                  report_numbers_t previous)
{
    size_t count = 0;
    for (size_t i = 0;
         details->cpus && details->cpu_words <= MAX_CPU_WORDS && i < details->cpu_words; i++)
        count += (size_t)__builtin_popcountll(details->cpus[i]);
    bool same = previous.count == count;
    FOR_EACH (cpu, previous)
        same = same && has_cpu(details, *cpu);
    if (same)
        return previous;
    report_numbers_t cpus = {0};
    for (uint32_t cpu = 0; cpus.count < count; cpu++)
        if (has_cpu(details, cpu))
            LIST_ADD(&report->arena, cpus, cpu);
    return cpus;
}

/* A wild jump seldom lands in a hole among the shared libraries. */
static bool is_unloaded_code(const struct snapshot *snapshot, ompd_addr_t pc)
{
    inspect_mapping_t mapping;
    if (!snapshot->session->host.get_mapping || pc < LOWEST_MAPPING
        || file_at(snapshot->session, pc)
        || (snapshot_mapping(snapshot, pc, &mapping)
            && !(mapping.flags & INSPECT_MAPPING_NO_ACCESS)))
        return false;
    FOR_EACH (file, snapshot->session->files)
        if (pc + GIB > file->start && pc < file->end + GIB)
            return true;
    return false;
}

void process_describe_threads(struct snapshot *snapshot)
{
    struct report *report = snapshot->report;
    report_numbers_t cpus = {0};
    FOR_EACH (thread, snapshot->threads) {
        struct report_thread *reported = reported_thread(snapshot, thread);
        inspect_thread_details_t details = {0};
        if (!snapshot->is_probe
            && ASK_HOST(snapshot->session, get_thread_details, thread->lwp, &details)) {
            reported->name = report_copy(report, details.name);
            reported->cpus = cpus = list_cpus(report, &details, cpus);
            details.name = NULL;
            details.cpus = NULL;
            thread->details = details;
        }
        reported->unread = thread->not_stopped || !thread->has_registers;
        reported->on_cpu = thread->syscall == GOMPD_UNKNOWN
                               ? thread->details.flags & INSPECT_DETAILS_RUNNABLE
                               : thread->syscall == GOMPD_NO_SYSCALL;
        reported->in_unloaded_code = is_unloaded_code(snapshot, thread->pc);
    }
}

void process_add_warnings(struct snapshot *snapshot)
{
    struct report *report = snapshot->report;
    size_t unread = 0;
    FOR_EACH (thread, report->threads)
        unread += thread->unread;
    if (unread && !report->torn)
        report_warn(report,
                    report_format(report,
                                  "%zu of %zu threads could not be stopped or read, and are "
                                  "taken to be running.",
                                  unread, report->threads.count));
    for (uint64_t i = 0; i < MAX_HOST_WARNINGS; i++) {
        const char *sentence = NULL;
        uint64_t partial = 0;
        if (!ASK_HOST(snapshot->session, get_warning, i, &sentence, &partial))
            break;
        report_append(report, &report->warnings, report_copy(report, sentence));
        report->complete &= !partial;
    }
    if (report->threads_missing)
        report_warn(report, "The process may have threads that are not listed.");
    if (report->torn)
        report_append(report, &report->warnings,
                      "The process was not stopped, so what is shown may be inconsistent, and "
                      "a thread that was on a CPU has no stack.");
}
