#include "stack.h"

enum {
    MAX_THREAD_STARTS = 64,
    /* From the return of a worker's call of the body to that of its call of the barrier. */
    MAX_BYTES_TO_BARRIER = 32
};

struct reader {
    struct gompd_space *space;
    struct gompd_stack *stack;
    bool call_pending; /* the frames just within are the runtime's, and the call into them is not
                          found yet */
    ompd_addr_t program_pc; /* of the frame just within, if it is the program's */
    bool body_just_within;  /* the frame just within called a body */
    bool all_decoded;
};

static struct gompd_runtime_call *pending_call(struct reader *reader)
{
    struct gompd_stack *stack = reader->stack;
    return stack->count ? &stack->bodies[stack->count - 1].runtime_call : &stack->runtime_call;
}

/* An address within the instruction that the frame is at. */
static ompd_addr_t frame_position(const gompd_frame_t *frame, size_t index)
{
    return index == 0 || (frame->flags & GOMPD_FRAME_INTERRUPTED) ? frame->pc : frame->pc - 1;
}

static ompd_rc_t read_frame(struct gompd_space *space, gompd_lwp_t lwp, size_t index,
                            gompd_frame_t *frame)
{
    *frame = (gompd_frame_t){.size = sizeof *frame};
    return gompd_tool.extension.get_frame(gompd_facts(space->target)->context, lwp, index, frame);
}

static ompd_rc_t add_libgomp_frame(struct reader *reader, const gompd_frame_t *frame, size_t index)
{
    struct gompd_stack *stack = reader->stack;
    struct gompd_call_role role = {.decoded = true};
    if (frame_position(frame, index) == frame->pc)
        TRY(gompd_entry_at(reader->space, frame->pc, &role.within));
    else
        TRY(gompd_call_role(reader->space, frame->pc, &role));
    reader->all_decoded &= role.decoded;
    stack->last_call =
        role.within == GOMPD_ENTRY_UNKNOWN && frame_position(frame, index) != frame->pc ? frame->pc
                                                                                        : 0;
    stack->last_frame = index;

    /* Most architectures make their futex calls through the C library. */
    bool system_call = false;
    if (index == 1 && reader->program_pc && !role.through_pointer)
        TRY(gompd_is_syscall_function(reader->space, reader->program_pc, &system_call));
    stack->in_runtime |= system_call;

    ompd_addr_t outlined = 0;
    if (!role.decoded && reader->program_pc)
        TRY(gompd_outlined_function(reader->space, reader->program_pc, &outlined));
    if (role.through_pointer || outlined) {
        TRY(gompd_reserve(&stack->bodies, &stack->capacity, stack->count + 1,
                          sizeof *stack->bodies));
        stack->bodies[stack->count++] = (struct gompd_body){
            .frame = index,
            .caller = role.within,
            .pointer_register = role.pointer_register,
            .caller_sp = frame->sp,
            .pc = reader->program_pc,
        };
        reader->body_just_within = true;
        reader->call_pending = true;
    } else if (index == 0 || system_call) {
        reader->call_pending = true;
    } else if (reader->program_pc) {
        stack->calls_out++;
    }
    if (reader->call_pending && role.within != GOMPD_ENTRY_UNKNOWN)
        pending_call(reader)->outermost = role.within;
    reader->program_pc = 0;
    return ompd_rc_ok;
}

static ompd_rc_t add_frame(struct reader *reader, const gompd_frame_t *frame, size_t index)
{
    struct gompd_stack *stack = reader->stack;
    if (reader->body_just_within)
        stack->bodies[stack->count - 1].caller_cfa = frame->sp;
    reader->body_just_within = false;

    enum gompd_code code;
    TRY(gompd_code_at(reader->space, frame_position(frame, index), &code));
    if (index == 0)
        reader->call_pending = stack->in_runtime = code != GOMPD_CODE_PROGRAM;
    if (code == GOMPD_CODE_LIBGOMP)
        return add_libgomp_frame(reader, frame, index);
    if (code == GOMPD_CODE_AGENT)
        return ompd_rc_ok;

    if (reader->call_pending) {
        struct gompd_runtime_call *runtime_call = pending_call(reader);
        runtime_call->frame = index;
        runtime_call->call_site = frame->pc;
        runtime_call->cfa = frame->sp;
    }
    reader->call_pending = false;
    reader->program_pc = frame_position(frame, index);
    return ompd_rc_ok;
}

static ompd_rc_t build_stack(struct gompd_space *space, const void *input, void *memo)
{
    gompd_lwp_t lwp = *(const gompd_lwp_t *)input;
    struct reader reader = {.space = space, .stack = memo, .all_decoded = true};
    for (size_t index = 0; index < GOMPD_MAX_FRAMES; index++) {
        gompd_frame_t frame;
        ompd_rc_t rc = read_frame(space, lwp, index, &frame);
        ATTEMPT(rc);
        if (rc != ompd_rc_ok) {
            reader.stack->complete =
                rc == ompd_rc_unavailable && reader.all_decoded && !reader.call_pending;
            return index ? ompd_rc_ok : ompd_rc_unavailable;
        }
        reader.stack->depth++;
        rc = add_frame(&reader, &frame, index);
        TRY(rc == ompd_rc_unsupported ? ompd_rc_unavailable : rc);
        if (reader.program_pc
            && gompd_map_get(&space->thread_starts, reader.stack->last_call, NULL)) {
            reader.stack->complete = reader.all_decoded;
            break;
        }
    }
    return ompd_rc_ok;
}

