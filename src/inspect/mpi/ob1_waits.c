/* A thread that waits for several requests, or beside other threads, leaves the address of a
   counter on its stack in each of them.  One that waits alone for a single request leaves no mark,
   but tests that request in a loop, and so has it in a register.
   SPDX-License-Identifier: MIT */
#include "ob1_waits.h"

#include <string.h>

#include "memory.h"
#include "util/text.h"

/* Those that loop until their requests are complete.  A compiler may have added a suffix. */
#define WAITING_FUNCTIONS                                                                          \
    "@(ompi_request_default_wait?(_all|_any|_some)|ompi_request_wait_completion|ompi_sync_wait_mt" \
    "|sync_wait_st|mca_pml_ob1_@(send|recv|probe|mprobe))?(.*)"
/* Open MPI 4's opal_progress ends in a tail call. */
#define POLLING_FUNCTIONS "@(opal_progress|?(__)sched_yield)?(.*)"
/* This only tests requests.  Another function starts a schedule's next round. */
#define TESTING_FUNCTIONS "NBC_Progress?(.*)"

/* A thread that is in an MPI call. */
struct waiter {
    const struct pending_call *call;
    const struct call_frame *loop; /* the frame that polls; NULL if none does */
    size_t work_end;               /* the frames before this one do more than look for work */
    bool is_polling;               /* else the thread is in that frame's own code, or asleep */
    bool only_polls;               /* it has found no work to do */
    VECTOR(struct ob1_request *) requests;
    ompd_addr_t sync;
};

struct linking {
    const struct mpi_reading *reading;
    const struct session *session;
    struct open_mpi *open_mpi;
    struct ob1 *ob1;
};

static bool in_library(const struct linking *linking, const struct report_frame *frame)
{
    return same_text(frame->module, linking->session->mpi_library->path);
}

static bool in_component(const struct report_frame *frame, const char *prefix)
{
    return frame->module && starts_with(path_base(frame->module), prefix);
}

/* Open MPI 5 has ob1 in its main library, where a function may have no name. */
static bool may_be_ob1(const struct linking *linking, const struct report_frame *frame)
{
    if (in_component(frame, "mca_pml_"))
        return true;
    return frame->function ? strstr(frame->function, "pml_ob1") != NULL
                           : linking->open_mpi->major > 4 && in_library(linking, frame);
}

/* The thread may be on its way through the linker's stub, which has no name. */
static bool is_entering_poll(const struct linking *linking, const struct call_frame *frames,
                             size_t count)
{
    struct flow_callee callee;
    return count > 1 && !frames[0].function->function
           && flow_callee(linking->reading->flow, frames[1].pc, &callee)
           && same_text(callee.name, "opal_progress");
}

static void find_loop(const struct linking *linking, struct waiter *waiter)
{
    const struct call_frame *frames = waiter->call->frames.items;
    size_t count = waiter->call->frames.count;
    if (!frames)
        return;
    /* The outermost, since what handles a message may poll again. */
    for (size_t i = 1; i < count; i++)
        if (call_frame_is(&frames[i - 1], POLLING_FUNCTIONS))
            waiter->loop = &frames[i];
    bool is_in_stub = !waiter->loop && is_entering_poll(linking, frames, count);
    if (is_in_stub)
        waiter->loop = &frames[1];
    waiter->is_polling = waiter->loop != NULL;
    size_t first = 0;
    while (first < count && frames[first].function->origin == ORIGIN_SYSTEM)
        first++;
    if (!waiter->loop && first < count
        && call_frame_is(&frames[first], "@(" WAITING_FUNCTIONS "|ompi_mpi_finalize)"))
        waiter->loop = &frames[first];

    waiter->work_end = is_in_stub ? 0 : waiter->loop ? (size_t)(waiter->loop - frames) : count;
    /* Each part of the library has opal_progress call a function that looks for its work. */
    if (waiter->is_polling && waiter->work_end > 1
        && call_frame_is(waiter->loop - 1, "opal_progress?(.*)"))
        waiter->work_end -= 2;

    waiter->only_polls = waiter->loop != NULL;
    for (const struct call_frame *frame = frames; frame < frames + waiter->work_end; frame++)
        if ((in_library(linking, frame->function) || in_component(frame->function, "mca_coll_"))
            && !call_frame_is(frame, "@(" POLLING_FUNCTIONS "|" TESTING_FUNCTIONS ")"))
            waiter->only_polls = false;
}

