/* SPDX-License-Identifier: MIT */
#include "flow.h"

#include "frame.h"
#include "releases.h"
#include "util/hash.h"
#include "util/text.h"
#include "walk.h"

/* In instructions followed: about two seconds. */
enum { MAX_EFFORT = 1 << 24, MAX_KEPT_WALKS = 64 };

struct flow *flow_open(const struct session *session)
{
    struct flow *flow = allocate(1, sizeof *flow);
    *flow = (struct flow){.session = session, .effort = MAX_EFFORT};
    if (same_text(session->architecture, "x86_64") && session->pointer_size == WORD_BYTES)
        flow->machine = &machine_x86_64;
    if (same_text(session->architecture, "aarch64") && !session->big_endian)
        flow->machine = &machine_aarch64;
    return flow;
}

/* A map cannot hold NULL, which is what a failed walk gives. */
struct kept_walk {
    struct walk *walk;
};

static void free_kept_walk(void *kept)
{
    walk_free(((struct kept_walk *)kept)->walk);
    free(kept);
}

void flow_close(struct flow *flow)
{
    map_clear(&flow->walks, free_kept_walk);
    struct map *maps[] = {&flow->pages,   &flow->images,   &flow->parts,     &flow->callees,
                          &flow->imports, &flow->mentions, &flow->positions, &flow->term_by_hash};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_clear(maps[i], NULL);
    free(flow->terms.items);
    arena_release(&flow->arena);
    decoder_close(&flow->decoder);
    free(flow);
}

const char *flow_complaint(const struct flow *flow)
{
    return flow->lacks_decoder
               ? "The program's machine code was not read, since Capstone (" DECODER_LIBRARY
                 ") cannot be loaded. Install it to see who holds critical sections and locks, and "
                 "the arguments of MPI calls."
               : NULL;
}

void flow_warn(const struct flow *flow, struct report *report)
{
    const char *complaint = flow_complaint(flow);
    FOR_EACH (warning, report->warnings)
        if (same_text(*warning, complaint))
            return;
    report_append(report, &report->warnings, complaint);
}

static const struct part *head_at(struct flow *flow, uint64_t address)
{
    const struct part *part = code_is_readable(flow) ? part_at(flow, address) : NULL;
    return part ? part_head(flow, part) : NULL;
}

/* It lasts until the next call. */
static struct walk *walk_of(struct flow *flow, const struct part *head, bool follows_tail_calls)
{
    uint64_t key = hash_number(head->code.start, follows_tail_calls);
    struct kept_walk *kept = map_get(&flow->walks, key);
    if (!kept) {
        if (flow->walks.count == MAX_KEPT_WALKS)
            map_clear(&flow->walks, free_kept_walk);
        kept = allocate(1, sizeof *kept);
        map_put(&flow->walks, key, kept);
        kept->walk = walk_function(flow, head,
                                   (struct walk_options){releases_of_callee, follows_tail_calls});
    }
    return kept->walk;
}

ompd_addr_t flow_function_entry(struct flow *flow, ompd_addr_t pc)
{
    const struct part *head = head_at(flow, pc);
    return head ? head->code.start : 0;
}

/* Reads backwards, which is safe if the call names the start of a function or an import: the chance
   that the end of other instructions would is too small to count. */
static const struct callee *named_callee(struct flow *flow, uint64_t return_address)
{
    const uint8_t *sizes = flow->machine->call_sizes;
    const struct callee *callee = NULL;
    for (size_t i = 0; i < COUNT_OF(flow->machine->call_sizes) && sizes[i] && !callee; i++) {
        struct instruction call;
        if (!code_decode(flow, return_address - sizes[i], &call) || call.size != sizes[i]
            || call.control != CONTROL_CALL)
            continue;
        struct sources sources = {0};
        struct state state;
        state_enter(&state, flow->machine);
        step_effects(flow, &sources, &call, &state);
        callee = step_callee(flow, &sources, &call, &state);
        sources_clear(&sources);
        if (callee && !callee->name && flow_function_entry(flow, callee->entry) != callee->entry)
            callee = NULL;
    }
    return callee;
}

