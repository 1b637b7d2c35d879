/* What a report says of MPI: the state of one rank, and what each of its threads waits for there.
   The conventions are those of report.h.  A rank is a rank in MPI_COMM_WORLD unless it is called
   local.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_MPI_H
#define REPORT_MPI_H

#include <stdbool.h>
#include <stdint.h>

#include "util/arena.h"

struct report;
struct report_thread;

/* For a peer or a tag, whatever the library's own values are.  REPORT_NONE is "not known". */
#define REPORT_ANY (-2)

/* What a call needs before it returns. */
enum call_class {
    CALL_OTHER,      /* nothing that is known: MPI_Test, MPI_Isend, MPI_Win_lock, MPI_Init */
    CALL_SEND,       /* a receive, or room in a buffer */
    CALL_RECEIVE,    /* a message; MPI_Probe too */
    CALL_WAIT_ALL,   /* all of its requests: MPI_Wait, MPI_Waitall, MPI_Sendrecv */
    CALL_WAIT_ANY,   /* one of them: MPI_Waitany, MPI_Waitsome */
    CALL_COLLECTIVE, /* some or all members of its communicator; MPI_Comm_split too */
    CALL_FINALIZE
};

/* `call` is a C name, "MPI_Recv", or NULL. */
enum call_class mpi_call_class(const char *call);

/* The ranks first, first + stride, and so on. */
struct mpi_run {
    int32_t first;
    int32_t count;
    int32_t stride;
};

/* In the order of their local ranks; empty if they are not known. */
typedef LIST(struct mpi_run) mpi_group_t;

void mpi_group_append(struct arena *arena, mpi_group_t *group, int32_t rank);
mpi_group_t mpi_group_of_all(struct arena *arena, int32_t size);
/* Each gives REPORT_NONE if there is none. */
int32_t mpi_group_rank(const mpi_group_t *group, int64_t local_rank);
int32_t mpi_group_local_rank(const mpi_group_t *group, int64_t rank);
int64_t mpi_group_size(const mpi_group_t *group);

enum comm_kind { COMM_UNKNOWN, COMM_WORLD, COMM_SELF, COMM_INTRA, COMM_INTER };

/* Readers of JSON keep only 53 bits of a number, so a context has no more. */
#define COMM_CONTEXT_MASK ((UINT64_C(1) << 53) - 1)

/* Two ranks mean the same communicator if both say COMM_WORLD, or if its context and its members
   agree. */
struct mpi_communicator {
    const char *name; /* "MPI_COMM_WORLD", or what the program called it; not a made-up one */
    uint64_t handle;  /* in this process */
    enum comm_kind kind;
    int64_t context; /* any number that all members agree on */
    mpi_group_t members;
    mpi_group_t remote_members; /* of an intercommunicator, whose peers they are */
    int64_t collectives;        /* begun on it by this rank, blocking or not */
};

struct mpi_envelope {
    int32_t peer;         /* or REPORT_ANY */
    int32_t local_peer;   /* as the program wrote it; worth giving if `peer` is not known */
    int32_t tag;          /* or REPORT_ANY; not known for a collective's own messages */
    int32_t communicator; /* an index */
};

/* Sets both of its peers from a local rank or REPORT_ANY.  False if `communicator` has no such
   peer. */
bool mpi_set_peer(struct mpi_envelope *envelope, const struct mpi_communicator *communicator,
                  int32_t local_peer);

enum match {
    MATCH_UNKNOWN,
    MATCH_NONE, /* a receive that has met no message yet */
    MATCH_FOUND /* it has met its partner, so its data is on the way */
};

/* A send, receive or collective that has been started and is not complete, or a message that has
   arrived and that no receive has taken. */
