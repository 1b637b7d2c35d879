/* Asks the library about the target.  Some of this runs while the target is stopped, so nothing
   here looks up a name or a line.
   SPDX-License-Identifier: MIT */
#include "inspect/snapshot/snapshot.h"

#include <stdlib.h>

enum {
    MAX_THREADS = 1 << 22, /* the kernel's own limit */
    MAX_TASKS = 1 << 23,
    MAX_DEPENDENCES = 1 << 23
};

/* A thread may be known to several runtimes, and is shown in the one with the best claim. */
enum { CLAIM_NONE, CLAIM_BYSTANDER, CLAIM_SERIAL, CLAIM_WORKER, CLAIM_TEAM, CLAIM_TEAM_WAIT };

typedef struct walk {
    snapshot_t *snapshot;
    report_index_t runtime;
    ompd_address_space_handle_t *handle;
    view_t *view;
    report_index_t region;
} walk_t;

/* Warns, once for each part of each runtime, of an answer that is missing. */
static bool succeeded(const walk_t *walk, part_t part, ompd_rc_t rc)
{
    static const char *const names[] = {[PART_THREADS] = "threads",
                                        [PART_POOLS] = "thread pools",
                                        [PART_REGIONS] = "regions",
                                        [PART_MEMBERS] = "team members",
                                        [PART_TASKS] = "tasks"};
    snapshot_t *snapshot = walk->snapshot;
    if (rc == ompd_rc_ok)
        return true;
    if (rc == ompd_rc_nomem)
        snapshot->no_memory = true;
    if (!(walk->view->damage & 1u << part))
        snapshot_warn(snapshot,
                      report_format(snapshot->report,
                                    "Some %s of %s are left out: their records are %s, missing or "
                                    "beyond a limit.",
                                    names[part],
                                    snapshot->session->runtimes.items[walk->runtime].path,
                                    snapshot->report->torn ? "changing, damaged" : "damaged"));
    walk->view->damage |= 1u << part;
    return false;
}

static void for_each_runtime(snapshot_t *snapshot, void (*step)(walk_t *walk))
{
    for (size_t i = 0; i < snapshot->session->runtimes.count; i++) {
        walk_t walk = {.snapshot = snapshot,
                       .runtime = (report_index_t)i,
                       .handle = snapshot->session->runtimes.items[i].handle,
                       .view = &snapshot->views[i]};
        if (walk.handle && !snapshot->no_memory)
            step(&walk);
    }
}

static void capture_keep_reads(const snapshot_t *snapshot, bool keep)
{
    const inspect_host_t *host = &snapshot->session->host;
    if (host->keep_reads && snapshot->is_copying)
        host->keep_reads(host->context, keep);
}

void capture_freeze(const snapshot_t *snapshot)
{
    FOR_EACH (runtime, snapshot->session->runtimes)
        if (runtime->handle)
            gompd_freeze(runtime->handle);
}

void capture_thaw(const snapshot_t *snapshot)
{
    FOR_EACH (runtime, snapshot->session->runtimes)
        if (runtime->handle)
            gompd_thaw(runtime->handle);
}

/* ---- The host's threads ---- */

void capture_registers(const snapshot_t *snapshot, thread_t *thread)
{
    const inspect_host_t *host = &snapshot->session->host;
    gompd_registers_t registers = {.size = sizeof registers};
    thread->has_registers =
        host->get_registers
        && host->get_registers(host->context, thread->lwp, &registers) == ompd_rc_ok;
    thread->pc = thread->has_registers ? registers.pc : 0;
    thread->syscall = thread->has_registers ? registers.syscall : GOMPD_UNKNOWN;
}

static int compare_threads(const void *left, const void *right)
{
    report_lwp_t a = ((const thread_t *)left)->lwp;
    report_lwp_t b = ((const thread_t *)right)->lwp;
    return (a > b) - (a < b);
}

