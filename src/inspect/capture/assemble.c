/* Turns the library's answers into the report's runtimes, threads, regions and tasks.
   SPDX-License-Identifier: MIT */
#include "inspect/frames/symbolizer.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_HOST_WARNINGS = 256, MAX_NAMED_DEPENDENCES = 64, MAX_CPU_WORDS = 1024 };

/* ---- The process and its runtimes ---- */

void assemble_process(snapshot_t *snapshot)
{
    const inspect_host_t *host = &snapshot->session->host;
    struct report *report = snapshot->report;
    inspect_process_t process = {0};
    if (host->get_process(host->context, &process) != ompd_rc_ok)
        snapshot_warn(snapshot, "The process's own description could not be read.");
    process.flags |= snapshot->process.flags;

    report->program = report_copy(report, process.program);
    report->host = report_copy(report, process.host);
    report->pid = process.pid ? (int64_t)process.pid : REPORT_NONE;
    report->rank = process.flags & INSPECT_PROCESS_HAS_RANK ? (int64_t)process.rank : REPORT_NONE;
    report->is_core = process.flags & INSPECT_PROCESS_CORE;
    report->time = process.time ? (int64_t)process.time : REPORT_NONE;
    if (host->stop && !report->torn)
        report->pause_ms = (double)process.pause_ns / NS_PER_MS;
    report->signal = (int32_t)process.signal;
    report->signal_thread = (report_lwp_t)process.signal_lwp;
    report->has_fault_address = process.flags & INSPECT_PROCESS_HAS_FAULT_ADDRESS;
    report->fault_address = process.fault_address;

    process.program = process.host = NULL;
    snapshot->process = process;
}

static void add_host_warnings(snapshot_t *snapshot)
{
    const inspect_host_t *host = &snapshot->session->host;
    struct report *report = snapshot->report;
    for (uint64_t i = 0; host->get_warning && i < MAX_HOST_WARNINGS; i++) {
        const char *sentence = NULL;
        uint64_t partial = 0;
        if (host->get_warning(host->context, i, &sentence, &partial) != ompd_rc_ok)
            break;
        report_append(report, &report->warnings, report_copy(report, sentence));
        report->complete &= !partial;
    }
    if (snapshot->process.flags & INSPECT_PROCESS_THREADS_MISSING)
        snapshot_warn(snapshot, "The process may have threads that are not listed.");
    if (report->torn)
        report_append(report, &report->warnings,
                      "The process was not stopped, so what is shown may be torn, and a thread "
                      "that was on a CPU has no stack.");
}

static void assemble_runtime(snapshot_t *snapshot, const runtime_t *runtime,
                             struct report_runtime *shown)
{
    struct report *report = snapshot->report;
    shown->path = report_copy(report, runtime->path);
    shown->is_libgomp = runtime->is_libgomp;
    shown->agent = runtime->info.has_agent == 1;
    shown->gcc_major = runtime->info.gcc_major > 0 ? (int32_t)runtime->info.gcc_major : REPORT_NONE;
    if (!runtime->is_libgomp)
        shown->description = "LLVM's or Intel's OpenMP runtime";
    else if (shown->gcc_major > 0)
        shown->description = report_format(report, "libgomp %d", shown->gcc_major);
    else
        shown->description = "libgomp";

    report_append(report, &report->warnings, report_copy(report, runtime->info.warning));
    const gompd_agent_info_t *agent = &snapshot->views[shown - report->runtimes].agent;
    if (agent->tasks_full == 1)
        report_append(
            report, &report->warnings,
            "The agent's table of task constructs is full: some tasks have no creation site.");
    if (agent->locks_full == 1)
        report_append(
            report, &report->warnings,
            "A thread held more locks than the agent records: some holders are not known.");
    if (runtime->is_libgomp && !runtime->handle)
        snapshot_warn(snapshot, report_format(report, "%s cannot be read. %s", runtime->path,
                                              runtime->refusal ? runtime->refusal : ""));
}

/* ---- Threads ---- */

