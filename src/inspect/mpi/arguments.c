/* SPDX-License-Identifier: MIT */
#include "arguments.h"

#include "inspect/snapshot/runtimes.h"
#include "util/text.h"

enum {
    MAX_ARRAY_LENGTH = 1 << 16,
    MAX_POINTERS_TRIED = 512, /* in all threads together */
    STACK_PAGE = 4096,
    STACK_PAGES_SEARCHED = 3,
    LOWEST_ADDRESS = 1 << 16,
    ADDRESS_BITS = 48
};

/* By their positions in mpi_calls.def.  Those count from 1, and 0 means "none". */
struct arguments {
    struct flow_argument at[1 + FLOW_ARGUMENT_COUNT];
};

/* Functions within Open MPI that are handed a call's arguments as they are, and may keep some for
   longer.  `positions` has a digit for each parameter: the argument's position, or 0.  Those of
   Open MPI 4's pml may have no name, and are known by their places in the table `mca_pml`. */
static const struct relay {
    const char *call;
    const char *positions;
    const char *function;
    unsigned pml_slot;
} relays[] = {
    {"MPI_Recv", "000456", "mca_pml_@(ob1|cm|ucx)_recv", 8},
    {"MPI_@(Send|Ssend|Rsend)", "0004506", "mca_pml_@(ob1|cm|ucx)_send", 11},
    {"MPI_Probe", "123", "mca_pml_@(ob1|cm|ucx)_probe", 13},
    {"MPI_Mprobe", "123", "mca_pml_@(ob1|cm|ucx)_mprobe", 16},
    {"MPI_Wait@(all|any|some)", "12", "ompi_request_default_wait_@(all|any|some)", 0},
};

static void learn(struct arguments *arguments, size_t position, struct flow_argument argument)
{
    if (position && argument.size > arguments->at[position].size)
        arguments->at[position] = argument;
}

static bool is_named_as(const char *function, const char *call)
{
    return function && same_text(function + (function[0] == 'P' ? 1 : 0), call);
}

static void learn_from_relay(const struct mpi_reading *reading, const struct pending_call *call,
                             const struct call_frame *frame, const struct relay *relay,
                             struct arguments *arguments)
{
    struct flow_argument found[FLOW_ARGUMENT_COUNT];
    ompd_addr_t entry = 0;
    if (!call_frame_is(frame, relay->function)) {
        if (relay->pml_slot && frame + 1 < VECTOR_END(call->frames)
            && is_named_as(frame[1].function->function, call->wait->call))
            entry = reading->pml_functions[relay->pml_slot];
        if (!entry)
            return;
    }
    if (flow_arguments(reading->flow, call->seen->lwp, frame->index, entry, found))
        for (size_t i = 0; relay->positions[i]; i++)
            learn(arguments, (size_t)(relay->positions[i] - '0'), found[i]);
}

static void learn_from_frame(const struct mpi_reading *reading, const struct pending_call *call,
                             const struct call_frame *frame, struct arguments *arguments)
{
    struct flow_argument found[FLOW_ARGUMENT_COUNT];
    gompd_lwp_t lwp = call->seen->lwp;
    const char *name = call->wait->call;
    bool was_replaced = frame->replaced && is_named_as(frame->replaced->function, name);
    if ((was_replaced || is_named_as(frame->function->function, name))
        && flow_arguments(reading->flow, lwp, frame->index, was_replaced ? frame->replaced->pc : 0,
                          found))
        for (size_t i = 0; i < call->facts->arguments; i++)
            learn(arguments, i + 1, found[i]);
    for (size_t i = 0; i < COUNT_OF(relays); i++)
        if (text_matches(name, relays[i].call))
            learn_from_relay(reading, call, frame, &relays[i], arguments);
}

