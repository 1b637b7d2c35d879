/* A state is kept only at each *label*: the entry, and wherever a jump leads.  A *run* goes from a
   label, past calls and branches, to the next label or to the end of the path.
   SPDX-License-Identifier: MIT */
#include "walk.h"

enum {
    MAX_LABELS = 1 << 14,
    MAX_PARTS = 32,
    MAX_SITES = 63,  /* the last bit of a set of sites stands for all further ones */
    MERGE_EFFORT = 8 /* a merge costs about as much as this many instructions */
};

struct label {
    uint64_t address;
    bool is_stale; /* it has changed since its last run */
    struct state state;
};

struct step {
    struct instruction instruction;
    struct label *label; /* whose run passes through it */
    const struct callee *callee;
    uint32_t first_symbol;
    uint64_t site; /* its bit, if it takes a lock */
};

struct walk {
    struct flow *flow;
    struct walk_options options;
    VECTOR(const struct part *) parts;
    struct sources sources;
    struct arena arena; /* holds labels and steps */
    VECTOR(struct label *) labels;
    struct map label_by_address;
    struct map step_by_address;
    struct map call_by_end;
    uint64_t sites[MAX_SITES]; /* the return addresses of the calls that take locks */
    size_t site_count;
    unsigned unmatched;
    unsigned unpaired;
    bool ignores_ranges;
    bool has_indirect_jump;
    bool has_failed;
};

static const struct part *own_part(const struct walk *walk, uint64_t address)
{
    FOR_EACH (part, walk->parts)
        if (span_holds((*part)->code, address))
            return *part;
    return NULL;
}

static void reach(struct walk *walk, uint64_t address, const struct state *state)
{
    const struct machine *machine = walk->flow->machine;
    struct label *label = map_get(&walk->label_by_address, address);
    walk->has_failed |=
        !code_spend(walk->flow, MERGE_EFFORT) || (!label && walk->labels.count == MAX_LABELS);
    if (walk->has_failed)
        return;
    if (!label) {
        label = arena_allocate(&walk->arena, 1, sizeof *label);
        *label = (struct label){.address = address, .is_stale = true, .state = *state};
        map_put(&walk->label_by_address, address, label);
        VECTOR_ADD(walk->labels, label);
        /* The run that passed through here must now end here. */
        const struct step *step = map_get(&walk->step_by_address, address);
        if (step)
            step->label->is_stale = true;
    }
    label->is_stale |= state_merge(&label->state, state, machine);
}

/* Whether the code at `address` goes on with this call of the function, in a part that is then
   added.  If not, a jump there is a tail call. */
static bool adopt(struct walk *walk, uint64_t address)
{
    if (own_part(walk, address))
        return true;
    const struct part *head = walk->parts.items[0];
    const struct part *part = part_at(walk->flow, address);
    if (!part || walk->parts.count == MAX_PARTS)
        return false;
    /* A .cold part without a frame looks like a function, but has the next record and lies among
       the unlikely code, before the rest.  Following a real tail call does no harm. */
    bool may_be_cold =
        part->record.start == head->record.end && part->code.start < head->code.start;
    bool is_followed = walk->options.follows_tail_calls && address == part->code.start;
    const struct part *parent = part->starts_in_frame ? part_head(walk->flow, part) : NULL;
    if (!may_be_cold && !is_followed && !(parent && own_part(walk, parent->code.start)))
        return false;
    VECTOR_ADD(walk->parts, part);
    return true;
}

/* ---- Calls ---- */

static struct value lock_address(const struct walk *walk, const struct callee *callee,
                                 const struct state *state)
{
    enum flow_lock_kind kind = callee->meaning.lock;
    return kind == FLOW_CRITICAL || kind == FLOW_ATOMIC
               ? value_constant(0)
               : state->registers[walk->flow->machine->arguments[0]];
}

