/* A thread that wants the GIL sleeps on its condition variable, and wakes every 5 ms to ask the
   holder to let go.  It sleeps again until the holder does, so the wait is not recorded as timed,
   and the thread is blocked whether a look finds it asleep or awake.
   SPDX-License-Identifier: MIT */
#include "gil.h"

#include <linux/futex.h>
#include <string.h>

#include "util/text.h"

/* The GIL ends in two pairs of a condition variable and a mutex.  Waiters use the first.  The mutex
   of the second is held while the GIL gets a new holder. */
enum { CONDITION_SIZE = 48, MUTEX_SIZE = 40, AARCH64_MUTEX_SIZE = 48 };

static int64_t pair_size(const struct cpython *python)
{
    bool is_aarch64 = same_text(python->session->architecture, "aarch64");
    return CONDITION_SIZE + (is_aarch64 ? AARCH64_MUTEX_SIZE : MUTEX_SIZE);
}

static struct gil read_gil(const struct cpython *python, ompd_addr_t address)
{
    const struct python_fields *at = &python->at;
    bool is_held =
        cpython_int(python, address, at->gil_locked) == 1
        && !cpython_int(python, address, at->gil_condition + pair_size(python) + CONDITION_SIZE);
    return (struct gil){.address = address,
                        .holder_state = is_held ? cpython_word(python, address, at->gil_holder) : 0,
                        .switches = cpython_word(python, address, at->gil_switches)};
}

static struct gil *find_gil(const gils_t *gils, ompd_addr_t address)
{
    FOR_EACH (gil, *gils)
        if (gil->address == address)
            return gil;
    return NULL;
}

static bool same_turn(const struct gil *a, const struct gil *b)
{
    return a && a->holder_state && a->holder_state == b->holder_state && a->switches == b->switches;
}

bool gil_is_unchanged(const struct cpython *python, const gils_t *gils, ompd_addr_t address)
{
    struct gil now = read_gil(python, address);
    return same_turn(find_gil(gils, address), &now);
}

bool gils_have_waiter(const gils_t *gils, const struct seen_thread *thread)
{
    FOR_EACH (gil, *gils)
        if (map_get(&gil->waiters, thread->lwp))
            return true;
    return false;
}

void gils_prepare(const struct cpython *python, gils_t *gils)
{
    const struct python_fields *at = &python->at;
    ompd_addr_t interpreter = cpython_word(python, python->runtime, at->runtime_interpreters);
    for (size_t i = 0; interpreter && i < MAX_INTERPRETERS; i++) {
        struct gil now = read_gil(python, states_gil(python, interpreter));
        struct gil *known = find_gil(gils, now.address);
        if (!known) {
            VECTOR_ADD(*gils, now);
        } else if (!same_turn(known, &now)) {
            map_clear(&known->waiters, NULL);
            *known = now;
        }
        interpreter = cpython_word(python, interpreter, at->interpreter_next);
    }
}

/* Its waiters are then neither blocked, nor remembered. */
static void forget_holder(struct gil *gil)
{
    gil->holder_state = 0;
    gil->holder = 0;
}

void gils_clear(gils_t *gils)
{
    FOR_EACH (gil, *gils)
        map_clear(&gil->waiters, NULL);
    free(gils->items);
    *gils = (gils_t){0};
}

static bool lies_within(ompd_addr_t address, ompd_addr_t start, int64_t size)
{
    return address >= start && address - start < (uint64_t)size;
}