bool flow_callee(struct flow *flow, ompd_addr_t return_address, struct flow_callee *found)
{
    *found = (struct flow_callee){0};
    if (!code_is_readable(flow))
        return false;
    const struct callee *callee = named_callee(flow, return_address);
    const struct part *head = callee ? NULL : head_at(flow, return_address - 1);
    const struct walk *walk = head ? walk_of(flow, head, false) : NULL;
    if (walk)
        callee = walk_callee(walk, return_address);
    if (callee)
        *found = (struct flow_callee){callee->entry, callee->name};
    return callee;
}

bool flow_constant_argument(struct flow *flow, ompd_addr_t return_address, size_t index,
                            uint64_t *value)
{
    const struct part *head = head_at(flow, return_address - 1);
    struct walk *walk = head ? walk_of(flow, head, false) : NULL;
    struct state state;
    if (!walk || index >= flow->machine->argument_count
        || !walk_state_at(walk, walk_call_start(walk, return_address), false, &state))
        return false;
    struct value argument = state.registers[flow->machine->arguments[index]];
    *value = argument.offset;
    return value_is(argument, SYMBOL_ZERO);
}

bool flow_arguments(struct flow *flow, gompd_lwp_t lwp, uint64_t index, ompd_addr_t entry,
                    struct flow_argument arguments[FLOW_ARGUMENT_COUNT])
{
    for (size_t i = 0; i < FLOW_ARGUMENT_COUNT; i++)
        arguments[i] = (struct flow_argument){0};
    struct live_frame frame;
    if (!frame_find(flow, lwp, index, &frame))
        return false;
    const struct part *own = head_at(flow, frame_instruction(&frame));
    const struct part *head = entry ? head_at(flow, entry) : own;
    if (!head || (entry && head->code.start != entry))
        return false;
    struct walk *walk = walk_of(flow, head, head != own);
    struct state state;
    if (!walk || !walk_state_at(walk, frame.pc, frame.is_return, &state))
        return false;
    for (uint32_t i = 0; i < FLOW_ARGUMENT_COUNT; i++)
        arguments[i] =
            frame_evaluate(flow, &frame, &state,
                           (struct value){.symbol = SYMBOL_FIRST_ARGUMENT + i, .size = WORD_BYTES});
    return true;
}

/* A place in the code at which something is held. */
struct position {
    struct state state;
    struct flow_sites sites[MAX_HELD];
};

static struct position *find_position(struct flow *flow, const struct live_frame *frame)
{
    const struct part *head = head_at(flow, frame_instruction(frame));
    struct walk *walk =
        head && releases_may_acquire(flow, head) ? walk_of(flow, head, false) : NULL;
    struct position found = {0};
    if (!walk || !walk_state_at(walk, frame->pc, frame->is_return, &found.state)
        || !found.state.held_count)
        return NULL;
    for (size_t i = 0; i < found.state.held_count; i++)
        found.sites[i] = walk_sites(walk, found.state.held[i].sites);
    return arena_duplicate(&flow->arena, &found, 1, sizeof found);
}

/* Threads share most of their places, so each is worked out once. */
static const struct position *position_of(struct flow *flow, const struct live_frame *frame)
{
    static struct position holds_nothing;
    uint64_t key = hash_number(frame->pc, frame->is_return);
    struct position *position = map_get(&flow->positions, key);
    if (!position) {
        position = find_position(flow, frame);
        position = position ? position : &holds_nothing;
        map_put(&flow->positions, key, position);
    }
    return position;
}

size_t flow_locks(struct flow *flow, gompd_lwp_t lwp, uint64_t index,
                  struct flow_lock locks[FLOW_MAX_LOCKS])
{
    struct live_frame frame;
    if (!frame_find(flow, lwp, index, &frame))
        return 0;
    const struct position *position = position_of(flow, &frame);
    const struct state *state = &position->state;
    for (size_t i = 0; i < state->held_count; i++) {
        const struct held *held = &state->held[i];
        struct flow_argument address = frame_evaluate(flow, &frame, state, held->address);
        locks[i] = (struct flow_lock){.kind = held->kind,
                                      .address = address.size == WORD_BYTES ? address.value : 0,
                                      .sites = position->sites[i],
                                      .callee = held->callee};
    }
    return state->held_count;
}

bool flow_unsets_are_paired(struct flow *flow)
{
    return code_is_readable(flow) && releases_are_all_paired(flow);
}
