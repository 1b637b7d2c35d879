/* What the job's rules keep of each process: little, since there may be 10,000.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_JOB_PROCESS_H
#define DIAGNOSE_JOB_PROCESS_H

#include "report/mpi_calls.h"
#include "report/report.h"
#include "solver.h"
#include "util/map.h"

typedef VECTOR(struct process *) processes_t;

/* A communicator as one side of it sees it, shared by the ranks on that side. */
struct comm {
    uint64_t identity; /* the same on both sides; 0 if it is not known */
    const char *name;
    mpi_group_t peers; /* its members, or the remote ones; empty if they are not known */
    bool is_inter;
};

struct membership {
    uint64_t identity; /* of the communicator */
    int64_t collectives;
};

/* A request, or a message on its way.  Lists of them are in the order of `peer`. */
struct transfer {
    uint64_t order;
    const struct comm *comm; /* never NULL */
    int32_t peer;
    int32_t tag;
    report_lwp_t thread;
    enum match match;
    bool internal;
    bool synchronous;
    bool probe;
    bool presumed; /* from the arguments of a call, and not from a list of requests */
};

typedef LIST(struct transfer) transfers_t;

/* A collective that a rank has begun and not completed. */
struct collective {
    const struct mpi_call *call; /* NULL if it is not known which */
    const struct comm *comm;
    int64_t sequence;
    int32_t root;
    report_lwp_t thread;
};

/* A thread that is in MPI. */
struct call {
    report_lwp_t lwp;
    const char *name;
    enum call_class class;
    const struct comm *comm;
    const char *thread; /* "thread 0", or NULL if the rank has no other that matters */
    const char *place;  /* " in halo at solver.c:22" */
    bool requests_known;
    bool is_settled; /* it is known to wait, and not to be on its way in or out */
    bool has_lasted;

    /* The need that holds it most firmly: at most one of the first three is set. */
    const struct transfer *receive;
    const struct transfer *send;
    const struct collective *collective;
    const struct incoming *near_miss; /* of `receive` */
    size_t held_count;                /* of the needs that hold it as firmly */
    size_t request_count;
    node_t node; /* 0 unless the rank waits */
};

/* What a rank's channels count at the receiving end. */
enum counting { COUNTING_NONE, COUNTING_ARRIVALS, COUNTING_RECEIPTS };

/* The processes that have crashed or hang in one way, by their own diagnosis. */
struct trouble {
    enum verdict verdict;
    const char *summary;
    bool has_finding;
    struct report_finding finding; /* of the first of them */
    processes_t processes;
};

/* The ranks of one MPI_COMM_WORLD that are in the report. */
struct world {
    const char *name; /* NULL if it is not known */
    int64_t size;
    struct map by_rank;
    processes_t ranks;
    bool is_mixed; /* it may hold ranks of two jobs, so nothing is matched */
    /* The time, in milliseconds, for which all the calls that have lasted were watched together. */
    double watched_from;
    double watched_until;
    bool has_stray_send; /* whose destination is not known */
};

struct process {
    node_t node; /* its place among the job's, and so its node: whether it makes another call */
    int64_t pid;
    int64_t rank;
    int64_t time;
    const char *host;
    enum verdict verdict;
    bool is_unreadable; /* a core without stacks, which may be waiting for anything */
    /* Of such a core: the signal that ended it, unless a fault or a finding explains that. */
    int32_t unexplained_signal;
    struct trouble *trouble;
    const struct cpu_use *cpu_use; /* crowding.c's own; or NULL */
    struct rank *mpi;              /* NULL unless it is a rank that could be read */
};

struct rank {
    struct world *world;
    enum counting counting;
    bool is_halted; /* it has crashed or is stopped, so its calls do not return whatever comes */
    bool has_moved;
    bool is_confirmed; /* by a second look */
    bool is_finalizing;
    bool is_exiting; /* by exit or MPI_Abort */
    int32_t signal;  /* that was sent to end it while it hung */
    /* How sure it is that it makes no further call for as long as those in `calls` last. */
    enum grade rest;
    const char *doing;        /* without calls: "is in solve at x.c:9" */
    const char *all_doing;    /* and "are in solve at x.c:9" */
    report_strings_t held_up; /* its threads that wait for those in MPI: "thread 1 waits for..." */
    bool holds_up_lock;       /* one of them waits for a lock */
    const char *bystander;    /* a thread that might still send */

    LIST(const struct comm *) comms;     /* by the report's indexes */
    LIST(struct membership) memberships; /* in the order of their identities */
    LIST(struct mpi_channel) channels;   /* they refer to `comms` */
    LIST(struct call) calls;
    LIST(struct collective) collectives;
    transfers_t sends;
    transfers_t receives;
    transfers_t unexpected;
    VECTOR(struct incoming) incoming; /* from traffic_match */
};

struct job {
    struct report *storage; /* its arena holds all that is kept, and its notes job_add_note's */
    processes_t processes;
    VECTOR(struct world *) worlds;
    VECTOR(struct trouble *) troubles;
    struct map texts;
    struct map comms;
    struct map worlds_by_name;
    struct map troubles_by_kind;
};

void processes_add(struct job *job, const struct report *report);
/* After the last is added: lists the ranks of each world. */
void processes_gather(struct job *job);
void processes_free(struct job *job);

/* NULL if it is not in the report. */
struct process *world_find(const struct world *world, int64_t rank);
/* Without counts, calls that lasted at different times may have been waiting for each other in
   turn. */
bool world_was_watched_at_once(const struct world *world);
/* NULL if the rank is not known to have that communicator. */
const struct membership *rank_membership(const struct rank *rank, const struct comm *comm);

/* Of the need that holds a call; NULL for a collective. */
static inline const struct transfer *call_request(const struct call *call)
{
    return call->receive ? call->receive : call->send;
}

static inline const struct comm *call_comm(const struct call *call)
{
    return call->collective     ? call->collective->comm
           : call_request(call) ? call_request(call)->comm
                                : call->comm;
}

/* A peer as the key of a sorted list. */
static inline uint64_t peer_order(int64_t peer)
{
    return (uint64_t)(peer - REPORT_ANY);
}

/* Each item of a list in the order of its peers that has this one, from the last to the first. */
#define FOR_PEER(item, list, wanted)                                                               \
    for (__typeof__(*(list).items) *(item) = VECTOR_FLOOR(list, peer_order(wanted));               \
         (item) && (item)->order == peer_order(wanted);                                            \
         (item) = (item) == (list).items ? NULL : (item)-1)

static inline bool comms_may_be_same(const struct comm *a, const struct comm *b)
{
    return !a->identity || !b->identity || a->identity == b->identity;
}

#endif
