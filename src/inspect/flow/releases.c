/* SPDX-License-Identifier: MIT */
#include "releases.h"

#include <string.h>

#include "walk.h"

enum { ALL_KINDS = BIT(FLOW_LOCK_KIND_COUNT) - 1, MAX_SEARCHED_BYTES = 64 << 20 };

/* What the bytes of one part may refer to. */
struct mentions {
    unsigned acquired;
    unsigned released;
    LIST(const struct part *) parts; /* others in its file */
    bool has_unmatched;
    unsigned unmatched; /* those of `released` that its function may not have taken */
};

static void add_mention(struct flow *flow, const struct part *part,
                        const struct reference *reference, struct mentions *mentions)
{
    if (span_holds(part->code, reference->target))
        return;
    const struct callee *callee = callee_of_reference(flow, part->image, reference);
    if (!callee)
        return;
    if (callee->meaning.action == ACTION_ACQUIRE)
        mentions->acquired |= BIT(callee->meaning.lock);
    if (callee->meaning.action == ACTION_RELEASE || callee->meaning.action == ACTION_INITIALIZE)
        mentions->released |= BIT(callee->meaning.lock);
    const struct part *other =
        callee->meaning.action == ACTION_NONE && image_is_code(part->image, callee->entry)
            ? part_at(flow, callee->entry)
            : NULL;
    if (other && (other->starts_in_frame || other->code.start == callee->entry))
        LIST_ADD(&flow->arena, mentions->parts, other);
}

static struct mentions *mentions_of(struct flow *flow, const struct part *part)
{
    struct mentions *mentions = map_get(&flow->mentions, part->code.start);
    if (mentions)
        return mentions;
    mentions = arena_allocate(&flow->arena, 1, sizeof *mentions);
    map_put(&flow->mentions, part->code.start, mentions);
    references_t references = {0};
    bool was_read = code_find_references(flow, part->code.start, part->code.end, &references);
    FOR_EACH (reference, references)
        add_mention(flow, part, reference, mentions);
    free(references.items);
    if (!was_read || !flow->effort)
        mentions->acquired = mentions->released = ALL_KINDS;
    return mentions;
}

bool releases_may_acquire(struct flow *flow, const struct part *head)
{
    const struct mentions *mentions = mentions_of(flow, head);
    FOR_EACH (part, mentions->parts)
        if ((*part)->starts_in_frame && mentions_of(flow, *part)->acquired)
            return true;
    return mentions->acquired;
}

/* Its callees are left out of this walk, so recursion needs no care. */
static unsigned unmatched_in(struct flow *flow, const struct part *part)
{
    struct mentions *mentions = mentions_of(flow, part);
    if (mentions->released && !mentions->has_unmatched) {
        const struct part *head = part_head(flow, part);
        struct walk *walk = head ? walk_function(flow, head, (struct walk_options){0}) : NULL;
        mentions->unmatched = mentions->released & (walk ? walk_unmatched(walk) : ALL_KINDS);
        mentions->has_unmatched = true;
        walk_free(walk);
    }
    return mentions->unmatched;
}

/* The end of a split section is in the function that is called, in its .cold part, or in an
   identical function that the compiler made it jump to; so one more level is enough. */
unsigned releases_of_callee(struct flow *flow, const struct part *caller,
                            const struct callee *callee)
{
    if (callee->meaning.action != ACTION_NONE || !image_is_code(caller->image, callee->entry))
        return 0;
    const struct part *part = part_at(flow, callee->entry);
    if (!part)
        return ALL_KINDS;
    unsigned kinds = unmatched_in(flow, part);
    FOR_EACH (other, mentions_of(flow, part)->parts)
        kinds |= unmatched_in(flow, *other);
    return code_spend(flow, mentions_of(flow, part)->parts.count) ? kinds : ALL_KINDS;
}

/* ---- Simple locks, in the whole process ---- */

#define UNSET_NAME "omp_unset_lock"

static bool unsets_lock(struct meaning meaning)
{
    return meaning.action == ACTION_RELEASE && meaning.lock == FLOW_LOCK;
}

/* False only if the text is certainly not there. */
static bool may_contain(struct flow *flow, struct span span, const char *text)
{
    if (span.end <= span.start)
        return false;
    uint64_t size = span.end - span.start;
    if (size > MAX_SEARCHED_BYTES)
        return true;
    char *bytes = allocate(size, 1);
    bool may = !ASK_HOST(flow->session, read_memory, span.start, size, bytes)
               || memmem(bytes, size, text, strlen(text));
    free(bytes);
    return may;
}

