/* A profiling tool, which says which sends it sees.  With BY_DLSYM it finds the next MPI_Send
   rather than call PMPI_Send. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int MPI_Send(void *data, int count, int type, int peer, int tag, int comm);
__typeof__(MPI_Send) PMPI_Send;

int MPI_Send(void *data, int count, int type, int peer, int tag, int comm)
{
    printf("the tool sees tag %d\n", tag);
#ifdef BY_DLSYM
    __typeof__(&MPI_Send) next = dlsym(RTLD_NEXT, "MPI_Send");
    return next(data, count, type, peer, tag, comm);
#else
    return PMPI_Send(data, count, type, peer, tag, comm);
#endif
}
