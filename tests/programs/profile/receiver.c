/* In a region, rank 0's primary thread waits for a message that rank 1's is too busy to send.
   SPDX-License-Identifier: MIT */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static volatile int forever = 1;
    int provided;
    int rank;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#pragma omp parallel
#pragma omp master
    {
        printf("rank %d is %d\nREADY %d\n", rank, (int)getpid(), (int)getpid());
        fflush(stdout);
        if (rank == 0)
            MPI_Recv(&provided, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        while (forever)
            continue;
    }
    return MPI_Finalize();
}
