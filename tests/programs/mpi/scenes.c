/* MPI jobs that hang, and healthy ones that look alike.  Usage: scenes SCENE [multiple]

   Every rank prints "rank R is PID" and passes a barrier, which is its first collective; rank 0
   then prints READY.  "multiple" asks for MPI_THREAD_MULTIPLE.  The comment on each scene gives
   its right answer.  The communicator is MPI_COMM_WORLD unless another is named.  The harness
   takes the number of ranks from the table at the end. */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef _OPENMP
#include <omp.h>
#endif

#define NOINLINE __attribute__((noinline))

enum {
    SCENE_SECONDS = 300,
    /* More than any MPI sends without waiting for the receiver. */
    LARGE_COUNT = 1 << 20,
    MANY_REQUESTS = 1000,
};

static int rank, size;
static int large[LARGE_COUNT];
static int value;

/* Keeps a call from being its function's last act, which would take that function off the stack. */
static volatile int progress;

static NOINLINE void receive(int source, int tag, MPI_Comm comm)
{
    MPI_Recv(&value, 1, MPI_INT, source, tag, comm, MPI_STATUS_IGNORE); /* the receive */
    progress++;
}

static void send_small(int destination, int tag, MPI_Comm comm)
{
    MPI_Send(&rank, 1, MPI_INT, destination, tag, comm);
}

/* Rank r waits for rank (r + 1) % 3, tag 7.  Nothing has been sent. */
static void recv_cycle(void)
{
    receive((rank + 1) % size, 7, MPI_COMM_WORLD);
    send_small((rank + size - 1) % size, 7, MPI_COMM_WORLD);
}

