/* A stop can catch the evaluator halfway through linking a frame.  3.11 and 3.12 publish the record
   of a call before they fill it in, so its frame is whatever the C stack held; and the compiler may
   order any release's stores as it likes.  What is left over from an earlier call often looks like
   a frame, so a chain is believed only if all of it fits together.
   SPDX-License-Identifier: MIT */
#include "frames.h"

#include <string.h>

#include "lines.h"
#include "objects.h"
#include "report/python.h"
#include "util/hash.h"
#include "util/text.h"

enum {
    MAX_FRAMES = 4096,          /* of one thread state */
    MAX_ALL_FRAMES = 1 << 20,   /* of one look */
    MAX_TABLE_BYTES = 64 << 20, /* of line tables, that one look copies or searches */
    MAX_NAME_BYTES = 64 << 20,  /* of functions and files, in one look */
    MAX_COPIES = 1 << 16,       /* of one code's instructions, in a free-threaded build */
    CACHE_LIFETIME = 1024,      /* ticks */
    CACHE_BYTES = 4 << 20,
    UNIT = 2 /* bytes in an instruction */
};

/* What tells a code object from another that has since been given its address. */
struct code_key {
    ompd_addr_t name;
    ompd_addr_t file;
    ompd_addr_t lines;
    int64_t first_line;
    int64_t size; /* of its instructions, from 3.11 */
};

struct code {
    struct code_key key;
    uint64_t checked_in; /* the last walk that has seen it */
    const char *name;
    const char *file;
    struct line_table lines;
    int64_t first_traceable; /* the offset before which a frame has not started */
};

struct walk {
    const struct cpython *python;
    struct code_cache *cache;
    struct arena *names;
    struct arena *scratch;
    size_t frames;
    size_t table_bytes;
    size_t name_bytes;
    struct python_state *state;
    size_t steps; /* in that state */
};

void code_cache_clear(struct code_cache *cache)
{
    map_clear(&cache->codes, NULL);
    map_clear(&cache->lines, NULL);
    arena_release(&cache->arena);
    *cache = (struct code_cache){0};
}

static const char *read_name(struct walk *walk, ompd_addr_t string)
{
    const char *name = object_text(walk->python, walk->names, string);
    walk->name_bytes += name ? strlen(name) : 0;
    return name;
}

static struct code_key read_key(const struct cpython *python, ompd_addr_t address)
{
    const struct python_fields *at = &python->at;
    return (struct code_key){
        cpython_word(python, address, at->code_name), cpython_word(python, address, at->code_file),
        cpython_word(python, address, at->code_lines),
        cpython_int(python, address, at->code_first_line),
        at->code_instructions ? (int64_t)cpython_int(python, address, at->object_length) * UNIT
                              : 0};
}

/* What is compiled again and again may come to have the same key.  Installed code is not, and is
   most of a deep stack.  Other code is known by its names, if it has a file. */
static bool is_unchanged(struct walk *walk, const struct code *code, struct code_key key)
{
    if (!code->name || !code->file || memcmp(&code->key, &key, sizeof key) != 0)
        return false;
    return python_installed_path(code->file)
           || (code->file[0] != '<'
               && same_text(code->file, object_text(walk->python, walk->scratch, key.file))
               && same_text(code->name, object_text(walk->python, walk->scratch, key.name)));
}

static const struct code *read_code(struct walk *walk, ompd_addr_t address)
{
    const struct cpython *python = walk->python;
    const struct python_fields *at = &python->at;
    struct code_cache *cache = walk->cache;
    struct code *code = map_get(&cache->codes, address);
    if (code && code->checked_in == cache->walks)
        return code;
    if (!address || object_type(python, address) != python->code_type)
        return NULL;
    struct code_key key = read_key(python, address);
    if (code && is_unchanged(walk, code, key)) {
        code->checked_in = cache->walks;
        return code;
    }
    code = arena_allocate(&cache->arena, 1, sizeof *code);
    *code = (struct code){.key = key,
                          .checked_in = cache->walks,
                          .name = read_name(walk, key.name),
                          .file = read_name(walk, key.file),
                          .lines.first_line = (int32_t)key.first_line};
    if (walk->table_bytes < MAX_TABLE_BYTES)
        code->lines.bytes = object_bytes(python, key.lines, &code->lines.size);
    arena_adopt(&cache->arena, code->lines.bytes);
    walk->table_bytes += code->lines.size;
    cache->bytes += sizeof *code + code->lines.size;
    if (at->code_instructions)
        code->first_traceable =
            (int64_t)cpython_int(python, address, at->code_first_traceable) * UNIT;
    map_put(&cache->codes, address, code);
    return code;
}

