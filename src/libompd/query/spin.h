/* Running a thread on paper, to see whether it is in a spin loop that would repeat.  This is the
   part that architectures share. */
#ifndef GOMPD_QUERY_SPIN_H
#define GOMPD_QUERY_SPIN_H

#include "query.h"

/* A loop that was unrolled eight times, after as many loads on the way into it. */
enum { GOMPD_MAX_POLLS = 16 };

/* Without optimization, a loop keeps its few variables on the stack. */
enum { GOMPD_MAX_STACK_SLOTS = 8 };

/* What a step gives for an instruction that it cannot run, and that a loop might contain. */
#define GOMPD_PAPER_NOT_UNDERSTOOD ompd_rc_incomplete

struct gompd_flags {
    bool known;
    bool negative;
    bool zero;
    bool borrow; /* after a subtraction; after an addition, a carry */
    bool overflow;
};

struct gompd_paper {
    struct gompd_target *target;
    gompd_registers_t registers;
    struct gompd_flags flags;
    unsigned condition_field; /* which of ppc64le's the flags stand for */
    bool paused;              /* since the last poll */
    bool met_pause;           /* an instruction that only spin loops have, at any time */

    /* What the run has written to the stack. */
    struct gompd_stack_slot {
        ompd_addr_t address;
        unsigned width;
        uint64_t value;
    } slots[GOMPD_MAX_STACK_SLOTS];
    size_t slot_count;

    /* The last computed address that was read, and the loads that have read it in a row. */
    ompd_addr_t poll_address;
    ompd_addr_t polls[GOMPD_MAX_POLLS];
    size_t poll_count;
    bool repeats;
};

/* Runs `step`, which is unavailable for all but harmless instructions, until the same load polls
   the same word twice, with no other word read in between.  Unsupported if the run cannot go on,
   and there are signs of a spin loop. */
ompd_rc_t gompd_paper_run(struct gompd_paper *paper, ompd_rc_t (*step)(struct gompd_paper *),
                          ompd_addr_t *address);

/* Unsupported if the tool did not give this register.  `width` is in bytes. */
ompd_rc_t gompd_paper_get(const struct gompd_paper *paper, unsigned number, unsigned width,
                          uint64_t *value);
void gompd_paper_set(struct gompd_paper *paper, unsigned number, unsigned width, uint64_t value);
/* A load by the instruction at `pc` that may be the loop's poll. */
ompd_rc_t gompd_paper_poll(struct gompd_paper *paper, ompd_addr_t pc, ompd_addr_t address,
                           unsigned width, uint64_t *value);

/* The thread's own stack, as the run has changed it. */
ompd_rc_t gompd_paper_load(const struct gompd_paper *paper, ompd_addr_t address, unsigned width,
                           uint64_t *value);
ompd_rc_t gompd_paper_store(struct gompd_paper *paper, ompd_addr_t address, unsigned width,
                            uint64_t value);

/* The flags of a sum and of a difference. */
struct gompd_flags gompd_flags_add(uint64_t left, uint64_t right, unsigned width);
struct gompd_flags gompd_flags_subtract(uint64_t left, uint64_t right, unsigned width);

#endif
