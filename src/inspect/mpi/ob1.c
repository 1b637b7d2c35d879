/* SPDX-License-Identifier: MIT */
#include "ob1.h"

#include "memory.h"
#include "report/mpi_abi.h"
#include "util/text.h"

enum {
    MAX_REQUESTS = 1 << 16,   /* of each kind, pending or spare */
    MAX_UNEXPECTED = 1 << 14, /* each has a page of its own */
    MAX_PEERS = 1 << 21,      /* of all communicators together */
    MAX_COMPONENT_SIZE = 1024,
    COLLECTIVE_TABLE_WORDS = 88 /* up to the last of the non-blocking ones */
};

/* ompi_request_t, and the start of mca_pml_base_request_t. */
enum {
    REQUEST_COMPLETION = 88,
    REQUEST_STATE = 96,
    REQUEST_PERSISTENT = 100,
    REQUEST_OBJECT = 152,
    REQUEST_SIZE = 160,
    REQUEST_TYPE = 168,
    REQUEST_COMMUNICATOR = 176,
    REQUEST_DATATYPE = 184
};
/* These count back from the end of mca_pml_base_request_t, whose size depends on configure. */
enum { BEFORE_COUNT = 32, BEFORE_PEER = 24, BEFORE_TAG = 20, BEFORE_SEQUENCE = 8 };
/* And these count on from there. */
enum { SEND_BYTES = 8, SEND_MODE = 16, SEND_SIZE = 24 };

enum { COMPLETED = 1 };
enum { STATE_INACTIVE = 1, STATE_ACTIVE = 2 };
enum { TYPE_PROBE = 4, TYPE_MATCHING_PROBE = 6 };
enum { MODE_SYNCHRONOUS = 0 };
enum { DATATYPE_BYTES = 24 };

/* mca_pml_ob1_comm_proc_t. */
enum {
    PEER_EXPECTED = 24,
    PEER_SENT = 28,
    PEER_POSTED = 40,
    PEER_UNEXPECTED = 104,
    PEER_SIZE = 168
};

/* mca_pml_ob1_recv_frag_t. */
enum {
    MESSAGE_KIND = 56,
    MESSAGE_SOURCE = 60,
    MESSAGE_TAG = 64,
    MESSAGE_RENDEZVOUS_BYTES = 72,
    MESSAGE_SEGMENTS = 16, /* it ends in so many segments, as many buffers, and a word of data */
    SEGMENT_SIZE = 16,
    EAGER_HEADER_SIZE = 14
};
enum { KIND_EAGER = 65, KIND_RENDEZVOUS = 66, KIND_REMOTE_GET = 67 };

/* These follow ompi_coll_base_nbc_request_t in ompi_coll_libnbc_request_t. */
enum { SCHEDULE_COMMUNICATOR = 0, SCHEDULE_TAG = 20 };

struct reading {
    struct ob1 *ob1;
    struct open_mpi *open_mpi;
    struct opal *opal;
    const struct session *session;
    addresses_t items; /* of the list at hand */
    struct map posted; /* the receives that have met no message */
    size_t peers;
    size_t unexpected;
};

static const struct mpi_communicator *communicator_at(const struct reading *reading, int32_t index)
{
    return mpi_communicator(reading->open_mpi->report, index);
}

/* False if the peer is none of the communicator's. */
static bool set_envelope(const struct reading *reading, struct ob1_request *request, int32_t index,
                         int32_t local_peer, int32_t tag)
{
    struct mpi_abi abi = mpi_abi_of(ABI_OPEN_MPI);
    bool is_receive = request->queue == QUEUE_RECEIVES;
    struct mpi_envelope *envelope = &request->facts.envelope;
    request->tag = tag;
    request->facts.internal = tag < 0 && tag != abi.any_tag;
    envelope->communicator = index;
    envelope->tag = tag >= 0 ? tag : request->facts.internal ? REPORT_NONE : REPORT_ANY;
    return index >= 0 && (is_receive || tag != abi.any_tag)
           && mpi_set_peer(envelope, communicator_at(reading, index),
                           is_receive && local_peer == abi.any_source ? REPORT_ANY
                           : local_peer < 0                           ? REPORT_NONE
                                                                      : local_peer);
}