/* Searching its names is far quicker than going through its imports. */
static bool may_import(struct flow *flow, const struct image *image, const char *name)
{
    return may_contain(flow, image->strings, name);
}

/* Whether it uses dlsym, and has the function's name anywhere but among its symbols' names.  A huge
   segment is left out, or every process with a GPU vendor's libraries would lose its holders. */
static bool may_look_up_unset(struct flow *flow, const struct image *image)
{
    if (image->file->origin != ORIGIN_PROGRAM
        || !(may_import(flow, image, "dlsym") || may_import(flow, image, "dlvsym")))
        return false;
    FOR_EACH (span, image->constants) {
        struct span before = {span->start, MIN(span->end, image->strings.start)};
        struct span after = {MAX(span->start, image->strings.end), span->end};
        if (span->end - span->start <= MAX_SEARCHED_BYTES
            && (may_contain(flow, before, UNSET_NAME) || may_contain(flow, after, UNSET_NAME)))
            return true;
    }
    return false;
}

/* False if the file has the function's address, with which it could unset a lock from anywhere. */
static bool only_calls_unset(struct flow *flow, const struct image *image)
{
    FOR_EACH (import, image->imports) {
        char name[IMPORT_NAME_SIZE];
        bool address_is_taken;
        if (!image_import_name(flow, image, import, name, &address_is_taken)
            || (unsets_lock(meaning_of(name)) && (address_is_taken || import->is_in_data)))
            return false;
    }
    return image->imports_are_whole;
}

static bool may_be_unset(struct flow *flow, const struct image *image,
                         const struct reference *reference)
{
    const struct import *import = image_import(image, reference->target);
    if (import && import->is_for_plt)
        return false;
    /* A branch within a function is the commonest reference, and not worth decoding at. */
    const struct part *part = reference->is_branch ? part_at(flow, reference->target) : NULL;
    if (part && span_holds(part->code, reference->end - 1))
        return false;
    const struct callee *callee = callee_of_reference(flow, image, reference);
    return callee && unsets_lock(callee->meaning);
}

/* The walk of the function that the last reference lay in, since references come in order. */
struct last_walk {
    const struct part *head;
    struct walk *walk;
};

static bool is_paired_call(struct flow *flow, const struct reference *reference,
                           struct last_walk *last)
{
    const struct part *part = part_at(flow, reference->end - 1);
    const struct part *head = part ? part_head(flow, part) : NULL;
    if (head && head != last->head) {
        walk_free(last->walk);
        struct walk_options options = {.releases = releases_of_callee};
        *last = (struct last_walk){head, walk_function(flow, head, options)};
    }
    const struct callee *callee =
        head && last->walk ? walk_callee(last->walk, reference->end) : NULL;
    return callee && unsets_lock(callee->meaning) && !(walk_unpaired(last->walk) & BIT(FLOW_LOCK));
}

/* All of the code is searched, since some may have no unwind record. */
static bool code_is_paired(struct flow *flow, const struct image *image)
{
    references_t references = {0};
    struct last_walk last = {0};
    bool is_paired = true;
    FOR_EACH (span, image->code) {
        is_paired = is_paired && code_find_references(flow, span->start, span->end, &references);
        for (size_t i = 0; is_paired && i < references.count; i++)
            is_paired = !may_be_unset(flow, image, &references.items[i])
                        || is_paired_call(flow, &references.items[i], &last);
    }
    walk_free(last.walk);
    free(references.items);
    return is_paired && flow->effort;
}

bool releases_are_all_paired(struct flow *flow)
{
    FOR_EACH (file, flow->session->files) {
        if (file->origin == ORIGIN_SYSTEM || file->origin == ORIGIN_OPENMP)
            continue;
        const struct image *image = image_at(flow, file->start);
        if (!image || !image->imports_are_whole || may_look_up_unset(flow, image))
            return false;
        if (may_import(flow, image, UNSET_NAME)
            && !(only_calls_unset(flow, image) && code_is_paired(flow, image)))
            return false;
    }
    /* Where libgomp is part of another file, nothing shows who has the function's address. */
    FOR_EACH (runtime, flow->session->runtimes)
        if (origin_of_module(runtime->path) != ORIGIN_OPENMP)
            return false;
    return true;
}
