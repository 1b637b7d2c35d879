/* What gompd-mpi.so keeps for inspect to read.

   A core file outlives the release that wrote it, and may outlive its file.  So the descriptor
   itself says where each member of fields.def lies and what each call is named.  No constant here
   changes its value, and no member its meaning.  Members may move, and be added.  RECORDS_VERSION
   changes only if an older reader would be misled.
   SPDX-License-Identifier: MIT */
#ifndef AGENT_MPI_RECORDS_H
#define AGENT_MPI_RECORDS_H

#include <stdint.h>

/* To a reader, a pointer is an address in another process. */
#ifdef RECORDS_ARE_OWN
#define RECORD_POINTER(type) type * /* NOLINT(bugprone-macro-parentheses) */
#else
#define RECORD_POINTER(type) uint64_t
#endif

#define RECORDS_MAGIC UINT64_C(0x69706d64706d6f67)

enum {
    RECORDS_VERSION = 1,
    RECORDS_ALIGNMENT = 64, /* of the descriptor, by which it is found if its symbol is lost */
    RECORD_NONE = -1,       /* for a peer, a root or a tag */
    RECORD_ANY = -2,

    RECORDS_MIN_FIELDS = 73, /* the lines of fields.def in the first release */
    RECORDS_MAX_FIELDS = 128,
    RECORDS_MAX_THREADS = 1024,
    RECORDS_MAX_REQUESTS = 65536,
    RECORDS_MAX_AWAITED = 1 << 20, /* handles in one call, most of which may be null */
    RECORDS_MAX_COMMUNICATORS = 16384,
    RECORDS_MAX_CHANNELS = 65536, /* of one communicator */
    RECORDS_MAX_TAGS = 32,        /* that have a channel of their own, for each peer */
    RECORDS_MAX_LISTED = 8192,    /* ranks of a group that has no stride */
    RECORDS_MAX_FILES = 4096,
    RECORDS_CALL_NAME_SIZE = 40,
    RECORDS_NAME_SIZE = 64
};

/* World ranks: `ranks` if there is one, else first, first + stride, and so on. */
struct group_record {
    RECORD_POINTER(int32_t) ranks;
    int32_t size; /* 0 if they are not known */
    int32_t first;
    int32_t stride;
};

/* Peers are local ranks, as the program gives them. */
struct channel_record {
    int32_t peer;
    int32_t tag;       /* RECORD_NONE for all that have no channel of their own */
    uint32_t is_used;  /* the table is a hash table */
    uint32_t tags;     /* in the one for RECORD_NONE: how many have */
    uint64_t sent;     /* sends that have been started */
    uint64_t received; /* receives that the program has seen complete */
};

enum record_communicator_kind {
    RECORD_FOREIGN, /* made by a call that is not recorded: only its handle is known */
    RECORD_WORLD,
    RECORD_SELF,
    RECORD_INTRA,
    RECORD_INTER
};

struct communicator_record {
    RECORD_POINTER(struct communicator_record) next; /* in its bucket */
    uint64_t handle;
    uint32_t is_freed; /* and kept for its users */
    uint32_t users;    /* calls and requests */
    RECORD_POINTER(struct channel_record) channels;
    uint32_t channel_capacity;
    uint32_t channel_count;
    uint64_t collectives; /* begun */
    uint64_t context;     /* a hash of how it was made, which its members agree on; or 0 */
    uint32_t kind;
    struct group_record members;
    struct group_record remote_members;
    char name[RECORDS_NAME_SIZE];
};

enum record_flag {
    REQUEST_SEND = 1,
    REQUEST_RECEIVE = 2,
    REQUEST_COLLECTIVE = 4,
    REQUEST_SYNCHRONOUS = 8,
    REQUEST_PERSISTENT = 16,
    REQUEST_INACTIVE = 32,
    REQUEST_COMPLETE = 64, /* it needs no other rank */
    REQUEST_CANCELLED = 128,
    REQUEST_PROBE = 256
};

/* What a blocking call or a request is to do.  Only the members that its flags call for are set. */
struct operation_record {
    RECORD_POINTER(struct communicator_record) communicator;
    uint32_t call; /* an index into the descriptor's names; 0 for none */
    uint32_t flags;
    int32_t destination;
    int32_t send_tag;
    int32_t source; /* or a collective's root */
    int32_t receive_tag;
    uint64_t sequence; /* of a collective on its communicator, from 1 */
};

/* Several may have one handle.  A library may use one for all sends that complete at once, or give
   it out again before the thread that saw it complete has said so.  The newest comes first. */
struct request_record {
    uint64_t made; /* the descriptor's `calls` at the time; first, as the key for sorting */
    RECORD_POINTER(struct request_record) next; /* in its bucket */
    uint64_t handle;
    struct operation_record operation;
};

struct thread_record {
    struct operation_record operation; /* the call that it is in */
    RECORD_POINTER(void) awaited;      /* a copy of the handles that the call was given */
    uint32_t awaited_count;
    uint32_t lwp;
};

enum record_phase {
    RECORD_NOT_STARTED,
    RECORD_STARTING,
    RECORD_ACTIVE,
    RECORD_FINALIZING,
    RECORD_FINALIZED
};

/* Why the records are not whole.  None is ever taken back. */
enum record_doubt {
    DOUBT_BYPASSED = 1, /* the program has a way to call the library unseen */
    DOUBT_FAILED = 2,   /* a call gave an error, and may or may not have had its effect */
    DOUBT_FULL = 4,     /* one of the limits above was met, or memory ran out */
    DOUBT_UNSEEN = 8    /* a request ended in a way that does not tell if it moved a message */
};

struct field_place {
    uint16_t offset;
    uint16_t size;
};

/* This much never changes. */
struct records_head {
    uint64_t magic;
    uint32_t version;
    uint32_t field_count;
    struct field_place fields[RECORDS_MAX_FIELDS]; /* in the order of fields.def */
};

/* The symbol gompd_mpi. */
struct records_descriptor {
    struct records_head head;
    uint64_t updates; /* odd while a thread changes the records */
    uint64_t calls;   /* grows when a call begins or ends, but for a test that finds nothing */
    uint32_t pid;     /* of the process that made the first call */
    uint32_t doubts;
    uint32_t phase;
    int32_t rank;
    int32_t size;          /* 0 until MPI has started */
    uint32_t thread_level; /* 1 for MPI_THREAD_SINGLE, up to 4; 0 if it is not known */

    uint32_t handle_size; /* 0 while there is no library that can be recorded */
    uint64_t no_request;
    /* A request whose handle has this value under this mask is complete, and has no record. */
    uint64_t complete_mask;
    uint64_t complete_value;
    char abi[RECORDS_NAME_SIZE];
    uint32_t may_end_early; /* its MPI_Finalize need not wait for the other ranks */

    RECORD_POINTER(char) call_names; /* each of RECORDS_CALL_NAME_SIZE */
    RECORD_POINTER(struct thread_record) threads;
    RECORD_POINTER(struct communicator_record *) communicator_buckets;
    RECORD_POINTER(struct request_record *) request_buckets;
    uint32_t call_count;
    uint32_t thread_count;
    uint32_t communicator_bucket_count;
    uint32_t request_bucket_count;

    /* The loader's list, and the dynamic sections of the files whose calls are recorded. */
    RECORD_POINTER(const void) link_map;
    RECORD_POINTER(const void *) files;
    uint32_t file_count;
};

#endif
