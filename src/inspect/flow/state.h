/* What is known at one place in a function, on every path to it.

   A value is a symbol plus an offset, so two places are known to hold the same, or to differ by a
   constant, even where nothing else is known of them.  Where paths meet, only what holds on both is
   kept.  An edge that does not exist can therefore lose an answer, but never make one wrong.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_FLOW_STATE_H
#define INSPECT_FLOW_STATE_H

#include "flow.h"
#include "machine.h"

enum {
    MAX_SLOTS = 40,
    MAX_HELD = FLOW_MAX_LOCKS,
    MAX_INSTRUCTIONS = 1 << 17,
    SYMBOLS_PER_INSTRUCTION = 128
};

enum {
    SYMBOL_ZERO,  /* so the value is a constant */
    SYMBOL_STACK, /* the stack pointer on entry */
    SYMBOL_FIRST_ARGUMENT,
    /* Given where paths meet.  They mean nothing in another state. */
    SYMBOL_FIRST_LOCAL = SYMBOL_FIRST_ARGUMENT + FLOW_ARGUMENT_COUNT,
    /* What an instruction gave when it last ran.  The path by which it is first reached has none of
       its symbols, so an earlier run's never survive to be mistaken for these. */
    SYMBOL_FIRST_RESULT = 1024,
    SYMBOL_FIRST_TERM = SYMBOL_FIRST_RESULT + MAX_INSTRUCTIONS * SYMBOLS_PER_INSTRUCTION
};

static inline bool symbol_is_local(uint32_t symbol)
{
    return symbol >= SYMBOL_FIRST_LOCAL && symbol < SYMBOL_FIRST_RESULT;
}

enum widening { WIDENING_UNKNOWN, WIDENING_ZERO, WIDENING_SIGN };

struct value {
    uint64_t offset;
    uint32_t symbol;
    uint16_t source;  /* the walk's note of the table or import slot that it came from, or 0 */
    uint8_t size;     /* only this many low bytes are as stated: 4 or 8 */
    uint8_t widening; /* enum widening: what the upper half is, if the size is 4 */
};

struct slot {
    int64_t offset; /* from the stack pointer on entry */
    uint8_t size;
    struct value value;
};

/* A lock that this call of the function has taken, and not released. */
struct held {
    enum flow_lock_kind kind;
    uint64_t sites; /* the calls that may have taken it: a bit for each, as the walk numbers them */
    uint64_t callee; /* the entry of the function that it called, or 0 */
    struct value address;
};

struct state {
    struct value registers[REGISTER_COUNT];
    struct slot slots[MAX_SLOTS];
    struct held held[MAX_HELD];
    uint8_t slot_count;
    uint8_t held_count;
    uint32_t next_symbol;

    /* Once a local's address is taken, anything may change it.  Its size is not known, so no slot
       from there up is followed.  GCC puts what it spills below all locals. */
    int64_t exposed_from;
    bool arguments_are_exposed;

    /* The size of a jump table, if one is read before the next branch; and what that will be if
       the next branch guards one.  0 if not known. */
    uint32_t range;
    uint32_t next_range;
    bool has_pushed; /* the stack pointer last moved by a push, so maybe for an argument */
};

void state_enter(struct state *state, const struct machine *machine);
/* Keeps in `state` only what also holds in `other`.  True if that changed it. */
bool state_merge(struct state *state, const struct state *other, const struct machine *machine);

/* A value that is equal to no other. */
struct value state_unknown(struct state *state);
struct value state_register(struct state *state, int reg);
struct value state_sum(struct state *state, const struct machine *machine, const struct sum *sum);
/* The low `size` bytes of `value`, widened. */
struct value state_narrow(struct state *state, struct value value, unsigned size, bool is_signed);
void state_set(struct state *state, const struct machine *machine, int reg, struct value value);
/* Notes that `value` goes where it is not followed. */
void state_consume(struct state *state, struct value value);

struct value state_load(struct state *state, struct value address, unsigned size, bool is_signed);
void state_store(struct state *state, struct value address, unsigned size, struct value value);
/* Forgets what any call may change. */
void state_call(struct state *state, const struct machine *machine);
/* Forgets what may differ when setjmp returns again. */
void state_return_twice(struct state *state, const struct machine *machine);

enum release { RELEASED_EXACTLY, RELEASED_MAYBE, RELEASED_NOTHING };

void state_acquire(struct state *state, struct held held);
/* Drops the lock at `address`, or else every one of its kind that may be that. */
enum release state_release(struct state *state, enum flow_lock_kind kind, struct value address);
/* `kinds` has a bit for each kind. */
void state_release_all(struct state *state, unsigned kinds);

static inline struct value value_constant(uint64_t number)
{
    return (struct value){.offset = number, .symbol = SYMBOL_ZERO, .size = WORD_BYTES};
}

static inline bool value_is(struct value value, uint32_t symbol)
{
    return value.symbol == symbol && value.size == WORD_BYTES;
}

#endif
