/* SPDX-License-Identifier: MIT */
#include "threads.h"

#include "inspect/snapshot/runtimes.h"
#include "waits.h"
#include "walk.h"

enum { MAX_THREADS = 1 << 22 /* the kernel's own limit */ };

void threads_read_registers(const struct snapshot *snapshot, struct seen_thread *thread)
{
    gompd_registers_t registers = {.size = sizeof registers};
    thread->has_registers = ASK_HOST(snapshot->session, get_registers, thread->lwp, &registers);
    thread->pc = thread->has_registers ? registers.pc : 0;
    thread->syscall = thread->has_registers ? registers.syscall : GOMPD_UNKNOWN;
}

void threads_list(struct snapshot *snapshot)
{
    const inspect_host_t *host = &snapshot->session->host;
    struct report *report = snapshot->report;
    for (uint64_t i = 0; i < MAX_THREADS; i++) {
        inspect_thread_t found = {0};
        ompd_rc_t rc = host->get_thread(host->context, i, &found);
        report->threads_missing = rc != ompd_rc_ok && rc != ompd_rc_unavailable;
        if (rc != ompd_rc_ok)
            break;
        if (!(found.flags & INSPECT_THREAD_EXITED))
            VECTOR_ADD(
                snapshot->threads,
                (struct seen_thread){.lwp = found.lwp,
                                     .inner_lwp = found.inner_lwp ? found.inner_lwp : found.lwp,
                                     .not_stopped = found.flags & INSPECT_THREAD_NOT_STOPPED,
                                     .asleep = found.flags & INSPECT_THREAD_ASLEEP,
                                     .runtime = REPORT_NONE,
                                     .region = REPORT_NONE,
                                     .state = GOMPD_UNKNOWN});
    }
    VECTOR_SORT(snapshot->threads);
    map_reserve(&snapshot->thread_by_lwp, snapshot->threads.count);
    FOR_EACH (thread, snapshot->threads) {
        map_put(&snapshot->thread_by_lwp, thread->inner_lwp, thread);
        threads_read_registers(snapshot, thread);
    }
    LIST_ALLOCATE(&report->arena, report->threads, snapshot->threads.count);
}

/* To one runtime, a wait in another is a foreign futex, or none. */
static int knowledge_of(const gompd_wait_info_t *wait)
{
    if (wait->kind == gompd_wait_none || wait->kind == GOMPD_UNKNOWN)
        return 0;
    return wait->kind == gompd_wait_foreign ? 1 : 2;
}

/* Gives the one whose answer it took. */
static report_index_t ask_runtimes(const struct session *session, const struct seen_thread *thread,
                                   gompd_wait_info_t *wait)
{
    report_index_t answered = REPORT_NONE;
    for (size_t i = 0; i < session->runtimes.count; i++) {
        ompd_address_space_handle_t *handle = session->runtimes.items[i].handle;
        gompd_wait_info_t answer = {.size = sizeof answer};
        if (!handle || gompd_get_wait(handle, thread->inner_lwp, &answer) != ompd_rc_ok)
            continue;
        if (answered < 0 || knowledge_of(&answer) > knowledge_of(wait)) {
            *wait = answer;
            answered = (report_index_t)i;
        }
    }
    return answered;
}

bool threads_read_wait(const struct snapshot *snapshot, const struct seen_thread *thread,
                       gompd_wait_info_t *wait, report_index_t *runtime)
{
    struct session *session = snapshot->session;
    *runtime = ask_runtimes(session, thread, wait);
    if (runtimes_have_libgomp(session))
        return *runtime >= 0;
    gompd_wait_info_t answer = {.size = sizeof answer};
    if (gompd_get_futex_wait((ompd_address_space_context_t *)session, session->architecture,
                             thread->inner_lwp, &answer)
        != ompd_rc_ok)
        return false;
    *wait = answer;
    return true;
}

static bool is_team_wait(ompd_word_t kind)
{
    return kind == gompd_wait_dock || wait_kind_has(wait_kind_from(kind), FOR_TEAM | FOR_TASKS);
}

static void read_waits(struct snapshot *snapshot)
{
    FOR_EACH (thread, snapshot->threads) {
        report_index_t runtime;
        bool is_read = threads_read_wait(snapshot, thread, &thread->wait, &runtime);
        thread->has_wait |= is_read && thread->wait.blocked != GOMPD_UNKNOWN;
        if (runtime >= 0 && is_team_wait(thread->wait.kind)) {
            thread->runtime = runtime;
            thread->use = USE_TEAM_WAIT;
        }
    }
}

