/* What the files that read the agent's records share. */
#ifndef GOMPD_LIBOMPD_AGENT_PRIVATE_H
#define GOMPD_LIBOMPD_AGENT_PRIVATE_H

#include "../../agent/records.h"
#include "../query/map.h"
#include "agent.h"

/* Limits on what the target controls, each far above real use. */
enum {
    GOMPD_AGENT_MAX_RUNTIMES = 1 << 10,
    GOMPD_AGENT_MAX_THUNKS = 1 << 16,
    GOMPD_AGENT_MAX_FRAMES = 1 << 18,
    GOMPD_AGENT_MAX_HELD = 1 << 12
};

/* Every thread's held locks, read once in a hold. */
struct gompd_lock_index {
    bool built;
    bool incomplete;
    struct gompd_held_lock *locks;
    size_t count;
    size_t capacity;
    struct gompd_map by_address;
};

struct gompd_agent {
    struct gompd_target *target;
    ompd_addr_t descriptor;

    /* Constant once the agent has started. */
    uint64_t mode;
    uint64_t version;
    ompd_addr_t module_start;
    ompd_addr_t module_end;
    uint64_t thread_offset;
    ompd_addr_t thunks;
    uint64_t thunk_count;
    ompd_addr_t constructs;
    ompd_addr_t disowned;
    uint64_t skips_tasks;

    ompd_addr_t runtime; /* the agent's record of this libgomp; 0 until it has one */
    uint64_t runtime_bit;
    struct gompd_map thunk_indices;

    /* Until the outermost hold ends. */
    struct gompd_lock_index locks;
    struct gompd_map searched_primaries; /* the threads whose regions are in `open_regions` */
    struct gompd_map open_regions;       /* from a region's id to the frame of its call */
};

#define AGENT_READ(agent, ...)                                                                     \
    gompd_get_values((agent)->target, (const struct gompd_slot[]){__VA_ARGS__},                    \
                     COUNT_OF(((const struct gompd_slot[]){__VA_ARGS__})))

void gompd_agent_forget_locks(struct gompd_agent *agent);

/* Catches up with an agent that has started, or met this libgomp, since the last call. */
ompd_rc_t gompd_agent_refresh(struct gompd_agent *agent);

/* Moves an address by a distance that may wrap around, as the target's arithmetic does. */
ompd_addr_t gompd_agent_shift(const struct gompd_agent *agent, ompd_addr_t address,
                              uint64_t distance);
/* Where the thread's record is. */
ompd_addr_t gompd_agent_record_of(const struct gompd_agent *agent,
                                  const struct gompd_native *native);

/* 0 for a return address in the agent, which a tail call from a body leaves. */
ompd_addr_t gompd_agent_site(const struct gompd_agent *agent, ompd_addr_t site);

/* The address by which a lock of this agent_frame_kind is reported; 0 if it is not known. */
ompd_rc_t gompd_agent_lock_address(struct gompd_agent *agent, uint64_t kind, ompd_addr_t object,
                                   ompd_addr_t *address);

/* What a call of this agent_frame_kind means; its state is undefined for an unknown kind. */
struct gompd_agent_call gompd_agent_describe_call(uint64_t kind);

#endif