static void enter_call(struct walk *walk, const struct callee *callee, struct state *state)
{
    if (callee && callee->meaning.action == ACTION_RELEASE) {
        enum flow_lock_kind kind = callee->meaning.lock;
        enum release release = state_release(state, kind, lock_address(walk, callee, state));
        walk->unmatched |= release == RELEASED_NOTHING ? BIT(kind) : 0;
        walk->unpaired |= release == RELEASED_EXACTLY ? 0 : BIT(kind);
    } else if (callee && callee->meaning.action == ACTION_INITIALIZE) {
        state_release(state, callee->meaning.lock, lock_address(walk, callee, state));
        walk->unmatched |= BIT(callee->meaning.lock);
    } else if (callee && state->held_count && walk->options.releases) {
        state_release_all(state, walk->options.releases(walk->flow, walk->parts.items[0], callee));
    }
    state_call(state, walk->flow->machine);
}

static void throw_from(struct walk *walk, uint64_t end, const struct state *state)
{
    const struct part *part = own_part(walk, end - 1);
    uint64_t pad = part ? part_landing_pad(part, end) : 0;
    if (!pad)
        return;
    /* The unwinder takes a call's arguments off the stack, and how many there are is not known. */
    struct state landed = *state;
    if (state->has_pushed)
        state_set(&landed, walk->flow->machine, walk->flow->machine->stack_pointer,
                  state_unknown(&landed));
    if (adopt(walk, pad))
        reach(walk, pad, &landed);
    else
        walk->has_failed = true;
}

/* Takes the state from before a call to after it.  False if it does not return. */
static bool pass_call(struct walk *walk, const struct step *step, struct state *state)
{
    const struct callee *callee = step->callee;
    enum action action = callee ? callee->meaning.action : ACTION_NONE;
    struct held held = {.sites = step->site};
    if (action == ACTION_ACQUIRE) {
        held.kind = callee->meaning.lock;
        held.address = lock_address(walk, callee, state);
        held.callee = callee->entry;
    }
    enter_call(walk, callee, state);
    if (action == ACTION_ACQUIRE)
        state_acquire(state, held);
    if (action == ACTION_RETURN_TWICE)
        state_return_twice(state, walk->flow->machine);
    return action != ACTION_NO_RETURN;
}

static void note_callee(struct walk *walk, struct step *step, struct state *state)
{
    step->callee = step_callee(walk->flow, &walk->sources, &step->instruction, state);
    uint64_t end = step->instruction.address + step->instruction.size;
    map_put(&walk->call_by_end, end, step);
    if (step->callee && step->callee->meaning.action == ACTION_ACQUIRE && !step->site) {
        step->site = BIT(walk->site_count);
        if (walk->site_count < MAX_SITES)
            walk->sites[walk->site_count++] = end;
    }
}

/* ---- Jumps ---- */

static bool frame_is_gone(const struct walk *walk, const struct state *state)
{
    struct value stack = state->registers[walk->flow->machine->stack_pointer];
    return value_is(stack, SYMBOL_STACK) && stack.offset == 0;
}

/* Reads as many entries as the comparison before it allows, or else as many as lead into the
   function.  Too many only adds edges, and check_coverage notices too few. */
static bool jump_by_table(struct walk *walk, struct source table, const struct state *state)
{
    uint64_t limit = table.count && !walk->ignores_ranges ? table.count : MAX_RANGE;
    uint64_t count = 0;
    for (uint64_t last = 0; count < limit; count++) {
        uint64_t entry;
        walk->has_failed |= !code_spend(walk->flow, 1);
        if (walk->has_failed
            || !code_read_number(walk->flow, table.address + count * table.entry_size,
                                 table.entry_size, &entry))
            break;
        uint64_t target =
            table.base + (widen(entry, table.entry_size, table.is_signed) << table.shift % 64);
        const struct part *part = part_at(walk->flow, target);
        bool is_function = part && target == part->code.start && !part->starts_in_frame;
        /* A case that cannot happen is sent to the function's end. */
        if (!own_part(walk, target) && own_part(walk, target - 1) && table.base)
            continue;
        if ((is_function && !table.base) || !adopt(walk, target))
            break;
        if (target != last)
            reach(walk, target, state);
        last = target;
    }
    return count > 0;
}

