/* A thread's chain of frames, folded into the bodies that it runs. */
#include "private.h"

struct frame {
    uint64_t outer, runtime, object, site, cfa, kind, is_doubtful;
    uint64_t id, data, region, level, requested_size, team_size;
};

/* Notices a cycle within twice its length, by comparing with a mark that moves at powers of 2. */
struct walk {
    ompd_addr_t next;
    ompd_addr_t mark;
    size_t steps;
};

static ompd_rc_t read_frame(struct gompd_agent *agent, ompd_addr_t at, struct frame *frame)
{
    frame->is_doubtful = 0;
    TRY(AGENT_READ(
        agent, {F_AGENT_FRAME_OUTER, at, &frame->outer},
        {F_AGENT_FRAME_RUNTIME, at, &frame->runtime}, {F_AGENT_FRAME_OBJECT, at, &frame->object},
        {F_AGENT_FRAME_SITE, at, &frame->site}, {F_AGENT_FRAME_CFA, at, &frame->cfa},
        {F_AGENT_FRAME_KIND, at, &frame->kind},
        {F_AGENT_FRAME_IS_DOUBTFUL, at, &frame->is_doubtful}, {F_AGENT_FRAME_ID, at, &frame->id},
        {F_AGENT_FRAME_DATA, at, &frame->data}, {F_AGENT_FRAME_REGION, at, &frame->region},
        {F_AGENT_FRAME_LEVEL, at, &frame->level},
        {F_AGENT_FRAME_REQUESTED_SIZE, at, &frame->requested_size},
        {F_AGENT_FRAME_TEAM_SIZE, at, &frame->team_size}));
    frame->site = gompd_agent_site(agent, frame->site);
    return ompd_rc_ok;
}

static ompd_rc_t next_frame(struct gompd_agent *agent, struct walk *walk, struct frame *frame)
{
    ompd_addr_t at = walk->next;
    if (at == walk->mark || ++walk->steps > GOMPD_AGENT_MAX_FRAMES)
        return ompd_rc_error;
    if ((walk->steps & (walk->steps - 1)) == 0)
        walk->mark = at;
    TRY(read_frame(agent, at, frame));
    /* The first version kept a frame on the stack, within its function's.  One that is not there,
       or not below its outer frame, was left by a jump. */
    bool is_in_place = (!frame->cfa || at < frame->cfa) && (!frame->outer || at < frame->outer);
    if (agent->version == 1 && !is_in_place)
        return ompd_rc_error;
    walk->next = frame->outer;
    return ompd_rc_ok;
}

static bool is_call(const struct frame *frame)
{
    return frame->kind > FRAME_TARGET;
}

static bool is_region_call(const struct frame *frame)
{
    return frame->kind >= FRAME_REGION && frame->kind <= FRAME_REGION_END;
}

static struct gompd_agent_region region_of(const struct frame *frame)
{
    return (struct gompd_agent_region){frame->region, frame->object,         frame->site,
                                       frame->level,  frame->requested_size, frame->team_size};
}

/* A league or a target region. */
static struct gompd_agent_region initial_region_of(const struct frame *frame, gompd_id_t id)
{
    return (struct gompd_agent_region){
        .id = id, .function = frame->object, .site = frame->site, .team_size = 1};
}

