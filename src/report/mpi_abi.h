/* The constants of each binary interface of MPI.  It needs nothing else, so a preload can use it.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_MPI_ABI_H
#define REPORT_MPI_ABI_H

#include <stdbool.h>
#include <stdint.h>

enum mpi_abi_id {
    ABI_UNKNOWN,
    ABI_OPEN_MPI,
    ABI_MPICH,   /* also Intel MPI, Cray MPICH and MVAPICH */
    ABI_STANDARD /* of MPI 5: libmpi_abi */
};

struct mpi_abi {
    bool handle_is_int; /* else it is as wide as a pointer */
    /* In Open MPI these four are the addresses of ompi_mpi_comm_world, ompi_mpi_comm_self,
       ompi_mpi_comm_null and ompi_request_null, and are 0 here. */
    uint32_t comm_world;
    uint32_t comm_self;
    uint32_t comm_null;
    uint32_t request_null;
    int32_t any_source;
    int32_t any_tag;
    int32_t proc_null;
    /* An MPI_Status, in ints: its size, and where MPI_SOURCE is.  MPI_TAG follows that. */
    uint8_t status_size;
    uint8_t status_source;
    uint8_t status_ignore; /* the value of that pointer */
};

static inline struct mpi_abi mpi_abi_of(enum mpi_abi_id id)
{
    switch (id) {
    case ABI_OPEN_MPI:
        return (struct mpi_abi){.any_source = -1,
                                .any_tag = -1,
                                .proc_null = -2,
                                .status_size = 4 + sizeof(void *) / sizeof(int)};
    case ABI_MPICH:
        return (struct mpi_abi){.handle_is_int = true,
                                .comm_world = 0x44000000,
                                .comm_self = 0x44000001,
                                .comm_null = 0x04000000,
                                .request_null = 0x2c000000,
                                .any_source = -2,
                                .any_tag = -1,
                                .proc_null = -1,
                                .status_size = 5,
                                .status_source = 2,
                                .status_ignore = 1};
    case ABI_STANDARD:
        return (struct mpi_abi){.comm_world = 0x101,
                                .comm_self = 0x102,
                                .comm_null = 0x100,
                                .request_null = 0x180,
                                .any_source = -1,
                                .any_tag = -2,
                                .proc_null = -3,
                                .status_size = 8};
    default:
        return (struct mpi_abi){0};
    }
}

#endif
