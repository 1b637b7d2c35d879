/* What the MPI preload of `ompstack run` must cope with.  Usage: recorded SCENE, on two ranks.

   every_call   Healthy.  Uses each kind of call, and prints a sum of all that it was given.
   then_cycle   The same, with THREAD_MULTIPLE.  Every message has then been received, and each rank
                waits for the other, tag 7, on the communicator "last": a deadlock.
   crash        Rank 1 dies of SIGSEGV while rank 0 waits for it.
   stall        Each waits for the other, but rank 1 has a sleeping thread that might send.
   skipped_dup  Rank 0 waits in MPI_Comm_dup, which rank 1 has left out.
   by_dlsym     Each waits for the other after a send that was made through dlsym.
   by_longjmp   Healthy.  Each has left MPI_Recv by longjmp, and sleeps.
   after_error  Each waits for the other after a call that has failed. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows only MPI_Wait and MPI_Waitall */

enum { SCENE_SECONDS = 300, BATCH = 6, MANY_TAGS = 100, THREADS = 3, ROUNDS = 50 };

/* GCC takes MPICH's, which is 1, for an array that is too short. */
static MPI_Status *volatile no_statuses = MPI_STATUSES_IGNORE;
static int rank, other;
static long sum;

static void send(int tag, MPI_Comm comm)
{
    MPI_Send(&tag, 1, MPI_INT, other, tag, comm);
}

static int receive(int source, int tag, MPI_Comm comm)
{
    int value = 0;
    MPI_Recv(&value, 1, MPI_INT, source, tag, comm, MPI_STATUS_IGNORE); /* the receive */
    return value;
}

