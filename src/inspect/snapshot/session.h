/* What lasts from one look to the next: the host, and the runtimes found in the target.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_SNAPSHOT_SESSION_H
#define INSPECT_SNAPSHOT_SESSION_H

#include "host/host.h"
#include "report/report.h"
#include "util/map.h"

enum { ARCHITECTURE_NAME_SIZE = 16 };

struct loaded_file {
    ompd_addr_t start;
    ompd_addr_t end;
    ompd_addr_t reach; /* the highest end of this file and those below it */
    char *path;
    uint64_t modified_ns;
    enum origin origin;
};

struct runtime {
    const char *path; /* its file's */
    bool is_libgomp;
    ompd_address_space_handle_t *handle; /* NULL if it cannot be read */
    gompd_runtime_info_t info;
    char *refusal; /* why a libgomp cannot be read */
};

struct session {
    inspect_host_t host;
    bool big_endian;
    uint64_t pointer_size;
    char architecture[ARCHITECTURE_NAME_SIZE]; /* as in host.h; empty if it is not known */

    VECTOR(struct loaded_file) files; /* by address */
    uint64_t files_hash;
    VECTOR(struct runtime) runtimes;
    const struct loaded_file *mpi_library; /* or NULL */
    ompd_addr_t environment;               /* the variable `environ`, in a process with MPI */
    /* In MPICH, its MPI_COMM_WORLD and the pool of the other communicators; or 0. */
    ompd_addr_t mpich_world;
    ompd_addr_t mpich_pool;

    struct python_session *python; /* the Python reader's own */

    const struct snapshot *snapshot; /* the one being taken, for the library's callbacks */
    unsigned flags;                  /* inspect_look's, during that look */
    bool has_frames;                 /* false while unwinding would lengthen a stop */

    uint64_t stops; /* of its threads, so far */
    int32_t samples;
    uint64_t first_sample_ns;
    struct map histories;      /* what the samples so far show, by LWP */
    struct watch_state *watch; /* and what inspect/watch has added up of them */
};

/* Calls one of the host's callbacks, which may be NULL, and says whether it gave an answer. */
#define ASK_HOST(session, callback, ...)                                                           \
    ((session)->host.callback                                                                      \
     && (session)->host.callback((session)->host.context, __VA_ARGS__) == ompd_rc_ok)

/* A thread's machine frame; index 0 is the innermost.  False past the last that was unwound. */
static inline bool session_frame(const struct session *session, gompd_lwp_t lwp, uint64_t index,
                                 gompd_frame_t *frame)
{
    *frame = (gompd_frame_t){.size = sizeof *frame};
    return ASK_HOST(session, get_frame, lwp, index, frame);
}

#endif