/* Begins a request's facts.  False if it is not pending. */
static bool begin_request(const struct reading *reading, ompd_addr_t handle, enum queue queue,
                          struct ob1_request *request)
{
    uint64_t completion = word_at(reading->session, handle + REQUEST_COMPLETION);
    if (completion == COMPLETED || int_at(reading->session, handle + REQUEST_STATE) != STATE_ACTIVE)
        return false;
    *request =
        (struct ob1_request){.queue = queue, .facts = mpi_unknown_request(), .sync = completion};
    request->facts.handle = handle;
    request->facts.persistent = unsigned_at(reading->session, handle + REQUEST_PERSISTENT, 1);
    return true;
}

/* Only a rendezvous has a state or a fragment for the peer to fetch. */
static bool awaits_receiver(const struct reading *reading, ompd_addr_t handle, ompd_addr_t base_end)
{
    const struct session *session = reading->session;
    uint64_t words_before_state = reading->open_mpi->major == 4 ? 2 : 3;
    ompd_addr_t fragment =
        handle + opal_size_as(reading->opal, handle, "mca_pml_ob1_send_request_t") - WORD;
    if (int_at(session, base_end + SEND_MODE) == MODE_SYNCHRONOUS)
        return true;
    return opal_size_as(reading->opal, fragment - OPAL_LIST_SIZE, "opal_list_t")
           && (int_at(session, base_end + SEND_SIZE + words_before_state * WORD) > 0
               || word_at(session, fragment));
}

static int64_t buffer_bytes(const struct reading *reading, ompd_addr_t handle, ompd_addr_t base_end)
{
    ompd_addr_t datatype = word_at(reading->session, handle + REQUEST_DATATYPE);
    int64_t bytes;
    if (!opal_size_as(reading->opal, datatype, "opal_datatype_t")
        || __builtin_mul_overflow(word_at(reading->session, base_end - BEFORE_COUNT),
                                  word_at(reading->session, datatype + DATATYPE_BYTES), &bytes))
        return REPORT_NONE;
    return bytes;
}

/* False if it is not what it should be. */
static bool add_request(struct reading *reading, ompd_addr_t handle, enum queue queue)
{
    const struct session *session = reading->session;
    const char *class =
        queue == QUEUE_SENDS ? "mca_pml_ob1_send_request_t" : "mca_pml_ob1_recv_request_t";
    uint64_t base_size = opal_size_as(reading->opal, handle, "mca_pml_base_request_t");
    if (!base_size || !opal_size_as(reading->opal, handle, class)
        || opal_size_as(reading->opal, handle, "ompi_request_t") != REQUEST_SIZE)
        return false;
    struct ob1_request request;
    if (!begin_request(reading, handle, queue, &request))
        return !map_get(&reading->posted, handle);

    ompd_addr_t base_end = handle + base_size;
    int32_t index = map_get_index(&reading->open_mpi->index_by_handle,
                                  word_at(session, handle + REQUEST_COMMUNICATOR));
    if (!set_envelope(reading, &request, index, int_at(session, base_end - BEFORE_PEER),
                      int_at(session, base_end - BEFORE_TAG)))
        return false;
    request.order = word_at(session, base_end - BEFORE_SEQUENCE);
    if (queue == QUEUE_SENDS) {
        request.order = (uint64_t)request.facts.envelope.local_peer << 16 | (uint16_t)request.order;
        request.facts.bytes = MAX((int64_t)word_at(session, base_end + SEND_BYTES), REPORT_NONE);
        request.facts.synchronous = awaits_receiver(reading, handle, base_end);
    } else {
        int32_t type = int_at(session, handle + REQUEST_TYPE);
        request.facts.probe = type == TYPE_PROBE || type == TYPE_MATCHING_PROBE;
        request.facts.match = map_get(&reading->posted, handle) ? MATCH_NONE : MATCH_FOUND;
        if (!request.facts.probe)
            request.facts.bytes = buffer_bytes(reading, handle, base_end);
    }
    VECTOR_ADD(reading->ob1->requests, request);
    return true;
}

