#include "abandoned.h"

#include <string.h>

#include "member.h"
#include "records.h"
#include "stack.h"

struct comparison {
    struct gompd_space *space;
    const struct gompd_thread *thread;
    const struct gompd_stack *stack;
    bool is_worker;
    uint64_t expected; /* the regions that libgomp has the thread in */
    uint64_t found;    /* the bodies of regions on its stack */
    uint64_t doubts;   /* other calls into libgomp that may be starting or ending a region */
    bool doubt_is_innermost;

    struct gompd_map body_frames;
    struct gompd_map body_functions;
    bool has_unnamed_body;
};

/* ---- How many ---- */

static ompd_rc_t may_start_or_end(struct gompd_space *space, const struct gompd_runtime_call *call,
                                  bool *may)
{
    enum gompd_entry entry;
    bool indirect;
    TRY(gompd_runtime_call_entry(space, call, &entry, &indirect));
    *may = entry == GOMPD_ENTRY_UNKNOWN || entry == GOMPD_ENTRY_OTHER
           || gompd_entry_starts_region(entry);
    return ompd_rc_ok;
}

static ompd_rc_t count_doubts(struct comparison *comparison)
{
    const struct gompd_stack *stack = comparison->stack;
    if (stack->in_runtime)
        TRY(may_start_or_end(comparison->space, &stack->runtime_call,
                             &comparison->doubt_is_innermost));
    comparison->doubts = stack->calls_out + (comparison->doubt_is_innermost ? 1 : 0);
    /* The barrier that ends a region runs tasks. */
    for (size_t i = 0; i < stack->count; i++) {
        bool may = false;
        if (!gompd_is_region_body(stack, i, comparison->is_worker))
            TRY(may_start_or_end(comparison->space, &stack->bodies[i].runtime_call, &may));
        comparison->doubts += may;
    }
    return ompd_rc_ok;
}

static ompd_rc_t symbol_of_frame(const struct comparison *comparison, size_t index, ompd_addr_t *pc,
                                 gompd_symbol_t *symbol)
{
    TRY(gompd_frame_position(comparison->space, comparison->thread->native.lwp, index, pc));
    return gompd_symbol_at(comparison->space, *pc, symbol);
}

/* Unavailable unless the frames go back to the thread's start.  A coroutine's stack ends too, and
   the thread may return from it to the region. */
static ompd_rc_t check_reaches_start(const struct comparison *comparison)
{
    size_t depth = comparison->stack->depth;
    ompd_addr_t pc;
    gompd_symbol_t symbol;
    /* GDB goes no further than main. */
    TRY(symbol_of_frame(comparison, depth - 1, &pc, &symbol));
    if (strcmp(symbol.name, "main") == 0)
        return ompd_rc_ok;
    if (depth < 2)
        return ompd_rc_unavailable;
    TRY(symbol_of_frame(comparison, depth - 2, &pc, &symbol));
    ompd_addr_t threads;
    TRY(gompd_find_symbol(comparison->space->target, GOMPD_IN_LIBC, "pthread_create", &threads));
    bool starts_threads = threads >= symbol.module_start && threads < symbol.module_end;
    return starts_threads || gompd_starts_with(symbol.name, "__libc_start_main")
               ? ompd_rc_ok
               : ompd_rc_unavailable;
}

/* Unavailable if code on the stack may use libgomp's old interface, as MKL does.  There the program
   calls the body itself, between GOMP_parallel_start and GOMP_parallel_end. */
static ompd_rc_t check_no_direct_bodies(const struct comparison *comparison, struct gompd_map *seen)
{
    struct gompd_space *space = comparison->space;
    if (gompd_facts(space->target)->is_static)
        return ompd_rc_unavailable;
    for (size_t index = 0; index < comparison->stack->depth; index++) {
        ompd_addr_t pc;
        gompd_symbol_t symbol;
        TRY(symbol_of_frame(comparison, index, &pc, &symbol));
        enum gompd_code code;
        TRY(gompd_code_at(space, pc, &code));
        if (code != GOMPD_CODE_PROGRAM || gompd_map_get(seen, symbol.module_start, NULL))
            continue;
        TRY(gompd_map_put(seen, symbol.module_start, 0));
        bool may;
        TRY(gompd_may_import(space->target, pc, "GOMP_parallel_end", &may));
        if (may)
            return ompd_rc_unavailable;
    }
    return ompd_rc_ok;
}

static ompd_rc_t check_stack(const struct comparison *comparison)
{
    TRY(check_reaches_start(comparison));
    struct gompd_map modules = {0};
    ompd_rc_t rc = check_no_direct_bodies(comparison, &modules);
    gompd_map_clear(&modules);
    return rc;
}

/* ---- Which ---- */

