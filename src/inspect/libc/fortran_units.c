/* The compiler describes each READ, WRITE or PRINT in a block on the stack, with its unit, file and
   line.  The library adds a pointer to its record of the unit once it has locked that.  So the
   statement that holds a lock can be found, even without debug information.
   SPDX-License-Identifier: MIT */
#include "fortran_units.h"

#include <inttypes.h>
#include <string.h>

#include "frame_memory.h"
#include "inspect/frames/stacks.h"
#include "inspect/snapshot/memory.h"
#include "inspect/snapshot/runtimes.h"
#include "report/frames.h"
#include "util/text.h"

/* Offsets in the block, on 64-bit targets.  They are part of libgfortran.so.5's interface. */
enum { BLOCK_UNIT = 4, BLOCK_FILE = 8, BLOCK_LINE = 16, BLOCK_RECORD = 280 };
enum { MAX_LOCK_OFFSET = 512 /* in a record, which begins with the unit's number */ };
enum { MAX_SEARCHED_BYTES = 1 << 20, MAX_SEARCHED_FRAMES = 256, MAX_FILE_NAME = 1024 };

struct statement {
    int32_t unit;
    uint32_t line;
    ompd_addr_t file;
    report_index_t frame; /* the innermost of the report's that shares its machine frame */
};

typedef VECTOR(struct statement) statements_t;

/* A statically linked one is known by its functions. */
static bool is_libgfortrans(const struct report_frame *frame)
{
    static const char *const lockers[] = {"_gfortran", "get_gfc_unit", "data_transfer_init"};
    for (size_t i = 0; i < COUNT_OF(lockers); i++)
        if (starts_with(frame->function, lockers[i]))
            return true;
    return frame->module && starts_with(path_base(frame->module), "libgfortran");
}

static bool is_called_by_libgfortran(const struct report_thread *thread)
{
    FOR_EACH (frame, thread->frames) {
        if (is_libgfortrans(*frame))
            return true;
        const char *function = (*frame)->function;
        if ((*frame)->is_signal_frame
            || !(module_is_c_library((*frame)->module)
                 || (function && (strstr(function, "mutex_lock") || strstr(function, "lll_lock")))))
            break;
    }
    return false;
}

static bool read_place(const struct session *session, ompd_addr_t block,
                       struct statement *statement)
{
    statement->file = word_at(session, block + BLOCK_FILE);
    return file_at(session, statement->file)
           && session_read(session, block + BLOCK_UNIT, sizeof(int32_t), 1, &statement->unit)
           && session_read(session, block + BLOCK_LINE, sizeof(int32_t), 1, &statement->line)
           && statement->line;
}

/* False unless the block at `block` is that of a statement which has locked `lock`. */
static bool read_statement(const struct session *session, ompd_addr_t block, ompd_addr_t lock,
                           struct statement *statement)
{
    ompd_addr_t record = word_at(session, block + BLOCK_RECORD);
    int32_t unit;
    return record < lock && lock - record <= MAX_LOCK_OFFSET
           && session_read(session, record, sizeof unit, 1, &unit)
           && read_place(session, block, statement) && unit == statement->unit;
}

/* Finished statements leave their blocks behind, so these are only candidates.  Gives whether the
   whole stack was searched. */
static bool find_statements(const struct snapshot *snapshot, const struct seen_thread *holder,
                            ompd_addr_t lock, statements_t *found)
{
    const struct session *session = snapshot->session;
    uint64_t budget = MAX_SEARCHED_BYTES;
    struct frame_memory frame;
    bool is_whole = !reported_thread(snapshot, holder)->frames_cut;
    for (size_t i = 0; frame_memory_get(snapshot, holder, i, &frame); i++) {
        const struct loaded_file *file = file_at(session, frame.pc);
        uint64_t size = frame.end - frame.start;
        struct statement statement = {.frame = stacks_index(snapshot, holder, (ompd_word_t)i)};
        if (i == MAX_SEARCHED_FRAMES)
            return false;
        if (!file || file->origin != ORIGIN_PROGRAM || statement.frame < 0)
            continue;
        uint8_t last;
        is_whole &= size <= budget && session_read(session, frame.end - 1, 1, 1, &last);
        size = MIN(size, budget);
        budget -= size;
        for (uint64_t at = 0; at + BLOCK_RECORD < size; at += sizeof(uint64_t))
            if (read_statement(session, frame.start + at, lock, &statement))
                VECTOR_ADD(*found, statement);
    }
    return is_whole;
}

/* The frame that is still at the statement's line, unless it is that of the waiting statement. */
static const struct report_frame *frame_within(const struct report_thread *holder,
                                               const struct statement *statement,
                                               const struct report_frame *waiting)
{
    for (size_t i = (size_t)statement->frame; i < holder->frames.count; i++) {
        const struct report_frame *frame = holder->frames.items[i];
        if (frame->line == statement->line && frame != waiting)
            return frame;
        if (!frame->inlined)
            break;
    }
    return NULL;
}

