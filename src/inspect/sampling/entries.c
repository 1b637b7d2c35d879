/* SPDX-License-Identifier: MIT */
#include "entries.h"

#include "inspect/flow/flow.h"
#include "util/text.h"

/* The first prefix that matches counts. */
static const struct entry_point entry_points[] = {
    {"GOMP_critical_name", ACTIVITY_LOCK, WAIT_CRITICAL, true},
    {"GOMP_critical", ACTIVITY_LOCK, WAIT_CRITICAL, false},
    {"GOMP_atomic", ACTIVITY_LOCK, WAIT_ATOMIC, false},
    {"GOMP_ordered", ACTIVITY_LOCK, WAIT_ORDERED, false},
    {"GOMP_doacross", ACTIVITY_LOCK, WAIT_DOACROSS, false},
    {"omp_set_lock", ACTIVITY_LOCK, WAIT_LOCK, true},
    {"omp_unset_lock", ACTIVITY_LOCK, WAIT_LOCK, true},
    {"omp_test_lock", ACTIVITY_LOCK, WAIT_LOCK, true},
    {"omp_set_nest_lock", ACTIVITY_LOCK, WAIT_NEST_LOCK, true},
    {"omp_unset_nest_lock", ACTIVITY_LOCK, WAIT_NEST_LOCK, true},
    {"omp_test_nest_lock", ACTIVITY_LOCK, WAIT_NEST_LOCK, true},
    {"GOMP_loop_end_nowait", ACTIVITY_SCHEDULING, WAIT_UNKNOWN, false},
    {"GOMP_sections_end_nowait", ACTIVITY_SCHEDULING, WAIT_UNKNOWN, false},
    {"GOMP_loop_end", ACTIVITY_BARRIER, WAIT_UNKNOWN, false},
    {"GOMP_sections_end", ACTIVITY_BARRIER, WAIT_UNKNOWN, false},
    {"GOMP_single_copy", ACTIVITY_BARRIER, WAIT_UNKNOWN, false},
    {"GOMP_barrier", ACTIVITY_BARRIER, WAIT_UNKNOWN, false},
    {"GOMP_parallel_end", ACTIVITY_BARRIER, WAIT_UNKNOWN, false},
    {"GOMP_parallel", ACTIVITY_BARRIER, WAIT_UNKNOWN, true},
    {"GOMP_loop", ACTIVITY_SCHEDULING, WAIT_UNKNOWN, false},
    {"GOMP_sections", ACTIVITY_SCHEDULING, WAIT_UNKNOWN, false},
    {"GOMP_single", ACTIVITY_SCHEDULING, WAIT_UNKNOWN, false},
    {"GOMP_task", ACTIVITY_SCHEDULING, WAIT_UNKNOWN, false},
    {"GOMP_", ACTIVITY_WORK, WAIT_UNKNOWN, false},
    {"omp_", ACTIVITY_WORK, WAIT_UNKNOWN, false},
};

/* These stand for other calls: of a function that is no entry point, and through a pointer. */
static const struct entry_point other_function;
static const struct entry_point pointer;
/* A worker's own loop, between two bodies. */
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

/* The call lies no further out than one through a pointer, which is that of a body that has left
   the stack by a tail call. */
static struct entry_call find_outwards(struct lore *lore, const struct report_thread *thread,
                                       size_t first)
{
    struct entry_call call = {.entry = &other_function};
    for (size_t i = first; i < thread->frames.count && thread->frames.items[i]->runtime; i++) {
        const struct report_frame *frame = thread->frames.items[i];
        const struct entry_point *own = entry_point_named(frame->function);
        if (own != &other_function)
            call.entry = own;
        size_t next = i + 1;
        while (next < thread->frames.count && thread->frames.items[next]->tail_call)
            next++;
        if (frame->inlined || next == thread->frames.count)
            continue;
        const struct report_frame *caller = thread->frames.items[next];
        if (caller->runtime && module_is_c_library(caller->module))
            return (struct entry_call){.entry = &thread_start};
        const struct entry_point *called = called_before(lore, caller->pc);
        if (called == &pointer)
            break;
        if (called != &other_function)
            call = (struct entry_call){called, next, caller->pc};
    }
    return call;
}

size_t entries_skip_system(const struct report_thread *thread)
{
    size_t first = 0;
    while (first < thread->frames.count && thread->frames.items[first]->origin == ORIGIN_SYSTEM)
        first++;
    return first;
}

struct entry_call entries_find(struct lore *lore, const struct report_thread *thread)
{
    size_t first = entries_skip_system(thread);
    if (first == thread->frames.count || !thread->frames.items[first]->runtime)
        return (struct entry_call){0};
    /* A body may have left for the C library by a tail call. */
    if (first > 0 && called_before(lore, thread->frames.items[first]->pc) == &pointer
        && !same_text(thread->frames.items[0]->function, "syscall"))
        return (struct entry_call){0};
    return find_outwards(lore, thread, first);
}

bool entries_is_innermost(const struct report_thread *thread, const struct entry_point *entry)
{
    FOR_EACH (frame, thread->frames)
        if (!(*frame)->inlined)
            return entry_point_named((*frame)->function) == entry;
    return false;
}

ompd_addr_t entries_subject(struct lore *lore, ompd_addr_t site)
{
    ompd_addr_t *subject = map_get(&lore->subjects, site);
    if (!subject) {
        subject = report_alloc(lore->home.report, 1, sizeof *subject);
        if (!called_before(lore, site)->has_subject
            || !flow_constant_argument(lore->flow, site, 0, subject))
            *subject = 0;
        map_put(&lore->subjects, site, subject);
    }
    return *subject;
}

bool entry_starts_region(const struct entry_point *entry)
{
    return entry && entry->activity == ACTIVITY_BARRIER && entry->has_subject;
}
