/* SPDX-License-Identifier: MIT */
#include "catalog.h"

#include "util/hash.h"
#include "util/text.h"

enum { FRAME_LIMIT = 1 << 16, CONSTRUCT_LIMIT = 1 << 14, LOCK_LIMIT = 1 << 10 };

struct construct {
    struct sampled_construct construct;
    bool has_body; /* else only its call has been seen */
};

/* Stands for a call that starts several constructs, as after the compiler has merged branches. */
static struct construct ambiguous = {.has_body = true};

void catalog_release(struct catalog *catalog)
{
    map_clear(&catalog->texts, NULL);
    map_clear(&catalog->frames, NULL);
    map_clear(&catalog->constructs, NULL);
    map_clear(&catalog->locks, NULL);
    arena_release(&catalog->arena);
}

static const char *keep_text(struct catalog *catalog, const char *text)
{
    uint64_t key = hash_text(0, text);
    if (text && !map_get(&catalog->texts, key))
        map_put(&catalog->texts, key, (void *)arena_copy(&catalog->arena, text));
    return text ? map_get(&catalog->texts, key) : NULL;
}

static struct report_frame *keep_frame(struct catalog *catalog, const struct report_frame *frame)
{
    struct report_frame *kept = arena_duplicate(&catalog->arena, frame, 1, sizeof *frame);
    kept->function = keep_text(catalog, frame->function);
    kept->owner = keep_text(catalog, frame->owner);
    kept->file = keep_text(catalog, frame->file);
    kept->module = keep_text(catalog, frame->module);
    return kept;
}

/* Code outside every file, such as a JIT compiler's, has no offset and is all one frame. */
static uint64_t hash_frame(const struct report_frame *frame)
{
    uint64_t hash = hash_text(hash_text(hash_text(0, frame->module), frame->function), frame->file);
    return hash_number(hash, frame->function ? frame->line : frame->offset);
}

const struct report_frame *catalog_frame(struct catalog *catalog, const struct report_frame *frame)
{
    struct report_frame whole = {.module = frame->module, .origin = frame->origin};
    struct report_frame *kept = map_get(&catalog->frames, hash_frame(frame));
    if (!kept && catalog->frames.count >= FRAME_LIMIT) {
        frame = &whole;
        kept = map_get(&catalog->frames, hash_frame(frame));
    }
    if (!kept) {
        kept = keep_frame(catalog, frame);
        map_put(&catalog->frames, hash_frame(frame), kept);
    }
    /* It may not have been known at first what kind of body it is. */
    if (frame->construct && same_text(kept->construct, "construct"))
        kept->construct = frame->construct;
    return kept;
}

static uint64_t hash_code(const struct report_frame *frame, const struct sampled_construct *parent)
{
    return hash_number(hash_text((uintptr_t)parent, frame->module),
                       frame->offset ? frame->offset : frame->pc);
}

static void describe(struct catalog *catalog, struct construct *kept,
                     const struct report_region *region)
{
    kept->construct.function = keep_text(catalog, region->function);
    kept->construct.file = keep_text(catalog, region->file);
    kept->construct.line = region->line;
    kept->construct.body = keep_frame(catalog, region->body ? region->body : region->call_site);
    kept->has_body = region->body != NULL;
}

/* A construct is its body.  While no thread runs that, the call that started it must tell. */
const struct sampled_construct *catalog_construct(struct catalog *catalog,
                                                  const struct report_region *region,
                                                  const struct sampled_construct *parent)
{
    struct map *known = &catalog->constructs;
    uint64_t body_key = region->body ? hash_code(region->body, parent) : 0;
    uint64_t call_key = region->call_site ? hash_code(region->call_site, parent) : 0;
    struct construct *by_call = call_key ? map_get(known, call_key) : NULL;
    struct construct *found = body_key ? map_get(known, body_key) : by_call;
    if (found == &ambiguous || (!body_key && !call_key)
        || (!found && known->count >= CONSTRUCT_LIMIT))
        return NULL;
    if (!found) {
        found = by_call && !by_call->has_body ? by_call
                                              : arena_allocate(&catalog->arena, 1, sizeof *found);
        found->construct.parent = parent;
        describe(catalog, found, region);
        if (body_key)
            map_put(known, body_key, found);
    }
    if (call_key)
        map_put(known, call_key,
                by_call && by_call != found && by_call->has_body ? &ambiguous : found);
    return &found->construct;
}

const struct sampled_lock *catalog_lock(struct catalog *catalog, enum wait_kind kind,
                                        const char *name)
{
    if (catalog->locks.count >= LOCK_LIMIT && !map_get(&catalog->locks, hash_text(kind, name)))
        name = NULL;
    struct sampled_lock *lock = map_get(&catalog->locks, hash_text(kind, name));
    if (!lock) {
        lock = arena_allocate(&catalog->arena, 1, sizeof *lock);
        *lock = (struct sampled_lock){kind, keep_text(catalog, name)};
        map_put(&catalog->locks, hash_text(kind, name), lock);
    }
    return lock;
}
