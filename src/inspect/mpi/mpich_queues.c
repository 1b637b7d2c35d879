/* SPDX-License-Identifier: MIT */
#include "mpich_queues.h"

#include "util/text.h"

/* MPIR_Request. */
enum {
    REQUEST_KIND = 8,
    REQUEST_COUNTER_ADDRESS = 16,
    REQUEST_COUNTER = 24, /* 0 once it is complete */
    REQUEST_COMMUNICATOR = 32,
    REQUEST_STATUS = 40
};
/* These count from the end of its MPI_Status, which depends on the binary interface. */
enum {
    REQUEST_STARTED = 0, /* by a persistent one */
    REQUEST_NEXT = 88,
    REQUEST_PREVIOUS = 96,
    REQUEST_PARTNER = 176 /* of a receive from any source, which is the network's too */
};
enum { KIND_RECEIVE = 2, KIND_PERSISTENT_RECEIVE = 4 };
enum { HANDLE_TYPE_MASK = 0x3c000000, HANDLE_STORAGE_SHIFT = 30, STORAGE_DIRECT = 2 };
enum { PROCESS_SIZE = 16, PROCESS_NODE_SIZE = 24 };
enum { POOL_COUNT = 64, POOL_ALLOCATED = 32 };

/* Each has been compared with a build.  Another configuration has another size of request. */
static const struct layout {
    const char *version;
    uint64_t request_size;
    uint64_t context;
    uint64_t pool_size;
    enum mpi_abi_id abi;
    uint64_t bytes; /* in MPI_Status: the low half.  The next int has the rest, above a flag */
} layouts[] = {
    {"4.3.*", 496, 484, 136, ABI_MPICH, 0},
    {"5.0.*", 520, 496, 128, ABI_MPICH, 0},
    {"5.0.*", 528, 504, 128, ABI_STANDARD, 12},
};

/* How much of MPIDI_global may hold the heads of the lists. */
enum { SEARCHED_BYTES = 8192 };

struct entry {
    ompd_addr_t address;
    struct mpi_request facts;
    bool is_unexpected;
};

struct reading {
    const struct mpich *mpich;
    const struct session *session;
    struct report *report;
    const struct layout *layout;
    struct mpi_abi abi;
    uint64_t rest; /* the offset that follows the status */
    addresses_t objects;
    struct map object_by_handle; /* to an item of `objects` */
    struct map pending;          /* receives and unexpected messages, by address */
    VECTOR(struct entry) entries;
};

static bool is_pending(const struct session *session, ompd_addr_t request)
{
    return int_at(session, word_at(session, request + REQUEST_COUNTER_ADDRESS)) != 0;
}

/* A posted receive has its communicator, and an unexpected message only a context. */
static bool add_entry(struct reading *reading, ompd_addr_t request)
{
    const struct session *session = reading->session;
    struct mpi_abi abi = reading->abi;
    ompd_addr_t status = request + REQUEST_STATUS;
    ompd_addr_t communicator = word_at(session, request + REQUEST_COMMUNICATOR);
    int32_t context = int_at(session, request + reading->layout->context);
    int32_t source = int_at(session, status + abi.status_source * sizeof(int32_t));
    int32_t tag = int_at(session, status + (abi.status_source + 1u) * sizeof(int32_t));
    struct entry entry = {request, mpi_unknown_request(), !communicator};
    struct mpi_envelope *envelope = &entry.facts.envelope;
    entry.facts.internal = context % 2;
    FOR_EACH (known, reading->mpich->communicators)
        if (known->context == context - context % 2
            && (entry.is_unexpected || known->address == communicator))
            envelope->communicator = (int32_t)(known - reading->mpich->communicators.items);
    bool any_source = !entry.is_unexpected && source == abi.any_source;
    bool any_tag = !entry.is_unexpected && tag == abi.any_tag;
    if (envelope->communicator < 0 || (source < 0 && !any_source) || (tag < 0 && !any_tag)
        || !mpi_set_peer(envelope, mpi_communicator(reading->report, envelope->communicator),
                         any_source ? REPORT_ANY : source))
        return false;
    if (!entry.facts.internal)
        envelope->tag = any_tag ? REPORT_ANY : tag;
    if (entry.is_unexpected) {
        uint64_t high =
            (uint32_t)int_at(session, status + reading->layout->bytes + sizeof(int32_t)) >> 1;
        entry.facts.bytes =
            (int64_t)(high << 32 | (uint32_t)int_at(session, status + reading->layout->bytes));
    } else {
        entry.facts.handle = (uint32_t)int_at(session, request);
        entry.facts.match = MATCH_NONE;
    }
    VECTOR_ADD(reading->entries, entry);
    return true;
}

