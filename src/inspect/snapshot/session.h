/* What lasts from one look to the next: the host, and the runtimes found in the target.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_SNAPSHOT_SESSION_H
#define INSPECT_SNAPSHOT_SESSION_H

#include "host/host.h"
#include "report/report.h"
#include "util/failure.h"
#include "util/table.h"

typedef enum inspect_status {
    inspect_ok,
    inspect_no_memory,
    inspect_host_failed,
    inspect_no_runtime,
    inspect_other_runtime,
    inspect_incompatible
} inspect_status_t;

typedef struct module {
    char *path;
    ompd_addr_t start;
    ompd_addr_t end;
    bool is_runtime; /* a shared OpenMP runtime, or the agent */
} module_t;

typedef struct runtime {
    const char *path; /* its module's */
    bool is_libgomp;
    ompd_address_space_handle_t *handle; /* NULL if it cannot be read */
    gompd_runtime_info_t info;
    char *refusal; /* why a libgomp cannot be read */
} runtime_t;

/* What the samples so far show of one thread. */
typedef struct trail {
    uint64_t position; /* a hash of where it last was */
    bool has_cpu_time;
    uint64_t first_cpu_ns;
    bool moved;
} trail_t;

struct session {
    inspect_host_t host;
    bool big_endian;
    uint64_t pointer_size;

    VECTOR(module_t) modules; /* by address */
    uint64_t modules_hash;
    VECTOR(runtime_t) runtimes;

    const struct snapshot *snapshot; /* the one being taken, for the library's callbacks */
    bool has_frames;                 /* false while unwinding would lengthen a stop */

    uint64_t last_suspicion; /* a hash of the waits that the last glance found deadlocked */

    int32_t samples;
    uint64_t first_sample_ns;
    VECTOR(trail_t) trails;
    table_t trail_by_lwp;

    char *error;
};

/* callbacks.c */

/* Gives libompd its callbacks, whose context is a session. */
bool callbacks_install(void);
/* Reads `count` integers of `size` bytes into the host's byte order. */
bool target_read(const struct session *session, ompd_addr_t address, size_t size, size_t count,
                 void *values);

/* runtimes.c */

/* Lists the modules and opens each libgomp.  With `reuse`, what is open stays so unless the
   modules have changed.  False if there is no memory. */
bool runtimes_find(struct session *session, bool reuse);
void runtimes_free(struct session *session);
/* inspect_ok if some libgomp can be read; otherwise why not, with the session's error set. */
inspect_status_t runtimes_check(struct session *session);
const module_t *module_at(const struct session *session, ompd_addr_t address);

/* session.c */

/* Sets the session's error, and returns `status`. */
inspect_status_t session_fail(struct session *session, inspect_status_t status,
                              const char *sentences);

#endif
