/* SPDX-License-Identifier: MIT */
#include "crash.h"

#include <signal.h>
#include <string.h>

#include "fault.h"
#include "inspect/capture/directive.h"
#include "inspect/snapshot/memory.h"
#include "inspect/snapshot/runtimes.h"
#include "report/dying.h"
#include "runtime_error.h"
#include "util/text.h"

enum { MAX_ABORT_MESSAGE = 1024 };

/* glibc keeps the message of an abort for debuggers, in a mapping that starts with its size. */
static bool read_abort_message(const struct session *session, char text[MAX_ABORT_MESSAGE])
{
    ompd_addr_t message = word_at(session, symbol_in(session, NULL, "__abort_msg"));
    uint32_t size;
    if (!message || !session_read(session, message, sizeof size, 1, &size)
        || size < sizeof size + MAX_ABORT_MESSAGE
        || !session_read(session, message + sizeof size, 1, MAX_ABORT_MESSAGE, text))
        return false;
    size_t length = strnlen(text, MAX_ABORT_MESSAGE - 1);
    while (length && text[length - 1] == '\n')
        length--;
    text[length] = '\0';
    return length > 0;
}

/* Reads the message during the stop only so that the host keeps its page. */
void crash_copy(const struct snapshot *snapshot)
{
    inspect_process_t process = {0};
    char text[MAX_ABORT_MESSAGE];
    if (ASK_HOST(snapshot->session, get_process, &process) && process.signal == SIGABRT)
        read_abort_message(snapshot->session, text);
}

/* GCC gives the code that makes private copies the line of their directive. */
static const char *find_private_clauses(const struct snapshot *snapshot,
                                        const struct report_thread *thread, size_t struck)
{
    const struct report_frame *frame = dying_program_frame(thread, struck);
    const struct report_region *region = thread_region(snapshot->report, thread);
    const struct loaded_file *file = frame ? file_at(snapshot->session, frame->pc) : NULL;
    if (!file)
        return NULL;
    struct arena *arena = &snapshot->report->arena;
    const char *clauses = directive_private_clauses(arena, frame, file->modified_ns);
    if (!clauses && frame->owner && region && region->body
        && same_text(frame->function, region->body->function))
        clauses = directive_private_clauses(arena, region->body, file->modified_ns);
    return clauses;
}

static void describe_signal(const struct snapshot *snapshot, const struct seen_thread *seen,
                            struct report_crash *crash)
{
    struct report *report = snapshot->report;
    const struct report_thread *thread = reported_thread(snapshot, seen);
    char text[MAX_ABORT_MESSAGE];
    crash->frame = fault_find(snapshot, seen);
    if (crash->frame < 0)
        return;
    /* The signal may have come from outside, long after a message that a handler got over. */
    if (report->signal == SIGABRT && dying_calls_abort(thread, (size_t)crash->frame)
        && read_abort_message(snapshot->session, text))
        crash->abort_message = report_copy(report, text);
    if (thread->stack && thread->stack->pointer <= thread->stack->start)
        crash->private_clauses = find_private_clauses(snapshot, thread, (size_t)crash->frame);
}

void crash_describe(const struct snapshot *snapshot, struct symbolizer *symbolizer)
{
    struct report *report = snapshot->report;
    struct report_crash crash = {.frame = REPORT_NONE};
    FOR_EACH (thread, snapshot->threads) {
        if (thread_crashed(report, reported_thread(snapshot, thread)))
            describe_signal(snapshot, thread, &crash);
        if (!crash.runtime_error)
            crash.runtime_error = runtime_error_read(snapshot, symbolizer, thread);
    }
    if (report->signal || crash.runtime_error)
        report->crash = arena_duplicate(&report->arena, &crash, 1, sizeof crash);
}