static ompd_rc_t index_bodies(struct comparison *comparison)
{
    const struct gompd_stack *stack = comparison->stack;
    for (size_t i = 0; i < stack->count; i++) {
        if (!gompd_is_region_body(stack, i, comparison->is_worker))
            continue;
        ompd_addr_t function;
        TRY(gompd_body_function(comparison->space, comparison->thread->native.lwp,
                                &stack->bodies[i], &function));
        comparison->has_unnamed_body |= !function;
        if (function)
            TRY(gompd_map_put(&comparison->body_functions, function, 0));
        if (stack->bodies[i].caller_sp)
            TRY(gompd_map_put(&comparison->body_frames, stack->bodies[i].caller_sp, 0));
    }
    return ompd_rc_ok;
}

/* Whether no body on the stack can be this region's, by what its other members run. */
static ompd_rc_t lacks_body(const struct comparison *comparison, const struct gompd_region *region,
                            bool *lacks)
{
    bool is_innermost = region->level == comparison->thread->at.level;
    uint64_t harmless_doubts = !is_innermost && comparison->doubt_is_innermost ? 1 : 0;
    *lacks = false;
    if (comparison->doubts > harmless_doubts || comparison->has_unnamed_body)
        return ompd_rc_ok;
    ompd_addr_t function = 0;
    if (comparison->found)
        ATTEMPT(gompd_workers_function(comparison->space, region, GOMPD_ALL_WORKERS, &function));
    *lacks = !comparison->found
             || (function && !gompd_map_get(&comparison->body_functions, function, NULL));
    return ompd_rc_ok;
}

static ompd_rc_t find_levels(struct comparison *comparison, struct gompd_abandoned *abandoned)
{
    struct gompd_space *space = comparison->space;
    TRY(index_bodies(comparison));
    const struct gompd_agent_thread *records;
    TRY(gompd_records_of(space, &comparison->thread->native, &records));
    struct gompd_region region;
    TRY(gompd_thread_region(space, comparison->thread, &region));
    /* Stacks grow down, so a body is gone if a later one was called from as high up. */
    ompd_addr_t highest_within = 0;
    for (uint64_t left = comparison->expected; left; left--) {
        const struct gompd_agent_body *record =
            records ? gompd_agent_find_implicit(records, (ompd_word_t)region.level) : NULL;
        ompd_addr_t frame = record ? record->exit_frame : 0;
        bool is_gone =
            frame <= highest_within || !gompd_map_get(&comparison->body_frames, frame, NULL);
        if (!frame)
            TRY(lacks_body(comparison, &region, &is_gone));
        if (is_gone)
            TRY(gompd_map_put(&abandoned->levels, region.level, 0));
        if (frame > highest_within)
            highest_within = frame;
        struct gompd_region inner = region;
        TRY(gompd_region_enclosing(space, &inner, &region, NULL));
    }
    return ompd_rc_ok;
}

static ompd_rc_t compare(struct comparison *comparison, struct gompd_abandoned *abandoned)
{
    struct gompd_space *space = comparison->space;
    const struct gompd_thread *thread = comparison->thread;
    if (!thread->at.level)
        return ompd_rc_ok;
    TRY(gompd_stack_of(space, thread->native.lwp, &comparison->stack));
    const struct gompd_stack *stack = comparison->stack;
    TRY(gompd_count_regions(space, thread, &comparison->is_worker, &comparison->expected));
    if (comparison->is_worker)
        TRY(gompd_stack_note_worker(space, stack));
    comparison->found = gompd_count_region_bodies(stack, comparison->is_worker);
    bool is_worker_at_end = thread->at.number && stack->in_runtime;
    if (!stack->complete || comparison->found >= comparison->expected || is_worker_at_end)
        return ompd_rc_ok;

    TRY(count_doubts(comparison));
    uint64_t missing = comparison->expected - comparison->found;
    if (missing <= comparison->doubts)
        return ompd_rc_ok;
    TRY(check_stack(comparison));
    abandoned->count = missing - comparison->doubts;
    ompd_rc_t rc = find_levels(comparison, abandoned);
    if (rc != ompd_rc_ok || abandoned->levels.count > missing)
        gompd_map_clear(&abandoned->levels);
    if (abandoned->levels.count > abandoned->count)
        abandoned->count = abandoned->levels.count;
    return rc;
}

static ompd_rc_t build_abandoned(struct gompd_space *space, const void *input, void *memo)
{
    struct comparison comparison = {.space = space, .thread = input};
    ompd_rc_t rc = compare(&comparison, memo);
    gompd_map_clear(&comparison.body_frames);
    gompd_map_clear(&comparison.body_functions);
    return rc == ompd_rc_nomem ? rc : ompd_rc_ok;
}

static void clear_abandoned(struct gompd_memo *memo)
{
    gompd_map_clear(&((struct gompd_abandoned *)memo)->levels);
}

ompd_rc_t gompd_abandoned_by(struct gompd_space *space, const struct gompd_thread *thread,
                             const struct gompd_abandoned **abandoned)
{
    static const struct gompd_memo_type type = {
        GOMPD_MEMO_ABANDONED, sizeof(struct gompd_abandoned), build_abandoned, clear_abandoned};
    static const struct gompd_abandoned none;
    *abandoned = &none;
    return gompd_tool.extension.get_frame
               ? gompd_memo(space, &type, thread->native.state, thread, abandoned)
               : ompd_rc_ok;
}