/* A register that its caller has too may be the program's, and hold any other request. */
static void find_in_registers(const struct linking *linking, struct waiter *waiter)
{
    const struct session *session = linking->session;
    gompd_lwp_t lwp = waiter->call->seen->lwp;
    struct ob1_request *found = NULL;
    for (ompd_word_t number = 0; number < GOMPD_REGISTER_COUNT; number++) {
        uint64_t value;
        uint64_t callers;
        if (!ASK_HOST(session, get_frame_register, lwp, waiter->loop->index, number, &value))
            continue;
        struct ob1_request *request = ob1_find(linking->ob1, value);
        if (!request || request->sync
            || !ASK_HOST(session, get_frame_register, lwp, waiter->loop->index + 1, number,
                         &callers)
            || callers == value)
            continue;
        if (found && found != request)
            return;
        found = request;
    }
    if (found)
        VECTOR_ADD(waiter->requests, found);
}

static void find_requests(const struct linking *linking, struct waiter *waiter)
{
    const struct pending_call *call = waiter->call;
    const struct call_frame *loop = waiter->loop;
    bool is_collective = call->facts && call->facts->class == CALL_COLLECTIVE;
    /* A collective may poll for other things than its requests. */
    if (!loop || !call->wait || !call->facts || call->facts->class == CALL_FINALIZE
        || (loop->function->function ? !call_frame_is(loop, WAITING_FUNCTIONS) : is_collective))
        return;
    FOR_EACH (request, linking->ob1->requests) {
        /* The request of a probe is itself on the stack. */
        ompd_addr_t mark = request->sync ? request->sync : request->facts.handle;
        if (mark < loop->sp || mark >= call->seen->outer_sp)
            continue;
        VECTOR_ADD(waiter->requests, request);
        waiter->sync = request->sync;
    }
    if (!waiter->requests.count)
        find_in_registers(linking, waiter);
}

static bool changes_queues(const struct linking *linking, const struct waiter *waiter)
{
    const struct pending_call *call = waiter->call;
    /* MPI_Finalize takes everything apart, once all ranks have met there. */
    if (call->facts && call->facts->class == CALL_FINALIZE
        && !(waiter->loop && call_frame_is(waiter->loop, "ompi_mpi_finalize")))
        return true;
    for (size_t i = 0; i < waiter->work_end; i++)
        if (may_be_ob1(linking, call->frames.items[i].function))
            return true;
    if (!waiter->loop || waiter->is_polling || !may_be_ob1(linking, waiter->loop->function))
        return false;
    /* It is in its loop once its request has been posted. */
    return waiter->requests.count != 1 || waiter->requests.items[0]->facts.match == MATCH_FOUND;
}

/* Of a thread that is in no call of the program's: a progress thread, or one whose stack is cut. */
static bool may_change_queues(const struct linking *linking, const struct report_thread *thread)
{
    FOR_EACH (frame, thread->frames)
        if (may_be_ob1(linking, *frame))
            return true;
    return thread->frames_cut && !thread->helper && thread->frames.count
           && VECTOR_END(thread->frames)[-1]->origin == ORIGIN_MPI;
}

/* The counter says for how many requests it still waits.  Those of files, windows and the program
   itself are in no list. */
static bool knows_all_requests(const struct linking *linking, const struct waiter *waiter)
{
    if (!waiter->sync)
        return true;
    int32_t count = int_at(linking->session, waiter->sync);
    if (waiter->call->facts->class != CALL_WAIT_ANY)
        return count == (int64_t)waiter->requests.count;
    addresses_t handles = arguments_requests(linking->reading, waiter->call);
    bool all_known = count == 1 && handles.count;
    FOR_EACH (handle, handles) {
        const struct ob1_request *request = ob1_find(linking->ob1, *handle);
        all_known &= request ? request->sync == waiter->sync
                             : ob1_is_inactive(&linking->open_mpi->opal, *handle);
    }
    free(handles.items);
    return all_known;
}

