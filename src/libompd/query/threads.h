/* glibc's lists of threads, read through the descriptors that it keeps for libthread_db. */
#ifndef GOMPD_QUERY_THREADS_H
#define GOMPD_QUERY_THREADS_H

#include "map.h"
#include "query.h"

struct gompd_threads {
    ompd_addr_t libc;      /* an address in the file that holds the descriptors */
    bool in_libpthread;    /* that file does not export them */
    ompd_addr_t user_list; /* threads on stacks that glibc did not allocate, the main one last */
    ompd_addr_t used_list; /* the others, newest first */
    uint64_t list_offset;  /* within struct pthread */
    uint64_t tid_offset;
    uint64_t flags_offset; /* 0: not described */
    uint64_t state_offset; /* from a pthread_t to its gomp_thread */

    /* The latest listing, which later holds use as a hint. */
    struct gompd_native *items;
    size_t count;
    size_t capacity;
    struct gompd_map by_lwp; /* to an index in `items` */
    struct gompd_map by_pthread;
    uint64_t listed_in; /* the hold */
    ompd_rc_t status;
};

/* Finds the lists, or refuses. */
ompd_rc_t gompd_threads_open(struct gompd_target *target);
/* `tls_offset` leads from the thread pointer to libgomp's gomp_thread. */
ompd_rc_t gompd_threads_place_state(struct gompd_target *target, uint64_t tls_offset);
void gompd_threads_close(struct gompd_threads *threads);

#endif
