/* SPDX-License-Identifier: MIT */
#include "records.h"

#include "records_copy.h"
#include "records_queues.h"
#include "report/frames.h"
#include "report/mpi_calls.h"

struct description {
    const struct snapshot *snapshot;
    struct report *report;
    struct report_mpi *mpi;
    struct records_copy *copy;
    struct map awaiting;       /* by a request's index: the LWP of the thread that waits for it */
    struct map by_handle;      /* the index of the newest request */
    struct map shared_handles; /* which several sends have, and so stand for complete ones */
};

static enum records_outcome begin(struct records_copy *copy, const struct snapshot *snapshot)
{
    enum records_outcome outcome = records_copy_begin(copy, snapshot->session);
    /* A child of fork has its parent's records, and is no rank. */
    gompd_lwp_t owner = copy->descriptor.pid;
    return outcome == RECORDS_READ && owner && !snapshot_thread(snapshot, owner) ? RECORDS_ABSENT
                                                                                 : outcome;
}

static const char *call_name(const struct description *description, uint32_t call)
{
    return report_copy(description->report, records_call_name(description->copy, call));
}

static report_lwp_t lwp_of(const struct description *description,
                           const struct recorded_thread *thread)
{
    return snapshot_lwp(description->snapshot, thread->record.lwp);
}

/* NULL if it has ended. */
static struct report_thread *thread_of(const struct description *description,
                                       const struct recorded_thread *thread)
{
    const struct seen_thread *seen = snapshot_thread(description->snapshot, thread->record.lwp);
    return seen ? reported_thread(description->snapshot, seen) : NULL;
}

/* ---- Communicators ---- */

static const struct recorded_communicator *communicator_at(const struct records_copy *copy,
                                                           ompd_addr_t address)
{
    const struct recorded_communicator *found = VECTOR_FLOOR(copy->communicators, address);
    return found && found->address == address ? found : NULL;
}

static int32_t world_rank(const struct recorded_communicator *communicator, int32_t local_rank)
{
    if (local_rank == RECORD_ANY)
        return REPORT_ANY;
    if (!communicator)
        return REPORT_NONE;
    return mpi_group_rank(communicator->record.kind == RECORD_INTER ? &communicator->remote_members
                                                                    : &communicator->members,
                          local_rank);
}

static mpi_group_t copy_group(struct report *report, mpi_group_t group)
{
    if (group.count)
        group.items =
            arena_duplicate(&report->arena, group.items, group.count, sizeof *group.items);
    return group;
}

static int64_t count_of(uint64_t recorded)
{
    return (int64_t)(recorded & INT64_MAX);
}

static void add_communicator(struct description *description,
                             const struct recorded_communicator *recorded)
{
    static const struct {
        enum comm_kind kind;
        const char *name;
    } kinds[] = {[RECORD_FOREIGN] = {COMM_UNKNOWN, NULL},
                 [RECORD_WORLD] = {COMM_WORLD, "MPI_COMM_WORLD"},
                 [RECORD_SELF] = {COMM_SELF, "MPI_COMM_SELF"},
                 [RECORD_INTRA] = {COMM_INTRA, NULL},
                 [RECORD_INTER] = {COMM_INTER, NULL}};
    struct report *report = description->report;
    const struct communicator_record *record = &recorded->record;
    uint32_t kind = record->kind < COUNT_OF(kinds) ? record->kind : RECORD_FOREIGN;
    struct mpi_communicator communicator = mpi_unknown_communicator();
    communicator.name = record->name[0] ? report_copy(report, record->name) : kinds[kind].name;
    communicator.handle = record->handle;
    communicator.kind = kinds[kind].kind;
    communicator.members = copy_group(report, recorded->members);
    communicator.remote_members = copy_group(report, recorded->remote_members);
    if (record->context && (kind != RECORD_INTER || recorded->remote_members.count))
        communicator.context = (int64_t)(record->context & COMM_CONTEXT_MASK);
    if (kind != RECORD_FOREIGN)
        communicator.collectives = count_of(record->collectives);
    LIST_ADD(&report->arena, description->mpi->communicators, communicator);
}

