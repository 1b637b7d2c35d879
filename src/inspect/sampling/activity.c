/* A thread that waits is judged by the word that it waits on.  One that is in libgomp without
   waiting, such as one that wakes others or takes a task, is judged by the function that the
   program has called.
   SPDX-License-Identifier: MIT */
#include "activity.h"

#include <linux/futex.h>
#include <string.h>

#include "inspect/capture/waits.h"
#include "inspect/flow/flow.h"
#include "inspect/libc/frame_memory.h"
#include "inspect/snapshot/runtimes.h"
#include "report/frames.h"
#include "util/hash.h"
#include "util/text.h"

enum {
    WORD_LIMIT = 4096,     /* awaited words, and locks, that are remembered */
    LOCK_SEARCH_LIMIT = 32 /* for the names of locks on the heap, which are slow to find */
};

struct entry_point {
    const char *prefix;
    enum activity activity;
    enum wait_kind lock;
};

/* The first prefix that matches counts. */
static const struct entry_point entry_points[] = {
    {"GOMP_critical", ACTIVITY_LOCK, WAIT_CRITICAL},
    {"GOMP_atomic", ACTIVITY_LOCK, WAIT_ATOMIC},
    {"GOMP_ordered", ACTIVITY_LOCK, WAIT_ORDERED},
    {"GOMP_doacross", ACTIVITY_LOCK, WAIT_DOACROSS},
    {"omp_set_lock", ACTIVITY_LOCK, WAIT_LOCK},
    {"omp_unset_lock", ACTIVITY_LOCK, WAIT_LOCK},
    {"omp_test_lock", ACTIVITY_LOCK, WAIT_LOCK},
    {"omp_set_nest_lock", ACTIVITY_LOCK, WAIT_NEST_LOCK},
    {"omp_unset_nest_lock", ACTIVITY_LOCK, WAIT_NEST_LOCK},
    {"omp_test_nest_lock", ACTIVITY_LOCK, WAIT_NEST_LOCK},
    {"GOMP_loop_end_nowait", ACTIVITY_SCHEDULING, WAIT_UNKNOWN},
    {"GOMP_sections_end_nowait", ACTIVITY_SCHEDULING, WAIT_UNKNOWN},
    {"GOMP_loop_end", ACTIVITY_BARRIER, WAIT_UNKNOWN},
    {"GOMP_sections_end", ACTIVITY_BARRIER, WAIT_UNKNOWN},
    {"GOMP_single_copy", ACTIVITY_BARRIER, WAIT_UNKNOWN},
    {"GOMP_barrier", ACTIVITY_BARRIER, WAIT_UNKNOWN},
    {"GOMP_parallel", ACTIVITY_BARRIER, WAIT_UNKNOWN},
    {"GOMP_loop", ACTIVITY_SCHEDULING, WAIT_UNKNOWN},
    {"GOMP_sections", ACTIVITY_SCHEDULING, WAIT_UNKNOWN},
    {"GOMP_single", ACTIVITY_SCHEDULING, WAIT_UNKNOWN},
    {"GOMP_task", ACTIVITY_SCHEDULING, WAIT_UNKNOWN},
    {"GOMP_", ACTIVITY_WORK, WAIT_UNKNOWN},
    {"omp_", ACTIVITY_WORK, WAIT_UNKNOWN},
};

/* These stand for other calls: of a function that is no entry point, and through a pointer. */
static const struct entry_point other_function;
static const struct entry_point pointer;
/* A worker's own loop. */
static const struct entry_point thread_start = {.activity = ACTIVITY_BARRIER};

static const struct entry_point *entry_point_named(const char *name)
{
    if (starts_with(name, "gomp_")) /* the local names of the lock functions */
        name++;
    for (size_t i = 0; i < COUNT_OF(entry_points); i++)
        if (starts_with(name, entry_points[i].prefix))
            return &entry_points[i];
    return &other_function;
}