/* Gives how many there are. */
static size_t mark_own_messages(const struct linking *linking, const struct ob1_request *collective)
{
    size_t count = 0;
    FOR_EACH (request, linking->ob1->requests)
        if ((request->queue == QUEUE_SENDS || request->queue == QUEUE_RECEIVES)
            && request->tag == collective->tag
            && request->facts.envelope.communicator == collective->facts.envelope.communicator) {
            request->facts.thread = collective->facts.thread;
            count++;
        }
    return count;
}

/* Some collectives, and those that make communicators, send on other ones than they were given. */
static bool uses_own_communicator(const struct waiter *waiter)
{
    FOR_EACH (frame, waiter->call->frames)
        if (frame > waiter->loop
            && (!frame->function->function
                || call_frame_is(frame, "*_@(han|inter|sm|hcoll|ucc|xhc|acoll)?(_*)")))
            return false;
    return !(waiter->call->facts->traits & MAKES_COMMUNICATOR);
}

static void complete_wait(const struct linking *linking, const struct waiter *waiter)
{
    const struct pending_call *call = waiter->call;
    struct mpi_wait *wait = call->wait;
    if (call->facts->class == CALL_FINALIZE)
        wait->polling = waiter->only_polls;
    if (!waiter->requests.count)
        return;
    wait->requests_known = knows_all_requests(linking, waiter);
    FOR_EACH (item, waiter->requests) {
        struct ob1_request *request = *item;
        request->facts.thread = call->thread->lwp;
        if (!call->facts->request)
            request->facts.call = wait->call;
        if (request->queue == QUEUE_COLLECTIVES && !mark_own_messages(linking, request))
            wait->requests_known = false;
    }
    /* A wait for any one leaves its mark in the others until the thread has noticed its end. */
    bool is_over = waiter->sync && int_at(linking->session, waiter->sync) <= 0;
    wait->polling = waiter->only_polls && !is_over
                    && (waiter->is_polling || wait->requests_known
                        || call_frame_is(waiter->loop, "ompi_sync_wait_mt"));
    const struct mpi_request *first = &waiter->requests.items[0]->facts;
    if (!first->internal)
        wait->envelope = first->envelope;
    else if (wait->envelope.communicator < 0 && uses_own_communicator(waiter))
        wait->envelope.communicator = first->envelope.communicator;
}

bool ob1_link_waits(struct ob1 *ob1, struct open_mpi *open_mpi, const struct mpi_reading *reading)
{
    const pending_calls_t *calls = reading->calls;
    struct linking linking = {reading, reading->session, open_mpi, ob1};
    struct waiter *waiters = allocate(calls->count, sizeof *waiters);
    size_t count = 0;
    bool at_rest = true;
    FOR_EACH (thread, open_mpi->report->threads) {
        if (count == calls->count || calls->items[count].thread != thread) {
            at_rest &= !may_change_queues(&linking, thread);
            continue;
        }
        struct waiter *waiter = &waiters[count];
        waiter->call = &calls->items[count++];
        find_loop(&linking, waiter);
        find_requests(&linking, waiter);
        at_rest &= !changes_queues(&linking, waiter);
    }
    for (size_t i = 0; i < count; i++) {
        if (at_rest && waiters[i].call->wait && waiters[i].call->facts)
            complete_wait(&linking, &waiters[i]);
        free(waiters[i].requests.items);
    }
    free(waiters);
    return at_rest;
}

static bool is_request(uint64_t handle, void *opal)
{
    return opal_size_as(opal, handle, "ompi_request_t") != 0;
}

void ob1_keep_waits(const struct ob1 *ob1, struct open_mpi *open_mpi,
                    const struct mpi_reading *reading)
{
    FOR_EACH (request, ob1->requests)
        if (request->sync) {
            arguments_keep_requests(reading, is_request, &open_mpi->opal);
            return;
        }
}