static void blocking_calls(void)
{
    static char buffer[1024];
    int value = 0;
    MPI_Status status;
    MPI_Message message;

    send(1, MPI_COMM_WORLD);
    sum += receive(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD);
    MPI_Buffer_attach(buffer, sizeof buffer);
    MPI_Bsend(&rank, 1, MPI_INT, other, 2, MPI_COMM_WORLD);
    MPI_Probe(MPI_ANY_SOURCE, 2, MPI_COMM_WORLD, &status);
    MPI_Recv(&value, 1, MPI_INT, other, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    sum += status.MPI_SOURCE + status.MPI_TAG;
    MPI_Sendrecv(&rank, 1, MPI_INT, other, 3, &value, 1, MPI_INT, MPI_ANY_SOURCE, 3, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Sendrecv_replace(&value, 1, MPI_INT, other, 4, other, MPI_ANY_TAG, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    MPI_Sendrecv(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, &value, 1, MPI_INT, MPI_PROC_NULL, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    send(5, MPI_COMM_WORLD);
    MPI_Mprobe(MPI_ANY_SOURCE, 5, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(&value, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    send(6, MPI_COMM_WORLD);
    for (int found = 0; !found;)
        MPI_Improbe(other, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(&value, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    sum += value;
#if MPI_VERSION >= 4
    MPI_Request request;
    MPI_Send_c(&rank, 1, MPI_INT, other, 8, MPI_COMM_WORLD);
    MPI_Recv_c(&value, 1, MPI_INT, MPI_ANY_SOURCE, 8, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Isendrecv(&rank, 1, MPI_INT, other, 9, &value, 1, MPI_INT, other, 9, MPI_COMM_WORLD,
                  &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
#endif
    for (int tag = 1000; tag < 1000 + MANY_TAGS; tag++) {
        send(tag, MPI_COMM_WORLD);
        sum += receive(other, tag, MPI_COMM_WORLD);
    }
}

enum way { WAIT, TEST, WAITALL, TESTALL, WAITANY, TESTANY, WAITSOME, TESTSOME, WAY_COUNT };

/* Gives how many it has completed. */
static int complete_some(enum way way, MPI_Request *requests, int done, MPI_Status *statuses)
{
    int count = 1;
    int indexes[2 * BATCH];
    MPI_Status *status = statuses == no_statuses ? MPI_STATUS_IGNORE : statuses;

    if (way == WAIT)
        MPI_Wait(&requests[done], status);
    else if (way == TEST)
        MPI_Test(&requests[done], &count, status);
    else if (way == WAITALL)
        MPI_Waitall(2 * BATCH, requests, statuses);
    else if (way == TESTALL)
        MPI_Testall(2 * BATCH, requests, &count, statuses);
    else if (way == WAITANY)
        MPI_Waitany(2 * BATCH, requests, indexes, status);
    else if (way == TESTANY)
        MPI_Testany(2 * BATCH, requests, indexes, &count, status);
    else if (way == WAITSOME)
        MPI_Waitsome(2 * BATCH, requests, &count, indexes, statuses);
    else
        MPI_Testsome(2 * BATCH, requests, &count, indexes, statuses);
    return way == WAITALL || way == TESTALL ? count * 2 * BATCH : count;
}

static long exchange_batch(enum way way, MPI_Status *statuses, MPI_Comm comm)
{
    int values[BATCH];
    MPI_Request requests[2 * BATCH];
    long total = 0;

    for (int i = 0; i < BATCH; i++)
        MPI_Irecv(&values[i], 1, MPI_INT, i % 2 ? MPI_ANY_SOURCE : other,
                  i % 3 ? MPI_ANY_TAG : 10 + i, comm, &requests[i]);
    for (int i = 0; i < BATCH; i++)
        (i % 2 ? MPI_Issend : MPI_Isend)(&rank, 1, MPI_INT, other, 10 + i, comm,
                                         &requests[BATCH + i]);
    for (int done = 0; done < 2 * BATCH;)
        done += complete_some(way, requests, done, statuses);
    for (int i = 0; i < BATCH; i++)
        total += values[i];
    return total;
}

static void requests(void)
{
    int value = 0;
    MPI_Request pair[2];
    MPI_Status statuses[2 * BATCH];

    for (enum way way = 0; way < WAY_COUNT; way++)
        sum += exchange_batch(way, statuses, MPI_COMM_WORLD)
               + exchange_batch(way, no_statuses, MPI_COMM_WORLD);
    MPI_Recv_init(&value, 1, MPI_INT, MPI_ANY_SOURCE, 20, MPI_COMM_WORLD, &pair[0]);
    MPI_Ssend_init(&rank, 1, MPI_INT, other, 20, MPI_COMM_WORLD, &pair[1]);
    for (int i = 0; i < 3; i++) {
        MPI_Startall(2, pair);
        MPI_Waitall(2, pair, no_statuses);
        MPI_Waitall(2, pair, no_statuses); /* they are inactive */
    }
    MPI_Request_free(&pair[0]);
    MPI_Request_free(&pair[1]);

    MPI_Irecv(&value, 1, MPI_INT, other, 21, MPI_COMM_WORLD, &pair[0]);
    MPI_Cancel(&pair[0]);
    MPI_Wait(&pair[0], MPI_STATUS_IGNORE);
    MPI_Isend(&rank, 1, MPI_INT, other, 22, MPI_COMM_WORLD, &pair[0]);
    MPI_Request_free(&pair[0]);
    sum += receive(other, 22, MPI_COMM_WORLD);
    MPI_Irecv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &pair[0]);
    MPI_Iallreduce(&other, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &pair[1]);
    MPI_Waitall(2, pair, no_statuses);
    sum += value;
}

static void *exchange_in_thread(void *comm)
{
    for (int round = 0; round < ROUNDS; round++)
        exchange_batch(round % 2 ? WAITALL : WAITSOME, no_statuses, *(MPI_Comm *)comm);
    return NULL;
}

static void threads(void)
{
    pthread_t ids[THREADS];
    MPI_Comm comms[THREADS];

    for (int i = 0; i < THREADS; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&ids[i], NULL, exchange_in_thread, &comms[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(ids[i], NULL);
}

/* Gives one with the ranks in reverse order, which has come about in a roundabout way. */
static MPI_Comm communicators(void)
{
    MPI_Comm alone, bridge, merged, copy, last;
    MPI_Group group;
    MPI_Request request;

    MPI_Comm_split(MPI_COMM_WORLD, rank, 0, &alone);
    MPI_Intercomm_create(alone, 0, MPI_COMM_WORLD, other, 30, &bridge);
    MPI_Intercomm_merge(bridge, rank == 0, &merged);
    MPI_Comm_idup(merged, &copy, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_group(copy, &group);
    MPI_Comm_create_group(copy, group, 31, &last);
    MPI_Comm_set_name(last, "last");
    MPI_Group_free(&group);
    MPI_Comm_free(&merged);
    MPI_Comm_free(&alone);
    return last;
}

static MPI_Comm every_call(void)
{
    blocking_calls();
    requests();
    MPI_Comm last = communicators();
    long sums[2];
    MPI_Gather(&sum, 1, MPI_LONG, sums, 1, MPI_LONG, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("sums %ld and %ld\n", sums[0], sums[1]);
    fflush(stdout);
    return last;
}

static void *sleep_for_ever(void *unused)
{
    while (!unused)
        pause();
    return NULL;
}

static jmp_buf way_out;

static void jump_out(MPI_Comm *comm, int *error, ...)
{
    (void)comm;
    (void)error;
    longjmp(way_out, 1);
}

/* From an error handler, since the ranks would be in a true deadlock until a timer fired. */
static void leave_by_longjmp(void)
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(jump_out, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    if (setjmp(way_out))
        sleep_for_ever(NULL);
    MPI_Recv(NULL, -1, MPI_INT, other, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    abort();
}

static void prepare_to_wait(const char *scene)
{
    pthread_t sleeper;
    if (strcmp(scene, "crash") == 0 && rank == 1)
        *(volatile int *)NULL = 0; /* NOLINT(clang-analyzer-core.NullDereference) */
    if (strcmp(scene, "stall") == 0 && rank == 1)
        pthread_create(&sleeper, NULL, sleep_for_ever, NULL);
    if (strcmp(scene, "by_dlsym") == 0) {
        __typeof__(&MPI_Send) found = dlsym(RTLD_DEFAULT, "MPI_Send");
        found(&rank, 1, MPI_INT, other, 8, MPI_COMM_WORLD);
    }
    if (strcmp(scene, "by_longjmp") == 0)
        leave_by_longjmp();
    if (strcmp(scene, "after_error") == 0) {
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        if (MPI_Send(&rank, 1, MPI_INT, 99, 0, MPI_COMM_WORLD) == MPI_SUCCESS)
            abort();
    }
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";
    int is_healthy = strcmp(scene, "every_call") == 0;
    int provided;

    alarm(SCENE_SECONDS);
    MPI_Init_thread(&argc, &argv, is_healthy ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    other = 1 - rank;
    if (is_healthy) {
        every_call();
        return MPI_Finalize();
    }
    printf("rank %d is %d\n", rank, (int)getpid());
    fflush(stdout);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        printf("READY %d\n", (int)getpid());
    fflush(stdout);
    if (strcmp(scene, "then_cycle") == 0) {
        threads();
        sum += receive(rank, 7, every_call());
    }
    if (strcmp(scene, "skipped_dup") == 0) {
        MPI_Comm copy;
        if (rank == 0)
            MPI_Comm_dup(MPI_COMM_WORLD, &copy);
        return MPI_Finalize();
    }
    prepare_to_wait(scene);
    sum += receive(other, 7, MPI_COMM_WORLD);
    return MPI_Finalize();
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */
