/* glibc's lists of threads, read through the descriptors that it keeps for libthread_db. */
#ifndef GOMPD_QUERY_THREADS_H
#define GOMPD_QUERY_THREADS_H

#include "map.h"
#include "query.h"

/* Enough of the lists to see that no thread has ended.  An end lowers the count, and a start that
   makes up for it puts another thread at the front of a list. */
struct gompd_list_mark {
    uint64_t running; /* 0 if there is no mark */
    ompd_addr_t newest[2];
    gompd_lwp_t newest_lwp[2];
};

struct gompd_threads {
    ompd_addr_t libc;      /* an address in the file that holds the descriptors */
    bool in_libpthread;    /* that file does not export them */
    ompd_addr_t user_list; /* threads on stacks that glibc did not allocate, the main one last */
    ompd_addr_t used_list; /* the others, newest first */
    uint64_t list_offset;  /* within struct pthread */
    uint64_t tid_offset;
    uint64_t flags_offset; /* 0: not described */
    uint64_t state_offset; /* from a pthread_t to its gomp_thread */
    ompd_addr_t counter;   /* of the threads that have not ended; 0 if it is not found */

    /* The latest listing, which later holds use as a hint. */
    struct gompd_native *items;
    size_t count;
    size_t capacity;
    struct gompd_map by_lwp; /* to an index in `items` */
    struct gompd_map by_pthread;
    uint64_t listed_in; /* the hold */
    ompd_rc_t status;
    struct gompd_list_mark mark;

    /* A thread that is known to be mapped during one hold. */
    ompd_addr_t vouched;
    uint64_t vouched_in;
    /* See gompd_native_near. */
    ompd_addr_t near_state;
    ompd_addr_t near;
};

/* Finds the lists, or refuses. */
ompd_rc_t gompd_threads_open(struct gompd_target *target);
/* `tls_offset` leads from the thread pointer to libgomp's gomp_thread. */
ompd_rc_t gompd_threads_place_state(struct gompd_target *target, uint64_t tls_offset);
void gompd_threads_close(struct gompd_threads *threads);

#endif