/* Tail calls take most entry points off the stack, and a stripped libgomp names nothing else. */
static const struct entry_point *called_before(struct lore *lore, ompd_addr_t return_address)
{
    const struct entry_point *called = map_get(&lore->calls, return_address);
    if (!called) {
        struct flow_callee callee;
        called = flow_callee(lore->flow, return_address, &callee) ? entry_point_named(callee.name)
                                                                  : &pointer;
        map_put(&lore->calls, return_address, (void *)called);
    }
    return called;
}

/* The index of the first frame from `index` that is not the C library's or the like. */
static size_t skip_system(const struct report_thread *thread, size_t index)
{
    while (index < thread->frames.count && thread->frames.items[index]->origin == ORIGIN_SYSTEM)
        index++;
    return index;
}

/* The call into the runtime that holds frame `first`.  It lies no further out than a call through a
   pointer, which is that of a body that has left the stack by a tail call. */
static const struct entry_point *find_entry_point(struct tick *tick,
                                                  const struct report_thread *thread, size_t first)
{
    const struct entry_point *found = &other_function;
    for (size_t i = first; i < thread->frames.count && thread->frames.items[i]->runtime; i++) {
        const struct report_frame *frame = thread->frames.items[i];
        const struct entry_point *own = entry_point_named(frame->function);
        found = own == &other_function ? found : own;
        if (frame->inlined || i + 1 == thread->frames.count)
            continue;
        const struct report_frame *caller = thread->frames.items[i + 1];
        if (caller->runtime && module_is_c_library(caller->module) && i + 3 >= thread->frames.count)
            return &thread_start;
        const struct entry_point *called = called_before(tick->lore, caller->pc);
        if (called == &pointer)
            break;
        found = called == &other_function ? found : called;
    }
    return found;
}

/* On x86-64, the word on which it is waking other threads; else 0. */
static ompd_addr_t woken_word(const struct session *session, const struct seen_thread *thread)
{
    enum { X86_64_FUTEX = 202, RSI = 4, RDI = 5 };
    gompd_registers_t registers = {.size = sizeof registers};
    return thread->syscall == X86_64_FUTEX && same_text(session->architecture, "x86_64")
                   && ASK_HOST(session, get_registers, thread->lwp, &registers)
                   && ((int)registers.value[RSI] & FUTEX_CMD_MASK) == FUTEX_WAKE
               ? registers.value[RDI]
               : 0;
}

/* ---- Locks ---- */

/* The function of the C library that the program has called, such as rand. */
static const char *library_function(const struct report_thread *thread)
{
    size_t index = skip_system(thread, 0);
    const char *name = NULL;
    for (size_t i = 0; i < index && module_is_c_library(thread->frames.items[i]->module); i++)
        name = thread->frames.items[i]->function;
    if (!name || strstr(name, "lll_"))
        return NULL;
    name += strspn(name, "_");
    name += starts_with(name, "GI_") ? strlen("GI_") : 0;
    name += strspn(name, "_");
    return starts_with(name, "libc_") ? name + strlen("libc_") : name;
}

static const char *name_lock(struct tick *tick, const struct report_thread *thread)
{
    struct lore *lore = tick->lore;
    struct report_wait *wait = thread->wait;
    if (wait->kind == WAIT_ALLOCATOR)
        return "the lock of malloc";
    const char *function = wait->kind == WAIT_SYSTEM_LOCK ? library_function(thread) : NULL;
    const char *user = wait->kind == WAIT_STDIO ? wait->name : function;
    if (user)
        return report_format(tick->snapshot.report, "the lock of %s", user);
    /* Another variable may have had this address. */
    map_clear(&lore->symbolizer.variables, NULL);
    waits_describe_one(&tick->snapshot, &lore->symbolizer, wait);
    const char *name = wait->name;
    if (!name && wait_kind_has(wait->kind, IS_VARIABLE)
        && lore->lock_searches < LOCK_SEARCH_LIMIT) {
        lore->lock_searches++;
        (void)ASK_HOST(tick->snapshot.session, find_lock_paths, 1, &wait->address, &name);
    }
    return name;
}

