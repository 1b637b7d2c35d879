#include "activity.h"

#include "stack.h"

/* The owner's thread id in the word of a priority-inheriting lock: FUTEX_TID_MASK. */
#define PI_OWNER_MASK UINT32_C(0x3fffffff)

static ompd_rc_t read_registers(const struct gompd_target *target, gompd_lwp_t lwp,
                                gompd_registers_t *registers)
{
    *registers = (gompd_registers_t){.size = sizeof *registers, .syscall = GOMPD_UNKNOWN};
    ompd_rc_t rc = gompd_tool.extension.get_registers(gompd_facts(target)->context, lwp, registers);
    ATTEMPT(rc);
    return rc == ompd_rc_ok ? rc : ompd_rc_needs_state_tracking;
}

/* For a PC outside the runtime: it may still be in a system call made for the runtime. */
static ompd_rc_t is_called_by_runtime(struct gompd_space *space, gompd_lwp_t lwp, ompd_addr_t pc,
                                      enum gompd_truth *truth)
{
    bool in_syscall;
    TRY(gompd_is_syscall_function(space, pc, &in_syscall));
    *truth = GOMPD_NO;
    if (!in_syscall)
        return ompd_rc_ok;
    const struct gompd_stack *stack = NULL;
    ATTEMPT(gompd_stack_of(space, lwp, &stack));
    if (stack && stack->in_runtime)
        *truth = GOMPD_YES;
    else if (!stack || stack->depth < 2)
        *truth = GOMPD_NOT_KNOWN;
    return ompd_rc_ok;
}

static ompd_rc_t read_awaited_word(struct gompd_target *target, struct gompd_activity *activity)
{
    uint64_t value = 0;
    ompd_rc_t rc =
        gompd_read_integer(target, activity->wait.address, sizeof activity->value, &value);
    ATTEMPT(rc);
    activity->readable = rc == ompd_rc_ok;
    activity->value = (uint32_t)value;
    return ompd_rc_ok;
}

struct activity_memo {
    struct gompd_memo memo;
    struct gompd_activity activity;
};

static ompd_rc_t build_activity(struct gompd_space *space, const void *input, void *memo)
{
    gompd_lwp_t lwp = *(const gompd_lwp_t *)input;
    gompd_registers_t registers;
    TRY(read_registers(space->target, lwp, &registers));
    struct gompd_activity read = {0};
    enum gompd_code code = GOMPD_CODE_PROGRAM;
    ompd_rc_t rc = gompd_code_at(space, registers.pc, &code);
    ATTEMPT(rc);
    if (code != GOMPD_CODE_PROGRAM)
        read.in_runtime = GOMPD_YES;
    else if (rc == ompd_rc_ok)
        TRY(is_called_by_runtime(space, lwp, registers.pc, &read.in_runtime));

    rc = gompd_decode_wait(space->target, &registers, code == GOMPD_CODE_LIBGOMP, &read.wait);
    ATTEMPT(rc);
    read.waits = rc == ompd_rc_ok;
    bool settled = rc == ompd_rc_unavailable ? read.in_runtime != GOMPD_NOT_KNOWN
                                             : read.in_runtime == GOMPD_NO;
    if (!read.waits && !settled)
        return ompd_rc_needs_state_tracking;

    if (read.waits)
        TRY(read_awaited_word(space->target, &read));
    ((struct activity_memo *)memo)->activity = read;
    return ompd_rc_ok;
}

ompd_rc_t gompd_activity_of(struct gompd_space *space, gompd_lwp_t lwp,
                            struct gompd_activity *activity)
{
    static const struct gompd_memo_type type = {GOMPD_MEMO_ACTIVITY, sizeof(struct activity_memo),
                                                build_activity, NULL};
    if (!gompd_tool.extension.get_registers)
        return ompd_rc_needs_state_tracking;
    const struct activity_memo *memo;
    TRY(gompd_memo(space, &type, lwp, &lwp, &memo));
    *activity = memo->activity;
    return ompd_rc_ok;
}

static bool is_blocked(const struct gompd_activity *activity, gompd_lwp_t lwp)
{
    if (activity->wait.spinning)
        return true;
    if (!activity->readable || activity->wait.timed)
        return false;
    if (!activity->wait.takes_lock)
        return activity->value == activity->wait.expected;
    /* The kernel writes a waiter's id into the word when it hands the lock over, before it
       wakes. */
    gompd_lwp_t owner = activity->value & PI_OWNER_MASK;
    return owner && owner != lwp;
}

void gompd_activity_describe(const struct gompd_activity *activity, gompd_lwp_t lwp,
                             gompd_wait_info_t *info)
{
    info->address = activity->wait.address;
    info->value = (int32_t)activity->value;
    info->spinning = activity->wait.spinning;
    info->timed = activity->wait.timed;
    info->futex_op = activity->wait.spinning ? GOMPD_UNKNOWN : activity->wait.op;
    info->is_shared = activity->wait.shared;
    info->blocked = is_blocked(activity, lwp);
}

ompd_rc_t gompd_futex_wait_of(struct gompd_target *target, gompd_lwp_t lwp, gompd_wait_info_t *info)
{
    gompd_registers_t registers;
    if (!gompd_tool.extension.get_registers)
        return ompd_rc_needs_state_tracking;
    TRY(read_registers(target, lwp, &registers));
    *info = (gompd_wait_info_t){
        .size = sizeof *info, .state = GOMPD_UNKNOWN, .futex_op = GOMPD_UNKNOWN};
    struct gompd_activity activity = {0};
    ompd_rc_t rc = gompd_decode_wait(target, &registers, false, &activity.wait);
    ATTEMPT(rc);
    if (rc != ompd_rc_ok)
        return rc == ompd_rc_unavailable ? ompd_rc_ok : ompd_rc_needs_state_tracking;
    TRY(read_awaited_word(target, &activity));
    gompd_activity_describe(&activity, lwp, info);
    info->kind = gompd_wait_foreign;
    return ompd_rc_ok;
}