void capture_threads(snapshot_t *snapshot)
{
    const inspect_host_t *host = &snapshot->session->host;
    struct report *report = snapshot->report;
    bool sorted = true;
    for (uint64_t i = 0; i < MAX_THREADS; i++) {
        inspect_thread_t found = {0};
        ompd_rc_t rc = host->get_thread(host->context, i, &found);
        if (rc != ompd_rc_ok && rc != ompd_rc_unavailable)
            snapshot->process.flags |= INSPECT_PROCESS_THREADS_MISSING;
        if (rc != ompd_rc_ok)
            break;
        if (found.flags & INSPECT_THREAD_EXITED)
            continue;
        thread_t *thread = SNAPSHOT_ADD(snapshot, snapshot->threads);
        if (!thread)
            return;
        thread->lwp = (report_lwp_t)found.lwp;
        thread->inner_lwp = found.inner_lwp ? found.inner_lwp : found.lwp;
        thread->not_stopped = found.flags & INSPECT_THREAD_NOT_STOPPED;
        thread->runtime = thread->region = REPORT_NONE;
        thread->state = GOMPD_UNKNOWN;
        capture_registers(snapshot, thread);
        sorted = sorted && (snapshot->threads.count == 1 || thread[-1].lwp < thread->lwp);
    }
    if (!sorted)
        qsort(snapshot->threads.items, snapshot->threads.count, sizeof(thread_t), compare_threads);
    for (size_t i = 0; i < snapshot->threads.count; i++)
        snapshot_put(snapshot, &snapshot->thread_by_lwp, snapshot->threads.items[i].inner_lwp, i);

    report->threads = snapshot_checked(
        snapshot, report_alloc(report, snapshot->threads.count, sizeof *report->threads));
    report->thread_count = report->threads ? snapshot->threads.count : 0;
}

/* ---- Waits and OpenMP's threads ---- */

report_index_t capture_wait(const snapshot_t *snapshot, const thread_t *thread,
                            gompd_wait_info_t *wait)
{
    const struct session *session = snapshot->session;
    report_index_t answered = REPORT_NONE;
    for (size_t i = 0; i < session->runtimes.count; i++) {
        ompd_address_space_handle_t *handle = session->runtimes.items[i].handle;
        gompd_wait_info_t answer = {.size = sizeof answer};
        if (!handle || gompd_get_wait(handle, thread->inner_lwp, &answer) != ompd_rc_ok)
            continue;
        if (answered < 0 || answer.kind > wait->kind) {
            *wait = answer;
            answered = (report_index_t)i;
        }
    }
    return answered;
}

static bool is_team_wait(ompd_word_t kind)
{
    return kind >= gompd_wait_barrier && kind <= gompd_wait_doacross;
}

static void read_waits(snapshot_t *snapshot)
{
    FOR_EACH (thread, snapshot->threads) {
        report_index_t runtime = capture_wait(snapshot, thread, &thread->wait);
        thread->has_wait |= runtime >= 0 && thread->wait.blocked != GOMPD_UNKNOWN;
        if (runtime >= 0 && is_team_wait(thread->wait.kind)) {
            thread->runtime = runtime;
            thread->claim = CLAIM_TEAM_WAIT;
        }
        if (thread->wait.kind == gompd_wait_foreign && !thread->mutex_owner)
            foreign_capture(snapshot, thread);
    }
}

static int claim_of(const gompd_thread_info_t *info)
{
    if (!info->idle && info->level > 0)
        return CLAIM_TEAM;
    if (info->role != gompd_role_initial)
        return CLAIM_WORKER;
    return info->used_openmp ? CLAIM_SERIAL : CLAIM_BYSTANDER;
}

static int visit_thread(ompd_thread_handle_t *handle, void *data)
{
    walk_t *walk = data;
    gompd_thread_info_t info = {.size = sizeof info};
    if (!succeeded(walk, PART_THREADS, gompd_get_thread_info(handle, &info)))
        return 0;
    int claim = claim_of(&info);
    if (claim == CLAIM_BYSTANDER)
        walk->view->bystander = info.lwp;
    thread_t *thread = snapshot_thread(walk->snapshot, info.lwp);
    if (!thread || thread->in_target
        || (thread->runtime != walk->runtime && claim <= thread->claim))
        return 0;

    thread->runtime = walk->runtime;
    thread->claim = claim > thread->claim ? claim : thread->claim;
    thread->info = info;
    if (walk->snapshot->is_glance)
        return 0;
    ompd_word_t state = thread->wait.state;
    if (thread_in_openmp_wait(thread) || ompd_get_state(handle, &state, NULL) == ompd_rc_ok)
        thread->state = state;
    thread->loop = (gompd_loop_info_t){.size = sizeof thread->loop};
    thread->has_loop = gompd_get_loop_info(handle, &thread->loop) == ompd_rc_ok;
    return 0;
}

static void read_threads(walk_t *walk)
{
    succeeded(walk, PART_THREADS, gompd_for_each_thread(walk->handle, visit_thread, walk));
}

typedef struct adoption {
    const walk_t *walk;
    gompd_region_info_t region;
} adoption_t;

