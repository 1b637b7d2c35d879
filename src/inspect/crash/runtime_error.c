/* The message has gone to a stream, but it can be made again.  gomp_fatal takes a format and its
   arguments, and calls exit through gomp_vfatal, unless that is inlined.  Its caller's code has the
   format's address, and its own frame has the arguments.
   SPDX-License-Identifier: MIT */
#include "runtime_error.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "inspect/flow/flow.h"
#include "inspect/frames/stacks.h"
#include "inspect/snapshot/memory.h"
#include "inspect/snapshot/runtimes.h"
#include "report/dying.h"
#include "util/text.h"

enum {
    MAX_EXIT_DEPTH = 256,
    MAX_FATAL_FRAMES = 2,
    MAX_FRAME_SIZE = 1024,
    MAX_TEXT = 256,
    WORD = 8,
    SMALLEST_PAGE = 4096,
    REGISTER_ARGUMENTS = 5 /* after the format; aarch64 has two more */
};

static const char *read_text(const struct snapshot *snapshot, ompd_addr_t address)
{
    char text[MAX_TEXT];
    for (size_t i = 0; i < sizeof text; i++) {
        if (!session_read(snapshot->session, address + i, 1, 1, &text[i]))
            break;
        if (!text[i])
            return i ? report_copy(snapshot->report, text) : NULL;
        if (iscntrl((unsigned char)text[i]) && text[i] != '\n')
            break;
    }
    return NULL;
}

/* Where a function with variable arguments has saved those that came in registers, or 0.  Its
   va_list is known by its pointer to those on the stack, which begin at `top`. */
static ompd_addr_t find_arguments(const struct session *session, ompd_addr_t bottom,
                                  ompd_addr_t top)
{
    enum { AARCH64_SAVED = 7 };
    for (ompd_addr_t at = bottom; top - bottom <= MAX_FRAME_SIZE && at + WORD < top; at += WORD) {
        ompd_addr_t next = word_at(session, at + WORD);
        if (word_at(session, at) != top)
            continue;
        if (same_text(session->architecture, "x86_64") && next > bottom && next < top)
            return next + WORD;
        if (same_text(session->architecture, "aarch64") && next == top)
            return top - AARCH64_SAVED * (ompd_addr_t)WORD;
    }
    return 0;
}

/* Serves the conversions that libgomp's messages have.  What is not known is shown as "?". */
static const char *fill_in(const struct snapshot *snapshot, const char *format,
                           ompd_addr_t arguments)
{
    struct report *report = snapshot->report;
    const char *text = "";
    for (size_t used = 0;; used++) {
        size_t plain = strcspn(format, "%");
        text = report_format(report, "%s%.*s", text, (int)plain, format);
        if (!format[plain])
            return text;
        const char *kind = format + plain + 1 + strspn(format + plain + 1, "lz");
        bool is_wide = kind > format + plain + 1;
        uint64_t value;
        const char *piece = NULL;
        if (!*kind || !strchr("sudp", *kind))
            return report_format(report, "%s...", text);
        if (arguments && used < REGISTER_ARGUMENTS
            && session_read(snapshot->session, arguments + used * WORD, WORD, 1, &value)) {
            if (*kind == 's')
                piece = read_text(snapshot, value);
            else if (*kind == 'p')
                piece = report_format(report, "%#" PRIx64, value);
            else if (*kind == 'u')
                piece = report_format(report, "%" PRIu64, is_wide ? value : (uint32_t)value);
            else
                piece =
                    report_format(report, "%" PRId64, is_wide ? (int64_t)value : (int32_t)value);
        }
        text = report_format(report, "%s%s", text, piece ? piece : "?");
        format = kind + 1;
    }
}

static void classify(const struct snapshot *snapshot, const char *format, ompd_addr_t arguments,
                     struct report_runtime_error *error)
{
    static const int thread_errors[] = {EAGAIN, ENOMEM, EPERM, ENOSYS, EINVAL};
    uint64_t first = arguments ? word_at(snapshot->session, arguments) : 0;
    if (starts_with(format, "Thread creation failed")) {
        const char *reason = read_text(snapshot, first);
        error->failure = RUNTIME_FAILURE_THREAD;
        for (size_t i = 0; i < COUNT_OF(thread_errors); i++)
            if (same_text(reason, strerror(thread_errors[i])))
                error->error = thread_errors[i];
    } else if (starts_with(format, "Out of memory allocating %lu")) {
        error->failure = RUNTIME_FAILURE_MEMORY;
        error->bytes = first ? (int64_t)MIN(first, INT64_MAX) : REPORT_NONE;
    }
}

/* `index` is the machine frame that has called exit. */
static void read_message(const struct snapshot *snapshot, struct flow *flow,
                         const struct seen_thread *thread, uint64_t index,
                         struct report_runtime_error *error)
{
    const struct session *session = snapshot->session;
    for (uint64_t i = index; i < index + MAX_FATAL_FRAMES; i++) {
        gompd_frame_t fatal;
        gompd_frame_t caller;
        if (!session_frame(session, thread->lwp, i, &fatal)
            || !session_frame(session, thread->lwp, i + 1, &caller))
            return;
        ompd_addr_t arguments = find_arguments(session, fatal.sp, caller.sp);
        uint64_t address;
        if (!arguments || !flow_constant_argument(flow, caller.pc, 0, &address)
            || file_at(session, address) != file_at(session, caller.pc))
            continue;
        const char *format = read_text(snapshot, address);
        if (format) {
            error->message = fill_in(snapshot, format, arguments);
            classify(snapshot, format, arguments, error);
            return;
        }
    }
}