static void keep_cpus(struct report *report, struct report_thread *shown,
                      const inspect_thread_details_t *details)
{
    size_t words = details->cpus && details->cpu_words <= MAX_CPU_WORDS ? details->cpu_words : 0;
    size_t count = 0;
    for (size_t i = 0; i < words; i++)
        count += (size_t)__builtin_popcountll(details->cpus[i]);
    if (!count)
        return;

    const struct report_thread *previous = shown > report->threads ? shown - 1 : NULL;
    bool same = previous && previous->cpu_count == count;
    for (size_t i = 0; same && i < count; i++)
        same = previous->cpus[i] / 64 < words
               && details->cpus[previous->cpus[i] / 64] >> previous->cpus[i] % 64 & 1;
    uint32_t *cpus = same ? NULL : report_alloc(report, count, sizeof *cpus);
    for (uint32_t cpu = 0, found = 0; cpus && found < count; cpu++)
        if (details->cpus[cpu / 64] >> cpu % 64 & 1)
            cpus[found++] = cpu;
    shown->cpus = same ? previous->cpus : cpus;
    shown->cpu_count = shown->cpus ? count : 0;
}

static void read_details(snapshot_t *snapshot, thread_t *thread, struct report_thread *shown)
{
    const inspect_host_t *host = &snapshot->session->host;
    inspect_thread_details_t details = {0};
    if (!host->get_thread_details
        || host->get_thread_details(host->context, thread->lwp, &details) != ompd_rc_ok)
        return;
    shown->name = report_copy(snapshot->report, details.name);
    keep_cpus(snapshot->report, shown, &details);
    details.name = NULL;
    details.cpus = NULL;
    thread->details = details;
}

static const struct report_loop *make_loop(snapshot_t *snapshot, const gompd_loop_info_t *info)
{
    static const char *const schedules[] = {[gompd_schedule_static] = "static",
                                            [gompd_schedule_dynamic] = "dynamic",
                                            [gompd_schedule_guided] = "guided"};
    struct report_loop *loop = report_alloc(snapshot->report, 1, sizeof *loop);
    if (!loop)
        return NULL;
    *loop = (struct report_loop){.chunk = info->chunk,
                                 .ordered = info->ordered > 0,
                                 .doacross = info->ordered == 2,
                                 .is_unsigned = info->is_unsigned == 1,
                                 .has_first = info->has_first == 1,
                                 .has_next = info->has_next == 1,
                                 .first = info->first,
                                 .next = info->next,
                                 .end = info->end,
                                 .step = info->step,
                                 .site = places_call(snapshot->places, info->creation_site)};
    if (info->is_sections == 1)
        loop->schedule = "sections";
    else if ((uint64_t)info->schedule < COUNT_OF(schedules))
        loop->schedule = schedules[info->schedule];
    return loop;
}

static enum report_role role_of(const thread_t *thread)
{
    switch (thread->info.role) {
    case gompd_role_initial:
        return ROLE_INITIAL;
    case gompd_role_pool_worker:
        return ROLE_POOL_WORKER;
    case gompd_role_nested_worker:
        return ROLE_NESTED_WORKER;
    default:
        return ROLE_NONE;
    }
}

static void assemble_thread(snapshot_t *snapshot, thread_t *thread)
{
    struct report_thread *shown = thread_report(snapshot, thread);
    shown->lwp = thread->lwp;
    shown->role = role_of(thread);
    shown->runtime = thread->runtime;
    shown->region = thread->region;
    shown->pool = shown->task = shown->thread_num = REPORT_NONE;
    shown->cpu_ms = REPORT_NONE;
    shown->blocked = thread->wait.blocked == 1;
    shown->unread = thread->not_stopped || !thread->has_registers;
    if (thread->region >= 0) {
        shown->thread_num = (int32_t)thread->info.thread_num;
        shown->task = table_get(&snapshot->views[thread->runtime].task_by_id, thread->info.task);
        if (thread->has_loop)
            shown->loop = make_loop(snapshot, &thread->loop);
    }
    read_details(snapshot, thread, shown);
}

