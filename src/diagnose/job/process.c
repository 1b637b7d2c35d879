/* SPDX-License-Identifier: MIT */
#include "process.h"

#include <math.h>
#include <signal.h>
#include <string.h>

#include "diagnose/text/say.h"
#include "job.h"
#include "report/mpi_words.h"
#include "threads.h"
#include "util/text.h"

enum {
    MAX_TROUBLES = 64, /* beyond these, processes are told apart only by their verdict */
    MIN_OVERLAP_MS = JOB_STALL_MS / 4
};

static const struct comm unknown_comm;

/* Most texts are the same in most ranks, and so can be compared by their address. */
static const char *keep_text(struct job *job, const char *text)
{
    if (!text)
        return NULL;
    uint64_t hash = hash_text(0, text);
    char *kept = map_get(&job->texts, hash);
    if (!same_text(kept, text)) {
        kept = arena_duplicate(&job->storage->arena, text, strlen(text) + 1, 1);
        map_put(&job->texts, hash, kept);
    }
    return kept;
}

static report_strings_t keep_texts(struct job *job, const report_strings_t *texts)
{
    report_strings_t kept = {0};
    FOR_EACH (text, *texts)
        report_append(job->storage, &kept, keep_text(job, *text));
    return kept;
}

/* ---- A process's own trouble ---- */

static const struct report_finding *main_finding(const struct report *report)
{
    const struct report_finding *hang = NULL;
    FOR_EACH (finding, report->findings) {
        if (finding_topic(finding->kind) == TOPIC_CRASH)
            return finding;
        if (!hang && finding_topic(finding->kind) == TOPIC_HANG)
            hang = finding;
    }
    return hang;
}

static uint64_t hash_whereabouts(const struct report *report, report_lwp_t lwp)
{
    const struct report_thread *thread = report_find_thread(report, lwp);
    const struct report_frame *top = thread ? frames_top(thread) : NULL;
    return top ? hash_number(hash_text(0, top->function), top->line) : 0;
}

static void add_trouble(struct job *job, struct process *process, const struct report *report)
{
    const struct report_finding *finding = main_finding(report);
    uint64_t kind = hash_number(report->verdict, (uint64_t)report->signal);
    kind = hash_number(kind, (uint64_t)process->unexplained_signal);
    if (finding) {
        kind = hash_number(kind, finding->kind);
        FOR_EACH (lwp, finding->threads)
            kind += hash_whereabouts(report, *lwp);
    } else {
        kind += hash_whereabouts(report, report->signal_thread);
    }
    if (!map_get(&job->troubles_by_kind, kind) && job->troubles.count >= MAX_TROUBLES)
        kind = report->verdict;
    struct trouble *trouble = map_get(&job->troubles_by_kind, kind);
    if (!trouble) {
        trouble = report_alloc(job->storage, 1, sizeof *trouble);
        trouble->verdict = report->verdict;
        map_put(&job->troubles_by_kind, kind, trouble);
        VECTOR_ADD(job->troubles, trouble);
    }
    if (!trouble->processes.count && job->troubles.count <= MAX_TROUBLES) {
        trouble->summary = keep_text(job, report->summary);
        trouble->has_finding = finding != NULL;
    }
    if (!trouble->processes.count && trouble->has_finding) {
        trouble->finding = (struct report_finding){.kind = finding->kind,
                                                   .message = keep_text(job, finding->message),
                                                   .evidence = keep_texts(job, &finding->evidence),
                                                   .remedy = keep_text(job, finding->remedy)};
        FOR_EACH (lwp, finding->threads)
            LIST_ADD(&job->storage->arena, trouble->finding.threads, *lwp);
    }
    VECTOR_ADD(trouble->processes, process);
    process->trouble = trouble;
}

/* Cores of a hung job are often made by sending each rank a signal.  A rank that only polls for a
   message has not raised one itself. */
static bool was_ended_while_waiting(const struct report *report)
{
    if (report->verdict != VERDICT_CRASH || !report->signal || report->has_fault_address)
        return false;
    const struct report_thread *thread = report_find_thread(report, report->signal_thread);
    if (thread && thread_waits(thread, WAIT_MPI) && thread->wait->mpi.polling)
        return true;
    bool is_from_outside = report->signal == SIGQUIT || report->signal == SIGTERM;
    FOR_EACH (other, report->threads)
        if (is_from_outside && thread_waits(other, WAIT_MPI))
            return true;
    return false;
}