static uint32_t find_line(struct walk *walk, const struct code *code, int64_t offset)
{
    uint64_t key = hash_number((uintptr_t)code, (uint64_t)offset);
    if (!map_get(&walk->cache->lines, key)) {
        if (!code->lines.bytes || walk->table_bytes >= MAX_TABLE_BYTES)
            return 0;
        walk->table_bytes += code->lines.size;
        map_put_index(&walk->cache->lines, key,
                      line_table_find(&code->lines, walk->python->minor, offset));
    }
    return (uint32_t)map_get_index(&walk->cache->lines, key);
}

/* How many bytes into its code a frame is. */
static int64_t find_offset(const struct cpython *python, ompd_addr_t frame, ompd_addr_t code)
{
    const struct python_fields *at = &python->at;
    if (!at->code_instructions)
        return (int64_t)cpython_int(python, frame, at->frame_instruction)
               * (python->minor == 9 ? 1 : UNIT);
    ompd_addr_t start = code + (uint64_t)at->code_instructions;
    int64_t copy = at->frame_copy ? cpython_int(python, frame, at->frame_copy) : 0;
    if (copy > 0 && copy < MAX_COPIES)
        start = cpython_word(python, cpython_word(python, code, at->code_copies),
                             at->copies_items + copy * (int64_t)sizeof start);
    return (int64_t)(cpython_word(python, frame, at->frame_instruction) - start);
}

static int64_t owner_of(const struct cpython *python, ompd_addr_t frame)
{
    return (int64_t)cpython_number(python, frame, python->at.frame_owner, 1);
}

/* One that has not started is passed over, as by `traceback`.  False if it is no frame. */
static bool add_frame(struct walk *walk, ompd_addr_t frame)
{
    const struct cpython *python = walk->python;
    const struct python_fields *at = &python->at;
    ompd_addr_t address = object_referred_to(python, frame, at->frame_code);
    const struct code *code = read_code(walk, address);
    if (!code || !code->name)
        return false;
    int64_t offset = find_offset(python, frame, address);
    if (offset < -UNIT || (at->code_instructions && (offset >= code->key.size || offset % UNIT)))
        return false;
    if (at->code_instructions && offset < code->first_traceable
        && owner_of(python, frame) != at->owner_generator)
        return true;
    struct report_frame place = {
        .function = code->name, .file = code->file, .line = find_line(walk, code, offset)};
    VECTOR_ADD(walk->state->frames,
               (struct copied_frame){.frame = {place, REPORT_NONE}, .address = frame});
    return true;
}

/* Counts a step, and says whether the limits allow it. */
static bool may_go_on(struct walk *walk)
{
    walk->state->frames_cut |=
        walk->state->frames.count >= MAX_FRAMES || walk->steps++ >= (size_t)2 * MAX_FRAMES
        || walk->frames++ >= MAX_ALL_FRAMES || walk->name_bytes >= MAX_NAME_BYTES;
    return !walk->state->frames_cut;
}

static void set_anchors(struct python_state *state, size_t first, ompd_addr_t anchor)
{
    for (size_t i = first; i < state->frames.count; i++)
        state->frames.items[i].anchor = anchor;
}

/* 3.9 and 3.10: each frame is an object, and has a call of the evaluator to itself. */
static bool walk_objects(struct walk *walk)
{
    const struct cpython *python = walk->python;
    const struct python_fields *at = &python->at;
    struct python_state *state = walk->state;
    for (ompd_addr_t frame = cpython_word(python, state->address, at->thread_frame);
         frame && may_go_on(walk); frame = cpython_word(python, frame, at->frame_previous))
        if (!add_frame(walk, frame))
            return false;
    if (!at->thread_call)
        return true;
    ompd_addr_t call = cpython_word(python, state->address, at->thread_call);
    FOR_EACH (frame, state->frames) {
        frame->anchor = call;
        call = cpython_word(python, call, at->call_previous);
    }
    /* The last record is the thread state's own.  A tracer or generator.throw() can add a frame
       that has none. */
    if (!state->frames_cut && call != state->address + (uint64_t)at->thread_root_call)
        set_anchors(state, 0, 0);
    return true;
}

