/* A running process as a sampler sees it: at each tick a few of its threads, and the memory that
   goes with them.  Sleeping threads are read from /proc, and only those on a CPU are stopped.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_LIVE_TICKER_H
#define TARGET_LIVE_TICKER_H

#include "host/choice.h"
#include "live.h"

struct ticker;

/* Picks a capture's threads, when its time has come and perhaps in another thread.  It is given the
   process's, in ascending order, and whether they have changed since the last call. */
struct chooser {
    size_t (*choose)(void *data, const lwps_t *lwps, bool are_new,
                     const inspect_choice_t **choices);
    void *data;
};

/* `live` must outlast it.  Without `may_stop`, a thread on a CPU has no registers. */
struct ticker *ticker_open(struct live *live, bool may_stop, struct chooser chooser);
void ticker_close(struct ticker *ticker);

/* Has no `stop` or `resume`.  It shows the last capture. */
inspect_host_t ticker_host(struct ticker *ticker);

enum capture {
    CAPTURE_FAILED,
    CAPTURE_TAKEN,
    CAPTURE_EMPTY,   /* it is stopped by a signal or a debugger, or is ending */
    CAPTURE_REPLACED /* it has another program, or has ended */
};

/* Waits until `time`.  The host then lists those of the chosen threads that still live. */
enum capture ticker_capture(struct ticker *ticker, uint64_t time, struct failure *failure);

enum stopping {
    STOPPING_ALLOWED,
    STOPPING_FORBIDDEN,
    STOPPING_UNSAFE /* the program has LeakSanitizer */
};

struct capture_facts {
    uint64_t began_at;
    uint64_t halted_at; /* from when no thread that it stops has moved */
    uint64_t ended_at;  /* when its last thread was read */
    uint64_t refreshes; /* how often the modules have been read so far */
    enum stopping stopping;
    bool has_spared;       /* a thread on a CPU was left alone, for the sake of its transfers */
    bool has_cut_transfer; /* a stop seems to have shortened one */
};

/* Of the last capture. */
struct capture_facts ticker_facts(const struct ticker *ticker);
/* From here on the host shows memory as it is now, with the same threads and registers. */
void ticker_read_afresh(struct ticker *ticker);

#endif
