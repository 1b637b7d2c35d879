/* Futex waits, on any architecture that has a gompd_syscall_abi. */
#include "target.h"

#include <string.h>

/* The target's kernel, whatever the host's. */
enum {
    FUTEX_WAIT = 0,
    FUTEX_LOCK_PI = 6,
    FUTEX_WAIT_BITSET = 9,
    FUTEX_LOCK_PI2 = 13,
    FUTEX_PRIVATE_FLAG = 128,
    FUTEX_CLOCK_REALTIME = 256,
    KERNEL_EINTR = 4,
    KERNEL_ENOSYS = 38,
    KERNEL_ERESTARTSYS = 512,
    KERNEL_ERESTART_RESTARTBLOCK = 516,
    MAX_ERRNO = 4095,
};

/* A call's number is put in place at most this many bytes before the call. */
enum { MAX_SETUP_SIZE = 32 };

static uint64_t signed_register(const struct gompd_target *target,
                                const gompd_registers_t *registers, unsigned number)
{
    return gompd_extend(registers->value[number], target->facts.pointer_size * 8);
}

static bool has_bytes(struct gompd_target *target, ompd_addr_t address, const uint8_t *bytes,
                      size_t size)
{
    /* Byte by byte, since a shorter instruction may end the mapping. */
    for (size_t i = 0; i < size; i++) {
        uint8_t byte;
        if (gompd_read_ahead(target, address + i, 1, &byte) != ompd_rc_ok || byte != bytes[i])
            return false;
    }
    return true;
}

static bool is_syscall_at(struct gompd_target *target, ompd_addr_t address)
{
    const struct gompd_syscall_abi *abi = target->arch->syscalls;
    return has_bytes(target, address, abi->instructions[0], abi->instruction_size)
           || (abi->instructions[1][0]
               && has_bytes(target, address, abi->instructions[1], abi->instruction_size));
}

/* What the kernel leaves as the result of a call that a stop has interrupted.  After ppc64le's
   `sc` an error is positive. */
static bool is_restart_code(int64_t result)
{
    return (result >= KERNEL_ERESTARTSYS && result <= KERNEL_ERESTART_RESTARTBLOCK)
           || (result <= -KERNEL_ERESTARTSYS && result >= -KERNEL_ERESTART_RESTARTBLOCK);
}

/* Once a timed call has been interrupted, the kernel resumes it as restart_syscall.  Its
   arguments stay in their registers, but only the code still says which call it was. */
static bool was_futex(struct gompd_target *target, ompd_addr_t pc)
{
    const struct gompd_syscall_abi *abi = target->arch->syscalls;
    uint8_t code[MAX_SETUP_SIZE];
    return gompd_read_bytes(target, pc - sizeof code, sizeof code, code) == ompd_rc_ok
           && memmem(code, sizeof code, abi->set_futex, abi->set_futex_size);
}

/* Whether the result register shows that call `number` has yet to return. */
static bool is_unfinished(const struct gompd_target *target, const gompd_registers_t *registers,
                          int64_t number)
{
    const struct gompd_syscall_abi *abi = target->arch->syscalls;
    if (!gompd_knows(registers, abi->result))
        return true;
    int64_t result = (int64_t)signed_register(target, registers, abi->result);
    if (abi->result == abi->arguments[0]) /* an address until then, and 0 or an error after */
        return result > MAX_ERRNO || result < -MAX_ERRNO || is_restart_code(result);
    return result == number || result == abi->restart || result == -KERNEL_ENOSYS
           || result == -KERNEL_EINTR || (result < 0 && is_restart_code(result));
}

/* The call that the thread is in or is about to make.  Unavailable if there is none. */
static ompd_rc_t current_syscall(struct gompd_target *target, const gompd_registers_t *registers,
                                 int64_t *number)
{
    const struct gompd_syscall_abi *abi = target->arch->syscalls;
    *number = registers->syscall;
    if (*number >= 0)
        return is_unfinished(target, registers, *number) ? ompd_rc_ok : ompd_rc_unavailable;
    if (!gompd_knows(registers, abi->number))
        return *number == GOMPD_NO_SYSCALL ? ompd_rc_unavailable : ompd_rc_unsupported;

    *number = (int64_t)signed_register(target, registers, abi->number);
    bool may_wait = *number == abi->futex[0] || *number == abi->futex[1] || *number == abi->restart;
    /* Also where an interrupted call is left on aarch64, to be made again. */
    if (may_wait && is_syscall_at(target, registers->pc))
        return ompd_rc_ok;
    if (registers->syscall == GOMPD_NO_SYSCALL
        || !is_syscall_at(target, registers->pc - abi->instruction_size))
        return ompd_rc_unavailable;
    if (abi->number == abi->result) /* the result has replaced the number */
        return ompd_rc_unsupported;
    return is_unfinished(target, registers, *number) ? ompd_rc_ok : ompd_rc_unavailable;
}