static void clear_stack(struct gompd_memo *memo)
{
    gompd_free(((struct gompd_stack *)memo)->bodies);
}

ompd_rc_t gompd_stack_of(struct gompd_space *space, gompd_lwp_t lwp,
                         const struct gompd_stack **stack)
{
    static const struct gompd_memo_type type = {GOMPD_MEMO_STACK, sizeof(struct gompd_stack),
                                                build_stack, clear_stack};
    if (!gompd_tool.extension.get_frame || !lwp)
        return ompd_rc_unavailable;
    return gompd_memo(space, &type, lwp, &lwp, stack);
}

bool gompd_is_region_body(const struct gompd_stack *stack, size_t index, bool is_worker)
{
    const struct gompd_body *body = &stack->bodies[index];
    /* A worker's start function has no name in a stripped library, but is its outermost frame. */
    bool is_start = is_worker && index == stack->count - 1 && body->caller == GOMPD_ENTRY_UNKNOWN
                    && body->runtime_call.frame == body->frame + 1;
    return is_start || gompd_entry_starts_region(body->caller);
}

uint64_t gompd_count_region_bodies(const struct gompd_stack *stack, bool is_worker)
{
    uint64_t count = 0;
    for (size_t i = 0; i < stack->count; i++)
        count += gompd_is_region_body(stack, i, is_worker);
    return count;
}

ompd_rc_t gompd_frame_position(struct gompd_space *space, gompd_lwp_t lwp, size_t index,
                               ompd_addr_t *pc)
{
    gompd_frame_t frame;
    TRY(read_frame(space, lwp, index, &frame));
    *pc = frame_position(&frame, index);
    return ompd_rc_ok;
}

ompd_rc_t gompd_body_function(struct gompd_space *space, gompd_lwp_t lwp,
                              const struct gompd_body *body, ompd_addr_t *function)
{
    *function = 0;
    if (body->pc)
        TRY(gompd_outlined_function(space, body->pc, function));
    if (*function || body->pointer_register == GOMPD_UNKNOWN
        || !gompd_tool.extension.get_frame_register)
        return ompd_rc_ok;
    uint64_t called;
    ompd_rc_t rc = gompd_tool.extension.get_frame_register(
        gompd_facts(space->target)->context, lwp, body->frame, body->pointer_register, &called);
    ATTEMPT(rc);
    if (rc != ompd_rc_ok)
        return ompd_rc_ok;
    /* Creating a task also calls the function that copies its variables. */
    if (body->caller == GOMPD_ENTRY_TASK)
        return gompd_outlined_function(space, called, function);
    enum gompd_code code;
    TRY(gompd_code_at(space, called, &code));
    *function = code == GOMPD_CODE_PROGRAM ? called : 0;
    return ompd_rc_ok;
}

/* A worker calls the barrier right after the body, whose address stays in its register. */
static ompd_rc_t find_returned_body(struct gompd_space *space, gompd_lwp_t lwp,
                                    const struct gompd_stack *stack, ompd_addr_t *function)
{
    struct gompd_call_role role = {0};
    for (uint64_t back = 1; back <= MAX_BYTES_TO_BARRIER && !role.through_pointer; back++)
        TRY(gompd_call_role(space, stack->last_call - back, &role));
    if (!role.through_pointer)
        return ompd_rc_ok;
    const struct gompd_body body = {.frame = stack->last_frame,
                                    .pointer_register = role.pointer_register};
    ompd_addr_t called;
    TRY(gompd_body_function(space, lwp, &body, &called));
    /* The register may have been used again, for a pointer to the heap. */
    gompd_symbol_t symbol;
    TRY(gompd_symbol_at(space, called, &symbol));
    *function = !symbol.start || symbol.start == called ? called : 0;
    return ompd_rc_ok;
}

ompd_rc_t gompd_worker_function(struct gompd_space *space, gompd_lwp_t lwp, bool may_have_returned,
                                ompd_addr_t *function)
{
    *function = 0;
    const struct gompd_stack *stack;
    TRY(gompd_stack_of(space, lwp, &stack));
    if (!stack->complete || !stack->last_call)
        return ompd_rc_ok;
    const struct gompd_body *outermost = stack->count ? &stack->bodies[stack->count - 1] : NULL;
    if (outermost && outermost->frame == stack->last_frame)
        return gompd_body_function(space, lwp, outermost, function);
    return may_have_returned ? find_returned_body(space, lwp, stack, function) : ompd_rc_ok;
}

ompd_rc_t gompd_stack_note_worker(struct gompd_space *space, const struct gompd_stack *stack)
{
    if (!stack->complete || !stack->last_call || space->thread_starts.count >= MAX_THREAD_STARTS)
        return ompd_rc_ok;
    return gompd_map_put(&space->thread_starts, stack->last_call, 0);
}

ompd_rc_t gompd_runtime_call_entry(struct gompd_space *space,
                                   const struct gompd_runtime_call *runtime_call,
                                   enum gompd_entry *entry, bool *indirect)
{
    *entry = GOMPD_ENTRY_UNKNOWN;
    *indirect = false;
    if (runtime_call->call_site)
        TRY(gompd_entry_called(space, runtime_call->call_site, entry, indirect));
    if (*entry == GOMPD_ENTRY_UNKNOWN)
        *entry = runtime_call->outermost;
    return ompd_rc_ok;
}