static int compare_channels(const void *left, const void *right)
{
    const struct channel_record *a = left;
    const struct channel_record *b = right;
    return a->peer != b->peer ? COMPARE(a->peer, b->peer) : COMPARE(a->tag, b->tag);
}

/* Unused channels are left out: the preload makes one for a peer's other tags in advance. */
static void add_channels(struct description *description, int32_t index)
{
    struct recorded_communicator *recorded = &description->copy->communicators.items[index];
    if (recorded->channels.count)
        qsort(recorded->channels.items, recorded->channels.count, sizeof *recorded->channels.items,
              compare_channels);
    FOR_EACH (channel, recorded->channels) {
        int32_t peer = world_rank(recorded, channel->peer);
        if (peer >= 0 && (channel->sent || channel->received))
            LIST_ADD(&description->report->arena, description->mpi->channels,
                     (struct mpi_channel){.communicator = index,
                                          .peer = peer,
                                          .tag = MAX(channel->tag, REPORT_NONE),
                                          .sent = count_of(channel->sent),
                                          .arrived = REPORT_NONE,
                                          .received = count_of(channel->received)});
    }
}

/* ---- Requests ---- */

static int32_t wildcard_or(int32_t value)
{
    return value == RECORD_ANY ? REPORT_ANY : MAX(value, REPORT_NONE);
}

/* `part` is one of the operation's flags. */
static struct mpi_envelope envelope_of(const struct records_copy *copy,
                                       const struct operation_record *operation, uint32_t part)
{
    const struct recorded_communicator *communicator =
        communicator_at(copy, operation->communicator);
    struct mpi_envelope envelope = mpi_unknown_request().envelope;
    if (communicator)
        envelope.communicator = (int32_t)(communicator - copy->communicators.items);
    if (part == REQUEST_SEND || part == REQUEST_RECEIVE) {
        int32_t peer = part == REQUEST_SEND ? operation->destination : operation->source;
        envelope.peer = world_rank(communicator, peer);
        envelope.local_peer = wildcard_or(peer);
        envelope.tag =
            wildcard_or(part == REQUEST_SEND ? operation->send_tag : operation->receive_tag);
    }
    return envelope;
}

/* What it waits for, or would: the receive first, which is what an exchange is likelier to lack. */
static uint32_t first_part(const struct operation_record *operation)
{
    uint32_t flags = operation->flags;
    if (flags & (REQUEST_INACTIVE | REQUEST_COMPLETE))
        return 0;
    return flags & REQUEST_RECEIVE ? REQUEST_RECEIVE : flags & (REQUEST_SEND | REQUEST_COLLECTIVE);
}

static void add_requests(struct description *description, const struct operation_record *operation,
                         uint64_t handle, report_lwp_t thread)
{
    struct report_mpi *mpi = description->mpi;
    const struct {
        uint32_t part;
        mpi_requests_t *list;
    } parts[] = {{REQUEST_SEND, &mpi->sends},
                 {REQUEST_RECEIVE, &mpi->receives},
                 {REQUEST_COLLECTIVE, &mpi->collectives}};
    for (size_t i = 0; first_part(operation) && i < COUNT_OF(parts); i++) {
        if (!(operation->flags & parts[i].part))
            continue;
        struct mpi_request request = mpi_unknown_request();
        request.envelope = envelope_of(description->copy, operation, parts[i].part);
        request.handle = handle;
        request.call = call_name(description, operation->call);
        request.thread = thread;
        request.synchronous = operation->flags & REQUEST_SYNCHRONOUS;
        request.persistent = operation->flags & REQUEST_PERSISTENT;
        request.probe = operation->flags & REQUEST_PROBE;
        if (parts[i].part == REQUEST_COLLECTIVE)
            request.sequence = count_of(operation->sequence);
        LIST_ADD(&description->report->arena, *parts[i].list, request);
    }
}