/* What the library has not kept may be a constant in the program. */
static void learn_from_caller(const struct mpi_reading *reading, const struct pending_call *call,
                              struct arguments *arguments)
{
    const struct mpi_call *facts = call->facts;
    size_t peer = facts->source ? facts->source : facts->destination;
    size_t wanted[] = {facts->communicator, facts->root, peer, peer ? peer + 1 : 0};
    gompd_frame_t caller;
    struct flow_callee callee;
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        uint64_t value;
        if (wanted[i] && !arguments->at[wanted[i]].size
            && session_frame(reading->session, call->seen->lwp,
                             VECTOR_END(call->frames)[-1].index + 1, &caller)
            && flow_callee(reading->flow, caller.pc, &callee)
            && is_named_as(callee.name, call->wait->call)
            && flow_constant_argument(reading->flow, caller.pc, wanted[i] - 1, &value))
            learn(arguments, wanted[i], (struct flow_argument){WORD, value});
    }
}

static struct arguments find_arguments(const struct mpi_reading *reading,
                                       const struct pending_call *call)
{
    struct arguments arguments = {0};
    FOR_EACH (frame, call->frames)
        learn_from_frame(reading, call, frame, &arguments);
    if (call->frames.count)
        learn_from_caller(reading, call, &arguments);
    return arguments;
}

static bool get_int(const struct arguments *arguments, size_t position, int32_t *value)
{
    *value = (int32_t)arguments->at[position].value;
    return position && arguments->at[position].size >= sizeof *value;
}

static size_t handle_size(const struct mpi_reading *reading)
{
    return mpi_abi_of(reading->abi).handle_is_int ? sizeof(int32_t) : WORD;
}

/* A program that names one of the library's variables has its own copy, so the symbol is sought in
   the file that holds the address. */
static bool is_variable(const struct session *session, uint64_t address, const char *name)
{
    const struct loaded_file *file = file_at(session, address);
    return file && symbol_in(session, file, name) == address;
}

static enum comm_kind kind_of_handle(const struct mpi_reading *reading, uint64_t handle)
{
    struct mpi_abi abi = mpi_abi_of(reading->abi);
    bool by_symbol = reading->abi == ABI_OPEN_MPI;
    if (by_symbol ? is_variable(reading->session, handle, "ompi_mpi_comm_world")
                  : handle == abi.comm_world)
        return COMM_WORLD;
    if (by_symbol ? is_variable(reading->session, handle, "ompi_mpi_comm_self")
                  : handle == abi.comm_self)
        return COMM_SELF;
    return COMM_UNKNOWN;
}

/* Gives its index.  One that the library's reader has not listed is known only by its handle. */
static int32_t find_communicator(const struct mpi_reading *reading, struct flow_argument argument)
{
    struct report_mpi *mpi = reading->report->mpi;
    struct arena *arena = &reading->report->arena;
    if (argument.size < handle_size(reading))
        return REPORT_NONE;
    uint64_t handle = handle_size(reading) == WORD ? argument.value : (uint32_t)argument.value;
    FOR_EACH (communicator, mpi->communicators)
        if (communicator->handle == handle)
            return (int32_t)(communicator - mpi->communicators.items);

    struct mpi_communicator communicator = mpi_unknown_communicator();
    communicator.handle = handle;
    communicator.kind = kind_of_handle(reading, handle);
    if (communicator.kind == COMM_WORLD) {
        communicator.name = "MPI_COMM_WORLD";
        if (mpi->size > 0)
            communicator.members = mpi_group_of_all(arena, mpi->size);
    } else if (communicator.kind == COMM_SELF) {
        communicator.name = "MPI_COMM_SELF";
        if (mpi->rank >= 0)
            mpi_group_append(arena, &communicator.members, mpi->rank);
    }
    mpi->has_communicators = true;
    return (int32_t)LIST_ADD(arena, mpi->communicators, communicator);
}

