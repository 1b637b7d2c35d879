/* A copy of what the MPI preload of `ompstack run` has recorded, in this release's layout.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_MPI_RECORDS_COPY_H
#define INSPECT_MPI_RECORDS_COPY_H

#include "agent/mpi/records.h"
#include "inspect/snapshot/session.h"

struct recorded_communicator {
    ompd_addr_t address;
    struct communicator_record record;
    VECTOR(struct channel_record) channels;
    mpi_group_t members; /* in the copy's arena; empty if they are not known */
    mpi_group_t remote_members;
};

struct recorded_thread {
    struct thread_record record;
    VECTOR(uint64_t) awaited;
};

struct records_copy {
    const struct session *session;
    ompd_addr_t address;
    struct records_descriptor descriptor;
    VECTOR(struct recorded_thread) threads; /* those that are in a call */
    char (*call_names)[RECORDS_CALL_NAME_SIZE];

    /* From records_copy_rest. */
    VECTOR(struct recorded_communicator) communicators; /* by address */
    VECTOR(struct request_record) requests;             /* the oldest first */
    bool has_unseen_file; /* one was loaded without its calls being redirected */
    size_t budget;        /* of bytes that are still to be read */
    struct arena arena;
};

enum records_outcome { RECORDS_ABSENT, RECORDS_UNREADABLE, RECORDS_READ };

/* The descriptor and the threads.  records_copy_free is due whatever it gives. */
enum records_outcome records_copy_begin(struct records_copy *copy, const struct session *session);
/* False if they are damaged, or were changing. */
bool records_copy_rest(struct records_copy *copy);
void records_copy_free(struct records_copy *copy);

/* Where the count of calls is in the target. */
ompd_addr_t records_counter_address(const struct records_copy *copy);
/* NULL for a number that names none. */
const char *records_call_name(const struct records_copy *copy, uint32_t call);

#endif