/* The word that it sleeps on; or, on x86-64, that it has just woken from. */
static ompd_addr_t awaited_word(const struct snapshot *snapshot, const struct seen_thread *thread)
{
    enum { SYS_FUTEX = 202, SYS_RESTART = 219, RSI = 4, RDI = 5 };
    if (thread->wait.kind == gompd_wait_foreign)
        return thread->wait.address;
    gompd_registers_t registers = {.size = sizeof registers};
    if ((thread->syscall != SYS_FUTEX && thread->syscall != SYS_RESTART)
        || !same_text(snapshot->session->architecture, "x86_64")
        || !ASK_HOST(snapshot->session, get_registers, thread->lwp, &registers)
        || !(registers.known & BIT(RSI)) || !(registers.known & BIT(RDI)))
        return 0;
    bool waits = ((int)registers.value[RSI] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
    return waits ? registers.value[RDI] : 0;
}

static void note_waiters(const struct cpython *python, const struct snapshot *snapshot,
                         gils_t *gils)
{
    FOR_EACH (thread, snapshot->threads) {
        ompd_addr_t word = awaited_word(snapshot, thread);
        FOR_EACH (gil, *gils) {
            ompd_addr_t condition = gil->address + (uint64_t)python->at.gil_condition;
            if (!lies_within(word, condition, pair_size(python)))
                continue;
            /* A holder that waits for the mutex is letting go. */
            if (thread->lwp == gil->holder && !lies_within(word, condition, CONDITION_SIZE))
                forget_holder(gil);
            else
                map_add(&gil->waiters, thread->lwp);
        }
    }
}

void gils_copy(const struct cpython *python, const struct snapshot *snapshot,
               const python_states_t *states, gils_t *gils)
{
    gils_t before = *gils;
    *gils = (gils_t){0};
    FOR_EACH (state, *states) {
        if (state->gil && !find_gil(gils, state->gil))
            VECTOR_ADD(*gils, read_gil(python, state->gil));
        struct gil *gil = find_gil(gils, state->gil);
        if (gil && gil->holder_state == state->address && state->thread && !state->may_be_borrowed)
            gil->holder = (report_lwp_t)state->thread->lwp;
        if (gil && state->in_main_interpreter)
            snapshot->report->python->gil_holder = gil->holder;
    }
    FOR_EACH (gil, *gils) {
        struct gil *earlier = find_gil(&before, gil->address);
        if (gil->holder && same_turn(earlier, gil)) {
            gil->waiters = earlier->waiters;
            earlier->waiters = (struct map){0};
        } else if (!gil->holder || snapshot->report->torn) {
            /* Without a stop, a thread that was just seen to wait may have had its turn since. */
            forget_holder(gil);
        }
    }
    gils_clear(&before);
    note_waiters(python, snapshot, gils);
}

static bool only_takes_gil(const char *function)
{
    static const char *const names[] = {"take_gil", "PyEval_RestoreThread", "PyEval_AcquireThread",
                                        "_PyThreadState_Attach"};
    return text_is_among(function, names, COUNT_OF(names));
}

/* Whether its stack shows it between two sleeps.  Elsewhere in PyGILState_Ensure it may hold a
   lock, such as malloc's, that the GIL's holder waits for. */
static bool is_between_sleeps(const struct cpython *python, const struct report_thread *thread)
{
    size_t i = 0;
    bool in_loop = false;
    for (; i < thread->frames.count && thread->frames.items[i]->origin == ORIGIN_SYSTEM; i++) {
        const char *function = thread->frames.items[i]->function;
        in_loop |= function && strstr(function, "pthread_cond_timedwait");
    }
    for (; i < thread->frames.count && cpython_holds(python, thread->frames.items[i]->pc); i++) {
        const char *function = thread->frames.items[i]->function;
        if (only_takes_gil(function) || (in_loop && same_text(function, "PyGILState_Ensure")))
            return true;
        if (same_text(function, "_PyEval_EvalFrameDefault"))
            break;
    }
    return false;
}

static void set_wait(const struct cpython *python, const struct snapshot *snapshot,
                     struct seen_thread *thread, const struct gil *gil)
{
    struct report_thread *reported = reported_thread(snapshot, thread);
    /* While Python shuts down, a waiter gives up and ends. */
    bool is_blocked = gil->holder && !reported->in_handler
                      && !cpython_word(python, python->runtime, python->at.runtime_finalizing);
    reported->wait = report_alloc(snapshot->report, 1, sizeof *reported->wait);
    *reported->wait = (struct report_wait){.kind = WAIT_GIL,
                                           .address = gil->address,
                                           .name = "the GIL",
                                           .holder = gil->holder,
                                           .sharing = SHARING_PRIVATE,
                                           .checks_owner = true};
    reported->blocked = is_blocked;
    reported->wait_unknown = false;
    thread->wait = (gompd_wait_info_t){.kind = gompd_wait_foreign,
                                       .blocked = is_blocked,
                                       .address = gil->address,
                                       .value = (ompd_word_t)gil->switches};
}

/* The holder's state may have been lent, which shows in where its frames lie. */
static void check_holders(struct report *report, const python_states_t *states, gils_t *gils)
{
    FOR_EACH (state, *states) {
        struct gil *gil = state->thread ? NULL : find_gil(gils, state->gil);
        if (!gil || gil->holder_state != state->address)
            continue;
        if (report->python->gil_holder == gil->holder)
            report->python->gil_holder = 0;
        forget_holder(gil);
    }
}

void gils_describe(const struct cpython *python, const struct snapshot *snapshot,
                   const python_states_t *states, gils_t *gils)
{
    check_holders(snapshot->report, states, gils);
    FOR_EACH (thread, snapshot->threads) {
        const struct report_thread *reported = reported_thread(snapshot, thread);
        /* A stack does not say which of several GILs it is. */
        if (gils->count == 1 && gils->items->holder && gils->items->holder != thread->lwp
            && is_between_sleeps(python, reported))
            map_add(&gils->items->waiters, thread->lwp);
        FOR_EACH (gil, *gils)
            if (map_get(&gil->waiters, thread->lwp))
                set_wait(python, snapshot, thread, gil);
    }
}
