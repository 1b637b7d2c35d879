/* SPDX-License-Identifier: MIT */
#include "python.h"

#include "report/python.h"
#include "util/text.h"

static const char *gil_remedy(const struct report_thread *holder)
{
    if (thread_wait_has(holder, FOR_LOCK))
        return "Release the GIL before waiting for the lock (Py_BEGIN_ALLOW_THREADS, "
               "py::gil_scoped_release, Cython's `with nogil`), or do not call into Python while "
               "holding the lock.";
    return "Release the GIL before starting or waiting for threads that call into Python: "
           "py::call_guard<py::gil_scoped_release>() in pybind11, `with nogil` in Cython, "
           "Py_BEGIN_ALLOW_THREADS in C, CDLL in place of PyDLL in ctypes.";
}

/* Gives the holder of the GIL, if the cycle passes through it. */
static const struct report_thread *word_gil_cycle(struct wording *wording,
                                                  const struct finding *finding)
{
    struct report *report = wording->report;
    FOR_EACH (thread, finding->threads) {
        if (!thread_waits(*thread, WAIT_GIL))
            continue;
        const struct report_thread *holder = thread_holder(report, *thread);
        const char *headline =
            SAY("%s holds the GIL, and waits for %s", say_thread(report, holder),
                finding->threads.count > 2 ? "a thread that is held up by one that wants it"
                : finding->waiters.count   ? "threads that want it"
                                           : "a thread that wants it");
        wording->remedy = gil_remedy(holder);
        if (holder == *thread) {
            headline =
                SAY("%s asks for the GIL, which it holds already", say_thread(report, holder));
            wording->remedy = "Take the GIL with PyGILState_Ensure, which allows for that, and do "
                              "not restore a thread state that was never saved.";
        }
        if (wording->headline)
            wording->headline = headline;
        return holder;
    }
    return NULL;
}

/* The holder waits for no thread in particular, and one that might wake it wants the GIL. */
static const struct report_thread *word_gil_kept(struct wording *wording,
                                                 const struct finding *finding)
{
    struct report *report = wording->report;
    FOR_EACH (thread, finding->threads) {
        const struct report_thread *holder =
            thread_waits(*thread, WAIT_GIL) ? thread_holder(report, *thread) : NULL;
        if (!holder || !holder->wait || holder->wait->holder
            || thread_wait_has(holder, IN_OPENMP | FOR_LOCK))
            continue;
        wording->headline =
            SAY("%s holds the GIL and waits %s, and %s, which might wake it, wants "
                "the GIL",
                say_thread(report, holder), say_wait(holder), say_thread(report, *thread));
        wording->message = SAY("%s.", wording->headline);
        wording->remedy = gil_remedy(holder);
        return holder;
    }
    return NULL;
}

/* One that has a Python line, and if possible waits for something other than its team. */
static const struct report_thread *choose_thread(const struct report *report,
                                                 const struct finding *finding)
{
    const struct report_thread *chosen = NULL;
    /* Those that might release a stall are not where it is. */
    const threads_t *stuck =
        finding->kind == FINDING_OUTSIDE_RELEASE ? &finding->waiters : &finding->threads;
    FOR_EACH (thread, *stuck) {
        if (!python_user_frame(report, *thread))
            continue;
        if (!thread_wait_has(*thread, FOR_TEAM))
            return *thread;
        chosen = chosen ? chosen : *thread;
    }
    return chosen;
}

/* A worker's stack does not lead to its primary's if JIT code, such as numba's, has cut that. */
static void word_primary(struct wording *wording, const struct report_thread *worker)
{
    struct report *report = wording->report;
    const struct report_region *region = thread_region(report, worker);
    const struct report_thread *primary =
        region ? report_find_thread(report, region->primary) : NULL;
    const struct report_frame *line = primary ? python_user_frame(report, primary) : NULL;
    if (!line || python_user_frame(report, worker))
        return;
    const char *clause = SAY("%s, which started the region, is%s", say_thread(report, primary),
                             say_frame(report, line));
    if (wording->headline)
        wording->headline = SAY("%s; %s", wording->headline, clause);
    wording->message = SAY("%s In Python, %s.", wording->message, clause);
}

/* Python catches SIGINT in every program, so that a handler is installed says little. */
static void word_handler(struct wording *wording, const struct finding *finding)
{
    FOR_EACH (thread, finding->waiters)
        if (thread_wait_has(*thread, HANDLER_MAY_END) && !thread_waits(*thread, WAIT_PYTHON_LOCK))
            return;
    wording->remedy = "Unless the program waits for a signal, such as Ctrl-C or one that it "
                      "catches with signal.signal, this is a deadlock.";
}

void word_python(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    if (report->python && finding_topic(finding->kind) == TOPIC_CRASH && finding->threads.count)
        word_primary(wording, finding->threads.items[0]);
    if (!report->python || finding_topic(finding->kind) != TOPIC_HANG)
        return;
    if (finding->kind == FINDING_OUTSIDE_RELEASE && finding->reason == REASON_HANDLER)
        word_handler(wording, finding);
    if (finding->kind == FINDING_OUTSIDE_RELEASE && wording->is_explained)
        return;
    const struct report_thread *thread = NULL;
    if (finding->kind == FINDING_WAIT_CYCLE)
        thread = word_gil_cycle(wording, finding);
    if (finding->kind == FINDING_BLOCKED_FOREVER)
        thread = word_gil_kept(wording, finding);
    if (!thread || !python_user_frame(report, thread))
        thread = choose_thread(report, finding);
    const struct report_frame *line = thread ? python_user_frame(report, thread) : NULL;
    if (!line)
        return;
    const struct report_frame *test = python_test_frame(report, thread);
    const char *place = say_frame(report, line);
    if (test && test != line)
        place =
            SAY("%s, under %s at %s:%u", place, test->function, path_base(test->file), test->line);
    if (wording->headline)
        wording->headline = SAY("%s,%s", wording->headline, place);
    wording->message =
        SAY("%s In Python, %s is%s.", wording->message, say_thread(report, thread), place);
    const struct report_frame *fork = python_fork_frame(thread);
    if (fork && finding->kind == FINDING_FORK_AFTER_PARALLEL)
        wording->message = SAY("%s The fork was%s.", wording->message, say_frame(report, fork));
}