/* ---- Communicators ---- */

static uint64_t hash_group(const mpi_group_t *group)
{
    uint64_t hash = 0;
    FOR_EACH (run, *group)
        hash =
            hash_number(hash_number(hash_number(hash, (uint64_t)run->first), (uint64_t)run->count),
                        run->count > 1 ? (uint64_t)run->stride : 0);
    return hash;
}

static uint64_t identify(const struct report *report, const struct mpi_communicator *communicator)
{
    if (communicator->kind == COMM_WORLD)
        return hash_number(0, COMM_WORLD);
    if (communicator->kind == COMM_SELF)
        return hash_number(COMM_SELF, (uint64_t)mpi_rank(report));
    if (communicator->context < 0 || !communicator->members.count)
        return 0;
    /* A sum, which is the same from both sides of an intercommunicator. */
    return hash_number(hash_group(&communicator->members)
                           + hash_group(&communicator->remote_members),
                       (uint64_t)communicator->context);
}

static const struct comm *keep_comm(struct job *job, const struct report *report,
                                    const struct world *world,
                                    const struct mpi_communicator *communicator)
{
    bool is_inter = communicator->kind == COMM_INTER || communicator->remote_members.count;
    struct comm comm = {.identity = identify(report, communicator),
                        .peers = is_inter ? communicator->remote_members : communicator->members,
                        .is_inter = is_inter};
    struct mpi_run all = {.count = (int32_t)world->size, .stride = 1};
    if (communicator->kind == COMM_WORLD && world->size > 0)
        comm.peers = (mpi_group_t){&all, 1};
    uint64_t key = hash_number(hash_number(comm.identity, (uintptr_t)world),
                               hash_text(hash_group(&comm.peers), communicator->name));
    if (!comm.identity)
        key = hash_number(key, communicator->handle);
    struct comm *kept = map_get(&job->comms, key);
    if (!kept) {
        comm.name = keep_text(job, mpi_communicator_words(&job->storage->arena, communicator));
        if (comm.peers.count)
            comm.peers.items = arena_duplicate(&job->storage->arena, comm.peers.items,
                                               comm.peers.count, sizeof all);
        kept = arena_duplicate(&job->storage->arena, &comm, 1, sizeof comm);
        map_put(&job->comms, key, kept);
    }
    return kept;
}

static const struct comm *comm_at(const struct rank *rank, int32_t index)
{
    return index >= 0 ? rank->comms.items[index] : &unknown_comm;
}

const struct membership *rank_membership(const struct rank *rank, const struct comm *comm)
{
    const struct membership *found = VECTOR_FLOOR(rank->memberships, comm->identity);
    return comm->identity && found && found->identity == comm->identity ? found : NULL;
}

/* A program that leaks communicators has tens of thousands. */
static void keep_comms(struct job *job, const struct report *report, struct rank *rank)
{
    size_t count = report->mpi->communicators.count;
    LIST_ALLOCATE(&job->storage->arena, rank->comms, count);
    LIST_ALLOCATE(&job->storage->arena, rank->memberships, count);
    for (size_t i = 0; i < count; i++) {
        const struct mpi_communicator *communicator = &report->mpi->communicators.items[i];
        const struct comm *comm = keep_comm(job, report, rank->world, communicator);
        rank->comms.items[i] = comm;
        rank->memberships.items[i] = (struct membership){comm->identity, communicator->collectives};
    }
    VECTOR_SORT(rank->memberships);
}

/* ---- Requests and calls ---- */

static struct transfer transfer_of(const struct rank *rank, const struct mpi_envelope *envelope)
{
    return (struct transfer){.order = peer_order(envelope->peer),
                             .comm = comm_at(rank, envelope->communicator),
                             .peer = envelope->peer,
                             .tag = envelope->tag};
}

static bool names_thread(const mpi_requests_t *requests, report_lwp_t lwp)
{
    FOR_EACH (request, *requests)
        if (request->thread == lwp)
            return true;
    return false;
}