static void warn_of_unread(snapshot_t *snapshot)
{
    size_t count = 0;
    FOR_EACH (thread, snapshot->threads)
        count += thread_report(snapshot, thread)->unread;
    if (count && !snapshot->report->torn)
        snapshot_warn(snapshot,
                      report_format(snapshot->report,
                                    "%zu of %zu threads could not be stopped or read, and are "
                                    "taken to be running.",
                                    count, snapshot->threads.count));
}

/* ---- Pools, regions and tasks ---- */

static void assemble_pools(snapshot_t *snapshot)
{
    struct report *report = snapshot->report;
    table_t by_id = {0};
    report->pools = report_alloc(report, snapshot->pools.count, sizeof *report->pools);
    if (!report->pools)
        return;
    FOR_EACH (pool, snapshot->pools) {
        snapshot_put(snapshot, &by_id, pool->info.id, report->pool_count);
        report->pools[report->pool_count++] =
            (struct report_pool){.runtime = pool->runtime,
                                 .owner = snapshot_lwp(snapshot, pool->info.owner),
                                 .workers = (int32_t)pool->info.workers};
    }
    FOR_EACH (thread, snapshot->threads) {
        report_index_t pool = table_get(&by_id, thread->info.pool);
        thread_report(snapshot, thread)->pool = pool;
        if (pool >= 0 && thread->info.idle)
            report->pools[pool].idle.count++;
    }
    table_free(&by_id);

    for (size_t i = 0; i < report->pool_count; i++) {
        struct report_lwps *idle = &report->pools[i].idle;
        *idle =
            (struct report_lwps){.items = report_alloc(report, idle->count, sizeof *idle->items)};
    }
    FOR_EACH (thread, snapshot->threads) {
        report_index_t pool = thread_report(snapshot, thread)->pool;
        struct report_lwps *idle =
            pool >= 0 && thread->info.idle ? &report->pools[pool].idle : NULL;
        if (idle && idle->items)
            idle->items[idle->count++] = thread->lwp;
    }
}

/* GCC gives the body's entry the directive's line, and the call that of some earlier statement. */
static void locate_region(struct report_region *shown)
{
    const struct report_frame *body = shown->body;
    const struct report_frame *call = shown->call_site;
    const struct report_frame *source = body && body->file ? body : call;
    if (source) {
        shown->file = source->file;
        shown->line = source->line;
    }
    const char *caller = !call ? NULL : call->owner ? call->owner : call->function;
    shown->function = body && body->owner ? body->owner : caller;
}

static void assemble_region(snapshot_t *snapshot, const region_t *region,
                            struct report_region *shown)
{
    const gompd_region_info_t *info = &region->info;
    const thread_t *primary = snapshot_thread(snapshot, info->primary);
    *shown = (struct report_region){
        .handle = info->id,
        .runtime = region->runtime,
        .parent = region->parent,
        .level = (int32_t)info->level,
        .team_size = (int32_t)info->team_size,
        .requested_size = (int32_t)info->requested_size,
        .arrived = (int32_t)(info->arrived_inner > 0 ? info->arrived_inner : info->arrived_end),
        .arrived_inner = (int32_t)info->arrived_inner,
        .arrived_end = (int32_t)info->arrived_end,
        .in_transition = info->in_transition == 1,
        .cancelled = info->cancelled == 1,
        .body = places_entry(snapshot->places, info->function),
        .call_site = places_call(snapshot->places, info->call_site),
        .primary = primary ? primary->lwp : 0,
        .start_frame = primary && info->level > 0
                           ? stack_index(thread_report(snapshot, primary), info->start_frame)
                           : REPORT_NONE};
    locate_region(shown);

    size_t count = 0;
    FOR_EACH (member, region->members)
        if (member->thread_num >= (ompd_word_t)count)
            count = (size_t)member->thread_num + 1;
    shown->members.items = report_alloc(snapshot->report, count, sizeof(report_lwp_t));
    if (!shown->members.items)
        return;
    shown->members.count = count;
    FOR_EACH (member, region->members)
        if (member->thread_num >= 0)
            shown->members.items[member->thread_num] = snapshot_lwp(snapshot, member->lwp);
}