static const struct report_frame *frame_from_block(const struct snapshot *snapshot,
                                                   const struct report_thread *holder,
                                                   const struct statement *statement)
{
    size_t index = (size_t)statement->frame;
    while (index + 1 < holder->frames.count && holder->frames.items[index]->inlined)
        index++;
    struct report_frame *frame =
        arena_duplicate(&snapshot->report->arena, holder->frames.items[index], 1, sizeof *frame);
    char name[MAX_FILE_NAME];
    if (string_at(snapshot->session, statement->file, name, sizeof name)) {
        frame->file = report_copy(snapshot->report, name);
        frame->line = statement->line;
    }
    return frame;
}

/* Without debug information, the waiting statement's place is in its block too.  That is the only
   one on this unit in the caller's frame that has no record yet. */
static void find_waiting_statement(const struct snapshot *snapshot,
                                   const struct seen_thread *thread, int32_t unit)
{
    const struct session *session = snapshot->session;
    const struct report_thread *reported = reported_thread(snapshot, thread);
    report_index_t top = frames_top_index(reported);
    struct frame_memory frame;
    size_t index = 0;
    if (top < 0 || reported->frames.items[top]->line || thread->hidden_frames)
        return;
    for (report_index_t i = 0; i < top; i++)
        index += !reported->frames.items[i]->inlined;
    if (!frame_memory_get(snapshot, thread, index, &frame)
        || frame.end - frame.start > MAX_SEARCHED_BYTES)
        return;
    statements_t found = {0};
    struct statement statement = {.frame = top};
    for (ompd_addr_t at = frame.start; at + BLOCK_RECORD < frame.end; at += sizeof(uint64_t))
        if (read_place(session, at, &statement) && statement.unit == unit
            && !word_at(session, at + BLOCK_RECORD))
            VECTOR_ADD(found, statement);
    const struct report_frame *site =
        found.count == 1 ? frame_from_block(snapshot, reported, &found.items[0]) : NULL;
    if (site && file_is_fortran(site->file))
        reported->wait->site = site;
    free(found.items);
}

static void find_holding_statement(const struct snapshot *snapshot,
                                   const struct seen_thread *thread,
                                   const struct seen_thread *holder)
{
    struct report_wait *wait = reported_thread(snapshot, thread)->wait;
    const struct report_thread *holding = reported_thread(snapshot, holder);
    bool holder_waits = holding->wait && holding->wait->address == wait->address;
    const struct report_frame *waiting = holder_waits ? frames_top(holding) : NULL;
    statements_t found = {0};
    bool is_whole = find_statements(snapshot, holder, wait->address, &found);
    FOR_EACH (statement, found)
        if (!wait->held_from)
            wait->held_from = frame_within(holding, statement, waiting);
    if (!wait->held_from && is_whole && found.count == 1)
        wait->held_from = frame_from_block(snapshot, holding, &found.items[0]);
    if (found.count) {
        wait->name = report_format(snapshot->report, "unit %" PRId32, found.items[0].unit);
        wait->description = report_format(snapshot->report, "for Fortran I/O %s", wait->name);
    }
    if (found.count && holder_waits)
        find_waiting_statement(snapshot, holder, found.items[0].unit);
    free(found.items);
}

/* A search for each of a large team's waits would read the same stack again and again. */
static const struct report_wait *earlier_wait(const struct report *report,
                                              const struct report_thread *thread)
{
    for (const struct report_thread *other = report->threads.items; other < thread; other++)
        if (thread_waits(other, WAIT_FORTRAN_IO) && other->wait->address == thread->wait->address)
            return other->wait;
    return NULL;
}

void fortran_units_describe(const struct snapshot *snapshot, const struct seen_thread *thread,
                            const struct seen_thread *holder)
{
    const struct report_thread *reported = reported_thread(snapshot, thread);
    struct report_wait *wait = reported->wait;
    /* The library's other mutexes are among its own variables. */
    if (!is_called_by_libgfortran(reported) || file_at(snapshot->session, wait->address))
        return;
    wait->kind = WAIT_FORTRAN_IO;
    const struct report_wait *same = earlier_wait(snapshot->report, reported);
    if (same) {
        wait->name = same->name;
        wait->description = same->description;
        wait->held_from = same->held_from;
    } else if (holder && snapshot->session->pointer_size == sizeof(uint64_t)) {
        find_holding_statement(snapshot, thread, holder);
    }
}

/* The unit's record may begin on the page before its lock, so the host is to keep that too. */
void fortran_units_copy(const struct snapshot *snapshot, const struct seen_thread *thread)
{
    word_at(snapshot->session, thread->wait.address - MAX_LOCK_OFFSET);
}