/* Its head points back to its tail, which points nowhere. */
static bool read_list(struct reading *reading, ompd_addr_t head, struct map *listed)
{
    const struct session *session = reading->session;
    size_t first = reading->entries.count;
    for (ompd_addr_t request = head;;) {
        ompd_addr_t next = word_at(session, request + reading->rest + REQUEST_NEXT);
        if (!map_get(&reading->pending, request) || !map_add(listed, request)
            || word_at(session, (next ? next : head) + reading->rest + REQUEST_PREVIOUS) != request
            || !add_entry(reading, request)
            || VECTOR_END(reading->entries)[-1].is_unexpected
                   != reading->entries.items[first].is_unexpected)
            return false;
        if (!next)
            return true;
        request = next;
    }
}

static bool has_listed_partner(const struct reading *reading, ompd_addr_t request,
                               const struct map *listed)
{
    uint64_t offset = reading->rest + REQUEST_PARTNER;
    ompd_addr_t partner = word_at(reading->session, request + offset);
    return partner && map_get(listed, partner)
           && word_at(reading->session, partner + offset) == request;
}

/* One that is in no list is the network's, or is on its way from one state to another. */
static bool read_lists(struct reading *reading)
{
    const struct session *session = reading->session;
    FOR_EACH (request, reading->objects) {
        map_put(&reading->object_by_handle, (uint32_t)int_at(session, *request), request);
        if (int_at(session, *request + REQUEST_KIND) != KIND_RECEIVE)
            continue;
        if (word_at(session, *request + REQUEST_COUNTER_ADDRESS) != *request + REQUEST_COUNTER)
            return false;
        if (is_pending(session, *request))
            map_add(&reading->pending, *request);
    }
    ompd_addr_t globals = symbol_in(session, session->mpi_library, "MPIDI_global");
    struct map listed = {0};
    bool whole = globals != 0;
    for (uint64_t at = 0; whole && at < SEARCHED_BYTES; at += WORD) {
        ompd_addr_t head = word_at(session, globals + at);
        if (head && map_get(&reading->pending, head))
            whole = read_list(reading, head, &listed);
    }
    FOR_EACH (request, reading->objects)
        if (whole && map_get(&reading->pending, *request) && !map_get(&listed, *request))
            whole = has_listed_partner(reading, *request, &listed);
    map_clear(&listed, NULL);
    return whole;
}

/* The other pools serve threads that were given channels of their own. */
static bool read_requests(struct reading *reading)
{
    const struct session *session = reading->session;
    ompd_addr_t pools = symbol_in(session, session->mpi_library, "MPIR_Request_mem");
    for (uint64_t i = 1; pools && i < POOL_COUNT; i++)
        if (int_at(session, pools + i * reading->layout->pool_size + POOL_ALLOCATED))
            return false;
    return mpich_read_pool(session, pools, reading->layout->request_size, &reading->objects)
           && read_lists(reading);
}

static bool is_request(uint64_t handle, void *data)
{
    const struct mpi_abi *abi = data;
    return handle == abi->request_null
           || (handle & HANDLE_TYPE_MASK) == mpi_abi_of(ABI_MPICH).request_null;
}

static struct entry *entry_at(const struct reading *reading, const struct map *entries,
                              ompd_addr_t request)
{
    bool is_persistent =
        int_at(reading->session, request + REQUEST_KIND) == KIND_PERSISTENT_RECEIVE;
    struct entry *entry =
        map_get(entries, is_persistent
                             ? word_at(reading->session, request + reading->rest + REQUEST_STARTED)
                             : request);
    if (entry)
        entry->facts.persistent = is_persistent;
    return entry;
}