/* Without OMP_STACKSIZE it is the C library's default, which a worker that was made shows. */
static int64_t worker_stack_size(const struct snapshot *snapshot, report_index_t runtime)
{
    const struct report *report = snapshot->report;
    int64_t size = report_icv_number(report, runtime, NULL, "stacksize-var");
    if (size > 0)
        return size;
    FOR_EACH (thread, snapshot->threads) {
        enum role role = reported_thread(snapshot, thread)->role;
        inspect_mapping_t stack;
        inspect_mapping_t guard;
        if ((role == ROLE_POOL_WORKER || role == ROLE_NESTED_WORKER) && thread->runtime == runtime
            && snapshot_mapping(snapshot, thread->sp, &stack)
            && snapshot_mapping(snapshot, stack.start - 1, &guard)
            && guard.flags & INSPECT_MAPPING_NO_ACCESS && thread->info.pthread > stack.start
            && stack.end - thread->info.pthread < 2 * (uint64_t)SMALLEST_PAGE)
            return (int64_t)(stack.end - stack.start);
    }
    return report->stack_limit;
}

/* A new worker is known to libgomp only once it has run.  Until then only its start routine tells,
   and nothing says which team it is for. */
static int32_t count_threads_made(const struct snapshot *snapshot,
                                  const struct report_thread *starter)
{
    const struct report *report = snapshot->report;
    const struct report_region *region = thread_region(report, starter);
    if (!region || !region->in_transition)
        return REPORT_NONE;
    int32_t joined = 0;
    FOR_EACH (lwp, region->members)
        joined += *lwp != 0;
    int32_t starting = 0;
    int32_t pooled = 0;
    FOR_EACH (seen, snapshot->threads) {
        const struct report_thread *thread = reported_thread(snapshot, seen);
        const struct loaded_file *file = file_at(snapshot->session, seen->start_routine);
        bool is_outsider = thread->runtime < 0 && thread->lwp != report->pid;
        if (is_outsider && !seen->start_routine && !dying_program_frame(thread, 0))
            return REPORT_NONE;
        pooled += thread->pool >= 0 && thread->pool == starter->pool;
        starting += is_outsider ? file && file->origin == ORIGIN_OPENMP
                                : thread->pool < 0 && thread->role == ROLE_POOL_WORKER;
    }
    FOR_EACH (other, report->regions)
        if (other != region && other->in_transition)
            return REPORT_NONE;
    return starting + (region->level == 1 ? MAX(pooled, joined) : joined);
}

/* A team that is still forming has no record of its body, but the entry point that starts it has
   yet to call that. */
static void find_body(struct symbolizer *symbolizer, struct flow *flow,
                      const struct seen_thread *seen, uint64_t index)
{
    const struct snapshot *snapshot = symbolizer->snapshot;
    const struct report_thread *thread = reported_thread(snapshot, seen);
    struct report_region *region =
        thread->region < 0 ? NULL : &snapshot->report->regions.items[thread->region];
    for (; region && region->in_transition && !region->body && index < MAX_EXIT_DEPTH; index++) {
        report_index_t at = stacks_index(snapshot, seen, (ompd_word_t)index);
        struct flow_argument arguments[FLOW_ARGUMENT_COUNT];
        if (at < 0 || !thread->frames.items[at]->runtime)
            return;
        if (!starts_with(thread->frames.items[at]->function, "GOMP_parallel")
            || !flow_arguments(flow, seen->lwp, index, 0, arguments) || arguments[0].size != WORD)
            continue;
        const struct report_frame *body = symbolizer_entry(symbolizer, arguments[0].value);
        if (body && body->module && !body->runtime) {
            region->body = body;
            region->function = body->owner;
            region->file = body->file;
            region->line = body->line;
        }
    }
}

/* A compiler makes no tail call to exit, so the caller is never a body that has left the stack. */
static bool is_libgomps(const struct snapshot *snapshot, const struct report_frame *frame)
{
    FOR_EACH (runtime, snapshot->session->runtimes)
        if (frame->runtime && runtime->is_libgomp && same_text(runtime->path, frame->module))
            return true;
    return false;
}

const struct report_runtime_error *runtime_error_read(const struct snapshot *snapshot,
                                                      struct symbolizer *symbolizer,
                                                      const struct seen_thread *seen)
{
    struct report *report = snapshot->report;
    const struct report_thread *thread = reported_thread(snapshot, seen);
    report_index_t exit_frame = dying_exit_frame(thread);
    size_t caller = (size_t)exit_frame + 1;
    if (exit_frame < 0 || caller == thread->frames.count
        || !is_libgomps(snapshot, thread->frames.items[caller]))
        return NULL;
    struct report_runtime_error error = {.thread = thread->lwp,
                                         .threads_made = REPORT_NONE,
                                         .bytes = REPORT_NONE,
                                         .worker_stack = REPORT_NONE};
    uint64_t index = 0;
    while (index < MAX_EXIT_DEPTH
           && stacks_index(snapshot, seen, (ompd_word_t)index) != (report_index_t)caller)
        index++;
    struct flow *flow = flow_open(snapshot->session);
    if (index < MAX_EXIT_DEPTH)
        read_message(snapshot, flow, seen, index, &error);
    find_body(symbolizer, flow, seen, index);
    report_append(report, &report->warnings, report_copy(report, flow_complaint(flow)));
    flow_close(flow);
    if (error.failure == RUNTIME_FAILURE_THREAD) {
        error.worker_stack = worker_stack_size(snapshot, thread->runtime);
        error.threads_made = count_threads_made(snapshot, thread);
    }
    return arena_duplicate(&report->arena, &error, 1, sizeof error);
}
