/* A halo exchange round a ring that works while the halo is small, and hangs once it is not.
   Usage: halo CELLS */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { HALO_TAG = 7 };

__attribute__((noinline)) static void exchange(double *edge, double *halo, int cells, int left,
                                               int right)
{
    MPI_Send(edge, cells, MPI_DOUBLE, right, HALO_TAG, MPI_COMM_WORLD);
    MPI_Recv(halo, cells, MPI_DOUBLE, left, HALO_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int cells = argc > 1 ? atoi(argv[1]) : 1;
    double *edge = calloc(cells, sizeof *edge);
    double *halo = calloc(cells, sizeof *halo);

    exchange(edge, halo, cells, (rank + size - 1) % size, (rank + 1) % size);
    if (rank == 0)
        puts("done");
    free(edge);
    free(halo);
    return MPI_Finalize();
}