/* Where the requests do not say what a blocking call of `class` waits for, its arguments do. */
static transfers_t keep_transfers(struct job *job, const struct report *report,
                                  const struct rank *rank, const mpi_requests_t *requests,
                                  enum call_class class)
{
    transfers_t kept;
    LIST_ALLOCATE(&job->storage->arena, kept, requests->count + rank->calls.count);
    kept.count = 0;
    FOR_EACH (request, *requests) {
        struct transfer transfer = transfer_of(rank, &request->envelope);
        transfer.thread = request->thread;
        transfer.match = request->match;
        transfer.internal = request->internal;
        transfer.synchronous = request->synchronous;
        transfer.probe = request->probe;
        kept.items[kept.count++] = transfer;
    }
    FOR_EACH (call, rank->calls) {
        if (class == CALL_OTHER || call->class != class || call->requests_known
            || names_thread(requests, call->lwp))
            continue;
        const struct mpi_wait *wait = &report_find_thread(report, call->lwp)->wait->mpi;
        struct transfer transfer = transfer_of(rank, &wait->envelope);
        transfer.thread = call->lwp;
        transfer.probe = mpi_call_find(wait->call)->traits & IS_PROBE;
        transfer.presumed = true;
        kept.items[kept.count++] = transfer;
    }
    VECTOR_SORT(kept);
    return kept;
}

static void add_call(struct job *job, const struct report *report, struct rank *rank,
                     const struct report_thread *thread, const struct caller *caller)
{
    const struct mpi_wait *wait = &thread->wait->mpi;
    const struct report_mpi *mpi = report->mpi;
    double lasted_ms = MAX(wait->lasted_ms, mpi->unchanged_ms);
    /* A live library is read in the middle of its work, which a second look rules out.  Records
       need none, unless MPI_Finalize has yet to run the program's callbacks. */
    bool is_still = report->is_core || report->signal || rank->is_confirmed
                    || (mpi->recorded && mpi_call_class(wait->call) != CALL_FINALIZE);
    struct call call = {.lwp = thread->lwp,
                        .name = keep_text(job, wait->call ? wait->call : "MPI"),
                        .class = mpi_call_class(wait->call),
                        .comm = comm_at(rank, wait->envelope.communicator),
                        .thread = keep_text(job, caller->name),
                        .place = keep_text(job, caller->place),
                        .requests_known = wait->requests_known,
                        .is_settled = wait->polling && is_still && !report->torn,
                        .has_lasted = lasted_ms >= JOB_STALL_MS};
    LIST_ADD(&job->storage->arena, rank->calls, call);
    if (call.has_lasted && mpi->watched_until_ms >= 0) {
        struct world *world = rank->world;
        double until = (double)mpi->watched_until_ms;
        world->watched_from = MAX(world->watched_from, until - lasted_ms);
        world->watched_until = MIN(world->watched_until, until);
    }
    if (call.class == CALL_COLLECTIVE)
        LIST_ADD(&job->storage->arena, rank->collectives,
                 (struct collective){.call = mpi_call_find(wait->call),
                                     .comm = call.comm,
                                     .sequence = wait->sequence,
                                     .root = wait->root,
                                     .thread = thread->lwp});
}

static enum counting counting_of(const struct report_mpi *mpi)
{
    if (!mpi->has_channels || !mpi->has_sends || !mpi->has_receives)
        return COUNTING_NONE;
    FOR_EACH (channel, mpi->channels)
        if (channel->received >= 0)
            return COUNTING_RECEIPTS;
    return mpi->recorded         ? COUNTING_RECEIPTS
           : mpi->has_unexpected ? COUNTING_ARRIVALS
                                 : COUNTING_NONE;
}

static void keep_lists(struct job *job, const struct report *report, struct rank *rank)
{
    const struct report_mpi *mpi = report->mpi;
    struct arena *arena = &job->storage->arena;
    FOR_EACH (request, mpi->collectives)
        LIST_ADD(arena, rank->collectives,
                 (struct collective){.call = mpi_call_find(request->call),
                                     .comm = comm_at(rank, request->envelope.communicator),
                                     .sequence = request->sequence,
                                     .root = REPORT_NONE,
                                     .thread = request->thread});
    rank->sends = keep_transfers(job, report, rank, &mpi->sends, CALL_SEND);
    rank->receives = keep_transfers(job, report, rank, &mpi->receives, CALL_RECEIVE);
    rank->unexpected = keep_transfers(job, report, rank, &mpi->unexpected, CALL_OTHER);
    rank->channels.count = mpi->channels.count;
    if (mpi->channels.count)
        rank->channels.items = arena_duplicate(arena, mpi->channels.items, mpi->channels.count,
                                               sizeof *mpi->channels.items);
}

