/* Thread 1 ends the job from inside a region. */
#include <mpi.h>
#include <omp.h>

int main(int argc, char **argv)
{
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
        provided = MPI_Abort(MPI_COMM_WORLD, 9); /* aborts */
    return MPI_Finalize();
}
