/* SPDX-License-Identifier: MIT */
#include "threading.h"

#include "objects.h"

ompd_addr_t threading_find_active(const struct cpython *python)
{
    ompd_addr_t modules =
        cpython_word(python, states_main_interpreter(python), python->at.interpreter_modules);
    return object_attribute(python, dict_find(python, modules, "threading"), "_active");
}

void threading_copy_names(const struct cpython *python, const struct snapshot *snapshot,
                          const python_states_t *states, ompd_addr_t active)
{
    struct map by_ident = {0};
    FOR_EACH (state, *states)
        if (state->thread && state->in_main_interpreter)
            map_put(&by_ident, state->ident, state->thread);
    struct map named = {0}; /* a damaged dictionary may list one thread again and again */
    struct dict threads = dict_open(python, active);
    for (uint64_t i = 0; threads.has_hashes && i < threads.count; i++) {
        struct dict_entry entry = dict_entry(python, &threads, i);
        const struct seen_thread *thread = entry.value ? map_get(&by_ident, entry.hash) : NULL;
        if (thread && map_add(&named, thread->lwp))
            reported_thread(snapshot, thread)->python_name = object_text(
                python, &snapshot->report->arena, object_attribute(python, entry.value, "_name"));
    }
    map_clear(&named, NULL);
    map_clear(&by_ident, NULL);
}

uint64_t threading_ident(const struct cpython *python, ompd_addr_t active, ompd_addr_t object)
{
    struct dict threads = dict_open(python, active);
    for (uint64_t i = 0; object && i < threads.count; i++) {
        struct dict_entry entry = dict_entry(python, &threads, i);
        if (entry.value == object)
            return entry.hash;
    }
    return 0;
}