static void tail_call(struct walk *walk, struct step *step, const struct state *state)
{
    struct state leaving = *state;
    note_callee(walk, step, &leaving);
    const struct callee *callee = step->callee;
    if (callee && callee->entry && walk->options.follows_tail_calls && adopt(walk, callee->entry)) {
        for (uint64_t rest = walk->flow->machine->linker_scratch; rest; rest &= rest - 1)
            leaving.registers[__builtin_ctzll(rest)] = state_unknown(&leaving);
        reach(walk, callee->entry, &leaving);
        return;
    }
    /* A jump into the middle of other code shows that this is no whole function. */
    const struct part *part = callee ? part_at(walk->flow, callee->entry) : NULL;
    if (callee ? !callee->is_import && (!part || part->code.start != callee->entry)
               : !frame_is_gone(walk, state))
        walk->has_failed = true;
    walk->has_indirect_jump |= !callee;
    enter_call(walk, callee, &leaving);
}

static bool is_internal(struct walk *walk, uint64_t target)
{
    if (own_part(walk, target))
        return true;
    const struct callee *callee = callee_at(walk->flow, target);
    return !callee->is_import && callee->meaning.action == ACTION_NONE && adopt(walk, target);
}

static void jump(struct walk *walk, struct step *step, struct state *state)
{
    const struct instruction *instruction = &step->instruction;
    struct value target = instruction->target_register == REGISTER_NONE
                              ? value_constant(instruction->target)
                              : state_register(state, instruction->target_register);
    const struct source *source = source_of(&walk->sources, target);
    if (source)
        state->range = state->next_range = 0;
    if (source && source->is_table && jump_by_table(walk, *source, state))
        walk->has_indirect_jump = true;
    else if (!source && value_is(target, SYMBOL_ZERO) && is_internal(walk, target.offset))
        reach(walk, target.offset, state);
    else
        tail_call(walk, step, state);
}

/* A range holds only on the side of the branch where the index is within it. */
static void branch(struct walk *walk, struct step *step, struct state *state)
{
    uint32_t range = state->next_range;
    state->next_range = 0;
    state->range = step->instruction.condition == CONDITION_NOT_ABOVE ? range : 0;
    jump(walk, step, state);
    state->range = step->instruction.condition == CONDITION_ABOVE ? range : 0;
}

/* ---- Runs ---- */

static struct step *step_at(struct walk *walk, uint64_t address)
{
    struct step *step = map_get(&walk->step_by_address, address);
    if (step)
        return step;
    step = arena_allocate(&walk->arena, 1, sizeof *step);
    if (walk->step_by_address.count == MAX_INSTRUCTIONS
        || !code_decode(walk->flow, address, &step->instruction))
        return NULL;
    step->first_symbol =
        SYMBOL_FIRST_RESULT + (uint32_t)walk->step_by_address.count * SYMBOLS_PER_INSTRUCTION;
    map_put(&walk->step_by_address, address, step);
    return step;
}

static void apply_effects(struct walk *walk, const struct step *step, struct state *state)
{
    state->next_symbol = step->first_symbol;
    step_effects(walk->flow, &walk->sources, &step->instruction, state);
}

/* False if the path does not go on to the next instruction. */
static bool take_step(struct walk *walk, struct step *step, struct state *state)
{
    const struct instruction *instruction = &step->instruction;
    apply_effects(walk, step, state);
    switch (instruction->control) {
    case CONTROL_CALL: {
        note_callee(walk, step, state);
        bool returns = pass_call(walk, step, state);
        throw_from(walk, instruction->address + instruction->size, state);
        return returns;
    }
    case CONTROL_BRANCH:
        branch(walk, step, state);
        return true;
    case CONTROL_JUMP:
        jump(walk, step, state);
        return false;
    default:
        return instruction->control == CONTROL_NEXT;
    }
}

static void run(struct walk *walk, struct label *label)
{
    struct state state = label->state;
    label->is_stale = false;
    const struct part *part = own_part(walk, label->address);
    /* A path that runs off the end of its part has passed a call that does not return. */
    for (uint64_t address = label->address; span_holds(part->code, address);) {
        struct step *step = step_at(walk, address);
        walk->has_failed |= !step || !code_spend(walk->flow, 1);
        if (walk->has_failed)
            return;
        step->label = label;
        if (!take_step(walk, step, &state))
            return;
        address += step->instruction.size;
        if (map_get(&walk->label_by_address, address) && span_holds(part->code, address)) {
            reach(walk, address, &state);
            return;
        }
    }
}

