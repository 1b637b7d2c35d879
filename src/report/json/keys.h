/* The keys of a JSON report.  Each is listed once, in keys.c, for both the writer and the reader.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_JSON_KEYS_H
#define REPORT_JSON_KEYS_H

#include "report/job.h"

#define KEYS_FORMAT 1
#define KEYS_DATE_AND_TIME "%Y-%m-%dT%H:%M:%S"

/* How a member of the model is spelled.  What the model calls unknown is null. */
enum key_type {
    KEY_STRING,
    KEY_BOOL,
    KEY_COUNT,        /* a signed integer of any size, unknown if negative */
    KEY_NONZERO,      /* an LWP, a line or a signal */
    KEY_STEP,         /* an int64_t, unknown if 0 */
    KEY_BOUND,        /* of a loop, whose `is_unsigned` says how to read it */
    KEY_ADDRESS,      /* unknown if 0, unless it has a flag */
    KEY_TIME,         /* KEYS_DATE_AND_TIME, then the zone */
    KEY_MILLISECONDS, /* a double, unknown if negative */
    KEY_REAL,         /* likewise, in more digits; only a profile has one, so it is never read */
    KEY_CHOICE,       /* an enumeration or a bool, by name */
    KEY_ID,           /* the item's place in its list, from 1 */
    KEY_REFERENCE,    /* the id of an item of the process's list of `shape` */
    KEY_OWNER,        /* of a frame: the function that contains it, or else its own */
    KEY_MPI_CALL,     /* derived from a thread's frames, and so never read */
    KEY_TOP_FRAME,    /* likewise */
    KEY_TOP_PYTHON,   /* likewise */
    KEY_WILDCARD,     /* a peer or a tag: a KEY_COUNT, or "any" */
    KEY_STRIDE,       /* an int32_t of either sign */
    KEY_COMMUNICATOR, /* the id of one of the rank's communicators */
    KEY_COMM_NAME,    /* derived from that, and so never read */
    KEY_LWPS,
    KEY_STRINGS,
    KEY_NUMBERS, /* a list of uint32_t */
    KEY_CPUS,    /* the same, unknown if empty */
    KEY_ICVS,
    KEY_OBJECT, /* a pointer to a `shape` */
    KEY_INSIDE, /* a `shape` that is a member itself, and is never read */
    KEY_FLAT,   /* likewise, with its keys among the enclosing object's */
    KEY_FRAME,
    KEY_FRAMES,
    KEY_BODY,   /* a pointer to a frame, whose keys of `shape` stand among the enclosing object's */
    KEY_LIST,   /* an array of `shape`, to whose items others may refer */
    KEY_RECORDS /* one that may lie anywhere, and whose ids, if it has any, are its places */
};

struct key_choices {
    const char *(*name)(unsigned value);
    unsigned count;
    unsigned other; /* for null, and for a name that a later release has added */
    bool closed;    /* no release of this format adds one */
};

struct key {
    const char *name;
    size_t offset;
    size_t size;
    /* The offset of an array's count, or of the flag that says that a value is known; else 0. */
    size_t companion;
    size_t known; /* of KEY_RECORDS: the offset of the flag without which it is null; else 0 */
    const struct key_shape *shape;
    const struct key_choices *choices;
    enum key_type type;
    int32_t facts; /* the edition that added it: a report with older facts is written without it */
    bool mpi_only; /* a key of a wait, which other kinds of wait are written without */
};

struct key_shape {
    size_t size;
    const struct key *keys; /* one without a name ends them */
};

extern const struct key_shape keys_process;
extern const struct key_shape keys_frame;
extern const struct key_shape keys_job; /* only written: merge judges the job anew */

#endif
