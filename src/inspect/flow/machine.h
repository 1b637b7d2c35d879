/* What the analysis must know of an architecture.  Each instruction is restated as a few effects
   that are the same on all of them.  Registers go by their DWARF numbers.
   SPDX-License-Identifier: MIT */
#ifndef INSPECT_FLOW_MACHINE_H
#define INSPECT_FLOW_MACHINE_H

#include "decoder.h"
#include "util/vector.h"

enum {
    REGISTER_NONE = -1,
    REGISTER_OTHER = -2,   /* one that is not followed, whose value is never known */
    REGISTER_SCRATCH = 32, /* no machine's: it carries a value from one effect to the next */
    REGISTER_COUNT,
    MAX_EFFECTS = 6,
    MAX_INSTRUCTION_BYTES = 15,
    WORD_BYTES = 8
};

/* base + (index << shift) + displacement. */
struct sum {
    int8_t base;
    int8_t index;
    uint8_t shift;
    uint8_t index_size; /* if not 0, only this many bytes of the index count */
    bool index_is_signed;
    bool index_is_negated;
    uint64_t displacement;
};

enum effect_kind {
    EFFECT_SET,    /* `reg` becomes the low `size` bytes of `sum` */
    EFFECT_LOAD,   /* `reg` becomes the `size` bytes at `sum` */
    EFFECT_STORE,  /* the `size` bytes at `sum` become `reg`; a size of 0 is any number */
    EFFECT_CONSUME /* `reg` goes into a result that is not followed */
};

struct effect {
    enum effect_kind kind;
    int8_t reg;
    uint8_t size;
    bool is_signed; /* how a result is widened */
    struct sum sum;
};

enum control {
    CONTROL_NEXT,
    CONTROL_CALL,
    CONTROL_JUMP,
    CONTROL_BRANCH,
    CONTROL_RETURN,
    CONTROL_TRAP
};

/* Unsigned comparisons guard jump tables. */
enum condition { CONDITION_OTHER, CONDITION_ABOVE, CONDITION_NOT_ABOVE };

struct instruction {
    uint64_t address;
    uint8_t size;
    bool is_padding;
    bool pushes;
    enum control control;
    enum condition condition;
    int8_t target_register; /* after the effects; REGISTER_NONE if `target` is the target */
    uint64_t target;
    uint32_t range; /* N + 1, if it compares with or masks by a small constant N */
    bool masks;
    uint64_t clobbered; /* bit N: register N gets a value that is not followed, after the effects */
    uint8_t effect_count;
    struct effect effects[MAX_EFFECTS];
};

/* What an instruction gives a branch to go by. */
struct comparison {
    bool decides;       /* it sets the flags, or is a branch that tests a register itself */
    bool keeps_outcome; /* it makes a truth value of the flags */
    bool adds;          /* or subtracts */
    uint64_t registers; /* bit N: register N is among its integer operands */
    bool has_memory;    /* and so is `memory` */
    struct sum memory;
};

/* A place where code may name an address. */
struct reference {
    uint64_t end; /* of the instruction, if it is a call or a jump */
    uint64_t target;
    bool is_branch; /* else `target` is read as data */
};

typedef VECTOR(struct reference) references_t;

struct machine {
    cs_arch capstone_arch;
    cs_mode capstone_mode;
    /* Fills in an instruction from its address, which is set, and the code there. */
    bool (*decode)(struct decoder *decoder, const uint8_t *code, size_t size,
                   struct instruction *instruction);
    /* Adds every reference in the code, and some that are none, far faster than decoding would. */
    void (*find_references)(const uint8_t *code, size_t size, uint64_t address,
                            references_t *references);
    void (*find_comparison)(const cs_insn *insn, struct comparison *comparison);
    uint8_t call_sizes[2]; /* of the calls that name their target or its slot; 0 for none */

    int8_t stack_pointer;
    int8_t frame_pointer;
    uint64_t preserved;      /* by a call */
    uint64_t linker_scratch; /* what a PLT entry may change */
    int8_t arguments[8];
    uint8_t argument_count;
    uint8_t return_address_bytes;    /* that a call pushes */
    bool arguments_lie_below_record; /* a call's stack arguments lie below the frame pointer */

    uint16_t elf_machine;
    uint32_t jump_slot_relocation;
    uint32_t data_slot_relocation;
};

extern const struct machine machine_x86_64;
extern const struct machine machine_aarch64;

/* For the architectures' own files. */

enum { MAX_RANGE = 4096 };

static inline struct sum sum_of(int base, int64_t displacement)
{
    return (struct sum){
        .base = (int8_t)base, .index = REGISTER_NONE, .displacement = (uint64_t)displacement};
}

static inline struct sum shifted(int reg, uint64_t shift)
{
    return (struct sum){.base = REGISTER_NONE, .index = (int8_t)reg, .shift = (uint8_t)shift};
}

static inline void add_effect(struct instruction *instruction, enum effect_kind kind, int reg,
                              unsigned size, bool is_signed, struct sum sum)
{
    if (instruction->effect_count < MAX_EFFECTS)
        instruction->effects[instruction->effect_count++] =
            (struct effect){kind, (int8_t)reg, (uint8_t)size, is_signed, sum};
}

static inline void add_clobber(struct instruction *instruction, int reg)
{
    if (reg >= 0)
        instruction->clobbered |= BIT(reg);
}

static inline void set_range(struct instruction *instruction, int64_t constant)
{
    instruction->range = constant >= 0 && constant < MAX_RANGE ? (uint32_t)constant + 1 : 0;
}

/* The low `size` bytes of `value`, widened. */
static inline uint64_t widen(uint64_t value, unsigned size, bool is_signed)
{
    unsigned spare = 8 * (WORD_BYTES - size);
    return is_signed ? (uint64_t)((int64_t)(value << spare) >> spare) : value << spare >> spare;
}

#endif
