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

void word_recursive_io(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    const struct report_thread *thread = finding->threads.items[0];
    const struct report_wait *wait = thread->wait;
    const char *inner = say_frame(report, wait->site ? wait->site : frames_top(thread));
    const char *outer =
        wait->held_from ? SAY("the one%s", say_frame(report, wait->held_from)) : "another";
    wording->headline = SAY("recursive I/O: the I/O statement%s runs inside %s, on %s", inner,
                            outer, wait->name ? wait->name : "the same unit");
    wording->message = SAY("%s. A statement keeps its unit locked until it ends, so %s waits for "
                           "itself.",
                           wording->headline, say_thread(report, thread));
    show_threads(wording, &finding->threads);
    if (wait->held_from)
        show_line(wording, SAY("it holds that unit for the statement%s",
                               say_frame(report, wait->held_from)));
    show_threads(wording, &finding->waiters);
    wording->remedy = "Call the function before the outer statement, and put its result in the "
                      "list. Or have it write to another unit, such as error_unit.";
}

/* " in malloc, called in fill at x.c:9". */
static const char *say_interrupted(struct report *report, const struct report_thread *thread)
{
    struct report_thread rest = *thread;
    size_t handler = MIN(frames_signal_index(thread) + 1, thread->frames.count);
    rest.frames.items += handler;
    rest.frames.count -= handler;
    rest.python_frames.count = 0;
    const char *place = say_frame(report, frames_top(&rest));
    const char *call = say_library_call(report, &rest);
    return call ? SAY(" in %s, called%s", call, place) : place;
}

void word_blocked_in_handler(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    const struct report_thread *thread = finding->threads.items[0];
    const char *start = SAY("%s waits %s in %s", say_thread(report, thread), say_wait(thread),
                            say_handler(report, thread));
    const char *interrupted = say_interrupted(report, thread);
    if (thread->wait->holder) {
        wording->headline = SAY("%s, and holds it itself", start);
        wording->message = SAY("%s. The code that was interrupted cannot release it until the "
                               "handler returns.",
                               wording->headline);
    } else {
        wording->headline = start;
        wording->message = SAY("%s. The lock records no holder. If the code that was interrupted "
                               "holds it, it cannot release it until the handler returns.",
                               start);
    }
    show_threads(wording, &finding->threads);
    if (*interrupted)
        show_line(wording, SAY("the signal interrupted it%s", interrupted));
    if (thread->wait->held_from)
        show_line(wording, SAY("it took the lock%s", say_frame(report, thread->wait->held_from)));
    show_threads(wording, &finding->waiters);
    wording->remedy =
        "A handler may call only async-signal-safe functions: not malloc, stdio or anything else "
        "that takes a lock. Have it set a flag, or block the signal in every thread and take it "
        "with sigwait in a thread of its own.";
}

void show_readers(struct wording *wording, const threads_t *threads)
{
    struct report *report = wording->report;
    FOR_EACH (thread, *threads) {
        const struct report_wait *wait = (*thread)->wait;
        if (wait->readers > 0) {
            show_line(wording, SAY("%s has %d %s, which glibc counts but does not name",
                                   wait->name ? wait->name : "the lock", wait->readers,
                                   by_count((size_t)wait->readers, "reader", "readers")));
            return;
        }
    }
}