static void index_requests(struct description *description)
{
    const struct records_copy *copy = description->copy;
    for (size_t i = 0; i < copy->requests.count; i++) {
        uint64_t handle = copy->requests.items[i].handle;
        if (map_get(&description->by_handle, handle))
            map_add(&description->shared_handles, handle);
        map_put_index(&description->by_handle, handle, i);
    }
    FOR_EACH (request, copy->requests)
        if (!(request->operation.flags & REQUEST_RECEIVE)
            && map_get(&description->shared_handles, request->handle))
            request->operation.flags |= REQUEST_COMPLETE;
}

/* Names the thread in each request that its call lacks, and gives whether there is one.  A
   cancelled request needs no other rank. */
static bool mark_awaited(struct description *description, const struct recorded_thread *thread,
                         struct mpi_wait *wait)
{
    const struct records_descriptor *descriptor = &description->copy->descriptor;
    bool lacks = false;
    bool has_complete = false;
    FOR_EACH (handle, thread->awaited) {
        if (*handle == descriptor->no_request)
            continue;
        int32_t index = map_get_index(&description->by_handle, *handle);
        const struct operation_record *operation =
            index >= 0 ? &description->copy->requests.items[index].operation : NULL;
        if (!operation && (*handle & descriptor->complete_mask) != descriptor->complete_value) {
            wait->requests_known = false;
        } else if (operation && first_part(operation) && !(operation->flags & REQUEST_CANCELLED)) {
            map_put_index(&description->awaiting, (uint64_t)index, lwp_of(description, thread));
            lacks = true;
        } else {
            has_complete |= !operation || !(operation->flags & REQUEST_INACTIVE);
        }
    }
    if (has_complete && mpi_call_class(wait->call) == CALL_WAIT_ANY)
        wait->requests_known = false; /* it is about to return */
    return lacks;
}

/* ---- Threads ---- */

static void describe_collective(const struct records_copy *copy, struct mpi_wait *wait,
                                const struct operation_record *operation)
{
    const struct recorded_communicator *communicator =
        communicator_at(copy, operation->communicator);
    if (!(operation->flags & REQUEST_COLLECTIVE) || !communicator
        || communicator->record.kind == RECORD_FOREIGN)
        return;
    wait->sequence = count_of(operation->sequence);
    if (operation->source >= 0)
        wait->root = world_rank(communicator, operation->source);
}

/* MPI_Finalize, for one, runs callbacks of the program's, which may yet send. */
static bool is_in_callback(const struct report_thread *thread)
{
    report_index_t top = frames_top_index(thread);
    for (size_t i = (size_t)top + 1; top >= 0 && i < thread->frames.count; i++)
        if (thread->frames.items[i]->origin == ORIGIN_MPI)
            return true;
    return thread->in_handler;
}

static void describe_call(struct description *description, const struct recorded_thread *recorded)
{
    struct report_thread *thread = thread_of(description, recorded);
    if (!thread)
        return;
    const struct operation_record *operation = &recorded->record.operation;
    struct mpi_wait *wait =
        mpi_wait_new(description->report, thread, call_name(description, operation->call));
    enum call_class class = mpi_call_class(wait->call);
    wait->requests_known = true;
    bool lacks = first_part(operation) || class == CALL_FINALIZE;
    if (recorded->awaited.count)
        lacks = mark_awaited(description, recorded, wait);
    else if (operation->flags & (REQUEST_SEND | REQUEST_RECEIVE) && class != CALL_OTHER)
        add_requests(description, operation, 0, thread->lwp);
    wait->envelope = envelope_of(description->copy, operation, first_part(operation));
    describe_collective(description->copy, wait, operation);
    wait->polling = lacks && class != CALL_OTHER && !is_in_callback(thread);
}

static bool seems_in_mpi(const struct seen_thread *seen, const struct report_thread *thread)
{
    FOR_EACH (frame, thread->frames)
        if ((*frame)->origin == ORIGIN_MPI)
            return true;
    return !thread->frames.count || thread->frames_cut || seen->hidden_frames;
}