static int adopt_member(const gompd_member_info_t *member, ompd_thread_handle_t *handle, void *data)
{
    const adoption_t *adoption = data;
    thread_t *thread = snapshot_thread(adoption->walk->snapshot, member->lwp);
    (void)handle;
    if (!thread || member->presence != gompd_member_present || thread->claim > CLAIM_BYSTANDER)
        return 0;
    ompd_word_t level = adoption->region.level;
    thread->in_target = true;
    thread->runtime = adoption->walk->runtime;
    thread->claim = CLAIM_TEAM;
    thread->state = ompt_state_work_parallel;
    thread->info = (gompd_thread_info_t){.role = !member->thread_num ? gompd_role_initial
                                                 : level == 1        ? gompd_role_pool_worker
                                                                     : gompd_role_nested_worker,
                                         .region = adoption->region.id,
                                         .level = level,
                                         .thread_num = member->thread_num,
                                         .place = GOMPD_UNKNOWN};
    return 0;
}

static int adopt_members(ompd_parallel_handle_t *handle, void *data)
{
    adoption_t adoption = {.walk = data, .region = {.size = sizeof adoption.region}};
    if (gompd_get_region_info(handle, &adoption.region) == ompd_rc_ok && adoption.region.level > 0)
        gompd_for_each_member(handle, adopt_member, &adoption);
    return 0;
}

/* A member that runs a target region on the host looks like a thread that is not OpenMP's. */
static void find_hidden_members(walk_t *walk)
{
    bool has_outsider = false;
    FOR_EACH (thread, walk->snapshot->threads)
        has_outsider |= thread->claim <= CLAIM_BYSTANDER;
    if (has_outsider)
        gompd_for_each_region(walk->handle, adopt_members, walk);
}

/* Where other threads use OpenMP, a main thread that never has is not OpenMP's. */
static void dismiss_bystanders(snapshot_t *snapshot)
{
    bool used = false;
    FOR_EACH (thread, snapshot->threads)
        used |= thread->claim > CLAIM_BYSTANDER;
    FOR_EACH (thread, snapshot->threads)
        if (used && thread->claim == CLAIM_BYSTANDER) {
            thread->runtime = REPORT_NONE;
            thread->claim = CLAIM_NONE;
            thread->info = (gompd_thread_info_t){0};
        }
}

/* ---- Pools, regions and tasks ---- */

static int visit_pool(const gompd_pool_info_t *info, void *data)
{
    walk_t *walk = data;
    pool_t *pool = SNAPSHOT_ADD(walk->snapshot, walk->snapshot->pools);
    if (pool)
        *pool = (pool_t){.runtime = walk->runtime, .info = *info};
    return !pool;
}

static void read_pools(walk_t *walk)
{
    succeeded(walk, PART_POOLS, gompd_for_each_pool(walk->handle, visit_pool, walk));
}

static int visit_member(const gompd_member_info_t *info, ompd_thread_handle_t *thread, void *data)
{
    walk_t *walk = data;
    (void)thread;
    gompd_member_info_t *member =
        SNAPSHOT_ADD(walk->snapshot, walk->snapshot->regions.items[walk->region].members);
    if (member)
        *member = *info;
    return !member;
}

static task_t *add_task(walk_t *walk, const gompd_task_info_t *info)
{
    snapshot_t *snapshot = walk->snapshot;
    if (snapshot->tasks.count >= MAX_TASKS) {
        succeeded(walk, PART_TASKS, ompd_rc_incomplete);
        return NULL;
    }
    task_t *task = SNAPSHOT_ADD(snapshot, snapshot->tasks);
    if (!task)
        return NULL;
    snapshot_put(snapshot, &walk->view->task_by_id, info->id, snapshot->tasks.count - 1);
    if (info->state == gompd_task_running || info->state == gompd_task_suspended) {
        int32_t *started = SNAPSHOT_ADD(snapshot, snapshot->started_tasks);
        if (started)
            *started = (int32_t)snapshot->tasks.count - 1;
    }
    return task;
}

static int visit_dependence(const gompd_dependence_info_t *info, void *data)
{
    walk_t *walk = data;
    snapshot_t *snapshot = walk->snapshot;
    if (snapshot->dependences.count >= MAX_DEPENDENCES)
        return !succeeded(walk, PART_TASKS, ompd_rc_incomplete);
    dependence_t *dependence = SNAPSHOT_ADD(snapshot, snapshot->dependences);
    if (dependence)
        *dependence = (dependence_t){.task = (report_index_t)snapshot->tasks.count - 1,
                                     .predecessor = info->predecessor,
                                     .address = info->address,
                                     .is_in = info->is_in == 1};
    return !dependence;
}

