/* SPDX-License-Identifier: MIT */
#include "loops.h"

#include <fnmatch.h>

#include "code.h"
#include "inspect/snapshot/runtimes.h"
#include "parts.h"

enum {
    MAX_FUNCTION_BYTES = 64 << 10,
    MAX_CANDIDATES = 32,
    MAX_LOOP_INSTRUCTIONS = 512,
    MAX_CALL_DEPTH = 3,
    MAX_POINTER_DEPTH = 2
};

struct node {
    struct instruction instruction;
    struct comparison comparison;
    size_t target;  /* the index of its jump's, or SIZE_MAX */
    bool is_ahead;  /* it can be reached from the first place */
    bool is_behind; /* the first place can be reached from it */
};

typedef VECTOR(struct node) nodes_t;

/* ---- The function ---- */

static size_t index_at(const nodes_t *nodes, uint64_t address)
{
    size_t low = 0;
    for (size_t high = nodes->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (nodes->items[middle].instruction.address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < nodes->count && nodes->items[low].instruction.address == address ? low : SIZE_MAX;
}

static bool jumps(const struct instruction *instruction)
{
    return instruction->control == CONTROL_JUMP || instruction->control == CONTROL_BRANCH;
}

static bool falls_through(const struct instruction *instruction)
{
    return instruction->control == CONTROL_NEXT || instruction->control == CONTROL_CALL
           || instruction->control == CONTROL_BRANCH;
}

static bool decode_function(struct flow *flow, uint64_t address, nodes_t *nodes)
{
    const struct part *part = part_at(flow, address);
    if (!part || part->code.end - part->code.start > MAX_FUNCTION_BYTES)
        return false;
    for (uint64_t at = part->code.start; at < part->code.end;) {
        struct node node = {0};
        if (!code_decode(flow, at, &node.instruction))
            return false;
        const cs_insn *decoded = flow->decoder.last;
        if (decoded->address == at && decoded->size == node.instruction.size)
            flow->machine->find_comparison(decoded, &node.comparison);
        VECTOR_ADD(*nodes, node);
        at += node.instruction.size;
    }
    FOR_EACH (node, *nodes)
        node->target =
            jumps(&node->instruction) && node->instruction.target_register == REGISTER_NONE
                ? index_at(nodes, node->instruction.target)
                : SIZE_MAX;
    return true;
}

/* ---- The loop ---- */

/* The instructions from `first` to `last`. */
struct window {
    size_t first;
    size_t last;
};

static bool is_in_loop(const nodes_t *nodes, size_t index)
{
    return index < nodes->count && nodes->items[index].is_ahead && nodes->items[index].is_behind;
}

static bool follow_edge(nodes_t *nodes, size_t from, size_t to, size_t start)
{
    struct node *source = &nodes->items[from];
    struct node *target = &nodes->items[to];
    bool spreads_ahead = (source->is_ahead || from == start) && !target->is_ahead;
    bool spreads_behind = (target->is_behind || to == start) && !source->is_behind;
    target->is_ahead |= spreads_ahead;
    source->is_behind |= spreads_behind;
    return spreads_ahead || spreads_behind;
}

/* Marks what lies on a cycle through `start` that stays within the window.  Sweeps alternate in
   direction, so that each carries a mark as far as it can. */
static bool mark_cycles(struct flow *flow, nodes_t *nodes, struct window window, size_t start)
{
    FOR_EACH (node, *nodes)
        node->is_ahead = node->is_behind = false;
    size_t count = window.last - window.first + 1;
    for (bool changed = true, upwards = true; changed; upwards = !upwards) {
        if (!code_spend(flow, count))
            return false;
        changed = false;
        for (size_t step = 0; step < count; step++) {
            size_t at = upwards ? window.first + step : window.last - step;
            const struct node *node = &nodes->items[at];
            if (falls_through(&node->instruction) && at < window.last)
                changed |= follow_edge(nodes, at, at + 1, start);
            if (node->target >= window.first && node->target <= window.last)
                changed |= follow_edge(nodes, at, node->target, start);
        }
    }
    return true;
}

static int compare_windows(const void *left, const void *right)
{
    const struct window *one = left;
    const struct window *other = right;
    return COMPARE(one->last - one->first, other->last - other->first);
}

/* Tries what each backward jump spans, the shortest first, and then the whole function. */
static enum loop_kind mark_loop(struct flow *flow, nodes_t *nodes, const ompd_addr_t *places,
                                size_t count)
{
    struct window spanned = {SIZE_MAX, 0};
    for (size_t i = 0; i < count; i++) {
        size_t index = index_at(nodes, places[i]);
        if (index == SIZE_MAX)
            return LOOP_MAY_ADVANCE;
        spanned = (struct window){MIN(spanned.first, index), MAX(spanned.last, index)};
    }
    VECTOR(struct window) windows = {0};
    for (size_t i = spanned.last; i < nodes->count && windows.count < MAX_CANDIDATES; i++)
        if (nodes->items[i].target <= spanned.first)
            VECTOR_ADD(windows, (struct window){nodes->items[i].target, i});
    VECTOR_ADD(windows, (struct window){0, nodes->count - 1});
    qsort(windows.items, windows.count, sizeof *windows.items, compare_windows);

    enum loop_kind kind = LOOP_NONE;
    for (size_t i = 0; i < windows.count && kind == LOOP_NONE; i++) {
        if (!mark_cycles(flow, nodes, windows.items[i], spanned.first)) {
            kind = LOOP_MAY_ADVANCE;
            break;
        }
        size_t held = 0;
        while (held < count && is_in_loop(nodes, index_at(nodes, places[held])))
            held++;
        kind = held == count ? LOOP_OPEN_ENDED : LOOP_NONE;
    }
    free(windows.items);
    return kind;
}

/* Drops all other instructions.  Gives whether the loop can be left. */
static bool keep_loop(nodes_t *nodes)
{
    bool has_exit = false;
    for (size_t i = 0; i < nodes->count; i++)
        if (is_in_loop(nodes, i) && nodes->items[i].instruction.control == CONTROL_BRANCH)
            has_exit |= !is_in_loop(nodes, i + 1) || !is_in_loop(nodes, nodes->items[i].target);
    size_t kept = 0;
    for (size_t i = 0; i < nodes->count; i++)
        if (is_in_loop(nodes, i))
            nodes->items[kept++] = nodes->items[i];
    nodes->count = kept;
    return has_exit;
}

/* ---- Counters ---- */

/* Where a register's value comes from, going back once round the loop in the order of addresses. */
struct source {
    bool is_computed; /* there is arithmetic on the way */
    bool is_carried;  /* it comes from the last round */
    const struct sum *load;
    size_t load_index;
};

static struct source find_source(const nodes_t *loop, size_t index, int reg)
{
    struct source source = {0};
    for (size_t step = 1; step <= loop->count; step++) {
        size_t at = (index + loop->count - step) % loop->count;
        const struct instruction *instruction = &loop->items[at].instruction;
        if (instruction->control == CONTROL_CALL && reg == 0) /* the result, on both machines */
            return (struct source){0};
        bool is_clobbered = instruction->clobbered & BIT(reg);
        if (is_clobbered && loop->items[at].comparison.keeps_outcome)
            return (struct source){0};
        source.is_computed |= is_clobbered;
        for (size_t i = instruction->effect_count; i-- > 0;) {
            const struct effect *effect = &instruction->effects[i];
            if (effect->reg != reg || (effect->kind != EFFECT_LOAD && effect->kind != EFFECT_SET))
                continue;
            if (effect->kind == EFFECT_LOAD) {
                source.load = &effect->sum;
                source.load_index = at;
                return source;
            }
            if (effect->sum.base == REGISTER_NONE && effect->sum.index == REGISTER_NONE)
                return (struct source){0};
            source.is_computed |= effect->sum.displacement || effect->sum.index != REGISTER_NONE;
            reg = effect->sum.base >= 0 ? effect->sum.base : effect->sum.index;
            if (reg < 0)
                return (struct source){0};
        }
    }
    source.is_carried = true;
    return source;
}

static bool is_same_place(const struct sum *one, const struct sum *other)
{
    return one->base == other->base && one->index == other->index
           && one->displacement == other->displacement;
}

static bool register_counts(const nodes_t *loop, size_t index, int reg, int depth);

/* Whether the loop computes new values for the memory, or moves on to other memory. */
static bool memory_counts(const nodes_t *loop, size_t index, const struct sum *place, int depth)
{
    for (size_t at = 0; at < loop->count; at++) {
        const struct node *node = &loop->items[at];
        for (size_t i = 0; i < node->instruction.effect_count; i++) {
            const struct effect *effect = &node->instruction.effects[i];
            if (effect->kind == EFFECT_STORE && is_same_place(&effect->sum, place)
                && (effect->reg >= 0 && effect->reg != REGISTER_SCRATCH
                        ? find_source(loop, at, effect->reg).is_computed
                        : node->comparison.adds))
                return true;
        }
    }
    return depth < MAX_POINTER_DEPTH
           && (register_counts(loop, index, place->base, depth + 1)
               || register_counts(loop, index, place->index, depth + 1));
}

static bool register_counts(const nodes_t *loop, size_t index, int reg, int depth)
{
    if (reg < 0)
        return false;
    struct source source = find_source(loop, index, reg);
    return source.load ? memory_counts(loop, source.load_index, source.load, depth)
                       : source.is_carried && source.is_computed;
}

static bool compares_counter(const nodes_t *loop, size_t index)
{
    const struct comparison *comparison = &loop->items[index].comparison;
    for (int reg = 0; reg < REGISTER_SCRATCH; reg++)
        if (comparison->registers & BIT(reg) && register_counts(loop, index, reg, 0))
            return true;
    return comparison->has_memory && memory_counts(loop, index, &comparison->memory, 0);
}

static bool branches_on_counter(const nodes_t *loop)
{
    size_t latest = SIZE_MAX;
    /* Twice round, since the loop's first branch may depend on its last comparison. */
    for (size_t step = 0; step < 2 * loop->count; step++) {
        size_t at = step % loop->count;
        if (loop->items[at].comparison.decides)
            latest = at;
        bool uses_outcome = loop->items[at].instruction.control == CONTROL_BRANCH
                            || loop->items[at].comparison.keeps_outcome;
        if (step >= loop->count && uses_outcome && latest != SIZE_MAX
            && compares_counter(loop, latest))
            return true;
    }
    return false;
}

/* ---- Calls ---- */

/* They wait, lock or compute a number.  None reads a clock or input, by which a loop could end. */
static bool is_idle_function(const char *name)
{
    static const char *const patterns[] = {
        "?(__)?(u|nano|clock_nano)sleep",
        "sched_yield",
        "__errno_location",
        "GOMP_@(taskyield|critical_*|atomic_*)",
        "omp_@(test|set|unset)_?(nest_)lock?(_)",
        "omp_get_@(thread_num|num_threads)?(_)",
        "pthread_@(mutex|spin)_?(try|un)lock",
        "_gfortran_sleep_*",
        "@(fabs|sqrt|cbrt|exp|log|pow|sin|cos|sincos|tan|atan|tanh|hypot|fmax|fmin)?(f|l)"};
    for (size_t i = 0; name && i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], name, FNM_EXTMATCH) == 0)
            return true;
    return false;
}