/* A posted receive must say of itself what its place says. */
static bool read_posted(struct reading *reading, ompd_addr_t list, int32_t index,
                        int32_t local_peer)
{
    if (!opal_read_list(reading->opal, list, MAX_REQUESTS - reading->posted.count, &reading->items))
        return false;
    FOR_EACH (handle, reading->items) {
        if (!map_add(&reading->posted, *handle) || !add_request(reading, *handle, QUEUE_RECEIVES))
            return false;
        const struct mpi_envelope *added = &VECTOR_END(reading->ob1->requests)[-1].facts.envelope;
        if (added->communicator != index || added->local_peer != local_peer)
            return false;
    }
    return true;
}

/* A small message is copied to the end of its object, and a larger one to its first buffer. */
static int64_t eager_bytes(const struct reading *reading, ompd_addr_t message, uint64_t size)
{
    ompd_addr_t data = message + size - WORD;
    ompd_addr_t buffer = data - (uint64_t)MESSAGE_SEGMENTS * SEGMENT_SIZE;
    ompd_addr_t segment = buffer - (uint64_t)MESSAGE_SEGMENTS * SEGMENT_SIZE;
    ompd_addr_t start = word_at(reading->session, segment);
    int64_t length = (int64_t)word_at(reading->session, segment + WORD);
    bool is_copy = start && (start == data || start == word_at(reading->session, buffer + WORD));
    return is_copy && length >= EAGER_HEADER_SIZE ? length - EAGER_HEADER_SIZE : REPORT_NONE;
}

static bool read_unexpected(struct reading *reading, ompd_addr_t list, int32_t index,
                            int32_t local_peer)
{
    const struct session *session = reading->session;
    if (!opal_read_list(reading->opal, list, MAX_UNEXPECTED - reading->unexpected, &reading->items))
        return false;
    FOR_EACH (message, reading->items) {
        uint64_t size = opal_size_as(reading->opal, *message, "mca_pml_ob1_recv_frag_t");
        uint64_t kind = unsigned_at(session, *message + MESSAGE_KIND, 1);
        struct ob1_request request = {.queue = QUEUE_UNEXPECTED,
                                      .facts = mpi_unknown_request(),
                                      .order = reading->unexpected++};
        request.facts.synchronous = kind == KIND_RENDEZVOUS || kind == KIND_REMOTE_GET;
        if (!size || (kind != KIND_EAGER && !request.facts.synchronous)
            || int_at(session, *message + MESSAGE_SOURCE) != local_peer
            || !set_envelope(reading, &request, index, local_peer,
                             int_at(session, *message + MESSAGE_TAG)))
            return false;
        request.facts.bytes =
            kind == KIND_EAGER
                ? eager_bytes(reading, *message, size)
                : MAX((int64_t)word_at(session, *message + MESSAGE_RENDEZVOUS_BYTES), REPORT_NONE);
        VECTOR_ADD(reading->ob1->requests, request);
    }
    return true;
}