void arguments_fill_wait(const struct mpi_reading *reading, const struct pending_call *call)
{
    const struct mpi_call *facts = call->facts;
    struct mpi_abi abi = mpi_abi_of(reading->abi);
    if (!call->wait || !facts || !facts->communicator || reading->abi == ABI_UNKNOWN)
        return;
    struct mpi_envelope *envelope = &call->wait->envelope;
    size_t peer_position = facts->source ? facts->source : facts->destination;
    if (peer_position && envelope->communicator >= 0)
        return;

    struct arguments arguments = find_arguments(reading, call);
    int32_t index = find_communicator(reading, arguments.at[facts->communicator]);
    if (index >= 0)
        envelope->communicator = index;
    struct mpi_communicator unknown = mpi_unknown_communicator();
    const struct mpi_communicator *communicator =
        index >= 0 ? mpi_communicator(reading->report, index) : &unknown;
    int32_t value;
    struct mpi_envelope root;
    if (get_int(&arguments, facts->root, &value) && value >= 0 && communicator->kind != COMM_INTER
        && mpi_set_peer(&root, communicator, value))
        call->wait->root = root.peer;

    /* MPI_Sendrecv with nothing to receive waits for its send, which the envelope cannot say. */
    if (get_int(&arguments, peer_position, &value)) {
        if (value == abi.proc_null)
            return;
        if (value >= 0 || value == abi.any_source)
            mpi_set_peer(envelope, communicator, value >= 0 ? value : REPORT_ANY);
    }
    if (peer_position && get_int(&arguments, peer_position + 1, &value)
        && (value >= 0 || value == abi.any_tag))
        envelope->tag = value >= 0 ? value : REPORT_ANY;
}

addresses_t arguments_requests(const struct mpi_reading *reading, const struct pending_call *call)
{
    const struct mpi_call *facts = call->facts;
    addresses_t handles = {0};
    if (!call->wait || !facts || !facts->request)
        return handles;
    struct arguments arguments = find_arguments(reading, call);
    struct flow_argument array = arguments.at[facts->request];
    size_t size = handle_size(reading);
    int32_t count = 1;
    if (array.size != WORD
        || (facts->traits & HAS_ARRAY && !get_int(&arguments, facts->request - 1u, &count))
        || count > MAX_ARRAY_LENGTH)
        return handles;
    for (int32_t i = 0; i < count; i++) {
        uint64_t handle = unsigned_at(reading->session, array.value + (uint64_t)i * size, size);
        if (!handle) {
            handles.count = 0;
            break;
        }
        VECTOR_ADD(handles, handle);
    }
    return handles;
}

/* A thread's registers and the top of its stack. */
static void list_words(const struct session *session, gompd_lwp_t lwp, addresses_t *words)
{
    gompd_registers_t registers = {.size = sizeof registers};
    words->count = 0;
    if (!ASK_HOST(session, get_registers, lwp, &registers))
        return;
    VECTOR_ADD(*words, registers.pc);
    for (size_t i = 0; i < GOMPD_REGISTER_COUNT; i++)
        if (registers.known & BIT(i))
            VECTOR_ADD(*words, registers.value[i]);
    ompd_addr_t at = stack_pointer_of(session, &registers);
    for (int page = 0; page < STACK_PAGES_SEARCHED; page++) {
        size_t count = (STACK_PAGE - at % STACK_PAGE) / WORD;
        VECTOR_RESERVE(*words, count);
        if (!session_read(session, at, WORD, count, words->items + words->count))
            return;
        words->count += count;
        at += count * WORD;
    }
}

static bool is_in_library(const struct session *session, const addresses_t *words)
{
    FOR_EACH (word, *words)
        if (*word >= session->mpi_library->start && *word < session->mpi_library->end)
            return true;
    return false;
}

void arguments_keep_requests(const struct mpi_reading *reading,
                             bool (*is_request)(uint64_t handle, void *data), void *data)
{
    const struct session *session = reading->session;
    size_t size = handle_size(reading);
    addresses_t words = {0};
    struct map tried = {0};
    size_t handles = 0;
    FOR_EACH (thread, reading->snapshot->threads) {
        list_words(session, thread->lwp, &words);
        if (!is_in_library(session, &words))
            continue;
        FOR_EACH (word, words) {
            const struct loaded_file *file = file_at(session, *word);
            if (*word < LOWEST_ADDRESS || *word >> ADDRESS_BITS || *word % size
                || (file && file->origin != ORIGIN_PROGRAM) || tried.count == MAX_POINTERS_TRIED
                || !map_add(&tried, *word))
                continue;
            for (ompd_addr_t at = *word;
                 handles < MAX_ARRAY_LENGTH && is_request(unsigned_at(session, at, size), data);
                 at += size)
                handles++;
        }
    }
    free(words.items);
    map_clear(&tried, NULL);
}