static bool is_frame_register(const struct machine *machine, int reg)
{
    return reg == machine->stack_pointer || reg == machine->frame_pointer;
}

static bool writes_only_its_frame(const struct machine *machine, const struct node *node)
{
    const struct instruction *instruction = &node->instruction;
    for (size_t i = 0; i < instruction->effect_count; i++)
        if (instruction->effects[i].kind == EFFECT_STORE
            && !is_frame_register(machine, instruction->effects[i].sum.base))
            return false;
    return !jumps(instruction) || node->target != SIZE_MAX;
}

/* Whether the call leaves nothing behind but its result, like std::atomic's load. */
static bool call_is_idle(struct flow *flow, const struct instruction *call, int depth)
{
    struct flow_callee callee;
    if (!flow_callee(flow, call->address + call->size, &callee))
        return false;
    if (is_idle_function(callee.name))
        return true;
    nodes_t nodes = {0};
    const struct loaded_file *file = file_at(flow->session, callee.entry);
    bool is_idle = depth < MAX_CALL_DEPTH && file && file->origin == ORIGIN_PROGRAM
                   && decode_function(flow, callee.entry, &nodes);
    for (size_t i = 0; is_idle && i < nodes.count; i++) {
        const struct node *node = &nodes.items[i];
        is_idle = writes_only_its_frame(flow->machine, node)
                  && (node->instruction.control != CONTROL_CALL
                      || call_is_idle(flow, &node->instruction, depth + 1));
    }
    free(nodes.items);
    return is_idle;
}

