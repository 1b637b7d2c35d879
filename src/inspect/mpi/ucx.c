/* Open MPI packs a receive's tag, source and context into one word, and keeps none of them itself.
   But UCX's request lies in the frame of the function that waits, and has that word just before one
   of four masks.
   SPDX-License-Identifier: MIT */
#include "ucx.h"

#include "util/text.h"

enum { CONTEXT_BITS = 20, SOURCE_BITS = 20, MAX_FRAME_SIZE = 4096 };

#define CONTEXT_MASK (BIT(CONTEXT_BITS) - 1)
#define SOURCE_MASK ((BIT(SOURCE_BITS) - 1) << CONTEXT_BITS)
#define SIGN_MASK BIT(63)
#define TAG_MASK (~(SIGN_MASK | SOURCE_MASK | CONTEXT_MASK))

static bool is_mask(uint64_t word)
{
    return (word & (SIGN_MASK | CONTEXT_MASK)) == (SIGN_MASK | CONTEXT_MASK)
           && (!(word & SOURCE_MASK) || (word & SOURCE_MASK) == SOURCE_MASK)
           && (!(word & TAG_MASK) || (word & TAG_MASK) == TAG_MASK);
}

/* The request is not all initialized, so the frame may hold an earlier one's words too. */
static bool find_only_pattern(const struct session *session, const struct call_frame *frame,
                              int64_t context, uint64_t *pattern, uint64_t *mask)
{
    ompd_addr_t end = frame[1].sp;
    bool found = false;
    for (ompd_addr_t at = frame->sp; end - frame->sp <= MAX_FRAME_SIZE && at + WORD < end;
         at += WORD) {
        uint64_t pair[2];
        if (!session_read(session, at, WORD, 2, pair))
            return false;
        if (!is_mask(pair[1]) || pair[0] & SIGN_MASK || (int64_t)(pair[0] & CONTEXT_MASK) != context
            || (!(pair[1] & TAG_MASK) && pair[0] & TAG_MASK)
            || (!(pair[1] & SOURCE_MASK) && (pair[0] & SOURCE_MASK) != SOURCE_MASK))
            continue;
        if (found && (pair[0] != *pattern || pair[1] != *mask))
            return false;
        *pattern = pair[0];
        *mask = pair[1];
        found = true;
    }
    return found;
}

/* Until the function polls, its request may not have been filled in. */
static bool is_polling(const struct mpi_reading *reading, const struct call_frame *frame)
{
    struct flow_callee callee;
    return frame->index && flow_callee(reading->flow, frame->pc, &callee)
           && text_matches(callee.name, "@(ucp_worker_progress|ucp_request_test|opal_progress)");
}

void ucx_fill_wait(const struct mpi_reading *reading, const struct pending_call *call)
{
    if (!call->wait || !same_text(call->wait->call, "MPI_Recv"))
        return;
    struct mpi_envelope *envelope = &call->wait->envelope;
    const struct mpi_communicator *communicator =
        mpi_communicator(reading->report, envelope->communicator);
    for (size_t i = 0; communicator && i + 1 < call->frames.count; i++) {
        const struct call_frame *frame = &call->frames.items[i];
        uint64_t pattern = 0;
        uint64_t mask = 0;
        if (!call_frame_is(frame, "mca_pml_ucx_recv") || !is_polling(reading, frame)
            || !find_only_pattern(reading->session, frame, communicator->context, &pattern, &mask))
            continue;
        int32_t source = (int32_t)((pattern & SOURCE_MASK) >> CONTEXT_BITS);
        int32_t tag = (int32_t)(pattern >> (CONTEXT_BITS + SOURCE_BITS));
        if (mpi_set_peer(envelope, communicator, mask & SOURCE_MASK ? source : REPORT_ANY))
            envelope->tag = mask & TAG_MASK ? tag : REPORT_ANY;
    }
}