static enum report_task_state task_state(const task_t *task)
{
    switch (task->state) {
    case gompd_task_running:
        return TASK_RUNNING;
    case gompd_task_queued:
        return TASK_QUEUED;
    case gompd_task_blocked:
        return TASK_BLOCKED;
    case gompd_task_detached:
        return TASK_DETACHED;
    case gompd_task_offloaded:
        return TASK_OFFLOADED;
    case gompd_task_suspended:
        return TASK_SUSPENDED;
    default:
        return TASK_UNKNOWN;
    }
}

static bool is_explicit(const task_t *task)
{
    return task->kind == gompd_task_undeferred || task->kind == gompd_task_deferred;
}

/* The index of the task with that id, in the runtime of `neighbour`. */
static report_index_t find_task(const snapshot_t *snapshot, const task_t *neighbour, gompd_id_t id)
{
    report_index_t runtime = snapshot->regions.items[neighbour->region].runtime;
    return table_get(&snapshot->views[runtime].task_by_id, id);
}

static void assemble_tasks(snapshot_t *snapshot)
{
    struct report *report = snapshot->report;
    report->tasks = report_alloc(report, snapshot->tasks.count, sizeof *report->tasks);
    if (!report->tasks)
        return;
    FOR_EACH (task, snapshot->tasks)
        report->tasks[report->task_count++] =
            (struct report_task){.handle = task->id,
                                 .body = places_entry(snapshot->places, task->function),
                                 .created_at = places_call(snapshot->places, task->creation_site),
                                 .region = task->region,
                                 .parent = find_task(snapshot, task, task->parent),
                                 .thread = task->thread,
                                 .priority = task->priority,
                                 .children = task->children,
                                 .state = (uint8_t)task_state(task),
                                 .is_explicit = is_explicit(task),
                                 .undeferred = task->kind == gompd_task_undeferred,
                                 .is_final = task->is_final};
}

static void assemble_dependences(snapshot_t *snapshot)
{
    struct report *report = snapshot->report;
    report->dependences =
        report_alloc(report, snapshot->dependences.count, sizeof *report->dependences);
    if (!report->dependences)
        return;
    FOR_EACH (dependence, snapshot->dependences) {
        bool is_named = report->dependence_count < MAX_NAMED_DEPENDENCES;
        report->dependences[report->dependence_count++] = (struct report_dependence){
            .task = dependence->task,
            .predecessor = find_task(snapshot, &snapshot->tasks.items[dependence->task],
                                     dependence->predecessor),
            .address = dependence->address,
            .name = is_named ? places_variable(snapshot->places, dependence->address) : NULL,
            .is_in = dependence->is_in};
    }
}

void assemble_report(snapshot_t *snapshot)
{
    struct report *report = snapshot->report;
    FOR_EACH (region, snapshot->regions) {
        places_note_body(snapshot->places, region->info.function, false);
        places_note_caller(snapshot->places, region->info.call_site);
    }
    FOR_EACH (task, snapshot->tasks)
        if (is_explicit(task))
            places_note_body(snapshot->places, task->function, true);

    for (size_t i = 0; i < report->runtime_count; i++)
        assemble_runtime(snapshot, &snapshot->session->runtimes.items[i], &report->runtimes[i]);
    stacks_assemble(snapshot);
    FOR_EACH (thread, snapshot->threads)
        assemble_thread(snapshot, thread);
    assemble_pools(snapshot);
    report->regions = report_alloc(report, snapshot->regions.count, sizeof *report->regions);
    FOR_EACH (region, snapshot->regions)
        if (report->regions)
            assemble_region(snapshot, region, &report->regions[report->region_count++]);
    assemble_tasks(snapshot);
    assemble_dependences(snapshot);
    waits_assemble(snapshot);
    warn_of_unread(snapshot);
    add_host_warnings(snapshot);
}