struct gompd_agent_call gompd_agent_describe_call(uint64_t kind)
{
    static const struct {
        enum agent_frame_kind kind;
        ompt_state_t state;
        gompd_wait_kind_t wait;
        gompd_barrier_kind_t barrier;
    } calls[] = {
#define CALL(kind, state, wait, barrier)                                                           \
    {FRAME_##kind, ompt_state_##state, gompd_wait_##wait, gompd_barrier_##barrier}
        CALL(BARRIER, wait_barrier_explicit, barrier, call),
        CALL(WORKSHARE_BARRIER, wait_barrier_implicit_workshare, barrier, workshare),
        CALL(REGION_JOIN, wait_barrier_implicit_parallel, barrier, region_end),
        CALL(REGION, overhead, none, unknown),
        CALL(OVERHEAD, overhead, none, unknown),
        CALL(CREATE_TASK, overhead, dependences, unknown),
        CALL(TASKLOOP, overhead, taskgroup, unknown),
        CALL(TASKWAIT, wait_taskwait, taskwait, unknown),
        CALL(TASKWAIT_DEPEND, wait_taskwait, dependences, unknown),
        CALL(TASKGROUP, wait_taskgroup, taskgroup, unknown),
        CALL(ORDERED, wait_ordered, ordered, unknown),
        CALL(DOACROSS, wait_ordered, doacross, unknown),
        CALL(TARGET_CALL, wait_target, none, unknown),
        CALL(TARGET_MAP, wait_target_map, none, unknown),
        CALL(TARGET_UPDATE, wait_target_update, none, unknown),
        CALL(LOCK, wait_lock, lock, unknown),
        CALL(NEST_LOCK, wait_lock, nest_lock, unknown),
        CALL(FORTRAN_NEST_LOCK, wait_lock, nest_lock, unknown),
        CALL(NAMED_CRITICAL, wait_critical, critical, unknown),
        CALL(CRITICAL, wait_critical, critical, unknown),
        CALL(ATOMIC, wait_atomic, atomic, unknown),
#undef CALL
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (calls[i].kind == kind)
            return (struct gompd_agent_call){
                true, calls[i].state, calls[i].wait, calls[i].barrier, 0, 0};
    return (struct gompd_agent_call){.active = true, .state = ompt_state_undefined};
}

/* ---- Folding, from the innermost frame outwards ---- */

struct folder {
    struct gompd_agent *agent;
    struct gompd_agent_thread *thread;
    size_t capacity;
    /* The calls met since the last body belong to the next: its state is the innermost one's, and
       its own code ends at the outermost. */
    struct gompd_agent_call call;
    ompd_addr_t enter_frame;
    struct gompd_agent_body *previous; /* if the last frame was a body */
    bool has_doubt; /* a jump that may have left one frame may have left all beneath it */
};

static ompd_rc_t add_body(struct folder *folder, struct gompd_agent_body body)
{
    struct gompd_agent_thread *thread = folder->thread;
    TRY(gompd_reserve(&thread->bodies, &folder->capacity, thread->count + 1, sizeof body));
    body.has_frames = !folder->has_doubt && gompd_agent_records_tasks(folder->agent);
    if (folder->call.active)
        body.call = folder->call;
    if (body.exit_frame || body.kind == GOMPD_BODY_THREAD)
        body.enter_frame = folder->enter_frame;
    folder->previous = &thread->bodies[thread->count++];
    *folder->previous = body;
    folder->call = (struct gompd_agent_call){0};
    folder->enter_frame = 0;
    return ompd_rc_ok;
}

/* An implicit task whose function has returned. */
static ompd_rc_t add_finished(struct folder *folder, const struct frame *region_call)
{
    return add_body(folder,
                    (struct gompd_agent_body){.kind = GOMPD_BODY_IMPLICIT,
                                              .function = region_call->object,
                                              .site = region_call->site,
                                              .call = gompd_agent_describe_call(FRAME_REGION_JOIN),
                                              .region = region_of(region_call)});
}

static ompd_rc_t fold_body(struct folder *folder, enum gompd_agent_body_kind kind,
                           const struct frame *frame)
{
    struct gompd_agent_body body = {.kind = kind,
                                    .id = frame->id,
                                    .function = frame->object,
                                    .site = frame->site,
                                    .exit_frame = frame->cfa};
    if (kind == GOMPD_BODY_TASK)
        body.data = frame->data;
    if (kind == GOMPD_BODY_IMPLICIT)
        body.region = region_of(frame);
    else if (kind != GOMPD_BODY_TASK)
        body.region = initial_region_of(
            frame,
            kind == GOMPD_BODY_TEAMS && folder->agent->version > 1 ? frame->region : frame->id);
    if (!frame->cfa)
        body.call = gompd_agent_describe_call(FRAME_OVERHEAD);
    return add_body(folder, body);
}

static ompd_rc_t fold_call(struct folder *folder, uint64_t kind, const struct frame *frame)
{
    if (folder->previous && (kind == FRAME_CREATE_TASK || kind == FRAME_TASKLOOP))
        folder->previous->creator_cfa = frame->cfa;
    folder->previous = NULL;
    /* One word above the call's CFA is within the caller's frame, and outside the agent's. */
    folder->enter_frame = frame->cfa + gompd_facts(folder->agent->target)->pointer_size;
    if (folder->call.active)
        return ompd_rc_ok;
    folder->call = gompd_agent_describe_call(kind);
    folder->call.site = frame->site;
    return gompd_agent_lock_address(folder->agent, kind, frame->object, &folder->call.address);
}

static ompd_rc_t fold_region_call(struct folder *folder, const struct frame *frame)
{
    struct gompd_agent_thread *thread = folder->thread;
    struct gompd_agent_body *inner = folder->previous;
    if (inner && inner->region.id == frame->region)
        inner->region.team_size = frame->team_size;
    else if (frame->kind == FRAME_REGION_JOIN)
        TRY(add_finished(folder, frame));

    if (frame->kind == FRAME_REGION_BEGIN && thread->count == 1) {
        thread->phase = GOMPD_PHASE_PARALLEL_BEGIN;
    } else if (frame->kind == FRAME_REGION_END && thread->count == 0) {
        thread->phase = GOMPD_PHASE_PARALLEL_END;
        thread->ending = region_of(frame);
    }
    return fold_call(folder, FRAME_REGION, frame);
}

static ompd_rc_t fold_league(struct folder *folder, const struct frame *frame)
{
    if (!folder->previous || folder->previous->region.id != frame->region)
        TRY(add_body(folder,
                     (struct gompd_agent_body){.kind = GOMPD_BODY_TEAMS,
                                               .call = gompd_agent_describe_call(FRAME_OVERHEAD),
                                               .region = initial_region_of(frame, frame->region)}));
    return fold_call(folder, FRAME_OVERHEAD, frame);
}

static ompd_rc_t fold(struct folder *folder, const struct frame *frame)
{
    switch (frame->kind) {
    case FRAME_IMPLICIT:
        return fold_body(folder, GOMPD_BODY_IMPLICIT, frame);
    case FRAME_TASK:
        return fold_body(folder, GOMPD_BODY_TASK, frame);
    case FRAME_TEAMS:
        return fold_body(folder, GOMPD_BODY_TEAMS, frame);
    case FRAME_TARGET:
        return fold_body(folder, GOMPD_BODY_TARGET, frame);
    case FRAME_LEAGUE:
        return fold_league(folder, frame);
    default:
        return is_region_call(frame) ? fold_region_call(folder, frame)
                                     : fold_call(folder, frame->kind, frame);
    }
}

/* Once for each primary thread, however many workers ask. */
static ompd_rc_t note_open_regions(struct gompd_agent *agent, ompd_addr_t primary)
{
    if (gompd_map_get(&agent->searched_primaries, primary, NULL))
        return ompd_rc_ok;
    struct walk walk = {0};
    uint64_t is_chain_lost = 0;
    TRY(AGENT_READ(agent, {F_AGENT_THREAD_TOP, primary, &walk.next},
                   {F_AGENT_THREAD_IS_CHAIN_LOST, primary, &is_chain_lost}));
    if (is_chain_lost)
        return ompd_rc_unavailable;
    while (walk.next) {
        ompd_addr_t at = walk.next;
        struct frame frame;
        TRY(next_frame(agent, &walk, &frame));
        if (is_region_call(&frame) && frame.kind != FRAME_REGION_END && frame.region)
            TRY(gompd_map_put(&agent->open_regions, frame.region, at));
    }
    return gompd_map_put(&agent->searched_primaries, primary, 0);
}

/* A worker does not return to the agent after a region.  It is still at the region's last barrier
   as long as the primary thread has not come back from it. */
static ompd_rc_t fold_left_region(struct folder *folder, ompd_addr_t primary, gompd_id_t region)
{
    struct gompd_agent *agent = folder->agent;
    struct gompd_native native;
    ompd_rc_t rc = gompd_native_by_pthread(
        agent->target, gompd_agent_shift(agent, primary, -agent->thread_offset), &native);
    if (rc != ompd_rc_ok || !native.lwp)
        return rc == ompd_rc_unavailable ? ompd_rc_ok : rc;

    TRY(note_open_regions(agent, primary));
    ompd_addr_t at;
    if (gompd_map_get(&agent->open_regions, region, &at)) {
        struct frame frame;
        TRY(read_frame(agent, at, &frame));
        return add_finished(folder, &frame);
    }
    folder->thread->idle = folder->thread->count == 0;
    return ompd_rc_ok;
}

static ompd_rc_t fold_thread(struct folder *folder, ompd_addr_t at)
{
    struct gompd_agent *agent = folder->agent;
    struct gompd_agent_thread *thread = folder->thread;
    ompd_addr_t loop = gompd_at(agent->target, F_AGENT_THREAD_LOOP, at);
    struct walk walk = {0};
    uint64_t known, left_runtime, left_primary, left_region, loop_runtime, first, is_unsigned;
    uint64_t is_chain_lost = 0;
    TRY(AGENT_READ(
        agent, {F_AGENT_THREAD_TOP, at, &walk.next}, {F_AGENT_THREAD_KNOWN, at, &known},
        {F_AGENT_THREAD_IS_CHAIN_LOST, at, &is_chain_lost},
        {F_AGENT_LOOP_RUNTIME, loop, &loop_runtime}, {F_AGENT_LOOP_SITE, loop, &thread->loop_site},
        {F_AGENT_LOOP_FIRST, loop, &first}, {F_AGENT_LOOP_IS_UNSIGNED, loop, &is_unsigned},
        {F_AGENT_THREAD_LEFT_RUNTIME, at, &left_runtime},
        {F_AGENT_THREAD_LEFT_PRIMARY, at, &left_primary},
        {F_AGENT_THREAD_LEFT_REGION, at, &left_region}));
    thread->known = known & agent->runtime_bit;
    if (!agent->runtime)
        return ompd_rc_ok;
    thread->has_loop = loop_runtime == agent->runtime;
    thread->loop_is_unsigned = is_unsigned;
    thread->loop_first = first;
    thread->loop_site = gompd_agent_site(agent, thread->loop_site);
    if (is_chain_lost)
        return ompd_rc_unavailable;

    bool in_own_region = false;
    while (walk.next) {
        struct frame frame;
        TRY(next_frame(agent, &walk, &frame));
        if (frame.is_doubtful && is_call(&frame) && !thread->count && !folder->call.active)
            return ompd_rc_unavailable;
        folder->has_doubt |= frame.is_doubtful != 0;
        in_own_region = frame.kind == FRAME_IMPLICIT;
        if (frame.runtime == agent->runtime)
            TRY(fold(folder, &frame));
    }
    if (!in_own_region && left_runtime == agent->runtime)
        TRY(fold_left_region(folder, left_primary, left_region));
    return ompd_rc_ok;
}

/* ---- Indexing, so that a deep stack of tasks is matched in linear time ---- */

/* Of bodies with one key, the innermost counts. */
static ompd_rc_t index_first(struct gompd_map *map, uint64_t key, size_t index)
{
    return gompd_map_get(map, key, NULL) ? ompd_rc_ok : gompd_map_put(map, key, index);
}

static ompd_rc_t index_task(struct gompd_agent_thread *thread, size_t index)
{
    const struct gompd_agent_body *body = &thread->bodies[index];
    if (body->data)
        TRY(index_first(&thread->by_data, body->data, index));
    if (!body->creator_cfa)
        return ompd_rc_ok;
    if (!thread->created)
        TRY(gompd_alloc(thread->count, sizeof *thread->created, &thread->created));
    else if (thread->bodies[thread->created[thread->created_count - 1]].creator_cfa
             > body->exit_frame)
        thread->created_ascend = false;
    thread->created[thread->created_count++] = index;
    return ompd_rc_ok;
}

/* A map has no key 0. */
static uint64_t level_key(ompd_word_t level)
{
    return (uint64_t)level + 1;
}

static ompd_rc_t index_bodies(struct gompd_agent_thread *thread)
{
    thread->created_ascend = true;
    struct gompd_agent_body *initial = NULL; /* the last body of level 0, which hides the rest */
    for (size_t i = 0; i < thread->count; i++) {
        struct gompd_agent_body *body = &thread->bodies[i];
        if (body->kind == GOMPD_BODY_TASK) {
            TRY(index_task(thread, i));
            continue;
        }
        if (!initial)
            TRY(index_first(&thread->by_level, level_key(body->region.level), i));
        if (body->kind == GOMPD_BODY_IMPLICIT)
            continue;
        if (initial)
            initial->outer_initial = body;
        initial = body;
    }
    return ompd_rc_ok;
}

ompd_rc_t gompd_agent_read_thread(struct gompd_agent *agent, const struct gompd_native *native,
                                  struct gompd_agent_thread *thread)
{
    *thread = (struct gompd_agent_thread){0};
    struct folder folder = {.agent = agent, .thread = thread};
    ompd_rc_t rc = gompd_agent_refresh(agent);
    if (rc == ompd_rc_ok)
        rc = fold_thread(&folder, gompd_agent_record_of(agent, native));
    if (rc == ompd_rc_ok || rc == ompd_rc_needs_state_tracking)
        rc = add_body(&folder, (struct gompd_agent_body){.kind = GOMPD_BODY_THREAD});
    if (rc == ompd_rc_ok)
        rc = index_bodies(thread);
    if (rc != ompd_rc_ok)
        gompd_agent_release_thread(thread);
    return rc;
}

void gompd_agent_release_thread(struct gompd_agent_thread *thread)
{
    gompd_free(thread->bodies);
    gompd_map_clear(&thread->by_level);
    gompd_map_clear(&thread->by_data);
    gompd_free(thread->created);
    *thread = (struct gompd_agent_thread){0};
}

ompd_rc_t gompd_agent_knows(struct gompd_agent *agent, const struct gompd_native *native,
                            bool *known)
{
    uint64_t value = 0;
    ompd_rc_t rc = gompd_agent_refresh(agent);
    if (rc == ompd_rc_ok)
        rc = gompd_getValue(agent->target, F_AGENT_THREAD_KNOWN,
                            gompd_agent_record_of(agent, native), &value);
    *known = value & agent->runtime_bit;
    return rc == ompd_rc_needs_state_tracking ? ompd_rc_ok : rc;
}

/* ---- Matching libgomp's tasks ---- */

const struct gompd_agent_body *gompd_agent_find_implicit(const struct gompd_agent_thread *thread,
                                                         ompd_word_t level)
{
    uint64_t index;
    return gompd_map_get(&thread->by_level, level_key(level), &index) ? &thread->bodies[index]
                                                                      : NULL;
}

/* libgomp keeps an undeferred task on the stack, between the creating call and the body. */
static const struct gompd_agent_body *find_undeferred(const struct gompd_agent_thread *thread,
                                                      ompd_addr_t task)
{
    size_t low = 0;
    size_t high = thread->created_count;
    while (thread->created_ascend && high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (task < thread->bodies[thread->created[middle]].exit_frame)
            high = middle;
        else
            low = middle;
    }
    for (size_t i = low; i < high; i++) {
        const struct gompd_agent_body *body = &thread->bodies[thread->created[i]];
        if (task >= body->exit_frame && task < body->creator_cfa)
            return body;
    }
    return NULL;
}

const struct gompd_agent_body *gompd_agent_find_task(const struct gompd_agent_thread *thread,
                                                     ompd_addr_t task, ompd_addr_t fn_data)
{
    if (!fn_data)
        return find_undeferred(thread, task);
    uint64_t index;
    return gompd_map_get(&thread->by_data, fn_data, &index) ? &thread->bodies[index] : NULL;
}
