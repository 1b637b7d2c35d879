/* SPDX-License-Identifier: MIT */
#include "trails.h"

#include "inspect/flow/loops.h"
#include "inspect/frames/stacks.h"
#include "inspect/snapshot/runtimes.h"
#include "report/frames.h"

enum {
    MAX_DEPTH = 256,
    MAX_STACK_BYTES = 256 << 10,
    MAX_PLACES = 16,
    WATCHED_FRAMES = 8, /* the innermost, in one of which the loop must lie */
    WATCHED_REGISTERS = 32,
    RED_ZONE = 128
};

struct level {
    ompd_addr_t sp;
    ompd_addr_t places[MAX_PLACES];
    size_t place_count;
    uint64_t registers[WATCHED_REGISTERS];
    uint64_t known;   /* bit N: register N was known in every sample */
    uint64_t changed; /* bit N: and has had another value */
};

struct trail {
    VECTOR(struct level) levels; /* outermost first; all but the last have one place */
    ompd_addr_t stack_start;
    size_t stack_size;
    uint8_t *stack;
    bool *stack_changed;
};

typedef VECTOR(gompd_frame_t) frames_t;

/* Innermost first; none unless the stack is whole. */
static frames_t read_frames(const struct snapshot *snapshot, const struct seen_thread *thread)
{
    frames_t frames = {0};
    gompd_frame_t frame;
    while (frames.count < MAX_DEPTH
           && session_frame(snapshot->session, thread->lwp, frames.count, &frame))
        VECTOR_ADD(frames, frame);
    const struct report_thread *reported = reported_thread(snapshot, thread);
    if (frames.count == MAX_DEPTH || reported->frames_cut || reported->in_handler)
        frames.count = 0;
    return frames;
}

/* The program counter is among the registers of some machines, and is no part of the state. */
static void watch_registers(struct level *level, const struct snapshot *snapshot,
                            const struct seen_thread *thread, size_t index, ompd_addr_t pc,
                            bool is_first)
{
    for (ompd_word_t number = 0; number < WATCHED_REGISTERS; number++) {
        uint64_t value;
        if (!(is_first || level->known & BIT(number))
            || !ASK_HOST(snapshot->session, get_frame_register, thread->lwp, index, number, &value)
            || value == pc) {
            level->known &= ~BIT(number);
        } else if (is_first) {
            level->known |= BIT(number);
            level->registers[number] = value;
        } else if (value != level->registers[number]) {
            level->changed |= BIT(number);
        }
    }
}

void trail_free(struct trail *trail)
{
    if (!trail)
        return;
    free(trail->levels.items);
    free(trail->stack);
    free(trail->stack_changed);
    free(trail);
}

struct trail *trail_start(const struct snapshot *snapshot, const struct seen_thread *thread)
{
    frames_t frames = read_frames(snapshot, thread);
    struct trail *trail = allocate(1, sizeof *trail);
    for (size_t index = frames.count; index-- > 0;) {
        struct level level = {
            .sp = frames.items[index].sp, .places = {frames.items[index].pc}, .place_count = 1};
        if (index < WATCHED_FRAMES)
            watch_registers(&level, snapshot, thread, index, frames.items[index].pc, true);
        VECTOR_ADD(trail->levels, level);
    }
    if (frames.count) {
        trail->stack_start = frames.items[0].sp - RED_ZONE;
        trail->stack_size = frames.items[frames.count - 1].sp - trail->stack_start;
    }
    free(frames.items);
    if (trail->stack_size && trail->stack_size <= MAX_STACK_BYTES) {
        trail->stack = allocate(trail->stack_size, 1);
        trail->stack_changed = allocate(trail->stack_size, sizeof *trail->stack_changed);
        if (ASK_HOST(snapshot->session, read_memory, trail->stack_start, trail->stack_size,
                     trail->stack))
            return trail;
    }
    trail_free(trail);
    return NULL;
}

static void add_place(struct level *level, ompd_addr_t place)
{
    for (size_t i = 0; i < level->place_count; i++)
        if (level->places[i] == place)
            return;
    if (level->place_count < MAX_PLACES)
        level->places[level->place_count++] = place;
}

