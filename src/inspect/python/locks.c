/* Every such wait is on a semaphore.  That is the lock itself or, from 3.13, one that the waiter
   keeps on its stack, after the address of the lock.
   SPDX-License-Identifier: MIT */
#include "locks.h"

#include <fnmatch.h>
#include <string.h>

#include "inspect/snapshot/memory.h"
#include "objects.h"
#include "report/python.h"
#include "threading.h"
#include "util/text.h"

enum {
    WORD = sizeof(uint64_t),
    MAX_LOCK_SIZE = 96, /* of an object that has its lock within it */
    SEARCHED_WORDS = 192
};

/* The standard library's functions that end in a wait.  One that is built on another comes before
   it, and `depth` is how far out on the stack it then is. */
static const struct waiting_function {
    const char *file;
    const char *function;
    size_t depth;
    const char *name;
    const char *description;
} waiting_functions[] = {
    {"*/threading.py", "_wait", 2, "threading.Barrier", "at a threading.Barrier"},
    {"*/threading.py", "wait", 1, "threading.Event", "for a threading.Event"},
    {"*/threading.py", "acquire", 1, "threading.Semaphore", "for a threading.Semaphore"},
    {"*/queue.py", "get", 1, "queue.Queue", "for an item of a queue.Queue"},
    {"*/queue.py", "put", 1, "queue.Queue", "for room in a queue.Queue"},
    {"*/queue.py", "join", 1, "queue.Queue", "for the items of a queue.Queue to be done"},
    {"*/concurrent/futures/_base.py", "result", 1, "Future", "for the result of a Future"},
    {"*/threading.py", "wait", 0, "threading.Condition", "on a threading.Condition"},
    {"*/threading.py", "_shutdown", 0, "threading.Thread", "for the other Python threads to end"},
};

static bool runs(const struct python_state *state, size_t depth, const char *file,
                 const char *function)
{
    if (depth >= state->frames.count)
        return false;
    const struct report_frame *place = &state->frames.items[depth].frame.place;
    return same_text(place->function, function) && python_code_of(place->file) == PYTHON_FRAMEWORK
           && fnmatch(file, place->file, 0) == 0;
}

static bool find_by_frames(const struct python_state *state, struct lock_wait *wait)
{
    bool on_condition = runs(state, 0, "*/threading.py", "wait");
    for (size_t i = 0; i < COUNT_OF(waiting_functions); i++) {
        const struct waiting_function *known = &waiting_functions[i];
        if ((on_condition || !known->depth)
            && runs(state, known->depth, known->file, known->function)) {
            wait->name = known->name;
            wait->description = known->description;
            return true;
        }
    }
    return false;
}

static bool find_join(const struct cpython *python, const python_states_t *states,
                      const struct python_state *state, ompd_addr_t active, struct lock_wait *wait)
{
    size_t depth = runs(state, 0, "*/threading.py", "_wait_for_tstate_lock") ? 1 : 0;
    if (!runs(state, depth, "*/threading.py", "join"))
        return false;
    ompd_addr_t self =
        object_referred_to(python, state->frames.items[depth].address, python->at.frame_locals);
    uint64_t ident = threading_ident(python, active, self);
    wait->holder = ident ? states_thread(states, ident) : NULL;
    wait->kind = wait->holder ? WAIT_JOIN : WAIT_PYTHON_LOCK;
    wait->name = "threading.Thread";
    wait->description = "for a threading.Thread to end";
    return true;
}

/* Whether the mutex that a thread is parked at lies within `object`, and not in its neighbour. */
static bool has_parked_thread(const struct cpython *python, ompd_addr_t object,
                              ompd_addr_t semaphore)
{
    if (python->minor < 13)
        return false;
    uint64_t offset = cpython_word(python, semaphore, -WORD) - object;
    return offset < MAX_LOCK_SIZE
           && offset < cpython_word(python, object_type(python, object), python->at.type_size);
}

