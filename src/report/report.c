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

report_process_t *report_process_new(void)
{
    report_process_t *process = malloc(sizeof *process);
    struct report_memory *memory = calloc(1, sizeof *memory);
    if (!process || !memory) {
        free(process);
        free(memory);
        return NULL;
    }
    *process = (report_process_t){.pid = REPORT_NONE,
                                  .rank = REPORT_NONE,
                                  .time = REPORT_NONE,
                                  .pause_ms = REPORT_NONE,
                                  .samples = 1,
                                  .verdict = report_unknown,
                                  .memory = memory};
    return process;
}

void report_process_free(report_process_t *process)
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

void *report_alloc(report_process_t *process, size_t count, size_t size)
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

const char *report_copy(report_process_t *process, const char *text)
{
    if (!text)
        return NULL;
    size_t size = strlen(text) + 1;
    char *copy = report_alloc(process, size, 1);
    return copy ? memcpy(copy, text, size) : NULL;
}

const char *report_format(report_process_t *process, const char *format, ...)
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

bool report_out_of_memory(const report_process_t *process)
{
    return process->memory->exhausted;
}

void report_append(report_process_t *process, report_strings_t *list, const char *text)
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

const char *report_verdict_name(report_verdict_t verdict)
{
    static const char *const names[] = {
        [report_crash] = "crash",     [report_deadlock] = "deadlock", [report_stalled] = "stalled",
        [report_running] = "running", [report_idle] = "idle",         [report_unknown] = "unknown",
    };
    return NAME_IN(names, verdict);
}

const char *report_finding_name(report_finding_kind_t kind)
{
    static const char *const names[] = {
        [report_stack_overflow] = "stack-overflow",
        [report_exception_in_region] = "exception-in-region",
        [report_runtime_unloaded] = "runtime-unloaded",
        [report_fork_after_parallel] = "fork-after-parallel",
        [report_missing_thread] = "missing-thread",
        [report_wait_cycle] = "wait-cycle",
        [report_barrier_mismatch] = "barrier-mismatch",
        [report_lock_never_released] = "lock-never-released",
        [report_task_never_completes] = "task-never-completes",
        [report_blocked_forever] = "blocked-forever",
        [report_outside_release] = "outside-release",
        [report_multiple_runtimes] = "multiple-runtimes",
        [report_straggler] = "straggler",
        [report_shared_cpu] = "shared-cpu",
        [report_oversubscribed] = "oversubscribed",
        [report_serialized_region] = "serialized-region",
        [report_many_pools] = "many-pools",
    };
    return NAME_IN(names, kind);
}

const char *report_task_state_name(report_task_state_t state)
{
    static const char *const names[] = {
        [report_task_running] = "running",   [report_task_suspended] = "suspended",
        [report_task_queued] = "queued",     [report_task_blocked] = "blocked",
        [report_task_detached] = "detached", [report_task_offloaded] = "offloaded",
    };
    return NAME_IN(names, state);
}

const char *report_role_name(report_role_t role)
{
    static const char *const names[] = {
        [report_role_initial] = "initial",
        [report_role_pool_worker] = "pool-worker",
        [report_role_nested_worker] = "nested-worker",
    };
    return NAME_IN(names, role);
}

const char *report_progress_name(report_progress_t progress)
{
    static const char *const names[] = {
        [report_progress_none] = "none",
        [report_progress_busy] = "busy",
        [report_progress_moved] = "moved",
    };
    return NAME_IN(names, progress);
}

static int compare_lwp(const void *key, const void *thread)
{
    report_lwp_t left = *(const report_lwp_t *)key;
    report_lwp_t right = ((const report_thread_t *)thread)->lwp;
    return (left > right) - (left < right);
}

const report_thread_t *report_find_thread(const report_process_t *process, report_lwp_t lwp)
{
    if (!process->thread_count)
        return NULL;
    return bsearch(&lwp, process->threads, process->thread_count, sizeof *process->threads,
                   compare_lwp);
}

/* The innermost region, from `index` outwards, that another thread started at a known frame. */
static const report_region_t *joined_region(const report_process_t *process,
                                            const report_thread_t *thread, report_index_t index)
{
    while (index >= 0 && (size_t)index < process->region_count) {
        const report_region_t *region = &process->regions[index];
        if (region->primary != thread->lwp && region->start_frame >= 0)
            return region;
        if (region->parent >= index)
            break;
        index = region->parent;
    }
    return NULL;
}

void report_walk_stack(const report_process_t *process, const report_thread_t *thread,
                       report_frame_visitor_t visit, void *data)
{
    report_index_t within = thread->region;
    size_t first = 0;
    for (;;) {
        const report_region_t *region = joined_region(process, thread, within);
        const report_thread_t *starter = NULL;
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