/* What lies below the red zone now is not part of any frame, and was not copied. */
static bool watch_stack(struct trail *trail, const struct snapshot *snapshot, ompd_addr_t sp)
{
    size_t skipped = sp - RED_ZONE > trail->stack_start ? sp - RED_ZONE - trail->stack_start : 0;
    if (skipped >= trail->stack_size)
        return false;
    size_t size = trail->stack_size - skipped;
    uint8_t *now = allocate(size, 1);
    bool is_read =
        ASK_HOST(snapshot->session, read_memory, trail->stack_start + skipped, size, now);
    for (size_t i = 0; is_read && i < size; i++)
        trail->stack_changed[skipped + i] |= now[i] != trail->stack[skipped + i];
    free(now);
    return is_read;
}

void trail_follow(struct trail *trail, const struct snapshot *snapshot,
                  const struct seen_thread *thread)
{
    frames_t frames = read_frames(snapshot, thread);
    size_t common = 0;
    while (common < MIN(frames.count, trail->levels.count)) {
        size_t index = frames.count - 1 - common;
        struct level *level = &trail->levels.items[common];
        if (frames.items[index].sp != level->sp)
            break;
        common++;
        watch_registers(level, snapshot, thread, index, frames.items[index].pc, false);
        add_place(level, frames.items[index].pc);
        if (frames.items[index].pc != level->places[0])
            break;
    }
    trail->levels.count = common && watch_stack(trail, snapshot, frames.items[0].sp) ? common : 0;
    free(frames.items);
}

static bool is_stored_by(const struct loop *loop, const struct level *level, ompd_addr_t address)
{
    FOR_EACH (store, loop->stores)
        if (store->base < WATCHED_REGISTERS && level->known & ~level->changed & BIT(store->base)
            && address - (level->registers[store->base] + store->displacement) < store->size)
            return true;
    return false;
}

static bool only_loop_has_run(const struct trail *trail, const struct level *level,
                              const struct loop *loop)
{
    if (!level->known || level->changed & ~loop->written)
        return false;
    ompd_addr_t lowest = loop->has_call ? level->sp : level->sp - RED_ZONE;
    for (size_t i = 0; i < trail->stack_size; i++) {
        ompd_addr_t address = trail->stack_start + i;
        if (trail->stack_changed[i] && address >= lowest && !is_stored_by(loop, level, address))
            return false;
    }
    return true;
}

static void record_loop(const struct snapshot *snapshot, const struct seen_thread *thread,
                        size_t level, const struct loop *loop)
{
    struct report_thread *reported = reported_thread(snapshot, thread);
    frames_t frames = read_frames(snapshot, thread);
    report_index_t index = stacks_index(snapshot, thread, (ompd_word_t)(frames.count - 1 - level));
    free(frames.items);
    if (index < 0)
        return;
    /* Past what has been inlined from the system's headers, or has gone by a tail call. */
    report_index_t top = frames_top_index(reported);
    while (index < top && reported->frames.items[index]->inlined)
        index++;
    reported->stays_in_loop = reported->frames.items[index];
    reported->loop_has_no_exit = !loop->has_exit;
}

bool trail_find_loop(const struct trail *trail, struct flow *flow, const struct snapshot *snapshot,
                     const struct seen_thread *thread)
{
    for (size_t at = trail->levels.count; at-- > 0 && trail->levels.items[at].known;) {
        const struct level *level = &trail->levels.items[at];
        const struct loaded_file *file = file_at(snapshot->session, level->places[0]);
        if (!file || file->origin == ORIGIN_PYTHON || file->origin == ORIGIN_MPI)
            return false;
        if (file->origin == ORIGIN_OPENMP)
            continue;
        struct loop loop = loop_find(flow, level->places, level->place_count);
        /* The C library's own loops are part of a call, such as one of sleep. */
        bool is_outer = loop.kind == LOOP_NONE || file->origin == ORIGIN_SYSTEM;
        bool stays = loop.kind == LOOP_OPEN_ENDED && only_loop_has_run(trail, level, &loop)
                     && !(is_outer && loop.has_call);
        if (stays)
            record_loop(snapshot, thread, at, &loop);
        free(loop.stores.items);
        if (stays || !is_outer)
            return stays;
    }
    return false;
}
