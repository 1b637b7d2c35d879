/* The crashes that OpenMP has a hand in.
   SPDX-License-Identifier: MIT */
#include "findings.h"

#include <inttypes.h>
#include <signal.h>

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

enum {
    PAGE = 4096,
    PROBE_REACH = 64 * 1024, /* how far below the stack pointer a function may touch */
    LOWEST_MAPPING = 64 * 1024
};

static bool mapping_at(const snapshot_t *snapshot, ompd_addr_t address, inspect_mapping_t *mapping)
{
    const inspect_host_t *host = &snapshot->session->host;
    *mapping = (inspect_mapping_t){0};
    return host->get_mapping && host->get_mapping(host->context, address, mapping) == ompd_rc_ok;
}

static const char *say_size(diagnosis_t *diagnosis, uint64_t bytes)
{
    if (bytes >= 10 * MIB || (bytes >= MIB && bytes % MIB == 0))
        return SAY(diagnosis, "%" PRIu64 " MiB", (bytes + MIB / 2) / MIB);
    if (bytes >= KIB)
        return SAY(diagnosis, "%" PRIu64 " KiB", (bytes + KIB / 2) / KIB);
    return SAY(diagnosis, "%" PRIu64 " bytes", bytes);
}

static void headline(diagnosis_t *diagnosis, const char *summary)
{
    if (!diagnosis->crash_summary)
        diagnosis->crash_summary = summary;
}

static bool is_main(const snapshot_t *snapshot, const thread_t *thread)
{
    return thread->lwp == snapshot->process.pid;
}

/* glibc keeps a thread's descriptor in the last page of its stack.  The kernel may have merged
   that mapping with the one above it. */
static bool find_stack(const snapshot_t *snapshot, const thread_t *thread, inspect_mapping_t *stack)
{
    ompd_addr_t descriptor = is_main(snapshot, thread) ? 0 : thread->info.pthread;
    if (!mapping_at(snapshot, descriptor ? descriptor : thread->outer_sp, stack)
        || stack->flags & INSPECT_MAPPING_NO_ACCESS)
        return false;
    if (descriptor && stack->end - descriptor > 2 * (uint64_t)PAGE)
        stack->end = (descriptor | (PAGE - 1)) + 1;
    return true;
}

static bool has_overflowed(const struct report *report, const thread_t *thread,
                           const inspect_mapping_t *stack)
{
    if (!report->has_fault_address)
        return thread->sp <= stack->start;
    return thread->sp < stack->start + PAGE && report->fault_address < stack->start
           && report->fault_address + PROBE_REACH >= thread->sp;
}

static const char *overflow_remedy(diagnosis_t *diagnosis, const thread_t *thread, uint64_t used)
{
    static const char moving[] = "Or move large local arrays to the heap: with -fopenmp, gfortran "
                                 "puts all of them on the stack.";
    uint64_t enough = MIB;
    while (enough < used + used / 2 && enough < 1024 * GIB)
        enough *= 2;
    if (thread->runtime >= 0 && thread->info.role != gompd_role_initial)
        return SAY(diagnosis,
                   "Unless the recursion is endless, give the workers more with OMP_STACKSIZE, "
                   "such as OMP_STACKSIZE=%" PRIu64 "M. %s",
                   enough / MIB, moving);
    return SAY(
        diagnosis,
        "OMP_STACKSIZE does not apply to this thread, which libgomp did not start: raise %s. "
        "%s",
        is_main(diagnosis->snapshot, thread)
            ? "`ulimit -s`"
            : "its size with pthread_attr_setstacksize, or `ulimit -s`",
        moving);
}

static void find_overflow(diagnosis_t *diagnosis, thread_t *thread)
{
    const snapshot_t *snapshot = diagnosis->snapshot;
    inspect_mapping_t stack;
    if (!thread->sp || !find_stack(snapshot, thread, &stack)
        || !has_overflowed(diagnosis->report, thread, &stack))
        return;
    /* The main thread's stack grows on demand, so its mapping shows the limit only if it is full.
     */
    uint64_t size = stack.end - stack.start;
    bool size_is_known = !is_main(snapshot, thread) || thread->sp + PROBE_REACH >= stack.start;
    if (is_main(snapshot, thread) && snapshot->process.stack_limit) {
        size = snapshot->process.stack_limit;
        size_is_known = true;
    }
    uint64_t used = stack.end - thread->sp;
    const char *who = say_thread(diagnosis, thread);
    const char *where = say_frame(diagnosis, stack_top(thread_report(snapshot, thread)));
    const char *of_size = size_is_known ? SAY(diagnosis, " of %s", say_size(diagnosis, size)) : "";
    bool is_worker = thread->runtime >= 0 && thread->info.role != gompd_role_initial;

    headline(diagnosis, SAY(diagnosis, "%s overflowed its stack%s", who, where));
    choose_none(diagnosis);
    choose(diagnosis, thread);
    struct report_finding *finding = finding_add(
        diagnosis, FINDING_STACK_OVERFLOW, &diagnosis->chosen,
        SAY(diagnosis, "%s ran out of its stack%s%s. %s", who, of_size, where,
            is_worker ? "A worker's stack has the size of OMP_STACKSIZE, or the pthread "
                        "default if that is not set."
                      : "OMP_STACKSIZE sizes only the workers' stacks."),
        overflow_remedy(diagnosis, thread, used));
    finding_show(diagnosis, finding,
                 SAY(diagnosis, "%s with the stack pointer %s below the top of the stack",
                     say_signal(diagnosis, diagnosis->report->signal), say_size(diagnosis, used)));
}