/* A thread may have left its call by longjmp, or have entered one unseen. */
static bool stacks_agree(const struct description *description)
{
    const struct snapshot *snapshot = description->snapshot;
    if (description->report->torn)
        return true;
    FOR_EACH (seen, snapshot->threads) {
        const struct report_thread *thread = reported_thread(snapshot, seen);
        bool is_recorded = false;
        FOR_EACH (recorded, description->copy->threads)
            is_recorded |= lwp_of(description, recorded) == thread->lwp;
        enum call_class class =
            thread_waits(thread, WAIT_MPI) ? mpi_call_class(thread->wait->mpi.call) : CALL_OTHER;
        if (is_recorded ? !seems_in_mpi(seen, thread)
                        : class != CALL_OTHER && class != CALL_FINALIZE && !seen->hidden_frames)
            return false;
    }
    return true;
}

/* ---- The process ---- */

/* Any of the requests of MPI_Waitall may be complete without the records' knowing. */
static void name_first_lack(const struct report_mpi *mpi, struct report_thread *thread)
{
    const mpi_requests_t *lists[] = {&mpi->receives, &mpi->sends, &mpi->collectives};
    const struct mpi_request *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        FOR_EACH (request, *lists[i])
            if (request->thread == thread->lwp && request->match != MATCH_FOUND && !count++)
                first = request;
    struct mpi_wait *wait = &thread->wait->mpi;
    if (first
        && (count == 1 || first->match == MATCH_NONE
            || mpi_call_class(wait->call) == CALL_WAIT_ANY)) {
        wait->envelope = first->envelope;
        wait->sequence = first->sequence;
    }
}

/* The records take the place of a library's queues, since they can be read at any moment, and all
   ranks must count in the same way. */
static void describe_lists(struct description *description)
{
    struct report_mpi *mpi = description->mpi;
    const struct report_mpi queues = *mpi;
    const struct records_copy *copy = description->copy;
    *mpi = (struct report_mpi){.library = mpi->library,
                               .job = mpi->job,
                               .rank = mpi->rank,
                               .size = mpi->size,
                               .thread_level = mpi->thread_level,
                               .phase = mpi->phase,
                               .calls = mpi->calls,
                               .unchanged_ms = REPORT_NONE,
                               .watched_until_ms = REPORT_NONE,
                               .recorded = true,
                               .has_communicators = true,
                               .has_sends = true,
                               .has_receives = true,
                               .has_collectives = true,
                               .has_channels = true};
    /* The waits that another reader has made refer to its communicators. */
    FOR_EACH (thread, description->report->threads)
        if (thread_waits(thread, WAIT_MPI))
            thread->wait->mpi.envelope = mpi_unknown_request().envelope;
    for (size_t i = 0; i < copy->communicators.count; i++) {
        add_communicator(description, &copy->communicators.items[i]);
        add_channels(description, (int32_t)i);
    }
    index_requests(description);
    FOR_EACH (thread, copy->threads)
        describe_call(description, thread);
    for (size_t i = 0; i < copy->requests.count; i++) {
        const struct request_record *request = &copy->requests.items[i];
        int32_t lwp = map_get_index(&description->awaiting, i);
        add_requests(description, &request->operation, request->handle, (report_lwp_t)MAX(lwp, 0));
    }
    records_add_queues(description->report, &queues);
    FOR_EACH (thread, copy->threads)
        if (thread->awaited.count && thread_of(description, thread))
            name_first_lack(mpi, thread_of(description, thread));
}

static void describe_rank(struct description *description)
{
    static const enum thread_level levels[] = {LEVEL_UNKNOWN, LEVEL_SINGLE, LEVEL_FUNNELED,
                                               LEVEL_SERIALIZED, LEVEL_MULTIPLE};
    static const enum mpi_phase phases[] = {[RECORD_NOT_STARTED] = PHASE_UNKNOWN,
                                            [RECORD_STARTING] = PHASE_STARTING,
                                            [RECORD_ACTIVE] = PHASE_ACTIVE,
                                            [RECORD_FINALIZING] = PHASE_FINALIZING,
                                            [RECORD_FINALIZED] = PHASE_FINALIZED};
    const struct records_descriptor *descriptor = &description->copy->descriptor;
    struct report *report = description->report;
    struct report_mpi *mpi = description->mpi = report->mpi ? report->mpi : mpi_new(report);
    if (!mpi->library)
        mpi->library = report_copy(report, descriptor->abi);
    if (descriptor->size) {
        mpi->rank = descriptor->rank;
        mpi->size = descriptor->size;
    }
    if (descriptor->thread_level && descriptor->thread_level < COUNT_OF(levels))
        mpi->thread_level = levels[descriptor->thread_level];
    /* The program may have reached MPI_Finalize unseen. */
    if (descriptor->phase < COUNT_OF(phases)
        && (descriptor->phase != RECORD_ACTIVE || mpi->phase == PHASE_UNKNOWN))
        mpi->phase = phases[descriptor->phase];
    mpi->calls = count_of(descriptor->calls);
}

