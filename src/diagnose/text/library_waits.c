/* SPDX-License-Identifier: MIT */
#include "library_waits.h"

static const char *const remedies[WAIT_KIND_COUNT] = {
    [WAIT_RWLOCK] =
        "Release a read-write lock before taking it again or waiting for other threads, and take "
        "locks in the same order in every thread. A reader cannot become a writer while it holds "
        "the lock: it would wait for itself.",
    [WAIT_ONCE] =
        "A static's initializer, and a function given to call_once or pthread_once, keeps out "
        "every other thread that comes to it. It must not wait for them at a barrier or lock, "
        "start a region that comes to it, or come to itself. Have it run before the region.",
    [WAIT_STDIO] =
        "A stream stays locked from flockfile to funlockfile, and while a call on it is under "
        "way. Do not wait for other threads meanwhile, and lock streams in the same order in "
        "every thread.",
    [WAIT_ALLOCATOR] =
        "The allocator keeps its lock only within a call. Look for what has cut one short: a "
        "signal handler, a longjmp, a cancelled thread, or damage to the heap.",
    [WAIT_LOADER] =
        "The loader keeps its lock while a library's constructors or destructors run, and other "
        "threads need it for dlopen, dlsym and their first thread_local object. Start no region "
        "and wait for no thread there: move that work to a function that is called afterwards.",
    [WAIT_FORTRAN_IO] =
        "A unit stays locked for a whole I/O statement, with every function in its list. Call "
        "such a function before the statement, and put its result in the list.",
    [WAIT_CONDITION] =
        "Find the thread that was to signal it. A signal that comes before the wait is lost, so "
        "test the condition under the mutex before each wait.",
    [WAIT_SEMAPHORE] = "Find the thread that was to post it, and the path on which it does not.",
    [WAIT_PTHREAD_BARRIER] =
        "As many threads must arrive as the barrier was made for. Look for a member that passes "
        "it by, and for a team that is smaller than was asked for.",
    [WAIT_FUTURE] =
        "Find the thread that was to set the promise. libgomp runs no tasks in a thread that "
        "waits for a future, so do not leave that to a task or to the same team.",
    [WAIT_LATCH] =
        "As many arrivals must come as the count was set to. Look for a member that passes it "
        "by, and for a team that is smaller than was asked for.",
};

const char *library_remedy(const threads_t *threads)
{
    FOR_EACH (thread, *threads)
        if ((*thread)->wait && remedies[(*thread)->wait->kind])
            return remedies[(*thread)->wait->kind];
    return NULL;
}
