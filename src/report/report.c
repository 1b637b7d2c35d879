/* The report's memory, names and logical stacks.
   SPDX-License-Identifier: MIT */
#include "report.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_SIZE = 64 * 1024 };

typedef struct block {
    struct block *next;
    max_align_t bytes[];
} block_t;

struct report_memory {
    block_t *blocks;
    char *spare;
    size_t spare_size;
    bool exhausted;
};

struct report *report_new(void)
{
    struct report *process = malloc(sizeof *process);
    struct report_memory *memory = calloc(1, sizeof *memory);
    if (!process || !memory) {
        free(process);
        free(memory);
        return NULL;
    }
    *process = (struct report){.pid = REPORT_NONE,
                               .rank = REPORT_NONE,
                               .time = REPORT_NONE,
                               .pause_ms = REPORT_NONE,
                               .samples = 1,
                               .verdict = VERDICT_UNKNOWN,
                               .memory = memory};
    return process;
}

void report_free(struct report *process)
{
    if (!process)
        return;
    for (block_t *block = process->memory->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    free(process->memory);
    free(process);
}

static void *add_block(struct report_memory *memory, size_t size)
{
    block_t *block = calloc(1, sizeof *block + size);
    if (!block) {
        memory->exhausted = true;
        return NULL;
    }
    block->next = memory->blocks;
    memory->blocks = block;
    return block->bytes;
}

void *report_alloc(struct report *process, size_t count, size_t size)
{
    struct report_memory *memory = process->memory;
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 2) {
        memory->exhausted = true;
        return NULL;
    }
    total = (total + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (total > BLOCK_SIZE / 4)
        return add_block(memory, total);
    if (!memory->spare || total > memory->spare_size) {
        memory->spare = add_block(memory, BLOCK_SIZE);
        if (!memory->spare)
            return NULL;
        memory->spare_size = BLOCK_SIZE;
    }
    void *result = memory->spare;
    memory->spare += total;
    memory->spare_size -= total;
    return result;
}

const char *report_copy(struct report *process, const char *text)
{
    if (!text)
        return NULL;
    size_t size = strlen(text) + 1;
    char *copy = report_alloc(process, size, 1);
    return copy ? memcpy(copy, text, size) : NULL;
}

const char *report_format(struct report *process, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        process->memory->exhausted = true;
        return NULL;
    }
    const char *copy = report_copy(process, text);
    free(text);
    return copy;
}

bool report_out_of_memory(const struct report *process)
{
    return process->memory->exhausted;
}

void report_append(struct report *process, struct report_strings *list, const char *text)
{
    if (!text)
        return;
    /* The capacity is the count rounded up to a power of two. */
    if ((list->count & (list->count - 1)) == 0) {
        const char **items = report_alloc(process, list->count ? 2 * list->count : 1, sizeof text);
        if (!items)
            return;
        if (list->count)
            memcpy(items, list->items, list->count * sizeof text);
        list->items = items;
    }
    list->items[list->count++] = text;
}

#define NAME_IN(names, value)                                                                      \
    ((size_t)(value) < sizeof(names) / sizeof *(names) ? (names)[value] : NULL)

const char *report_verdict_name(enum verdict verdict)
{
    static const char *const names[] = {
        [VERDICT_CRASH] = "crash",     [VERDICT_DEADLOCK] = "deadlock",
        [VERDICT_STALLED] = "stalled", [VERDICT_RUNNING] = "running",
        [VERDICT_IDLE] = "idle",       [VERDICT_UNKNOWN] = "unknown",
    };
    return NAME_IN(names, verdict);
}

const char *report_finding_name(enum finding_kind kind)
{
    static const char *const names[] = {
        [FINDING_STACK_OVERFLOW] = "stack-overflow",
        [FINDING_EXCEPTION_IN_REGION] = "exception-in-region",
        [FINDING_RUNTIME_UNLOADED] = "runtime-unloaded",
        [FINDING_FORK_AFTER_PARALLEL] = "fork-after-parallel",
        [FINDING_MISSING_THREAD] = "missing-thread",
        [FINDING_WAIT_CYCLE] = "wait-cycle",
        [FINDING_BARRIER_MISMATCH] = "barrier-mismatch",
        [FINDING_LOCK_NEVER_RELEASED] = "lock-never-released",
        [FINDING_TASK_NEVER_COMPLETES] = "task-never-completes",
        [FINDING_BLOCKED_FOREVER] = "blocked-forever",
        [FINDING_OUTSIDE_RELEASE] = "outside-release",
        [FINDING_MULTIPLE_RUNTIMES] = "multiple-runtimes",
        [FINDING_STRAGGLER] = "straggler",
        [FINDING_SHARED_CPU] = "shared-cpu",
        [FINDING_OVERSUBSCRIBED] = "oversubscribed",
        [FINDING_SERIALIZED_REGION] = "serialized-region",
        [FINDING_MANY_POOLS] = "many-pools",
    };
    return NAME_IN(names, kind);
}

const char *report_task_state_name(enum report_task_state state)
{
    static const char *const names[] = {
        [TASK_RUNNING] = "running", [TASK_SUSPENDED] = "suspended", [TASK_QUEUED] = "queued",
        [TASK_BLOCKED] = "blocked", [TASK_DETACHED] = "detached",   [TASK_OFFLOADED] = "offloaded",
    };
    return NAME_IN(names, state);
}

const char *report_role_name(enum report_role role)
{
    static const char *const names[] = {
        [ROLE_INITIAL] = "initial",
        [ROLE_POOL_WORKER] = "pool-worker",
        [ROLE_NESTED_WORKER] = "nested-worker",
    };
    return NAME_IN(names, role);
}

const char *report_progress_name(enum report_progress progress)
{
    static const char *const names[] = {
        [PROGRESS_NONE] = "none",
        [PROGRESS_BUSY] = "busy",
        [PROGRESS_MOVED] = "moved",
    };
    return NAME_IN(names, progress);
}

static int compare_lwp(const void *key, const void *thread)
{
    report_lwp_t left = *(const report_lwp_t *)key;
    report_lwp_t right = ((const struct report_thread *)thread)->lwp;
    return (left > right) - (left < right);
}

const struct report_thread *report_find_thread(const struct report *process, report_lwp_t lwp)
{
    if (!process->thread_count)
        return NULL;
    return bsearch(&lwp, process->threads, process->thread_count, sizeof *process->threads,
                   compare_lwp);
}

/* The innermost region, from `index` outwards, that another thread started at a known frame. */
static const struct report_region *joined_region(const struct report *process,
                                                 const struct report_thread *thread,
                                                 report_index_t index)
{
    while (index >= 0 && (size_t)index < process->region_count) {
        const struct report_region *region = &process->regions[index];
        if (region->primary != thread->lwp && region->start_frame >= 0)
            return region;
        if (region->parent >= index)
            break;
        index = region->parent;
    }
    return NULL;
}

void report_walk_stack(const struct report *process, const struct report_thread *thread,
                       report_frame_visitor_t visit, void *data)
{
    report_index_t within = thread->region;
    size_t first = 0;
    for (;;) {
        const struct report_region *region = joined_region(process, thread, within);
        const struct report_thread *starter = NULL;
        if (region && region->parent < region - process->regions)
            starter = report_find_thread(process, region->primary);

        size_t end = thread->frame_count;
        while (starter && end > first && thread->frames[end - 1]->runtime)
            end--;
        for (size_t i = first; i < end; i++)
            if (visit(thread, i, data))
                return;
        if (!starter)
            return;
        thread = starter;
        first = (size_t)region->start_frame;
        within = region->parent;
    }
}
