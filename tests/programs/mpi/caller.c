/* Calls stand_in.c.  Usage:
     caller time LEVEL   prints the nanoseconds that each kind of call takes
     caller abort        calls MPI_Abort with status 9, in a region if it is built with OpenMP
     caller wait         sends tags 1 and 2 to rank 1, prints READY and waits for its tag 7;
                         between the two sends it loads the library $LOAD_LATER, if that is set */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { WORLD = 0x44000000, ROUNDS = 100000, TRIES = 30 };
#define NO_STATUS ((void *)1)

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided);
int MPI_Send(void *data, int count, int type, int peer, int tag, int comm);
int MPI_Recv(void *data, int count, int type, int peer, int tag, int comm, void *status);
int MPI_Isend(void *data, int count, int type, int peer, int tag, int comm, int *request);
int MPI_Irecv(void *data, int count, int type, int peer, int tag, int comm, int *request);
int MPI_Wait(int *request, void *status);
int MPI_Waitall(int count, int *requests, void *statuses);
int MPI_Barrier(int comm);
int MPI_Abort(int comm, int status);

static void send(void)
{
    MPI_Send(NULL, 0, 0, 1, 1, WORLD);
}

static void receive(void)
{
    MPI_Recv(NULL, 0, 0, 1, 1, WORLD, NO_STATUS);
}

static void barrier(void)
{
    MPI_Barrier(WORLD);
}

static void wait_for_one(void)
{
    int request;
    MPI_Irecv(NULL, 0, 0, 1, 1, WORLD, &request);
    MPI_Wait(&request, NO_STATUS);
}

static void exchange(void)
{
    int requests[2];
    MPI_Irecv(NULL, 0, 0, 1, 1, WORLD, &requests[0]);
    MPI_Isend(NULL, 0, 0, 1, 1, WORLD, &requests[1]);
    MPI_Waitall(2, requests, NO_STATUS);
}

static double now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void measure(const char *name, void (*make_calls)(void), int calls)
{
    double best = 0;
    for (int tries = 0; tries < TRIES; tries++) {
        double start = now_ns();
        for (int i = 0; i < ROUNDS; i++)
            make_calls();
        double each = (now_ns() - start) / ROUNDS / calls;
        best = tries == 0 || each < best ? each : best;
    }
    printf("%.1f %s\n", best, name);
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, argc > 2 ? atoi(argv[2]) : 0, &provided);
    if (argc > 1 && strcmp(argv[1], "time") == 0) {
        measure("Send", send, 1);
        measure("Recv", receive, 1);
        measure("Barrier", barrier, 1);
        measure("Irecv, Wait", wait_for_one, 2);
        measure("Irecv, Isend, Waitall", exchange, 3);
        return 0;
    }
    if (argc > 1 && strcmp(argv[1], "abort") == 0) {
#ifdef _OPENMP
#pragma omp parallel num_threads(2)
#pragma omp single
#endif
        provided = MPI_Abort(WORLD, 9);
    }
    send();
    const char *library = getenv("LOAD_LATER");
    if (library && !dlopen(library, RTLD_NOW))
        return 2;
    MPI_Send(NULL, 0, 0, 1, 2, WORLD);
    printf("READY %d\n", (int)getpid());
    fflush(stdout);
    MPI_Recv(NULL, 0, 0, 1, 7, WORLD, NO_STATUS);
    return 1;
}