static bool read_peer(struct reading *reading, ompd_addr_t peer, int32_t index, int32_t local_peer)
{
    const struct session *session = reading->session;
    struct mpi_envelope envelope;
    if (opal_size_as(reading->opal, peer, "mca_pml_ob1_comm_proc_t") != PEER_SIZE
        || !mpi_set_peer(&envelope, communicator_at(reading, index), local_peer))
        return false;
    /* Messages are numbered from 1. */
    uint16_t expected = (uint16_t)unsigned_at(session, peer + PEER_EXPECTED, sizeof expected);
    struct mpi_channel channel = {.communicator = index,
                                  .peer = envelope.peer,
                                  .tag = REPORT_NONE,
                                  .sent = (uint32_t)int_at(session, peer + PEER_SENT),
                                  .arrived = (uint16_t)(expected - 1),
                                  .received = REPORT_NONE};
    if (channel.peer < 0 || reading->open_mpi->communicators.items[index].unordered)
        reading->ob1->all_channels = false;
    else if (channel.sent || channel.arrived)
        VECTOR_ADD(reading->ob1->channels, channel);
    return read_posted(reading, peer + PEER_POSTED, index, local_peer)
           && read_unexpected(reading, peer + PEER_UNEXPECTED, index, local_peer);
}

/* It has a count and a mutex, the receives from any source, another mutex, and then three words: an
   array of peers, its length and one more. */
static bool read_matching(struct reading *reading, int32_t index)
{
    const struct session *session = reading->session;
    ompd_addr_t matching = reading->open_mpi->communicators.items[index].matching;
    uint64_t wild = OPAL_HEADER_SIZE + WORD + reading->opal->mutex_size;
    uint64_t array = wild + OPAL_LIST_SIZE + reading->opal->mutex_size;
    uint64_t count = word_at(session, matching + array + WORD);
    if (opal_size_as(reading->opal, matching, "mca_pml_ob1_comm_t") != array + 3 * (uint64_t)WORD
        || !count || count > MAX_PEERS - reading->peers
        || !read_posted(reading, matching + wild, index, REPORT_ANY))
        return false;
    reading->peers += count;
    ompd_addr_t *peers = allocate(count, sizeof *peers);
    bool whole = session_read(session, word_at(session, matching + array), WORD, count, peers);
    for (size_t i = 0; whole && i < count; i++)
        whole = !peers[i] || read_peer(reading, peers[i], index, (int32_t)i);
    free(peers);
    return whole;
}

/* A send is in no list while it is pending, nor is a receive once it has been matched. */
static bool read_pool(struct reading *reading, const char *symbol, enum queue queue)
{
    ompd_addr_t pool = symbol_in(reading->session, reading->session->mpi_library, symbol);
    if (!opal_read_free_list(reading->opal, pool, MAX_REQUESTS, &reading->items))
        return false;
    FOR_EACH (handle, reading->items)
        if (!map_get(&reading->posted, *handle) && !add_request(reading, *handle, queue))
            return false;
    return true;
}

/* Other modules than libnbc keep non-blocking collectives where they cannot be seen. */
static bool may_hide_collectives(const struct reading *reading)
{
    ompd_addr_t table = reading->open_mpi->collectives;
    bool has_libnbc = false;
    /* Each function is followed by its module. */
    for (uint64_t i = 1; table && i < COLLECTIVE_TABLE_WORDS; i += 2) {
        const char *name =
            opal_class_name(reading->opal, word_at(reading->session, table + i * WORD));
        has_libnbc |= text_matches(name, "*_libnbc_*");
        if (text_matches(name, "*_@(adapt|hcoll|ucc|portals4|monitoring)_*"))
            return true;
    }
    return !has_libnbc;
}

/* libnbc's component has its spare requests, and then the list of those that are under way. */
static ompd_addr_t find_schedules(const struct reading *reading)
{
    ompd_addr_t component = symbol_in(reading->session, NULL, "mca_coll_libnbc_component");
    for (uint64_t offset = 0; component && offset < MAX_COMPONENT_SIZE; offset += WORD) {
        uint64_t size = opal_size_as(reading->opal, component + offset, "opal_free_list_t");
        if (size)
            return component + offset + size;
    }
    return 0;
}