/* A rank in MPI_Finalize sends nothing more, unless a callback of the program's runs there. */
static void note_finalizing(const struct report *report, struct rank *rank)
{
    const struct report_mpi *mpi = report->mpi;
    if (mpi->phase == PHASE_FINALIZED) {
        rank->is_finalizing = true;
        rank->rest = GRADE_PROVEN;
    }
    FOR_EACH (call, rank->calls) {
        if (call->class != CALL_FINALIZE || rank->has_moved || names_thread(&mpi->sends, call->lwp)
            || names_thread(&mpi->receives, call->lwp))
            continue;
        rank->is_finalizing = true;
        rank->rest = call->is_settled ? GRADE_PROVEN : call->has_lasted ? GRADE_LASTED : GRADE_SEEN;
    }
}

/* ---- Worlds ---- */

static struct world *world_of(struct job *job, const struct report_mpi *mpi)
{
    uint64_t key = hash_text((uint64_t)mpi->size, mpi->job);
    struct world *world = map_get(&job->worlds_by_name, key);
    if (!world) {
        world = report_alloc(job->storage, 1, sizeof *world);
        *world = (struct world){
            .name = keep_text(job, mpi->job), .size = mpi->size, .watched_until = INFINITY};
        map_put(&job->worlds_by_name, key, world);
        VECTOR_ADD(job->worlds, world);
    }
    return world;
}

struct process *world_find(const struct world *world, int64_t rank)
{
    return rank < 0 ? NULL : map_get(&world->by_rank, (uint64_t)rank);
}

bool world_was_watched_at_once(const struct world *world)
{
    return world->watched_until - world->watched_from >= MIN_OVERLAP_MS;
}

/* One rank may come twice: from two looks, of which the later counts, or with a child that it has
   forked, which is in no call.  Where the job has no name it may as well be another job's. */
static void join_world(struct world *world, struct process *process)
{
    struct process *earlier = world_find(world, process->rank);
    if (earlier) {
        bool is_same = earlier->pid == process->pid && earlier->host == process->host;
        bool both_call = earlier->mpi->calls.count && process->mpi->calls.count;
        world->is_mixed |= !is_same && (!world->name || both_call);
        /* Of two that are in no call, the one that is in no trouble may still send. */
        bool is_child =
            !process->mpi->calls.count && (earlier->mpi->calls.count || !earlier->trouble);
        if (is_same ? process->time < earlier->time : is_child) {
            process->mpi = NULL;
            return;
        }
        earlier->mpi = NULL;
    }
    map_put(&world->by_rank, (uint64_t)process->rank, process);
}

static void add_rank(struct job *job, struct process *process, const struct report *report)
{
    const struct report_mpi *mpi = report->mpi;
    struct rank *rank = report_alloc(job->storage, 1, sizeof *rank);
    *rank = (struct rank){.world = world_of(job, mpi),
                          .counting = counting_of(mpi),
                          .has_moved = mpi->moved,
                          .is_confirmed = mpi->unchanged_ms >= 0 && !mpi->moved,
                          .signal = was_ended_while_waiting(report) ? report->signal : 0};
    keep_comms(job, report, rank);

    struct rank_threads threads;
    rank_threads_study(&threads, report);
    FOR_EACH (caller, threads.callers)
        add_call(job, report, rank, caller->thread, caller);
    bool has_crashed = report->verdict == VERDICT_CRASH && !rank->signal;
    rank->rest = has_crashed ? GRADE_PROVEN : threads.rest;
    rank->is_halted = has_crashed || threads.are_halted;
    rank->is_exiting = threads.is_exiting;
    rank->doing = keep_text(job, threads.doing);
    rank->all_doing = keep_text(job, threads.all_doing);
    rank->bystander = keep_text(job, threads.bystander);
    rank->held_up = keep_texts(job, &threads.held_up);
    rank->holds_up_lock = threads.holds_up_lock;
    rank_threads_free(&threads);

    keep_lists(job, report, rank);
    if (!rank->is_halted)
        note_finalizing(report, rank);
    process->mpi = rank;
}

static bool is_core_without_stacks(const struct report *report)
{
    const struct report_thread *thread = report_main_thread(report);
    return report->is_core && thread && thread->frames_cut && thread->frames.count <= 1;
}

