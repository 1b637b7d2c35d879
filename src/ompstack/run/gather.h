/* Looking at all the ranks of one launch on this node: this ompstack's own, and its colleagues'.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_RUN_GATHER_H
#define OMPSTACK_RUN_GATHER_H

#include "colleagues.h"
#include "departures.h"
#include "reports.h"
#include "supervised.h"

/* Which ranks a look may stop: none, those that would not notice, or all. */
enum stopping { STOP_NONE, STOP_UNNOTICED, STOP_ALL };

/* What the pulses of some ranks say. */
struct tally {
    uint64_t ranks;
    uint64_t held;  /* in one MPI call, or in what seems a hang of their own */
    uint64_t size;  /* of MPI_COMM_WORLD */
    uint64_t waits; /* a hash: the same for as long as the same ranks are held in the same way */
};

/* What a colleague has said after it has reported on the job. */
struct outcome {
    bool has_come;
    bool is_written; /* this ompstack's ranks are in that report, where it would have put them */
    bool is_final;   /* the job will not go on */
    bool is_ending;  /* and each is to end its program */
    bool met_verdict;
};

typedef VECTOR(struct report *) gathered_t;

struct gatherer {
    struct supervisor *supervisor;
    struct reports *reports;
    struct departures departures;
    struct colleagues colleagues;
    uint64_t listed; /* when the colleagues were last listed */
    gathered_t sent; /* in answer to the latest request for looks */
    struct outcome outcome;
    int teller;  /* the colleague that waits for gather_acknowledge, or -1 */
    int notices; /* the socket: a notice cuts short any wait for colleagues but the last */
};

/* Answers a colleague's request, if there is one. */
void gather_serve(struct gatherer *gatherer);
/* Says that an outcome has been acted on. */
void gather_acknowledge(struct gatherer *gatherer);

struct tally gather_own_tally(const struct gatherer *gatherer, pid_t launcher);
/* Adds the colleagues' tallies.  False if one does not answer, or if one with a lower rank is held
   too, and so is the one to watch the job. */
bool gather_tallies(struct gatherer *gatherer, pid_t launcher, struct tally *tally);

/* Whether this ompstack may report on the launch, until gather_end_turn.  With `is_last`, it waits
   for that, and gives false only if a colleague has made a last report meanwhile. */
bool gather_take_turn(struct gatherer *gatherer, pid_t launcher, bool is_last);
void gather_end_turn(struct gatherer *gatherer);

/* Takes every rank's pulse, and gives the moment for the looks that follow. */
uint64_t gather_pulses(struct gatherer *gatherer, pid_t launcher);
/* Those that are dying, or have just been reported, are left out. */
gathered_t gather_looks(struct gatherer *gatherer, pid_t launcher, enum stopping stopping,
                        uint64_t moment, bool is_last);
void gathered_free(gathered_t *gathered);

/* Tells the colleagues that a report has been written.  If it is final, waits until they have
   written theirs. */
void gather_tell(struct gatherer *gatherer, pid_t launcher, struct outcome outcome);

#endif