static bool read_collectives(struct reading *reading)
{
    const struct session *session = reading->session;
    if (!opal_read_list(reading->opal, find_schedules(reading), MAX_REQUESTS, &reading->items))
        return false;
    FOR_EACH (handle, reading->items) {
        struct ob1_request request;
        ompd_addr_t own =
            *handle + opal_size_as(reading->opal, *handle, "ompi_coll_base_nbc_request_t");
        ompd_addr_t communicator = word_at(session, own + SCHEDULE_COMMUNICATOR);
        int32_t index = map_get_index(&reading->open_mpi->index_by_handle, communicator);
        if (index < 0 || communicator != word_at(session, *handle + REQUEST_OBJECT)
            || !begin_request(reading, *handle, QUEUE_COLLECTIVES, &request))
            return false;
        request.facts.envelope.communicator = index;
        request.tag = int_at(session, own + SCHEDULE_TAG);
        request.order = (uint64_t)(handle - reading->items.items);
        VECTOR_ADD(reading->ob1->requests, request);
    }
    return !may_hide_collectives(reading);
}

static int compare_requests(const void *first, const void *second)
{
    const struct ob1_request *a = first;
    const struct ob1_request *b = second;
    if (a->facts.envelope.communicator != b->facts.envelope.communicator)
        return COMPARE(a->facts.envelope.communicator, b->facts.envelope.communicator);
    return a->order != b->order ? COMPARE(a->order, b->order)
                                : COMPARE(a->facts.handle, b->facts.handle);
}

bool ob1_read(struct ob1 *ob1, struct open_mpi *open_mpi)
{
    *ob1 = (struct ob1){.all_channels = true};
    struct reading reading = {.ob1 = ob1,
                              .open_mpi = open_mpi,
                              .opal = &open_mpi->opal,
                              .session = open_mpi->opal.session};
    bool whole = open_mpi->all_communicators;
    for (size_t i = 0; whole && i < open_mpi->communicators.count; i++)
        whole = read_matching(&reading, (int32_t)i);
    whole = whole && read_pool(&reading, "mca_pml_base_send_requests", QUEUE_SENDS)
            && read_pool(&reading, "mca_pml_base_recv_requests", QUEUE_RECEIVES);
    ob1->all_collectives = whole && read_collectives(&reading);
    free(reading.items.items);
    map_clear(&reading.posted, NULL);

    if (ob1->requests.count)
        qsort(ob1->requests.items, ob1->requests.count, sizeof *ob1->requests.items,
              compare_requests);
    FOR_EACH (request, ob1->requests)
        if (request->facts.handle)
            map_put(&ob1->request_by_handle, request->facts.handle, request);
    return whole;
}

void ob1_release(struct ob1 *ob1)
{
    free(ob1->requests.items);
    free(ob1->channels.items);
    map_clear(&ob1->request_by_handle, NULL);
}

struct ob1_request *ob1_find(const struct ob1 *ob1, ompd_addr_t handle)
{
    return map_get(&ob1->request_by_handle, handle);
}

void ob1_publish(const struct ob1 *ob1, struct report *report)
{
    struct report_mpi *mpi = report->mpi;
    mpi_requests_t *queues[] = {[QUEUE_SENDS] = &mpi->sends,
                                [QUEUE_RECEIVES] = &mpi->receives,
                                [QUEUE_UNEXPECTED] = &mpi->unexpected,
                                [QUEUE_COLLECTIVES] = &mpi->collectives};
    mpi->has_sends = mpi->has_receives = mpi->has_unexpected = true;
    mpi->has_collectives = ob1->all_collectives;
    mpi->has_channels = ob1->all_channels;
    FOR_EACH (request, ob1->requests)
        if (request->queue != QUEUE_COLLECTIVES || mpi->has_collectives)
            LIST_ADD(&report->arena, *queues[request->queue], request->facts);
    FOR_EACH (channel, ob1->channels)
        if (mpi->has_channels)
            LIST_ADD(&report->arena, mpi->channels, *channel);
}

bool ob1_is_inactive(struct opal *opal, ompd_addr_t handle)
{
    return opal_size_as(opal, handle, "ompi_request_t") == REQUEST_SIZE
           && int_at(opal->session, handle + REQUEST_STATE) == STATE_INACTIVE;
}