struct mpi_request {
    struct mpi_envelope envelope; /* `peer` is the other end */
    uint64_t handle;
    const char *call; /* that started it: "MPI_Irecv"; if `internal`, the collective */
    uint32_t thread;  /* the LWP of the one that waits for it */
    enum match match;
    int64_t bytes;
    int64_t sequence; /* of a collective: its place among those on its communicator, from 1 */
    bool internal;    /* the library's own, on behalf of a collective */
    bool synchronous; /* a send or a message whose sender cannot go on until it is received */
    bool persistent;
    bool probe;
};

typedef LIST(struct mpi_request) mpi_requests_t;

/* Counts of the messages between this rank and one peer on one communicator.  A reader gives either
   `arrived` or `received`. */
struct mpi_channel {
    int32_t communicator;
    int32_t peer;
    int32_t tag;      /* REPORT_NONE for all tags that have no channel of their own */
    int64_t sent;     /* sends to the peer that have been started */
    int64_t arrived;  /* from it, matched or unexpected, internal ones too; modulo 65,536 */
    int64_t received; /* by receives that the program has seen complete; none is internal */
};

enum thread_level { LEVEL_UNKNOWN, LEVEL_SINGLE, LEVEL_FUNNELED, LEVEL_SERIALIZED, LEVEL_MULTIPLE };
enum mpi_phase { PHASE_UNKNOWN, PHASE_STARTING, PHASE_ACTIVE, PHASE_FINALIZING, PHASE_FINALIZED };

struct report_mpi {
    const char *library; /* "Open MPI 4.1.4" */
    const char *job;     /* the same in all ranks of one MPI_COMM_WORLD, and in no others */
    int32_t rank;        /* by the library; the report's own is by the environment */
    int32_t size;
    enum thread_level thread_level;
    enum mpi_phase phase;
    bool recorded;     /* by the preload of `ompstack run` */
    bool was_changing; /* a thread was caught changing the lists, so only another look can tell */

    /* Each flag says that its list is known and whole.  Without it the list is empty. */
    bool has_communicators; /* all, or at least those that are referred to */
    bool has_sends;
    bool has_receives;
    bool has_unexpected;
    bool has_collectives;
    bool has_channels; /* one that is not listed has carried nothing */
    LIST(struct mpi_communicator) communicators;
    mpi_requests_t sends;
    mpi_requests_t receives;
    mpi_requests_t unexpected;
    mpi_requests_t collectives; /* non-blocking ones */
    LIST(struct mpi_channel) channels;

    int64_t calls; /* a count that grows with each call that communicates */
    /* From a second look: how long its calls, requests and counts are known to have stood still. */
    double unchanged_ms;
    bool moved; /* they did not */
    /* When that time, or a call's `lasted_ms`, ended: milliseconds since the epoch. */
    int64_t watched_until_ms;
};

/* The part of a wait of kind WAIT_MPI.  Such a thread is not `blocked`, since that is judged within
   its process. */
struct mpi_wait {
    const char *call;             /* "MPI_Recv", in Fortran too */
    struct mpi_envelope envelope; /* of the call, or of the first request that it lacks */
    int32_t root;                 /* of a collective that has one */
    int64_t sequence;             /* as in a request */
    bool requests_known;          /* each request that it still lacks names this thread */
    /* It has posted all that it waits for, lacks some of it, and only polls or sleeps: it is not
       entering the call, leaving it, or handling a message. */
    bool polling;
    double lasted_ms; /* at least, for this very call */
};

/* These make each with nothing known. */
struct report_mpi *mpi_new(struct report *report);
struct mpi_communicator mpi_unknown_communicator(void);
struct mpi_request mpi_unknown_request(void);
/* Gives `thread` a wait of kind WAIT_MPI, in place of any other.  `call` outlives the report. */
struct mpi_wait *mpi_wait_new(struct report *report, struct report_thread *thread,
                              const char *call);

/* NULL if the report has no MPI facts, or for REPORT_NONE. */
const struct mpi_communicator *mpi_communicator(const struct report *report, int32_t index);
/* By the library, or else by the environment. */
int64_t mpi_rank(const struct report *report);

#endif