static void link_requests(const struct reading *reading, const struct map *entries,
                          const struct pending_call *call)
{
    addresses_t handles = arguments_requests(reading->mpich->reading, call);
    size_t linked = 0;
    bool all_known = true;
    bool may_return = false;
    FOR_EACH (handle, handles) {
        const ompd_addr_t *request = map_get(&reading->object_by_handle, (uint32_t)*handle);
        struct entry *entry = request ? entry_at(reading, entries, *request) : NULL;
        if (entry) {
            entry->facts.thread = call->thread->lwp;
            if (!linked++)
                call->wait->envelope = entry->facts.envelope;
        } else if (request && is_pending(reading->session, *request)) {
            all_known = false;
        } else if (*handle != reading->abi.request_null) {
            /* Sends that were complete at once share predefined requests. */
            all_known &= request || (uint32_t)*handle >> HANDLE_STORAGE_SHIFT < STORAGE_DIRECT;
            may_return = call->facts->class == CALL_WAIT_ANY;
        }
    }
    call->wait->requests_known = linked && all_known && !may_return;
    free(handles.items);
}

/* A blocking receive's request is the only one with its envelope, if only one has that. */
static void link_receive(const struct reading *reading, const struct pending_call *call)
{
    struct mpi_envelope *wanted = &call->wait->envelope;
    struct entry *found = NULL;
    FOR_EACH (entry, reading->entries) {
        const struct mpi_envelope *own = &entry->facts.envelope;
        if (entry->is_unexpected || entry->facts.internal
            || (wanted->communicator >= 0 && own->communicator != wanted->communicator)
            || own->local_peer != wanted->local_peer || own->tag != wanted->tag)
            continue;
        if (found || entry->facts.thread)
            return;
        found = entry;
    }
    if (found) {
        found->facts.thread = call->thread->lwp;
        found->facts.call = call->wait->call;
        *wanted = found->facts.envelope;
    }
}

static void publish(const struct reading *reading, bool is_on_one_node)
{
    struct report_mpi *mpi = reading->report->mpi;
    struct map entries = {0};
    FOR_EACH (entry, reading->entries)
        map_put(&entries, entry->address, entry);
    FOR_EACH (call, *reading->mpich->reading->calls) {
        if (!call->wait || !call->facts)
            continue;
        if (call->facts->request)
            link_requests(reading, &entries, call);
        else if (call->facts->source && !(call->facts->traits & IS_PROBE))
            link_receive(reading, call);
    }
    map_clear(&entries, NULL);

    mpi->has_receives = true;
    mpi->has_unexpected = is_on_one_node;
    FOR_EACH (entry, reading->entries)
        if (!entry->is_unexpected)
            LIST_ADD(&reading->report->arena, mpi->receives, entry->facts);
        else if (is_on_one_node)
            LIST_ADD(&reading->report->arena, mpi->unexpected, entry->facts);
}

void mpich_read_queues(const struct mpich *mpich)
{
    const struct mpi_reading *shared = mpich->reading;
    const struct session *session = shared->session;
    struct reading reading = {.mpich = mpich, .session = session, .report = shared->report};
    reading.abi = mpi_abi_of(shared->abi);
    reading.rest = roundup(REQUEST_STATUS + reading.abi.status_size * sizeof(int32_t), WORD);
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (text_matches(mpich->version, layouts[i].version) && layouts[i].abi == shared->abi)
            reading.layout = &layouts[i];
    if (reading.layout && mpich->all_communicators && read_requests(&reading)) {
        ompd_addr_t process = symbol_in(session, session->mpi_library, "MPIR_Process");
        int32_t size = shared->report->mpi->size;
        bool is_on_one_node = process && int_at(session, process + PROCESS_SIZE) == size
                              && int_at(session, process + PROCESS_NODE_SIZE) == size;
        if (shared->calls)
            publish(&reading, is_on_one_node);
        else if (reading.entries.count)
            arguments_keep_requests(shared, is_request, &reading.abi);
    }
    free(reading.objects.items);
    free(reading.entries.items);
    map_clear(&reading.object_by_handle, NULL);
    map_clear(&reading.pending, NULL);
}