/* NULL if the records hold every message. */
static const char *find_doubt(const struct description *description)
{
    const struct records_copy *copy = description->copy;
    uint32_t doubts = copy->descriptor.doubts;
    if (doubts & DOUBT_BYPASSED || copy->has_unseen_file || !stacks_agree(description))
        return "the program can call MPI without being recorded, as through dlsym";
    if (doubts & DOUBT_FAILED)
        return "an MPI call has returned an error";
    if (doubts & DOUBT_FULL)
        return "there was no room to record them all";
    return doubts ? "a request has ended in a way that does not tell what became of its message"
                  : NULL;
}

/* False if they are damaged. */
static bool describe_records(struct description *description)
{
    struct report *report = description->report;
    describe_rank(description);
    struct report_mpi *mpi = description->mpi;
    struct records_copy *copy = description->copy;
    if (!copy->descriptor.size)
        return true;
    if (!records_copy_rest(copy))
        return report->torn || copy->descriptor.updates % 2; /* they were changing */
    const char *doubt = find_doubt(description);
    if (!doubt) {
        describe_lists(description);
        return true;
    }
    mpi->calls = REPORT_NONE;
    if (!mpi->has_channels)
        report_append(
            report, &report->warnings,
            report_format(report, "Whether its messages are in flight is not known: %s.", doubt));
    return true;
}

static void copy_records(const struct snapshot *snapshot)
{
    if (snapshot->is_probe)
        return;
    struct records_copy copy;
    if (begin(&copy, snapshot) == RECORDS_READ)
        records_copy_rest(&copy);
    records_copy_free(&copy);
}

static void describe(const struct snapshot *snapshot)
{
    if (snapshot->is_probe)
        return;
    struct records_copy copy;
    struct report *report = snapshot->report;
    struct description description = {.snapshot = snapshot, .report = report, .copy = &copy};
    enum records_outcome outcome = begin(&copy, snapshot);
    if (outcome == RECORDS_READ && copy.descriptor.calls && !describe_records(&description))
        outcome = RECORDS_UNREADABLE;
    if (outcome == RECORDS_UNREADABLE)
        report_append(report, &report->warnings,
                      "What `ompstack run` has recorded of MPI is damaged, or needs a newer "
                      "ompstack.");
    map_clear(&description.awaiting, NULL);
    map_clear(&description.by_handle, NULL);
    map_clear(&description.shared_handles, NULL);
    records_copy_free(&copy);
}

const struct inspect_reader mpi_records_reader = {copy_records, describe};

struct rank_probe records_probe(const struct snapshot *snapshot)
{
    struct rank_probe probe = {0};
    struct records_copy copy;
    if (begin(&copy, snapshot) == RECORDS_READ) {
        probe = (struct rank_probe){.counter = records_counter_address(&copy),
                                    .calls = copy.descriptor.calls,
                                    .size = (uint32_t)copy.descriptor.size,
                                    .waits = copy.descriptor.phase == RECORD_FINALIZING};
        FOR_EACH (thread, copy.threads)
            probe.waits |= mpi_call_class(records_call_name(&copy, thread->record.operation.call))
                           != CALL_OTHER;
        /* Without whole records, a count that stands still proves nothing. */
        probe.waits &= !copy.descriptor.doubts;
    }
    records_copy_free(&copy);
    return probe;
}