static const struct sampled_lock *find_lock(struct tick *tick, const struct report_thread *thread)
{
    struct map *known = &tick->lore->locks;
    const struct report_wait *wait = thread->wait;
    const struct report_frame *site = frames_top(thread);
    uint64_t key = hash_number(hash_number(wait->kind, wait->address), site ? site->pc : 0);
    const struct sampled_lock *lock = map_get(known, key);
    if (!lock) {
        lock = catalog_lock(tick->catalog, wait->kind,
                            known->count < WORD_LIMIT ? name_lock(tick, thread) : wait->name);
        if (known->count < WORD_LIMIT)
            map_put(known, key, (void *)lock);
    }
    return lock;
}

/* The word of a lock that is passed on quickly has changed by the time it is read.  Only its locks
   make the C library use this kind of futex call. */
static void recognize_library_lock(const struct session *session, const struct seen_thread *thread,
                                   const struct report_thread *reported)
{
    struct report_wait *wait = reported->wait;
    if (wait->kind == WAIT_FUTEX && thread->wait.futex_op == FUTEX_WAIT && !wait->timed
        && thread->wait.is_shared == 0 && is_in_c_library(session, thread->pc)
        && !same_text(reported->frames.items[0]->function, "syscall"))
        wait->kind = WAIT_SYSTEM_LOCK;
    if (wait->kind != WAIT_SYSTEM_LOCK)
        return;
    if (!is_in_c_library(session, thread->pc)
        || same_text(reported->frames.items[0]->function, "syscall"))
        wait->kind = WAIT_FUTEX; /* the program's own, which may serve for anything */
    else if (frames_find(reported, "mutex_lock"))
        wait->kind = WAIT_MUTEX;
}

/* ---- Waits ---- */

static bool has_tasks(const struct tick *tick, const struct seen_thread *thread)
{
    return thread->region >= 0
           && tick->snapshot.regions.items[thread->region].info.tasks_unfinished > 0;
}

static enum activity activity_of_wait(enum wait_kind kind)
{
    if (kind == WAIT_BARRIER || kind == WAIT_TEAM_CHANGE)
        return ACTIVITY_BARRIER;
    if (wait_kind_has(kind, FOR_TASKS))
        return ACTIVITY_SCHEDULING;
    if (wait_kind_has(kind, FOR_LOCK) || kind == WAIT_ORDERED || kind == WAIT_DOACROSS
        || kind == WAIT_SYSTEM_LOCK)
        return ACTIVITY_LOCK;
    return ACTIVITY_UNKNOWN;
}

/* A word stands for its lock, or else for the activity of its waiters. */
static void remember_word(struct lore *lore, ompd_addr_t word, const struct sampled_thread *sampled)
{
    if (lore->words.count >= WORD_LIMIT)
        map_clear(&lore->words, NULL);
    if (sampled->lock)
        map_put(&lore->words, word, (void *)sampled->lock);
    else
        map_put_index(&lore->words, word, sampled->activity);
}

static bool recall_word(const struct lore *lore, ompd_addr_t word, struct sampled_thread *sampled)
{
    const void *known = word ? map_get(&lore->words, word) : NULL;
    if (!known)
        return false;
    bool is_lock = (uintptr_t)known > ACTIVITY_COUNT;
    sampled->activity = is_lock ? ACTIVITY_LOCK : (enum activity)map_get_index(&lore->words, word);
    sampled->lock = is_lock ? known : NULL;
    return true;
}

static bool judge_by_wait(struct tick *tick, const struct seen_thread *thread,
                          struct sampled_thread *sampled)
{
    const struct report_thread *reported = reported_thread(&tick->snapshot, thread);
    if (!reported->wait)
        return false;
    if (reported->frames.count)
        recognize_library_lock(tick->snapshot.session, thread, reported);
    sampled->activity = activity_of_wait(reported->wait->kind);
    if (sampled->activity == ACTIVITY_UNKNOWN)
        return false;
    if (sampled->activity == ACTIVITY_LOCK)
        sampled->lock = find_lock(tick, reported);
    remember_word(tick->lore, reported->wait->address, sampled);
    return true;
}