static ompd_rc_t find_futex_wait(struct gompd_target *target, const gompd_registers_t *registers,
                                 struct gompd_word_wait *wait)
{
    enum { ADDRESS, OPERATION, EXPECTED, TIMEOUT, ARGUMENT_COUNT };
    const struct gompd_syscall_abi *abi = target->arch->syscalls;
    int64_t number;
    TRY(current_syscall(target, registers, &number));
    bool restarted = number == abi->restart;
    if (!restarted && number != abi->futex[0] && number != abi->futex[1])
        return ompd_rc_unavailable;

    uint64_t arguments[ARGUMENT_COUNT];
    for (int i = 0; i < ARGUMENT_COUNT; i++) {
        if (!gompd_knows(registers, abi->arguments[i]))
            return ompd_rc_unsupported;
        arguments[i] = gompd_wrap(target, registers->value[abi->arguments[i]]);
    }
    uint32_t command =
        (uint32_t)arguments[OPERATION] & ~(uint32_t)(FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME);
    bool takes_lock = command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2;
    if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET && !takes_lock)
        return ompd_rc_unavailable;
    /* On ppc64le the result replaces the address, unless the tool puts that back.  Once a timed
       call has been restarted, even the kernel's record has lost it. */
    if (is_restart_code((int64_t)arguments[ADDRESS]))
        return restarted ? ompd_rc_unavailable : ompd_rc_unsupported;
    if (arguments[ADDRESS] % 4 || arguments[ADDRESS] <= MAX_ERRNO)
        return ompd_rc_unavailable;
    if (restarted && (!arguments[TIMEOUT] || !was_futex(target, registers->pc)))
        return ompd_rc_unavailable;
    *wait = (struct gompd_word_wait){.address = arguments[ADDRESS],
                                     .op = (int)command,
                                     .takes_lock = takes_lock,
                                     .shared = !(arguments[OPERATION] & FUTEX_PRIVATE_FLAG),
                                     .timed = arguments[TIMEOUT] != 0,
                                     .expected = (uint32_t)arguments[EXPECTED]};
    return ompd_rc_ok;
}

/* On x86 the result replaces a call's number, and some tools, such as LLDB, do not show the
   kernel's copy.  The arguments can still rule a wait out, and the code can prove one: libgomp
   makes no other call by itself. */
static ompd_rc_t find_unnumbered_wait(struct gompd_target *target,
                                      const gompd_registers_t *registers, bool in_runtime,
                                      struct gompd_word_wait *wait)
{
    const struct gompd_syscall_abi *abi = target->arch->syscalls;
    if (registers->syscall != GOMPD_UNKNOWN || abi->number != abi->result
        || !gompd_knows(registers, abi->result))
        return ompd_rc_unsupported;
    gompd_registers_t assumed = *registers;
    assumed.syscall = abi->futex[0];
    TRY(find_futex_wait(target, &assumed, wait));
    return in_runtime || was_futex(target, registers->pc) ? ompd_rc_ok : ompd_rc_unsupported;
}

ompd_rc_t gompd_decode_wait(struct gompd_target *target, const gompd_registers_t *registers,
                            bool in_runtime, struct gompd_word_wait *wait)
{
    if (!target->arch->syscalls)
        return ompd_rc_unsupported;
    ompd_rc_t rc = find_futex_wait(target, registers, wait);
    if (rc == ompd_rc_unsupported)
        rc = find_unnumbered_wait(target, registers, in_runtime, wait);
    if (rc != ompd_rc_unavailable || !in_runtime || registers->syscall >= 0)
        return rc;
    ompd_addr_t address;
    rc = target->arch->find_spin(target, registers, &address);
    /* Not every decoder follows unoptimized loops, so there its "no" proves nothing. */
    TRY(rc == ompd_rc_unavailable && target->is_unoptimized ? ompd_rc_unsupported : rc);
    *wait = (struct gompd_word_wait){.address = address, .spinning = true};
    return ompd_rc_ok;
}

ompd_rc_t gompd_decode_call(struct gompd_target *target, ompd_addr_t return_address,
                            struct gompd_call *call)
{
    if (!target->arch->find_call)
        return ompd_rc_unsupported;
    return target->arch->find_call(target, return_address, call);
}

ompd_rc_t gompd_decode_first_argument(struct gompd_target *target, ompd_addr_t return_address,
                                      ompd_addr_t *value)
{
    if (!target->arch->find_argument)
        return ompd_rc_unsupported;
    return target->arch->find_argument(target, return_address, value);
}
