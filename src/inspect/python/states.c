/* SPDX-License-Identifier: MIT */
#include "states.h"

#include "inspect/libc/descriptors.h"

enum { MAX_STATES = 1 << 17 };

/* Before 2.34, glibc describes its descriptor only in a symbol table that is mostly stripped.  The
   first is x86-64's, and the second that of the other 64-bit machines. */
static const struct descriptor_layout usual_layouts[] = {{.links = 704, .id = 720},
                                                         {.links = 192, .id = 208}};

static const struct seen_thread *thread_of_ident(const struct snapshot *snapshot, uint64_t ident)
{
    const struct seen_thread *thread = NULL;
    for (size_t i = 0; !thread && i < COUNT_OF(usual_layouts); i++)
        thread = descriptor_thread(snapshot, &usual_layouts[i], ident);
    return thread;
}

/* The LWP that Python notes from 3.11 is the parent's after a fork that it was not told of. */
static struct seen_thread *find_thread(const struct cpython *python,
                                       const struct snapshot *snapshot,
                                       const struct python_state *state)
{
    struct seen_thread *noted = NULL;
    if (python->at.thread_lwp)
        noted =
            snapshot_thread(snapshot, cpython_word(python, state->address, python->at.thread_lwp));
    /* A tick has only a few threads, and each other's descriptor would cost it a page. */
    if (!noted && snapshot->is_tick) {
        FOR_EACH (thread, snapshot->threads)
            if (thread->info.pthread && thread->info.pthread == state->ident)
                return thread;
        if (cpython_word(python, state->address, python->at.thread_next)) /* else the main one */
            return NULL;
    }
    const struct seen_thread *described =
        noted || !state->ident ? NULL : thread_of_ident(snapshot, state->ident);
    return described ? snapshot_thread(snapshot, described->inner_lwp) : noted;
}

ompd_addr_t states_gil(const struct cpython *python, ompd_addr_t interpreter)
{
    const struct python_fields *at = &python->at;
    return at->runtime_gil ? python->runtime + (uint64_t)at->runtime_gil
                           : cpython_word(python, interpreter, at->interpreter_gil);
}

/* A thread needs one state in an interpreter.  It makes more in order to hand them to others, as
   with PyThreadState_New before a parallel region.  Those from `first` on are one interpreter's. */
static void mark_lent_states(python_states_t *states, size_t first)
{
    struct map by_thread = {0};
    for (size_t i = first; i < states->count; i++) {
        struct python_state *state = &states->items[i];
        if (!state->thread)
            continue;
        struct python_state *other = map_get(&by_thread, state->thread->lwp);
        if (other)
            other->may_be_borrowed = state->may_be_borrowed = true;
        else
            map_put(&by_thread, state->thread->lwp, state);
    }
    map_clear(&by_thread, NULL);
}

static bool list_threads(const struct cpython *python, const struct snapshot *snapshot,
                         ompd_addr_t interpreter, struct map *seen, python_states_t *states)
{
    const struct python_fields *at = &python->at;
    bool is_main = !cpython_word(python, interpreter, at->interpreter_next);
    ompd_addr_t gil = states_gil(python, interpreter);
    for (ompd_addr_t address = cpython_word(python, interpreter, at->interpreter_threads); address;
         address = cpython_word(python, address, at->thread_next)) {
        if (states->count == MAX_STATES || !map_add(seen, address)
            || cpython_word(python, address, at->thread_interpreter) != interpreter)
            return false;
        struct python_state state = {.address = address,
                                     .gil = gil,
                                     .ident = cpython_word(python, address, at->thread_ident),
                                     .in_main_interpreter = is_main,
                                     .may_be_borrowed = !is_main && python->minor < 13};
        state.thread = find_thread(python, snapshot, &state);
        VECTOR_ADD(*states, state);
    }
    return true;
}

bool states_list(const struct cpython *python, const struct snapshot *snapshot,
                 python_states_t *states)
{
    struct map seen = {0};
    bool is_sound = true;
    ompd_addr_t interpreter =
        cpython_word(python, python->runtime, python->at.runtime_interpreters);
    for (size_t i = 0; interpreter && is_sound; i++) {
        size_t first = states->count;
        is_sound =
            i < MAX_INTERPRETERS && list_threads(python, snapshot, interpreter, &seen, states);
        mark_lent_states(states, first);
        interpreter = cpython_word(python, interpreter, python->at.interpreter_next);
    }
    map_clear(&seen, NULL);
    return is_sound;
}

void states_clear(python_states_t *states)
{
    FOR_EACH (state, *states)
        free(state->frames.items);
    free(states->items);
    *states = (python_states_t){0};
}

struct seen_thread *states_thread(const python_states_t *states, uint64_t ident)
{
    FOR_EACH (state, *states)
        if (state->ident == ident && state->thread)
            return state->thread;
    return NULL;
}

ompd_addr_t states_main_interpreter(const struct cpython *python)
{
    ompd_addr_t last = 0;
    ompd_addr_t next = cpython_word(python, python->runtime, python->at.runtime_interpreters);
    for (size_t i = 0; next && i < MAX_INTERPRETERS; i++) {
        last = next;
        next = cpython_word(python, last, python->at.interpreter_next);
    }
    return last;
}
