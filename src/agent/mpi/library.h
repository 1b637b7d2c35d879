/* The MPI library whose calls are recorded.
   SPDX-License-Identifier: MIT */
#ifndef AGENT_MPI_LIBRARY_H
#define AGENT_MPI_LIBRARY_H

#include <string.h>

#include "agent/loaded.h"
#include "calls.h"
#include "report/mpi_abi.h"

/* What the library is asked.  Each is local, and is called past any other tool. */
struct queries {
    int (*initialized)(int *flag);
    int (*finalized)(int *flag);
    int (*query_thread)(int *level);
    int (*comm_rank)(word communicator, int *rank);
    int (*comm_size)(word communicator, int *size);
    int (*comm_test_inter)(word communicator, int *flag);
    int (*comm_group)(word communicator, void *group);
    int (*comm_remote_group)(word communicator, void *group);
    int (*group_size)(word group, int *size);
    int (*group_translate_ranks)(word from, int count, const int *ranks, word to, int *translated);
    int (*group_free)(void *group);
    int (*test_cancelled)(const void *status, int *flag);
};

struct library {
    struct mpi_abi abi;
    enum mpi_abi_id abi_id;
    uint64_t world;
    uint64_t self;
    uint64_t no_communicator;
    uint64_t handle_mask;
    struct queries ask;
};

extern HIDDEN struct library library;

bool library_is_mpi(const struct loaded_file *file);
/* False if its ABI is not known. */
bool library_adopt(const struct loaded *loaded, const struct loaded_file *file);

static inline uint64_t handle_of(word argument)
{
    return argument & library.handle_mask;
}

static inline uint64_t handle_at(word handles, size_t index)
{
    return library.abi.handle_is_int ? ((const uint32_t *)handles)[index]
                                     : ((const uintptr_t *)handles)[index];
}

#endif