static void find_exception(diagnosis_t *diagnosis, thread_t *thread)
{
    static const char *const throwers[] = {"__cxa_throw", "__cxa_rethrow", "rethrow_exception",
                                           "_Unwind_Resume"};
    const struct report_thread *shown = thread_report(diagnosis->snapshot, thread);
    bool in_task = shown->task >= 0 && diagnosis->report->tasks[shown->task].is_explicit;
    bool thrown = false;
    for (size_t i = 0; i < COUNT_OF(throwers); i++)
        thrown = thrown || stack_find(shown, throwers[i]);
    if (!thrown || !(in_task || thread_in_team(diagnosis->snapshot, thread)))
        return;

    const char *construct = in_task ? "a task" : "a parallel region";
    headline(diagnosis, SAY(diagnosis, "a C++ exception was not caught inside %s", construct));
    choose_none(diagnosis);
    choose(diagnosis, thread);
    finding_add(diagnosis, FINDING_EXCEPTION_IN_REGION, &diagnosis->chosen,
                SAY(diagnosis,
                    "%s threw an exception%s, inside %s of %s. An exception cannot leave an OpenMP "
                    "construct, even for a handler around it, so the program was terminated.",
                    say_thread(diagnosis, thread), say_frame(diagnosis, stack_top(shown)),
                    in_task ? "a task" : "the body",
                    say_region(diagnosis, thread_region(diagnosis->snapshot, thread))),
                "Catch it inside the construct, keep it in a std::exception_ptr, and throw it "
                "again after the region.");
}

/* A wild jump seldom lands in a hole among the shared libraries. */
static bool is_unloaded_code(const snapshot_t *snapshot, ompd_addr_t pc)
{
    inspect_mapping_t mapping;
    if (!snapshot->session->host.get_mapping || pc < LOWEST_MAPPING
        || module_at(snapshot->session, pc)
        || (mapping_at(snapshot, pc, &mapping) && !(mapping.flags & INSPECT_MAPPING_NO_ACCESS)))
        return false;
    FOR_EACH (module, snapshot->session->modules)
        if (pc + GIB > module->start && pc < module->end + GIB)
            return true;
    return false;
}

bool thread_is_stranded(const snapshot_t *snapshot, const thread_t *thread)
{
    return thread->runtime < 0 && !is_main(snapshot, thread)
           && is_unloaded_code(snapshot, thread->pc);
}

static void find_unloaded_runtime(diagnosis_t *diagnosis)
{
    bool crashed = false;
    choose_none(diagnosis);
    FOR_EACH (thread, diagnosis->snapshot->threads)
        if (thread_is_stranded(diagnosis->snapshot, thread)) {
            choose(diagnosis, thread);
            crashed |= thread->lwp == diagnosis->report->signal_thread;
        }
    if (!diagnosis->chosen.count)
        return;
    if (crashed)
        headline(diagnosis, "a thread ran code that is no longer loaded, probably libgomp's");
    struct report_finding *finding = finding_add(
        diagnosis, FINDING_RUNTIME_UNLOADED, &diagnosis->chosen,
        SAY(diagnosis,
            "%s %s in code that is no longer mapped. This is probably libgomp, unloaded by dlclose "
            "with the library that needed it: its idle workers live on, and crash when they next "
            "run.",
            say_threads(diagnosis, &diagnosis->chosen),
            by_count(diagnosis->chosen.count, "is", "are")),
        "Keep libgomp loaded: open the library with RTLD_NODELETE, link it with -z nodelete, or "
        "link the program itself with libgomp.");
    finding_show(diagnosis, finding,
                 SAY(diagnosis, "no loaded file holds the program counter, %#" PRIx64,
                     diagnosis->chosen.items[0]->pc));
}

void find_crash_causes(diagnosis_t *diagnosis)
{
    int signal = diagnosis->report->signal;
    FOR_EACH (thread, diagnosis->snapshot->threads) {
        if (thread->lwp != diagnosis->report->signal_thread)
            continue;
        if (signal == SIGSEGV || signal == SIGBUS)
            find_overflow(diagnosis, thread);
        if (signal == SIGABRT)
            find_exception(diagnosis, thread);
    }
    find_unloaded_runtime(diagnosis);
}