static bool has_returned(const struct walk *walk, ompd_addr_t frame)
{
    const struct cpython *python = walk->python;
    return frame >= cpython_word(python, walk->state->address, python->at.thread_stack_top)
           && frame < cpython_word(python, walk->state->address, python->at.thread_stack_limit);
}

/* Adds the frames that one call of the evaluator runs.  Gives the last: in 3.11 the one that it was
   called with, and later a shim on the C stack.  0 if the chain does not lead to one. */
static ompd_addr_t walk_call(struct walk *walk, ompd_addr_t frame)
{
    const struct cpython *python = walk->python;
    const struct python_fields *at = &python->at;
    for (; frame && may_go_on(walk); frame = cpython_word(python, frame, at->frame_previous)) {
        if (at->owner_first_shim && owner_of(python, frame) >= at->owner_first_shim)
            return frame;
        if (has_returned(walk, frame) || !add_frame(walk, frame))
            return 0;
        if (at->frame_is_entry && cpython_number(python, frame, at->frame_is_entry, 1))
            return frame;
    }
    return 0;
}

/* 3.11 and 3.12: the calls have a chain of their own, which must agree with that of the frames. */
static bool walk_calls(struct walk *walk, ompd_addr_t call)
{
    const struct cpython *python = walk->python;
    const struct python_fields *at = &python->at;
    ompd_addr_t frame = cpython_word(python, call, at->call_frame);
    if (!frame)
        return !cpython_word(python, cpython_word(python, call, at->call_previous), at->call_frame);
    while (frame) {
        size_t first = walk->state->frames.count;
        ompd_addr_t last = walk_call(walk, frame);
        set_anchors(walk->state, first, call);
        if (!last)
            return walk->state->frames_cut;
        frame = cpython_word(python, last, at->frame_previous);
        ompd_addr_t outer = cpython_word(python, call, at->call_previous);
        /* generator.throw() links each generator that delegates, without a call for it. */
        if (outer && frame == cpython_word(python, outer, at->call_frame))
            call = outer;
        else if (!frame || owner_of(python, last) != at->owner_generator)
            return false;
    }
    return true;
}

/* From 3.13 the shims alone mark the calls. */
static bool walk_shims(struct walk *walk)
{
    const struct cpython *python = walk->python;
    ompd_addr_t frame = cpython_word(python, walk->state->address, python->at.thread_frame);
    while (frame) {
        size_t first = walk->state->frames.count;
        ompd_addr_t shim = walk_call(walk, frame);
        if (!shim)
            return walk->state->frames_cut;
        set_anchors(walk->state, first, shim);
        frame = cpython_word(python, shim, python->at.frame_previous);
    }
    return true;
}

static bool walk_state(struct walk *walk)
{
    const struct cpython *python = walk->python;
    if (python->minor < 11)
        return walk_objects(walk);
    if (python->minor >= 13)
        return walk_shims(walk);
    return walk_calls(walk, cpython_word(python, walk->state->address, python->at.thread_call));
}

size_t frames_copy(const struct cpython *python, const struct snapshot *snapshot,
                   python_states_t *states, struct code_cache *cache)
{
    if (cache->walks == CACHE_LIFETIME || cache->bytes > CACHE_BYTES)
        code_cache_clear(cache);
    cache->walks++;
    struct walk walk = {.python = python,
                        .cache = cache,
                        .scratch = &snapshot->report->arena,
                        .names = snapshot->is_tick ? &cache->arena : &snapshot->report->arena};
    size_t unsound = 0;
    FOR_EACH (state, *states) {
        /* Without a stop, only a sleeping thread's frames stand still. */
        if (state->thread ? snapshot->report->torn && !state->thread->has_registers
                          : !state->may_be_borrowed)
            continue;
        walk.state = state;
        walk.steps = 0;
        if (!walk_state(&walk)) {
            state->frames.count = 0;
            unsound++;
        }
    }
    cache->bytes += walk.name_bytes;
    if (!snapshot->is_tick)
        code_cache_clear(cache);
    return unsound;
}