static enum use use_of(const gompd_thread_info_t *info)
{
    if (!info->idle && info->level > 0)
        return USE_TEAM;
    if (info->role != gompd_role_initial)
        return USE_WORKER;
    return info->used_openmp ? USE_SERIAL : USE_BYSTANDER;
}

static int visit_thread(ompd_thread_handle_t *handle, void *data)
{
    struct walk *walk = data;
    gompd_thread_info_t info = {.size = sizeof info};
    if (!walk_succeeded(walk, PART_THREADS, gompd_get_thread_info(handle, &info)))
        return 0;
    enum use use = use_of(&info);
    if (use == USE_BYSTANDER)
        walk->seen->bystander = info.lwp;
    struct seen_thread *thread = snapshot_thread(walk->snapshot, info.lwp);
    if (!thread || thread->in_target || (thread->runtime != walk->runtime && use <= thread->use))
        return 0;

    thread->runtime = walk->runtime;
    thread->use = MAX(use, thread->use);
    thread->info = info;
    if (walk->snapshot->is_probe || walk->snapshot->is_tick)
        return 0;
    ompd_word_t state = thread->wait.state;
    if (seen_in_openmp_wait(thread) || ompd_get_state(handle, &state, NULL) == ompd_rc_ok)
        thread->state = state;
    thread->loop = (gompd_loop_info_t){.size = sizeof thread->loop};
    thread->has_loop = gompd_get_loop_info(handle, &thread->loop) == ompd_rc_ok;
    return 0;
}

static void read_threads(struct walk *walk)
{
    walk_succeeded(walk, PART_THREADS, gompd_for_each_thread(walk->handle, visit_thread, walk));
}

static void read_listed_threads(struct walk *walk)
{
    FOR_EACH (thread, walk->snapshot->threads) {
        ompd_thread_handle_t *handle;
        if (ompd_get_thread_handle(walk->handle, OMPD_THREAD_ID_LWP, sizeof thread->inner_lwp,
                                   &thread->inner_lwp, &handle)
            != ompd_rc_ok)
            continue;
        visit_thread(handle, walk);
        ompd_rel_thread_handle(handle);
    }
}

struct adoption {
    const struct walk *walk;
    gompd_region_info_t region;
};

static int adopt_member(const gompd_member_info_t *member, ompd_thread_handle_t *handle, void *data)
{
    const struct adoption *adoption = data;
    struct seen_thread *thread = snapshot_thread(adoption->walk->snapshot, member->lwp);
    (void)handle;
    if (!thread || member->presence != gompd_member_present || thread->use > USE_BYSTANDER)
        return 0;
    ompd_word_t level = adoption->region.level;
    thread->in_target = true;
    thread->runtime = adoption->walk->runtime;
    thread->use = USE_TEAM;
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
    struct adoption adoption = {.walk = data, .region = {.size = sizeof adoption.region}};
    if (gompd_get_region_info(handle, &adoption.region) == ompd_rc_ok && adoption.region.level > 0)
        gompd_for_each_member(handle, adopt_member, &adoption);
    return 0;
}

/* A member that runs a target region on the host looks like a thread that is not OpenMP's. */
static void find_hidden_members(struct walk *walk)
{
    bool has_outsider = false;
    FOR_EACH (thread, walk->snapshot->threads)
        has_outsider |= thread->use <= USE_BYSTANDER;
    if (has_outsider)
        gompd_for_each_region(walk->handle, adopt_members, walk);
}

/* Where other threads use OpenMP, a main thread that never has is not OpenMP's. */
static void dismiss_bystanders(struct snapshot *snapshot)
{
    bool used = false;
    FOR_EACH (thread, snapshot->threads)
        used |= thread->use > USE_BYSTANDER;
    FOR_EACH (thread, snapshot->threads)
        if (used && thread->use == USE_BYSTANDER) {
            thread->runtime = REPORT_NONE;
            thread->use = USE_NONE;
            thread->info = (gompd_thread_info_t){0};
        }
}

void threads_capture_listed(struct snapshot *snapshot)
{
    read_waits(snapshot);
    walk_runtimes(snapshot, read_listed_threads);
    dismiss_bystanders(snapshot);
}

void threads_capture(struct snapshot *snapshot)
{
    read_waits(snapshot);
    walk_runtimes(snapshot, read_threads);
    walk_runtimes(snapshot, find_hidden_members);
    dismiss_bystanders(snapshot);
}