void processes_add(struct job *job, const struct report *report)
{
    struct process *process = report_alloc(job->storage, 1, sizeof *process);
    *process =
        (struct process){.node = (node_t)job->processes.count,
                         .pid = report->pid,
                         .rank = mpi_rank(report) <= INT32_MAX ? mpi_rank(report) : REPORT_NONE,
                         .time = report->time,
                         .host = keep_text(job, report->host),
                         .verdict = report->verdict,
                         .is_unreadable = is_core_without_stacks(report)};
    if (process->is_unreadable && !report->has_fault_address && !main_finding(report))
        process->unexplained_signal = report->signal;
    VECTOR_ADD(job->processes, process);
    if (report->mpi && process->rank >= 0 && report->facts && report->threads.count)
        add_rank(job, process, report);
    bool is_hung = report->verdict == VERDICT_DEADLOCK || report->verdict == VERDICT_STALLED;
    if (is_hung || (report->verdict == VERDICT_CRASH && !(process->mpi && process->mpi->signal)))
        add_trouble(job, process, report);
    if (process->mpi)
        join_world(process->mpi->world, process);
}

/* The one named world that a rank could be of, or NULL. */
static struct world *only_world_for(const struct job *job, const struct process *process)
{
    struct world *found = NULL;
    int64_t size = process->mpi->world->size;
    FOR_EACH (world, job->worlds) {
        if (!(*world)->name || (size >= 0 && (*world)->size != size))
            continue;
        if (found || world_find(*world, process->rank))
            return NULL;
        found = *world;
    }
    return found;
}

/* MPICH forgets its job's name in MPI_Finalize.  Such a rank could be another job's, so it is
   good for a stall and not for a proof. */
static void adopt_finalized(struct job *job, struct process *process)
{
    struct rank *rank = process->mpi;
    struct world *world = only_world_for(job, process);
    if (!world)
        return;
    rank->world = world;
    rank->rest = MIN(rank->rest, GRADE_LASTED);
    map_put(&world->by_rank, (uint64_t)process->rank, process);
}

static bool was_sent_to_a_rank(const struct job *job, int32_t signal)
{
    FOR_EACH (process, job->processes)
        if ((*process)->mpi && (*process)->mpi->signal == signal)
            return true;
    return false;
}

/* A core without stacks cannot show that its rank only waited.  If others were sent the same
   signal while they did, it is no more to blame than they are. */
static bool may_have_only_waited(const struct job *job, const struct trouble *trouble)
{
    int32_t signal = trouble->processes.items[0]->unexplained_signal;
    FOR_EACH (process, trouble->processes)
        if ((*process)->unexplained_signal != signal)
            return false;
    return signal && was_sent_to_a_rank(job, signal);
}

static void drop_doubtful_crashes(struct job *job)
{
    size_t kept = 0;
    FOR_EACH (trouble, job->troubles) {
        if (!may_have_only_waited(job, *trouble)) {
            job->troubles.items[kept++] = *trouble;
            continue;
        }
        FOR_EACH (process, (*trouble)->processes) {
            (*process)->trouble = NULL;
            if ((*process)->mpi) {
                (*process)->mpi->rest = GRADE_UNKNOWN;
                (*process)->mpi->is_halted = false;
            }
        }
        free((*trouble)->processes.items);
    }
    job->troubles.count = kept;
}

void processes_gather(struct job *job)
{
    drop_doubtful_crashes(job);
    FOR_EACH (process, job->processes) {
        struct rank *rank = (*process)->mpi;
        if (!rank)
            continue;
        if (!rank->world->name && !rank->world->is_mixed && rank->is_finalizing
            && !rank->calls.count)
            adopt_finalized(job, *process);
        VECTOR_ADD(rank->world->ranks, *process);
    }
    size_t kept = 0;
    FOR_EACH (world, job->worlds)
        if ((*world)->ranks.count)
            job->worlds.items[kept++] = *world;
        else
            map_clear(&(*world)->by_rank, NULL);
    job->worlds.count = kept;
}

void processes_free(struct job *job)
{
    FOR_EACH (process, job->processes)
        if ((*process)->mpi)
            free((*process)->mpi->incoming.items);
    FOR_EACH (world, job->worlds) {
        map_clear(&(*world)->by_rank, NULL);
        free((*world)->ranks.items);
    }
    FOR_EACH (trouble, job->troubles)
        free((*trouble)->processes.items);
    free(job->processes.items);
    free(job->worlds.items);
    free(job->troubles.items);
    map_clear(&job->texts, NULL);
    map_clear(&job->comms, NULL);
    map_clear(&job->worlds_by_name, NULL);
    map_clear(&job->troubles_by_kind, NULL);
}