/* ---- The answer ---- */

static void add_effects(const struct instruction *instruction, struct loop *loop)
{
    loop->written |= instruction->clobbered;
    for (size_t i = 0; i < instruction->effect_count; i++) {
        const struct effect *effect = &instruction->effects[i];
        if ((effect->kind == EFFECT_SET || effect->kind == EFFECT_LOAD) && effect->reg >= 0)
            loop->written |= BIT(effect->reg);
        if (effect->kind == EFFECT_STORE && effect->sum.base >= 0
            && effect->sum.index == REGISTER_NONE)
            VECTOR_ADD(loop->stores, (struct loop_store){effect->sum.base, effect->sum.displacement,
                                                         effect->size});
    }
}

static void describe_loop(struct flow *flow, nodes_t *nodes, struct loop *loop)
{
    loop->has_exit = keep_loop(nodes);
    bool may_advance = nodes->count > MAX_LOOP_INSTRUCTIONS || branches_on_counter(nodes);
    for (size_t i = 0; i < nodes->count && !may_advance; i++) {
        const struct instruction *instruction = &nodes->items[i].instruction;
        add_effects(instruction, loop);
        if (instruction->control != CONTROL_CALL)
            continue;
        may_advance = !call_is_idle(flow, instruction, 0);
        loop->has_call = true;
        loop->written |= ~(flow->machine->preserved | BIT(flow->machine->stack_pointer));
    }
    if (may_advance)
        loop->kind = LOOP_MAY_ADVANCE;
}

struct loop loop_find(struct flow *flow, const ompd_addr_t *places, size_t count)
{
    struct loop loop = {.kind = LOOP_MAY_ADVANCE};
    nodes_t nodes = {0};
    if (count && code_is_readable(flow) && decode_function(flow, places[0], &nodes))
        loop.kind = mark_loop(flow, &nodes, places, count);
    if (loop.kind == LOOP_OPEN_ENDED)
        describe_loop(flow, &nodes, &loop);
    free(nodes.items);
    return loop;
}
