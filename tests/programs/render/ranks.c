/* A job in which rank 2 deadlocks in OpenMP, while the others wait for it in MPI_Barrier. */
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

static volatile int steps;

static __attribute__((noinline)) void advance(int rank)
{
#pragma omp parallel num_threads(3)
    {
        if (rank != 2 || omp_get_thread_num() != 1) {
#pragma omp barrier
            steps++;
        }
    }
}

int main(int argc, char **argv)
{
    int provided = 0;
    int rank = 0;
    alarm(300);
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    printf("rank %d is %d\n", rank, (int)getpid());
    fflush(stdout);
    advance(rank);
    MPI_Barrier(MPI_COMM_WORLD); /* stuck here */
    return MPI_Finalize();
}