static int visit_task(ompd_task_handle_t *handle, void *data)
{
    walk_t *walk = data;
    gompd_task_info_t info = {.size = sizeof info};
    if (!succeeded(walk, PART_TASKS, gompd_get_task_info(handle, &info)))
        return 0;
    int32_t known = table_get(&walk->view->task_by_id, info.id);
    task_t *task = known < 0 ? add_task(walk, &info) : &walk->snapshot->tasks.items[known];
    if (!task)
        return 1;
    *task = (task_t){.id = info.id,
                     .parent = info.parent,
                     .taskgroup = info.taskgroup,
                     .function = info.function,
                     .creation_site = info.creation_site,
                     .region = walk->region,
                     .thread = snapshot_lwp(walk->snapshot, info.thread),
                     .priority = (int32_t)info.priority,
                     .children = (int32_t)info.children,
                     .kind = (uint8_t)info.kind,
                     .state = (uint8_t)info.state,
                     .is_final = info.is_final == 1};
    if (known < 0 && info.state == gompd_task_blocked) {
        ompd_rc_t rc = gompd_for_each_dependence(handle, visit_dependence, walk);
        if (rc != ompd_rc_unavailable)
            succeeded(walk, PART_TASKS, rc);
    }
    return 0;
}

static bool is_bystanders(const walk_t *walk, const gompd_region_info_t *info)
{
    const thread_t *primary = snapshot_thread(walk->snapshot, info->primary);
    return info->level == 0 && info->primary == walk->view->bystander
           && (!primary || primary->runtime != walk->runtime);
}

static bool add_region(walk_t *walk, ompd_parallel_handle_t *handle,
                       const gompd_region_info_t *info)
{
    snapshot_t *snapshot = walk->snapshot;
    region_t *region = SNAPSHOT_ADD(snapshot, snapshot->regions);
    if (!region)
        return false;
    walk->region = (report_index_t)snapshot->regions.count - 1;
    region->runtime = walk->runtime;
    region->parent = table_get(&walk->view->region_by_id, info->parent);
    snapshot_put(snapshot, &walk->view->region_by_id, info->id, (size_t)walk->region);
    region->members_complete =
        succeeded(walk, PART_MEMBERS, gompd_for_each_member(handle, visit_member, walk));
    return true;
}

static int visit_region(ompd_parallel_handle_t *handle, void *data)
{
    walk_t *walk = data;
    gompd_region_info_t info = {.size = sizeof info};
    if (!succeeded(walk, PART_REGIONS, gompd_get_region_info(handle, &info))
        || is_bystanders(walk, &info))
        return 0;
    walk->region = table_get(&walk->view->region_by_id, info.id);
    if (walk->region < 0 && !add_region(walk, handle, &info))
        return 1;
    walk->snapshot->regions.items[walk->region].info = info;
    capture_keep_reads(walk->snapshot, false);
    succeeded(walk, PART_TASKS, gompd_for_each_running_task(handle, visit_task, walk));
    capture_keep_reads(walk->snapshot, true);
    return 0;
}

static void read_regions(walk_t *walk)
{
    succeeded(walk, PART_REGIONS, gompd_for_each_region(walk->handle, visit_region, walk));
}

static void read_agent(walk_t *walk)
{
    walk->view->agent.size = sizeof walk->view->agent;
    gompd_get_agent_info(walk->handle, &walk->view->agent);
}

void capture_teams(snapshot_t *snapshot)
{
    read_waits(snapshot);
    for_each_runtime(snapshot, read_agent);
    for_each_runtime(snapshot, read_threads);
    for_each_runtime(snapshot, find_hidden_members);
    dismiss_bystanders(snapshot);
    if (!snapshot->pools.count)
        for_each_runtime(snapshot, read_pools);
    for_each_runtime(snapshot, read_regions);
    FOR_EACH (thread, snapshot->threads)
        if (thread->runtime >= 0 && !thread->info.idle)
            thread->region =
                table_get(&snapshot->views[thread->runtime].region_by_id, thread->info.region);
}

static int visit_queues(ompd_parallel_handle_t *handle, void *data)
{
    walk_t *walk = data;
    gompd_region_info_t info = {.size = sizeof info};
    if (gompd_get_region_info(handle, &info) != ompd_rc_ok)
        return 0;
    walk->region = table_get(&walk->view->region_by_id, info.id);
    if (walk->region >= 0)
        succeeded(walk, PART_TASKS, gompd_for_each_pending_task(handle, visit_task, walk));
    return 0;
}

static void read_queues(walk_t *walk)
{
    succeeded(walk, PART_REGIONS, gompd_for_each_region(walk->handle, visit_queues, walk));
}

void capture_pending_tasks(snapshot_t *snapshot)
{
    capture_keep_reads(snapshot, false);
    for_each_runtime(snapshot, read_queues);
    capture_keep_reads(snapshot, true);
}
