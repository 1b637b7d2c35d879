/* SPDX-License-Identifier: MIT */
#include "mpi.h"

#include <inttypes.h>

#include "report/mpi_words.h"

enum { COMMUNICATOR_INDENT = 2, REQUEST_INDENT = 4, REQUEST_COLUMN = 16, QUEUE_COUNT = 4 };

struct queue {
    const char *label;
    const char *direction;
    const char *title;
    bool is_known;
    const mpi_requests_t *requests;
};

/* One request, with the key that puts it in its place. */
struct line {
    uint64_t order;
    const struct queue *queue;
    const struct mpi_request *request;
};

static void add_part(struct writer *out, bool *is_first, const char *part)
{
    if (!part || !part[0])
        return;
    writer_add(out, "%s%s", *is_first ? "" : ", ", part);
    *is_first = false;
}

static void add_request(struct writer *out, struct arena *arena, const struct line *row)
{
    const struct mpi_request *request = row->request;
    bool is_first = true;
    writer_start_wrapped(out, REQUEST_INDENT, REQUEST_COLUMN);
    writer_add(out, "%s", request->probe ? "probe" : row->queue->label);
    writer_tab(out, REQUEST_COLUMN);
    add_part(out, &is_first, mpi_peer_words(arena, &request->envelope, row->queue->direction));
    if (request->bytes >= 0)
        add_part(out, &is_first,
                 arena_format(arena, "%" PRId64 " byte%s", request->bytes,
                              request->bytes == 1 ? "" : "s"));
    if (request->internal)
        add_part(out, &is_first,
                 arena_format(arena, "part of %s", request->call ? request->call : "a collective"));
    else if (request->call)
        add_part(out, &is_first, arena_format(arena, "by %s", request->call));
    add_part(out, &is_first, request->persistent ? "persistent" : NULL);
    add_part(out, &is_first, request->match == MATCH_FOUND ? "matched" : NULL);
    if (request->thread)
        add_part(out, &is_first, arena_format(arena, "awaited by LWP %" PRIu32, request->thread));
    writer_end(out);
}

static void add_heading(struct writer *out, struct arena *arena,
                        const struct mpi_communicator *communicator)
{
    writer_start_wrapped(out, COMMUNICATOR_INDENT, REQUEST_INDENT);
    writer_add(out, "%s",
               communicator ? mpi_communicator_name(arena, communicator) : "unknown communicator");
    const char *members = communicator ? mpi_group_words(arena, &communicator->members) : NULL;
    const char *remote =
        communicator ? mpi_group_words(arena, &communicator->remote_members) : NULL;
    if (members)
        writer_add(out, ": %s", members);
    if (members && remote)
        writer_add(out, "; remote %s", remote);
    writer_end(out);
}

static void add_title(struct writer *out, const struct report *report)
{
    writer_end(out);
    writer_add(out, "MPI queues");
    if (mpi_rank(report) >= 0)
        writer_add(out, " of rank %" PRId64, mpi_rank(report));
    if (report->mpi->library)
        writer_add(out, " (%s)", report->mpi->library);
    writer_add(out, ":");
    writer_end(out);
}

/* Names the queues that are known, or those that are not, after `opening`. */
static void add_titles(struct writer *out, const struct queue *queues, bool known,
                       const char *opening, const char *closing)
{
    bool is_first = true;
    for (size_t i = 0; i < QUEUE_COUNT; i++) {
        if (queues[i].is_known != known || queues[i].requests->count)
            continue;
        if (is_first) {
            writer_start_wrapped(out, COMMUNICATOR_INDENT, COMMUNICATOR_INDENT);
            writer_add(out, "%s ", opening);
        }
        add_part(out, &is_first, queues[i].title);
    }
    if (!is_first) {
        writer_add(out, ".%s", closing);
        writer_end(out);
    }
}

void text_mpi_queues(struct writer *out, const struct report *report)
{
    const struct report_mpi *mpi = report->mpi;
    if (!mpi)
        return;
    const struct queue queues[QUEUE_COUNT] = {
        {"send", "to", "pending sends", mpi->has_sends, &mpi->sends},
        {"receive", "from", "pending receives", mpi->has_receives, &mpi->receives},
        {"unexpected", "from", "unexpected messages", mpi->has_unexpected, &mpi->unexpected},
        {"collective", "", "non-blocking collectives", mpi->has_collectives, &mpi->collectives}};
    VECTOR(struct line) rows = {0};
    for (size_t i = 0; i < QUEUE_COUNT; i++)
        FOR_EACH (request, *queues[i].requests) {
            /* Those with no communicator come last. */
            uint64_t place = (uint32_t)request->envelope.communicator;
            uint64_t order = place << 32 | rows.count;
            VECTOR_ADD(rows, (struct line){order, &queues[i], request});
        }
    VECTOR_SORT(rows);

    struct arena arena = {0};
    add_title(out, report);
    size_t next = 0;
    for (size_t i = 0; i <= mpi->communicators.count; i++) {
        int32_t index = i < mpi->communicators.count ? (int32_t)i : REPORT_NONE;
        const struct mpi_communicator *communicator = mpi_communicator(report, index);
        size_t end = next;
        while (end < rows.count && rows.items[end].request->envelope.communicator == index)
            end++;
        /* A library has many that are empty and have no name. */
        if (end > next || (communicator && communicator->name && communicator->kind != COMM_SELF))
            add_heading(out, &arena, communicator);
        while (next < end)
            add_request(out, &arena, &rows.items[next++]);
    }
    add_titles(out, queues, true, "None:", "");
    bool run_would_help = !mpi->recorded && !(mpi->has_sends && mpi->has_receives);
    add_titles(out, queues, false, "Not known:",
               run_would_help ? " `ompstack run` records sends and receives on any MPI." : "");
    arena_release(&arena);
    free(rows.items);
}
