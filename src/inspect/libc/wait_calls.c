/* SPDX-License-Identifier: MIT */
#include "wait_calls.h"

#include <string.h>

#include "util/numbers.h"
#include "util/text.h"

static const struct wait_call calls[] = {
    {.name = "pthread_cond_", .kind = WAIT_CONDITION},
    {.name = "pthread_rwlock_rd", .kind = WAIT_RWLOCK},
    {.name = "pthread_rwlock_timedrd", .kind = WAIT_RWLOCK},
    {.name = "pthread_rwlock_clockrd", .kind = WAIT_RWLOCK},
    {.name = "pthread_rwlock_", .kind = WAIT_RWLOCK, .is_writer = true},
    {.name = "sem_wait", .kind = WAIT_SEMAPHORE},
    {.name = "sem_timedwait", .kind = WAIT_SEMAPHORE},
    {.name = "sem_clockwait", .kind = WAIT_SEMAPHORE},
    {.name = "pthread_barrier_wait", .kind = WAIT_PTHREAD_BARRIER},
    {.name = "pthread_once", .kind = WAIT_ONCE},
    {.name = "__cxa_guard_acquire", .kind = WAIT_ONCE, .is_local = true},
    {.name = "::_M_futex_wait_until", .kind = WAIT_FUTURE, .is_local = true},
    {.name = "std::latch::", .kind = WAIT_LATCH, .is_local = true},
    {.name = "std::__atomic_semaphore::", .kind = WAIT_SEMAPHORE, .is_local = true},
    {.name = "std::__tree_barrier<", .kind = WAIT_PTHREAD_BARRIER, .is_local = true},
};

/* Whole names, after any underscores and glibc's own prefixes. */
static bool is_allocator(const char *function)
{
    static const char *const prefixes[] = {"GI_", "libc_", "int_", "mid_"};
    static const char *const names[] = {
        "malloc",     "free",           "cfree",         "calloc",     "realloc",
        "memalign",   "posix_memalign", "aligned_alloc", "arena_get2", "malloc_fork_lock_parent",
        "malloc_trim"};
    function += strspn(function, "_");
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(function, prefixes[i])) {
            function += strlen(prefixes[i]);
            function += strspn(function, "_");
        }
    return text_is_among(function, names, COUNT_OF(names));
}

/* In a static program only names tell the libraries' code from the program's. */
static bool is_librarys(const struct report_frame *frame)
{
    const char *name = frame->function;
    return frame->origin == ORIGIN_SYSTEM
           || (name
               && (name[0] == '_' || strstr(name, "std::") || strstr(name, "futex")
                   || same_text(name, "syscall")));
}

/* The innermost match counts, and none beyond the program's own code: a function that pthread_once
   has called may wait for anything. */
const struct wait_call *wait_calls_find(const struct report_thread *thread)
{
    static const struct wait_call allocator = {.kind = WAIT_ALLOCATOR};
    FOR_EACH (each, thread->frames) {
        const struct report_frame *frame = *each;
        if (frame->is_signal_frame)
            break;
        if (frame->function && is_allocator(frame->function))
            return &allocator;
        for (size_t i = 0; frame->function && i < COUNT_OF(calls); i++) {
            const char *found = strstr(frame->function, calls[i].name);
            if (found && (is_librarys(frame) || found == frame->function))
                return &calls[i];
        }
        if (!is_librarys(frame))
            break;
    }
    return NULL;
}