/* Whether `object` is the lock that is waited for on `semaphore`. */
static bool try_object(const struct cpython *python, const python_states_t *states,
                       ompd_addr_t object, ompd_addr_t semaphore, struct lock_wait *wait)
{
    int64_t lock = python->at.object_size;
    if (object % WORD
        || (!has_parked_thread(python, object, semaphore)
            && cpython_word(python, object, lock) != semaphore))
        return false;
    if (object_is_a(python, object, "_thread.lock")) {
        wait->name = "threading.Lock";
        wait->description = "for a threading.Lock";
    } else if (object_is_a(python, object, "_thread.RLock")) {
        /* Its owner follows the lock, and no other thread can release it. */
        uint64_t owner = cpython_word(python, object, lock + WORD);
        wait->holder = owner ? states_thread(states, owner) : NULL;
        wait->kind = wait->holder ? WAIT_PYTHON_RLOCK : WAIT_PYTHON_LOCK;
        wait->name = "threading.RLock";
        wait->description = "for a threading.RLock";
    } else if (object_is_a(python, object, "_queue.SimpleQueue")) {
        wait->name = "queue.SimpleQueue";
        wait->description = "for an item of a queue.SimpleQueue";
    }
    return wait->name;
}

/* Nothing leads from a semaphore to its object, but the methods that wait keep `self` in a register
   or on the stack.  A word that is left over there does not lead to this semaphore. */
static bool find_object(const struct cpython *python, const python_states_t *states,
                        const struct snapshot *snapshot, struct lock_wait *wait)
{
    ompd_addr_t semaphore = wait->thread->wait.address;
    if (python->minor >= 13) {
        ompd_addr_t parked_at = cpython_word(python, semaphore, -WORD) & ~(ompd_addr_t)(WORD - 1);
        for (int64_t offset = python->at.object_size; offset < MAX_LOCK_SIZE; offset += WORD)
            if (try_object(python, states, parked_at - (uint64_t)offset, semaphore, wait))
                return true;
    }
    gompd_registers_t registers = {.size = sizeof registers};
    if (!ASK_HOST(snapshot->session, get_registers, wait->thread->lwp, &registers))
        return false;
    ompd_addr_t stack = stack_pointer_of(python->session, &registers);
    for (size_t i = 0; i < GOMPD_REGISTER_COUNT; i++)
        if (registers.known & BIT(i)
            && try_object(python, states, registers.value[i], semaphore, wait))
            return true;
    for (int64_t i = 0; i < SEARCHED_WORDS; i++)
        if (try_object(python, states, cpython_word(python, stack, i * WORD), semaphore, wait))
            return true;
    return false;
}

void lock_waits_copy(const struct cpython *python, const struct snapshot *snapshot,
                     const python_states_t *states, const gils_t *gils, ompd_addr_t active,
                     lock_waits_t *waits)
{
    struct map examined = {0};
    FOR_EACH (state, *states) {
        const struct seen_thread *thread = state->thread;
        if (!thread || !state->frames.count || state->may_be_borrowed
            || thread->wait.kind != gompd_wait_foreign || gils_have_waiter(gils, thread)
            || !map_add(&examined, thread->lwp))
            continue;
        struct lock_wait wait = {.thread = thread, .kind = WAIT_PYTHON_LOCK};
        if (find_join(python, states, state, active, &wait) || find_by_frames(state, &wait)
            || find_object(python, states, snapshot, &wait))
            VECTOR_ADD(*waits, wait);
    }
    map_clear(&examined, NULL);
}

/* Whether the interpreter itself has called sem_wait or one like it. */
static bool interpreter_waits(const struct cpython *python, const struct report_thread *thread)
{
    bool on_semaphore = false;
    FOR_EACH (frame, thread->frames) {
        if ((*frame)->origin != ORIGIN_SYSTEM)
            return on_semaphore && cpython_holds(python, (*frame)->pc);
        on_semaphore |= !(*frame)->function || strstr((*frame)->function, "sem_");
    }
    return false;
}

void lock_waits_describe(const struct cpython *python, const struct snapshot *snapshot,
                         const lock_waits_t *waits)
{
    FOR_EACH (found, *waits) {
        struct report_thread *thread = reported_thread(snapshot, found->thread);
        struct report_wait *wait = thread->wait;
        if (!wait || wait->kind == WAIT_GIL || thread->in_handler
            || !interpreter_waits(python, thread))
            continue;
        wait->kind = found->kind;
        wait->name = found->name;
        wait->description = found->description;
        wait->holder = found->holder ? (report_lwp_t)found->holder->lwp : 0;
        wait->checks_owner = found->kind == WAIT_PYTHON_RLOCK;
    }
}