/* Code that no path reaches may be a case of a jump that was not wholly understood. */
static bool check_coverage(struct walk *walk)
{
    FOR_EACH (part, walk->parts) {
        for (uint64_t address = (*part)->code.start; address < (*part)->code.end;) {
            const struct step *step = map_get(&walk->step_by_address, address);
            struct instruction other;
            if (!step && !(code_decode(walk->flow, address, &other) && other.is_padding))
                return false;
            address += step ? step->instruction.size : other.size;
        }
    }
    return true;
}

static int compare_labels(const void *a, const void *b)
{
    return COMPARE((*(struct label *const *)a)->address, (*(struct label *const *)b)->address);
}

static struct walk *settle(struct flow *flow, const struct part *head, struct walk_options options,
                           bool ignores_ranges)
{
    struct walk *walk = allocate(1, sizeof *walk);
    *walk = (struct walk){.flow = flow, .options = options, .ignores_ranges = ignores_ranges};
    VECTOR_ADD(walk->parts, head);
    struct state entry;
    state_enter(&entry, flow->machine);
    reach(walk, head->code.start, &entry);
    /* Most edges lead forwards, so going by address settles in few rounds. */
    for (bool has_run = true; has_run && !walk->has_failed;) {
        has_run = false;
        qsort(walk->labels.items, walk->labels.count, sizeof(struct label *), compare_labels);
        walk->has_failed = !code_spend(flow, walk->labels.count);
        for (size_t i = 0; i < walk->labels.count && !walk->has_failed; i++) {
            if (walk->labels.items[i]->is_stale) {
                run(walk, walk->labels.items[i]);
                has_run = true;
            }
        }
    }
    return walk;
}

/* A comparison may only seem to guard a table, so a second try goes without them. */
struct walk *walk_function(struct flow *flow, const struct part *head, struct walk_options options)
{
    bool has_failed = false;
    for (int attempt = 0; attempt < 2 && !has_failed; attempt++) {
        struct walk *walk = settle(flow, head, options, attempt > 0);
        has_failed = walk->has_failed;
        if (!has_failed && (!walk->has_indirect_jump || check_coverage(walk)))
            return walk;
        walk_free(walk);
    }
    return NULL;
}

void walk_free(struct walk *walk)
{
    if (!walk)
        return;
    free(walk->parts.items);
    sources_clear(&walk->sources);
    arena_release(&walk->arena);
    free(walk->labels.items);
    map_clear(&walk->label_by_address, NULL);
    map_clear(&walk->step_by_address, NULL);
    map_clear(&walk->call_by_end, NULL);
    free(walk);
}

bool walk_state_at(struct walk *walk, uint64_t pc, bool is_return, struct state *state)
{
    const struct step *goal = map_get(is_return ? &walk->call_by_end : &walk->step_by_address, pc);
    if (!goal || (is_return && goal->instruction.control != CONTROL_CALL))
        return false;
    *state = goal->label->state;
    const struct step *step = map_get(&walk->step_by_address, goal->label->address);
    while (step && step != goal && code_spend(walk->flow, 1)) {
        apply_effects(walk, step, state);
        if (step->instruction.control == CONTROL_CALL)
            pass_call(walk, step, state);
        step = map_get(&walk->step_by_address, step->instruction.address + step->instruction.size);
    }
    if (step == goal && is_return) {
        apply_effects(walk, goal, state);
        enter_call(walk, goal->callee, state);
    }
    return step == goal;
}

const struct callee *walk_callee(const struct walk *walk, uint64_t end)
{
    const struct step *step = map_get(&walk->call_by_end, end);
    return step ? step->callee : NULL;
}

uint64_t walk_call_start(const struct walk *walk, uint64_t end)
{
    const struct step *step = map_get(&walk->call_by_end, end);
    return step ? step->instruction.address : 0;
}

struct flow_sites walk_sites(const struct walk *walk, uint64_t sites)
{
    struct flow_sites found = {0};
    for (size_t i = 0; i < walk->site_count && !(sites & BIT(MAX_SITES)); i++)
        if (sites & BIT(i))
            LIST_ADD(&walk->flow->arena, found, walk->sites[i]);
    return found;
}

unsigned walk_unmatched(const struct walk *walk)
{
    return walk->unmatched;
}

unsigned walk_unpaired(const struct walk *walk)
{
    return walk->unpaired;
}