/* Each waits in MPI_Send, with 4 MiB and tag 5, for the other to receive. */
static void send_send(void)
{
    MPI_Send(large, LARGE_COUNT, MPI_INT, 1 - rank, 5, MPI_COMM_WORLD); /* the large send */
    MPI_Recv(large, LARGE_COUNT, MPI_INT, 1 - rank, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* Rank 0 waits for tag 7.  Rank 1 sent tag 8, which lies unmatched, and is in MPI_Finalize. */
static void tag_mismatch(void)
{
    if (rank == 0)
        receive(1, 7, MPI_COMM_WORLD);
    else
        send_small(0, 8, MPI_COMM_WORLD);
}

/* Rank 0 waits for any rank and tag; rank 1 for rank 0, tag 3; rank 2 probes for rank 0, tag 4. */
static void any_source(void)
{
    if (rank == 0)
        receive(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD);
    else if (rank == 1)
        receive(0, 3, MPI_COMM_WORLD);
    else
        MPI_Probe(0, 4, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* the probe */
    progress++;
}

/* Rank 2 is in MPI_Barrier and the others in MPI_Allreduce, each in its second collective. */
static void collectives(void)
{
    if (rank == 2)
        MPI_Barrier(MPI_COMM_WORLD); /* the odd barrier */
    else
        MPI_Allreduce(&rank, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* the reduction */
    progress++;
}

/* Each sends tag 10 + its rank to the other, and waits in MPI_Sendrecv for tag 12. */
static void sendrecv(void)
{
    MPI_Sendrecv(&rank, 1, MPI_INT, 1 - rank, 10 + rank, &value, 1, MPI_INT, 1 - rank, 12,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    progress++;
}

/* The communicator "even" holds ranks 2 and 0, in that order, and "odd" holds 3 and 1.  The even
   ranks wait for each other there, tag 20.  Rank 1 waits in MPI_Barrier on "odd", and rank 3 on
   MPI_COMM_WORLD for rank 0, tag 21. */
static void split(void)
{
    MPI_Comm half;
    int local;

    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    MPI_Comm_set_name(half, rank % 2 ? "odd" : "even");
    MPI_Comm_rank(half, &local);
    if (rank % 2 == 0)
        receive(1 - local, 20, half);
    else if (rank == 1)
        MPI_Barrier(half);
    else
        receive(0, 21, MPI_COMM_WORLD);
    progress++;
}

/* The intercommunicator "bridge" joins rank 0 to ranks 1 and 2.  On it rank 0 waits for its remote
   rank 1, which is rank 2, and the others for their remote rank 0, which is rank 0; all tag 25. */
static void intercomm(void)
{
    MPI_Comm side, bridge;

    MPI_Comm_split(MPI_COMM_WORLD, rank > 0, rank, &side);
    MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank == 0 ? 1 : 0, 99, &bridge);
    MPI_Comm_set_name(bridge, "bridge");
    receive(rank == 0 ? 1 : 0, 25, bridge);
}

/* Rank 0 waits for rank 1, tag 9.  Rank 1 sent that on the duplicate "copy", where it lies
   unmatched, and is in MPI_Finalize. */
static void wrong_communicator(void)
{
    MPI_Comm copy;

    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_set_name(copy, "copy");
    if (rank == 0)
        receive(1, 9, MPI_COMM_WORLD);
    else
        send_small(0, 9, copy);
}

/* Rank 0 is in MPI_Waitall.  It has had tag 50 from rank 1, and lacks tag 51 from rank 1 and tag 52
   from rank 2.  It has also posted tag 53 from rank 2, and does not wait for that.  The others
   wait for rank 0, tag 54. */
static void waitall(void)
{
    static int values[4];
    static MPI_Request requests[4];
    MPI_Status statuses[3];

    if (rank == 0) {
        for (int i = 0; i < 4; i++)
            MPI_Irecv(&values[i], 1, MPI_INT, 1 + i / 2, 50 + i, MPI_COMM_WORLD, &requests[i]);
        MPI_Waitall(3, requests, statuses); /* the wait for all */
        progress++;
        return;
    }
    if (rank == 1)
        send_small(0, 50, MPI_COMM_WORLD);
    receive(0, 54, MPI_COMM_WORLD);
}

static NOINLINE void wait_for_either(void)
{
    static int values[2];
    static MPI_Request requests[2];
    int index;

    for (int i = 0; i < 2; i++)
        MPI_Irecv(&values[i], 1, MPI_INT, 1 + i, 61 + i, MPI_COMM_WORLD, &requests[i]);
    MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE); /* the wait for any */
    progress++;
}

/* Rank 0 is in MPI_Waitany, for tag 61 from rank 1 or tag 62 from rank 2.  Those wait for rank 0,
   tag 63. */
static void waitany(void)
{
    if (rank == 0)
        wait_for_either();
    else
        receive(0, 63, MPI_COMM_WORLD);
}

/* Each is in MPI_Wait for a persistent receive from the other, tag 70, which has completed once
   before.  A persistent receive with tag 71 was never started, and is not pending. */
static void persistent(void)
{
    static MPI_Request started, idle;

    MPI_Recv_init(&value, 1, MPI_INT, 1 - rank, 70, MPI_COMM_WORLD, &started);
    MPI_Recv_init(&value, 1, MPI_INT, 1 - rank, 71, MPI_COMM_WORLD, &idle);
    send_small(1 - rank, 70, MPI_COMM_WORLD);
    for (progress = 0; progress < 2; progress++) {
        MPI_Start(&started);
        /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it knows no persistent requests */
        MPI_Wait(&started, MPI_STATUS_IGNORE);
    }
}

/* Rank 0 is in MPI_Wait for an MPI_Ibarrier.  Rank 1 waits for rank 0, tag 80, instead. */
static void ibarrier(void)
{
    MPI_Request request;

    if (rank == 0) {
        MPI_Ibarrier(MPI_COMM_WORLD, &request);
        /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it does not know MPI_Ibarrier */
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        receive(0, 80, MPI_COMM_WORLD);
    }
}

/* Rank 0 is in MPI_Waitany for rank 1, tag 64, by a tail call.  Rank 1 is in MPI_Finalize. */
static void last_act(void)
{
    static MPI_Request request;

    if (rank != 0)
        return;
    MPI_Irecv(large, 1, MPI_INT, 1, 64, MPI_COMM_WORLD, &request);
    MPI_Waitany(1, &request, &value, MPI_STATUS_IGNORE);
}

/* Each rank is in another kind of call.  The communicator "shuffled" holds ranks 1, 6, 3, 0, 5, 2,
   7 and 4, and the intercommunicator "bridge" joins ranks 0 to 5 to the other two. */
static void assorted(void)
{
    MPI_Comm shuffled, side, bridge;

    MPI_Comm_split(MPI_COMM_WORLD, 0, (5 * rank + 3) % 8, &shuffled);
    MPI_Comm_set_name(shuffled, "shuffled");
    MPI_Comm_split(MPI_COMM_WORLD, rank > 5, rank, &side);
    MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank > 5 ? 0 : 6, 99, &bridge);
    MPI_Comm_set_name(bridge, "bridge");
    if (rank == 0)
        wait_for_either();
    else if (rank == 1)
        MPI_Send(large, LARGE_COUNT, MPI_INT, rank + size - 7, 5, MPI_COMM_WORLD);
    else if (rank == 2)
        MPI_Probe(MPI_ANY_SOURCE, 4, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else if (rank == 3)
        MPI_Sendrecv(&rank, 1, MPI_INT, 2, 13, &value, 1, MPI_INT, 4, 12, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
    else if (rank == 4)
        receive(1, MPI_ANY_TAG, shuffled); /* from rank 6 */
    else if (rank == 5)
        MPI_Bcast(&value, 1, MPI_INT, 3, shuffled); /* from rank 0 */
    else if (rank == 6)
        receive(2, 25, bridge);
    progress++;
}

/* Rank 0 is in MPI_Waitall for tags 1000 to 1999 from rank 1, which is in MPI_Finalize. */
static void many_requests(void)
{
    static MPI_Request requests[MANY_REQUESTS];
    static MPI_Status statuses[MANY_REQUESTS];

    if (rank != 0)
        return;
    for (int i = 0; i < MANY_REQUESTS; i++)
        MPI_Irecv(&large[i], 1, MPI_INT, 1, 1000 + i, MPI_COMM_WORLD, &requests[i]);
    MPI_Waitall(MANY_REQUESTS, requests, statuses);
    progress++;
}

/* Rank 1 has skipped the barrier in which the others wait, and is in MPI_Finalize. */
static void skipped_barrier(void)
{
    if (rank != 1)
        MPI_Barrier(MPI_COMM_WORLD);
    progress++;
}

/* Each takes the other for the root of a broadcast. */
static void different_roots(void)
{
    MPI_Bcast(&value, 1, MPI_INT, 1 - rank, MPI_COMM_WORLD);
    progress++;
}

/* Healthy.  They exchange tag 1 for ever, so most looks find both in MPI_Recv for each other. */
static void pingpong(void)
{
    if (rank == 0)
        send_small(1, 1, MPI_COMM_WORLD);
    while (value >= 0) {
        receive(1 - rank, 1, MPI_COMM_WORLD);
        send_small(1 - rank, 1, MPI_COMM_WORLD);
    }
}

/* Healthy.  Rank 1 works for a second before each reduction, while the others wait there. */
static void slow_rank(void)
{
    while (value >= 0) {
        for (double start = MPI_Wtime(); rank == 1 && MPI_Wtime() < start + 1;)
            for (int i = 0; i < LARGE_COUNT; i++)
                progress = i;
        MPI_Allreduce(&rank, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
}

/* Healthy.  Rank 0 sends 256 MiB to rank 1, tag 2, again and again. */
static void long_transfer(void)
{
    enum { COUNT = 64 << 20 };
    int *data = calloc(COUNT, sizeof *data);

    while (data && data[0] == 0)
        if (rank == 0)
            MPI_Send(data, COUNT, MPI_INT, 1, 2, MPI_COMM_WORLD);
        else
            MPI_Recv(data, COUNT, MPI_INT, 0, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    free(data);
}

/* Healthy.  Rank 0 is in MPI_Waitany as in waitany().  Rank 1 waits for rank 0, but rank 2 is
   busy, and may still send. */
static void waitany_busy_peer(void)
{
    if (rank == 0)
        wait_for_either();
    else if (rank == 1)
        receive(0, 63, MPI_COMM_WORLD);
    else
        for (; value >= 0; progress++)
            usleep(1000);
}

/* Healthy.  The queues never rest: in each round both post 16 receives and sends, with tags 100
   to 115, on a communicator that they then free. */
static void churn(void)
{
    enum { COUNT = 16 };
    MPI_Request requests[2 * COUNT];
    MPI_Status statuses[2 * COUNT];

    while (value >= 0) {
        MPI_Comm copy;

        MPI_Comm_dup(MPI_COMM_WORLD, &copy);
        for (int i = 0; i < COUNT; i++)
            MPI_Issend(&rank, 1, MPI_INT, 1 - rank, 100 + i, copy, &requests[i]);
        for (int i = 0; i < COUNT; i++)
            MPI_Irecv(&large[i], 1, MPI_INT, 1 - rank, 115 - i, copy, &requests[COUNT + i]);
        MPI_Waitall(2 * COUNT, requests, statuses);
        MPI_Comm_free(&copy);
    }
}

/* Healthy.  It passes a message round the ring, and ends. */
static void finish(void)
{
    MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % size, 3, &value, 1, MPI_INT,
                 (rank + size - 1) % size, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    printf("rank %d got %d\n", rank, value);
}

#ifdef _OPENMP
/* In each rank thread 0 holds the critical section, and waits for the other rank, tag 30 + its own
   rank.  Thread 1, which would send that message, waits for the critical section. */
static void hybrid(void)
{
    static volatile int inside;

#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
#pragma omp critical
        {
            inside = 1;
            receive(1 - rank, 30 + rank, MPI_COMM_WORLD);
        }
    } else {
        while (!inside)
            usleep(1000);
#pragma omp critical
        send_small(1 - rank, 31 - rank, MPI_COMM_WORLD);
    }
}

/* In each rank thread t waits for the other rank, tag 90 + t. */
static void two_receivers(void)
{
#pragma omp parallel num_threads(2)
    receive(1 - rank, 90 + omp_get_thread_num(), MPI_COMM_WORLD);
}

static int query_nothing(void *state, MPI_Status *status)
{
    return state || !status ? MPI_ERR_OTHER : MPI_SUCCESS;
}

/* Three threads of rank 0 wait for rank 1, which sends tag 50 and is then in MPI_Finalize.
     thread 0   in MPI_Waitall, for tag 51, a persistent tag 52 and a send with tag 55
     thread 1   in MPI_Waitany, for tag 61 or a request that only the program can complete
     thread 2   in MPI_Wait, for an MPI_Ibarrier
   Nobody waits for tag 53, and the persistent receive of tag 54 was never started. */
static void all_requests(void)
{
    static MPI_Request all[5], any[2], barrier, aside;
    MPI_Status statuses[5];

    if (rank != 0) {
        send_small(0, 50, MPI_COMM_WORLD);
        return;
    }
    MPI_Irecv(&large[0], 1, MPI_INT, 1, 50, MPI_COMM_WORLD, &all[0]);
    for (int done = 0; !done;)
        MPI_Request_get_status(all[0], &done, MPI_STATUS_IGNORE);
    MPI_Irecv(&large[1], 1, MPI_INT, 1, 51, MPI_COMM_WORLD, &all[1]);
    MPI_Recv_init(&large[2], 1, MPI_INT, 1, 52, MPI_COMM_WORLD, &all[2]);
    MPI_Start(&all[2]);
    MPI_Irecv(&large[3], 1, MPI_INT, 1, 53, MPI_COMM_WORLD, &aside);
    MPI_Recv_init(&large[4], 1, MPI_INT, 1, 54, MPI_COMM_WORLD, &all[3]);
    MPI_Issend(&rank, 1, MPI_INT, 1, 55, MPI_COMM_WORLD, &all[4]);
    MPI_Irecv(&large[5], 1, MPI_INT, 1, 61, MPI_COMM_WORLD, &any[0]);
    MPI_Grequest_start(query_nothing, NULL, NULL, NULL, &any[1]);
    MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
#pragma omp parallel num_threads(3)
    if (omp_get_thread_num() == 0)
        MPI_Waitall(5, all, statuses);
    else if (omp_get_thread_num() == 1)
        MPI_Waitany(2, any, &value, MPI_STATUS_IGNORE);
    else
        MPI_Wait(&barrier, MPI_STATUS_IGNORE);
}

/* In each rank a task waits for the other rank, tag 35.  The thread that made it would send that
   message after a taskwait, and the third is at the barrier. */
static void through_task(void)
{
    static volatile int started;

#pragma omp parallel num_threads(3)
#pragma omp single
    {
#pragma omp task
        {
            started = 1;
            receive(1 - rank, 35, MPI_COMM_WORLD);
        }
        while (!started)
            usleep(1000);
#pragma omp taskwait
        send_small(1 - rank, 35, MPI_COMM_WORLD);
    }
}

/* Healthy.  In each rank thread 0 waits for the other rank, whose thread 1 is busy, and may still
   send. */
static void busy_sender(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0)
        receive(1 - rank, 36, MPI_COMM_WORLD);
    else
        for (; value >= 0; progress++)
            usleep(1000);
}

/* Rank 0 waits for an OpenMP lock that it holds: the cause.  Rank 1 waits for it in MPI_Ssend,
   tag 6.  The message is in none of rank 0's queues, since rank 0 no longer polls. */
static void not_polling(void)
{
    omp_lock_t lock;

    if (rank == 0) {
        omp_init_lock(&lock);
        omp_set_lock(&lock);
        omp_set_lock(&lock); /* the second time */
        receive(1, 6, MPI_COMM_WORLD);
    } else {
        usleep(300000);
        MPI_Ssend(&rank, 1, MPI_INT, 0, 6, MPI_COMM_WORLD);
    }
    progress++;
}
#endif

struct scene {
    const char *name;
    void (*run)(void);
    int ranks;
    bool threads_call_mpi;
};

static const struct scene scenes[] = {
    {"recv_cycle", recv_cycle, 3, false},
    {"send_send", send_send, 2, false},
    {"tag_mismatch", tag_mismatch, 2, false},
    {"any_source", any_source, 3, false},
    {"collectives", collectives, 4, false},
    {"sendrecv", sendrecv, 2, false},
    {"split", split, 4, false},
    {"intercomm", intercomm, 3, false},
    {"wrong_communicator", wrong_communicator, 2, false},
    {"waitall", waitall, 3, false},
    {"waitany", waitany, 3, false},
    {"persistent", persistent, 2, false},
    {"ibarrier", ibarrier, 2, false},
    {"last_act", last_act, 2, false},
    {"assorted", assorted, 8, false},
    {"many_requests", many_requests, 2, false},
    {"skipped_barrier", skipped_barrier, 3, false},
    {"different_roots", different_roots, 2, false},
    {"pingpong", pingpong, 2, false},
    {"slow_rank", slow_rank, 2, false},
    {"long_transfer", long_transfer, 2, false},
    {"waitany_busy_peer", waitany_busy_peer, 3, false},
    {"churn", churn, 2, false},
    {"finish", finish, 2, false},
#ifdef _OPENMP
    {"hybrid", hybrid, 2, true},
    {"two_receivers", two_receivers, 2, true},
    {"all_requests", all_requests, 2, true},
    {"through_task", through_task, 2, true},
    {"busy_sender", busy_sender, 2, true},
    {"not_polling", not_polling, 2, false},
#endif
};

static const struct scene *find_scene(const char *name)
{
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(name, scenes[i].name) == 0)
            return &scenes[i];
    return NULL;
}

int main(int argc, char **argv)
{
    const struct scene *scene = argc > 1 ? find_scene(argv[1]) : NULL;
    int provided;

    if (!scene) {
        fprintf(stderr, "usage: %s SCENE [multiple]\n", argv[0]);
        return 2;
    }
    alarm(SCENE_SECONDS);
    bool multiple = scene->threads_call_mpi || (argc > 2 && strcmp(argv[2], "multiple") == 0);
    MPI_Init_thread(&argc, &argv, multiple ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size < scene->ranks) {
        fprintf(stderr, "%s needs %d ranks\n", scene->name, scene->ranks);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    printf("rank %d is %d\n", rank, (int)getpid());
    fflush(stdout);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        printf("READY %d\n", (int)getpid());
        fflush(stdout);
    }
    scene->run();
    MPI_Finalize(); /* the end */
    return 0;
}
