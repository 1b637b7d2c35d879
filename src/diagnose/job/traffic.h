/* Which messages between the ranks have been sent and not received.

   Ranks are read at different moments.  That does no harm to a count of one channel: if a rank that
   sends no more has sent as many messages as had arrived when their receiver was read, then none
   can come later.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_JOB_TRAFFIC_H
#define DIAGNOSE_JOB_TRAFFIC_H

#include "process.h"

enum whereabouts {
    IN_FLIGHT,  /* it has not arrived, or is being copied */
    UNMATCHED,  /* it has arrived, and lies in the queue of unexpected messages */
    UNRECEIVED, /* the program has completed no receive for it */
    OFFERED     /* its send is pending, and no more is known */
};

/* Like messages for one rank.  Lists of them are in the order of `source`. */
struct incoming {
    uint64_t order;
    const struct comm *comm;
    int32_t source;
    int32_t tag; /* REPORT_NONE if it could be any */
    int64_t count;
    enum whereabouts whereabouts;
    bool internal;
    bool synchronous;
};

/* Fills in each rank's `incoming`, and notes those that the counts show to have moved. */
void traffic_match(struct world *world);

/* Whether `incoming` holds all the messages between these two on `comm`. */
bool traffic_is_counted(const struct process *a, const struct process *b, const struct comm *comm);

/* What a receive may yet get of the messages that have been sent. */
int64_t traffic_available(const struct process *receiver, const struct transfer *receive);

/* How many of the messages like `send` are at its receiver, in that way. */
int64_t traffic_at(const struct process *receiver, const struct process *sender,
                   const struct transfer *send, enum whereabouts whereabouts);

/* Whether that number may take in messages with other tags. */
bool traffic_is_pooled(const struct process *receiver, const struct process *sender,
                       const struct transfer *send);

/* How many of the receives that are posted at `receiver` could take `send`. */
int64_t traffic_takers(const struct process *receiver, const struct process *sender,
                       const struct transfer *send);

/* Whether it is for nobody, as far as the receiver has shown. */
bool traffic_is_stray(const struct process *receiver, const struct incoming *message);

/* A message that `receive` would take but for its tag or communicator, or NULL. */
const struct incoming *traffic_near_miss(const struct process *receiver,
                                         const struct transfer *receive);

#endif