/* ---- Code ---- */

static void judge_in_runtime(struct tick *tick, const struct seen_thread *thread, size_t first,
                             struct sampled_thread *sampled)
{
    const struct report_thread *reported = reported_thread(&tick->snapshot, thread);
    const struct entry_point *entry = find_entry_point(tick, reported, first);
    sampled->activity = entry->activity;
    if (entry->activity == ACTIVITY_LOCK || entry->activity == ACTIVITY_UNKNOWN) {
        struct sampled_thread woken = {0};
        if (recall_word(tick->lore, woken_word(tick->snapshot.session, thread), &woken)
            && (woken.lock || entry->activity == ACTIVITY_UNKNOWN)) {
            sampled->activity = woken.activity;
            sampled->lock = woken.lock;
        } else if (entry->activity == ACTIVITY_LOCK) {
            sampled->lock = catalog_lock(tick->catalog, entry->lock, NULL);
        }
    }
    /* Threads at a barrier take the team's tasks from its queue. */
    if (sampled->activity == ACTIVITY_BARRIER && has_tasks(tick, thread))
        sampled->activity = ACTIVITY_SCHEDULING;
}

static void judge_by_code(struct tick *tick, const struct seen_thread *thread,
                          struct sampled_thread *sampled)
{
    const struct report_thread *reported = reported_thread(&tick->snapshot, thread);
    size_t first = skip_system(reported, 0);
    if (first < reported->frames.count && reported->frames.items[first]->runtime
        && (first == 0 || called_before(tick->lore, reported->frames.items[first]->pc) != &pointer
            || same_text(reported->frames.items[0]->function, "syscall"))) {
        judge_in_runtime(tick, thread, first, sampled);
        return;
    }
    /* Waking the next thread is part of what a contended lock costs. */
    struct sampled_thread woken = {0};
    recall_word(tick->lore, woken_word(tick->snapshot.session, thread), &woken);
    sampled->lock = woken.lock;
    sampled->activity = woken.lock ? ACTIVITY_LOCK : ACTIVITY_WORK;
}

static bool is_in_other_runtime(const struct session *session, const struct report_thread *thread)
{
    FOR_EACH (frame, thread->frames)
        if ((*frame)->runtime && runtimes_other_at(session, (*frame)->pc) >= 0)
            return true;
    return false;
}

static bool is_in_mpi(const struct session *session, const struct report_thread *thread)
{
    if (!session->mpi_library)
        return false;
    FOR_EACH (frame, thread->frames)
        if ((*frame)->origin == ORIGIN_MPI)
            return true;
    return frames_mpi_call(thread);
}

void activity_find(struct tick *tick, const struct seen_thread *thread,
                   struct sampled_thread *sampled)
{
    const struct session *session = tick->snapshot.session;
    const struct report_thread *reported = reported_thread(&tick->snapshot, thread);
    bool is_worker = thread->runtime >= 0 && thread->info.role != gompd_role_initial;
    if (is_worker && (thread->info.idle || thread->wait.kind == gompd_wait_dock)) {
        sampled->activity = thread->region >= 0 ? ACTIVITY_BARRIER : ACTIVITY_IDLE;
        /* It is in a spin loop, unless it has been woken and has no CPU yet. */
        sampled->spinning = !thread->asleep && thread->syscall < 0;
        return;
    }
    if (is_in_other_runtime(session, reported))
        return;
    sampled->spinning = thread->wait.spinning == 1;
    sampled->in_mpi = is_in_mpi(session, reported);
    if (sampled->in_mpi)
        sampled->activity = ACTIVITY_WORK;
    else if (judge_by_wait(tick, thread, sampled))
        return;
    else if (reported->frames.count)
        judge_by_code(tick, thread, sampled);
    else if (!is_worker && thread->info.level < 1)
        sampled->activity = ACTIVITY_WORK; /* nothing in serial code spins */
}
