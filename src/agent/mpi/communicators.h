/* The records of communicators, and the counts of their messages.
   SPDX-License-Identifier: MIT */
#ifndef AGENT_MPI_COMMUNICATORS_H
#define AGENT_MPI_COMMUNICATORS_H

#include "library.h"
#include "state.h"

/* ---- Outside an update: these ask the library ---- */

/* Records MPI_COMM_WORLD and MPI_COMM_SELF, if MPI has started. */
void communicators_start(void);
/* One that the collective `made_by` has made.  `is_copy`: it has the members of that one's. */
void communicator_derive(const struct operation_record *made_by, uint64_t handle, bool is_copy);
/* One that its members have made among themselves. */
void communicator_gather(uint64_t handle, int tag);

/* ---- During an update ---- */

struct communicator_record *communicator_add_foreign(uint64_t handle);
void communicator_forget(struct communicator_record *communicator);
struct channel_record *channel_add(struct communicator_record *communicator, int32_t peer,
                                   int32_t tag);

/* Keeps its record until communicator_release.  NULL if there is no room for one. */
INLINE struct communicator_record *communicator_use(uint64_t handle)
{
    struct communicator_record *record =
        communicator_buckets[bucket_of(handle, COMMUNICATOR_BUCKET_BITS)];
    while (record && UNLIKELY(record->handle != handle || record->is_freed))
        record = record->next;
    if (UNLIKELY(!record) && !(record = communicator_add_foreign(handle)))
        return NULL;
    record->users++;
    return record;
}

INLINE void communicator_release(struct communicator_record *communicator)
{
    if (--communicator->users == 0 && UNLIKELY(communicator->is_freed))
        communicator_forget(communicator);
}

/* Where that channel is, or would go. */
INLINE struct channel_record *channel_slot(const struct communicator_record *communicator,
                                           int32_t peer, int32_t tag)
{
    for (size_t index = bucket_of((uint64_t)(uint32_t)tag << 20 ^ (uint32_t)peer, 32);; index++) {
        struct channel_record *slot =
            &communicator->channels[index & (communicator->channel_capacity - 1)];
        if (!slot->is_used || (slot->peer == peer && slot->tag == tag))
            return slot;
    }
}

/* The one in which such a message is counted. */
INLINE struct channel_record *channel_for(struct communicator_record *communicator, int32_t peer,
                                          int32_t tag)
{
    struct channel_record *channel = channel_slot(communicator, peer, tag);
    return UNLIKELY(!channel->is_used) ? channel_add(communicator, peer, tag) : channel;
}

#endif
