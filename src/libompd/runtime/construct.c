#include "construct.h"

#include <string.h>

#include "../query/machine.h"
#include "task_stack.h"

/* A longer function is judged by its file. */
enum { MAX_FUNCTION_SIZE = 1 << 18 };

/* The constructs that a function, or a whole file, may begin. */
struct constructs {
    struct gompd_memo memo;
    bool loop;
    bool sections;
};

static ompd_rc_t search_file(struct gompd_space *space, const void *input, void *memo)
{
    ompd_addr_t pc = *(const ompd_addr_t *)input;
    struct constructs *found = memo;
    found->loop = found->sections = true;
    if (gompd_facts(space->target)->is_static)
        return ompd_rc_ok;
    ATTEMPT(gompd_may_import(space->target, pc, "GOMP_loop_", &found->loop));
    ATTEMPT(gompd_may_import(space->target, pc, "GOMP_sections", &found->sections));
    return ompd_rc_ok;
}

/* The tool tells only where a symbol starts. */
static ompd_rc_t find_function_end(struct gompd_space *space, ompd_addr_t start, ompd_addr_t *end)
{
    ompd_addr_t inside = start;
    *end = start + MAX_FUNCTION_SIZE;
    while (*end - inside > 1) {
        ompd_addr_t middle = inside + (*end - inside) / 2;
        gompd_symbol_t symbol;
        ATTEMPT(gompd_symbol_at(space, middle, &symbol));
        if (symbol.start == start)
            inside = middle;
        else
            *end = middle;
    }
    return *end - start < MAX_FUNCTION_SIZE ? ompd_rc_ok : ompd_rc_unavailable;
}

static ompd_rc_t note_call(struct gompd_space *space, ompd_addr_t return_address,
                           struct constructs *found)
{
    struct gompd_call call;
    ompd_rc_t rc = gompd_decode_call(space->target, return_address, &call);
    if (rc != ompd_rc_ok || !call.callee)
        return rc == ompd_rc_unavailable ? ompd_rc_ok : rc;
    enum gompd_code code;
    TRY(gompd_code_at(space, call.callee, &code));
    enum gompd_entry entry = GOMPD_ENTRY_UNKNOWN;
    if (code != GOMPD_CODE_PROGRAM)
        TRY(gompd_entry_at(space, call.callee, &entry));
    found->loop |= entry == GOMPD_ENTRY_LOOP;
    found->sections |= entry == GOMPD_ENTRY_SECTIONS;
    return ompd_rc_ok;
}

/* Every address is tried, since a call that is not one can only add doubt.  A call that has not
   been bound yet is missed, but the one that began the construct has been made. */
static ompd_rc_t search_function(struct gompd_space *space, const void *input, void *memo)
{
    ompd_addr_t start = *(const ompd_addr_t *)input;
    ompd_addr_t end;
    TRY(find_function_end(space, start, &end));
    ompd_rc_t rc = ompd_rc_ok;
    gompd_target_hold(space->target, true);
    for (ompd_addr_t address = start + 1; address <= end && rc == ompd_rc_ok; address++)
        rc = note_call(space, address, memo);
    gompd_target_release(space->target, true);
    return rc;
}

/* What the function at `pc` may begin. */
static ompd_rc_t constructs_at(struct gompd_space *space, ompd_addr_t pc,
                               const struct constructs **found)
{
    static const struct gompd_memo_type of_function = {
        GOMPD_MEMO_FUNCTION_CONSTRUCTS, sizeof(struct constructs), search_function, NULL};
    static const struct gompd_memo_type of_file = {GOMPD_MEMO_FILE_CONSTRUCTS,
                                                   sizeof(struct constructs), search_file, NULL};
    gompd_symbol_t symbol;
    TRY(gompd_symbol_at(space, pc, &symbol));
    /* The compiler may have split such a piece from the code that began the construct. */
    if (symbol.start && !strstr(symbol.name, ".cold") && !strstr(symbol.name, ".part")) {
        ompd_rc_t rc = gompd_memo(space, &of_function, symbol.start, &symbol.start, found);
        if (rc == ompd_rc_ok || rc == ompd_rc_nomem)
            return rc;
    }
    return gompd_memo(space, &of_file, symbol.module_end, &pc, found);
}

/* How many of the innermost frames it takes to cover the thread's implicit task. */
static ompd_rc_t count_frames(struct gompd_space *space, const struct gompd_thread *thread,
                              size_t *count)
{
    const struct gompd_stack *stack;
    TRY(gompd_stack_of(space, thread->native.lwp, &stack));
    struct gompd_region region;
    TRY(gompd_thread_region(space, thread, &region));
    const struct gompd_task_stack *task_stack;
    TRY(gompd_task_stack_of(space, thread, &task_stack));
    struct gompd_task implicit = gompd_implicit_task(space, &region, thread->at.number);
    const struct gompd_stacked_task *stacked = gompd_task_stack_find(task_stack, &implicit);
    bool has_body = stacked && stacked->body;
    *count = has_body ? stacked->body->frame : stack->depth;
    return has_body || stack->complete ? ompd_rc_ok : ompd_rc_unavailable;
}

ompd_rc_t gompd_runs_sections(struct gompd_space *space, const struct gompd_thread *thread,
                              bool *is_sections)
{
    size_t count;
    TRY(count_frames(space, thread, &count));
    bool loop = false;
    bool sections = false;
    for (size_t index = 0; index < count; index++) {
        ompd_addr_t pc;
        TRY(gompd_frame_position(space, thread->native.lwp, index, &pc));
        enum gompd_code code;
        TRY(gompd_code_at(space, pc, &code));
        if (code != GOMPD_CODE_PROGRAM)
            continue;
        const struct constructs *found;
        TRY(constructs_at(space, pc, &found));
        loop |= found->loop;
        sections |= found->sections;
    }
    *is_sections = sections;
    return loop != sections ? ompd_rc_ok : ompd_rc_unavailable;
}
