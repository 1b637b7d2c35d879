/* SPDX-License-Identifier: MIT */
#include "other_runtime.h"

#include "util/text.h"

bool other_runtime_has(const struct report *report, const struct report_thread *thread)
{
    return thread->runtime >= 0 && !report->runtimes.items[thread->runtime].is_libgomp;
}

bool other_runtime_is_running(const struct report *report, const struct report_thread *thread)
{
    return other_runtime_has(report, thread) && thread->frames.count
           && thread->frames.items[0]->runtime;
}

/* The innermost is taken: a body that has left by a tail call joins its own call to the one that
   started the region. */
const char *other_runtime_call(const struct report_thread *thread)
{
    const char *call = NULL;
    FOR_EACH (frame, thread->frames) {
        const char *name = (*frame)->function;
        if (!(*frame)->runtime || same_text(name, "__kmp_invoke_microtask"))
            break;
        /* The standard's names and GCC's are wrappers of the runtime's own, and say more. */
        if (name && (starts_with(name, "omp_") || starts_with(name, "GOMP_")))
            return name;
        if (name && starts_with(name, "__kmpc_")) {
            if (call)
                break;
            call = name;
        }
    }
    return call;
}
