/* SPDX-License-Identifier: MIT */
#include "call_paths.h"

#include "entries.h"
#include "report/frames.h"
#include "report/python.h"
#include "util/text.h"

enum { STACK_LIMIT = 512 /* frames; the outer ones are left out */ };

/* GCC gives the call the line of some earlier statement, and with it any function that was inlined
   there.  Those frames are overwritten by one that is not shown. */
static void place_region(struct tick *tick, const struct report_region *region)
{
    static const struct report_frame hidden = {.runtime = true, .inlined = true};
    const struct report_thread *primary =
        report_find_thread(tick->snapshot.report, region->primary);
    if (!primary || region->start_frame < 0 || !region->body || !region->body->file)
        return;
    const struct report_frame **frames = primary->frames.items + region->start_frame;
    size_t count = primary->frames.count - (size_t)region->start_frame;
    for (size_t i = 0; i < count && (i == 0 || frames[i - 1]->inlined); i++) {
        if (frames[i]->tail_call || !same_text(frame_function(frames[i]), region->function))
            continue;
        struct report_frame placed = *frames[i];
        placed.file = region->file;
        placed.line = region->line;
        frames[i] = catalog_frame(tick->catalog, &placed);
        while (i > 0)
            frames[--i] = &hidden;
        return;
    }
}

struct path {
    struct tick *tick;
    const struct report_thread *thread;
    const struct report_frame *missing_body; /* or NULL */
    size_t body_index;                       /* the frame of the thread's own that it goes before */
    const struct report_region
        *left_region;   /* whose last barrier runs the thread's task; or NULL */
    size_t first_shown; /* of the thread's own frames */
    size_t count;
    const struct report_frame *frames[STACK_LIMIT];
};

/* `frame` lasts as long as the lore, which makes its address a key. */
static void add_frame(struct path *path, const struct report_frame *frame)
{
    struct map *known = &path->tick->lore->frames;
    if (!map_get(known, (uintptr_t)frame))
        map_put(known, (uintptr_t)frame, (void *)catalog_frame(path->tick->catalog, frame));
    if (path->count < STACK_LIMIT)
        path->frames[path->count++] = map_get(known, (uintptr_t)frame);
}

static void add_native_frame(const struct report_thread *thread, size_t index, void *data)
{
    struct path *path = data;
    const struct report_frame *frame = thread->frames.items[index];
    if (thread == path->thread && index < path->first_shown)
        return;
    if (path->missing_body && (thread != path->thread || index >= path->body_index)) {
        add_frame(path, path->missing_body);
        path->missing_body = NULL;
    }
    const struct report_region *left = path->left_region;
    if (left
        && (thread != path->thread
            || (left->primary == thread->lwp && index >= (size_t)left->start_frame))) {
        add_frame(path, left->body);
        path->left_region = NULL;
    }
    if (!frame->runtime && !(thread->python_frames.count && frame_serves_python(frame)))
        add_frame(path, frame);
}

static void add_python_frame(const struct report_thread *thread, const struct python_frame *frame,
                             void *data)
{
    struct path *path = data;
    struct report_frame place = frame->place;
    (void)thread;
    place.origin = ORIGIN_PROGRAM;
    if (path->count < STACK_LIMIT)
        path->frames[path->count++] = catalog_frame(path->tick->catalog, &place);
}

static bool lacks_body(const struct report_thread *thread, const struct report_frame *body)
{
    if (!body || !body->owner || thread->frames_cut)
        return false;
    FOR_EACH (frame, thread->frames)
        if ((*frame)->owner && same_text((*frame)->function, body->function))
            return false;
    return true;
}

/* A task that runs at a region's last barrier belongs in the region as much as any other. */
static const struct report_region *find_left_region(const struct path *path,
                                                    const struct seen_thread *seen)
{
    const struct snapshot *snapshot = &path->tick->snapshot;
    if (!path->tick->task_bodies[seen - snapshot->threads.items])
        return NULL;
    const struct report_region *region = &snapshot->report->regions.items[seen->region];
    return region->start_frame >= 0 && lacks_body(path->thread, region->body) ? region : NULL;
}

/* A body may have left the stack by a tail call, to a function of the program's or to libgomp. */
static void find_missing_body(struct path *path, const struct seen_thread *seen)
{
    struct tick *tick = path->tick;
    const struct report_thread *thread = path->thread;
    ompd_addr_t task = tick->task_bodies[seen - tick->snapshot.threads.items];
    const struct report_frame *body = task
                                          ? symbolizer_entry(&tick->lore->symbolizer, task)
                                          : tick->snapshot.report->regions.items[seen->region].body;
    if (!lacks_body(thread, body))
        return;
    size_t index = 0;
    while (index < thread->frames.count && !thread->frames.items[index]->runtime)
        index++;
    path->missing_body = body;
    path->body_index = index;
}

static sampled_stack_t make_path(struct tick *tick, const struct seen_thread *thread,
                                 enum activity activity)
{
    struct report *report = tick->snapshot.report;
    struct path path;
    path.tick = tick;
    path.thread = reported_thread(&tick->snapshot, thread);
    path.missing_body = NULL;
    path.left_region = find_left_region(&path, thread);
    /* What libgomp calls to start a team, such as pthread_create, is no caller of the region. */
    path.first_shown = activity == ACTIVITY_BARRIER ? entries_skip_system(path.thread) : 0;
    path.count = 0;
    /* Its starter's frames alone would seem to be where it is. */
    if (!path.thread->frames.count && activity != ACTIVITY_BARRIER)
        return (sampled_stack_t){0};
    if (thread->region >= 0 && (activity == ACTIVITY_WORK || activity == ACTIVITY_LOCK))
        find_missing_body(&path, thread);
    python_walk(report, path.thread, add_native_frame, add_python_frame, &path);
    return (sampled_stack_t){
        arena_duplicate(&report->arena, path.frames, path.count, sizeof(struct report_frame *)),
        path.count};
}

void call_paths_assemble(struct tick *tick)
{
    FOR_EACH (region, tick->snapshot.report->regions)
        place_region(tick, region);
    FOR_EACH (thread, tick->sample->threads)
        if (thread->activity != ACTIVITY_IDLE)
            thread->stack = make_path(tick, VECTOR_FLOOR(tick->snapshot.threads, thread->lwp),
                                      thread->activity);
}
