#include "activity.h"

#include "stack.h"

static ompd_rc_t read_registers(struct gompd_space *space, gompd_lwp_t lwp,
                                gompd_registers_t *registers)
{
    *registers = (gompd_registers_t){.size = sizeof *registers, .syscall = GOMPD_UNKNOWN};
    ompd_rc_t rc =
        gompd_tool.extension.get_registers(gompd_facts(space->target)->context, lwp, registers);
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

struct activity_memo {
    struct gompd_memo memo;
    struct gompd_activity activity;
};

static ompd_rc_t build_activity(struct gompd_space *space, const void *input, void *memo)
{
    gompd_lwp_t lwp = *(const gompd_lwp_t *)input;
    gompd_registers_t registers;
    TRY(read_registers(space, lwp, &registers));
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

    uint64_t value = 0;
    if (read.waits) {
        rc = gompd_read_integer(space->target, read.wait.address, sizeof read.value, &value);
        ATTEMPT(rc);
        read.readable = rc == ompd_rc_ok;
    }
    read.value = (uint32_t)value;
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
