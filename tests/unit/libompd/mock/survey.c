#include "survey.h"

#include <stdlib.h>
#include <string.h>

#include "gompd-agent.h"
#include "icv/icv.h"

/* A damaged target can show any number of members, levels or tasks. */
enum { MAX_STEPS = 8, MAX_VISITS = 32 };

static survey_listener *listener;
static ompd_address_space_handle_t *space;

static void tell(uint64_t subject, int line, uint64_t item, uint64_t value)
{
    if (listener)
        listener((struct survey_key){subject, line, item}, value);
}

#define TELL(subject, item, value) tell(subject, __LINE__, item, (uint64_t)(value))
/* Each word of a struct that is known, and so neither 0 nor GOMPD_UNKNOWN. */
#define TELL_STRUCT(subject, info) tell_words(subject, __LINE__, &(info), sizeof(info))

static void tell_words(uint64_t subject, int line, const void *info, size_t size)
{
    for (size_t i = 1; i < size / sizeof(uint64_t); i++) {
        int64_t word;
        memcpy(&word, (const char *)info + i * sizeof word, sizeof word);
        if (word != 0 && word != GOMPD_UNKNOWN)
            tell(subject, line, i, (uint64_t)word);
    }
}

static bool ok(ompd_rc_t rc)
{
    if (rc > ompd_rc_incompatible_handle)
        abort();
    return rc == ompd_rc_ok;
}

static uint64_t hash(const char *text, char end)
{
    uint64_t sum = 0;
    for (; *text && *text != end; text++)
        sum = sum * 131 + (uint8_t)*text;
    return sum;
}

/* Also frees it. */
static uint64_t take_hash(const char *text)
{
    uint64_t sum = hash(text, '\0');
    mock_callbacks.free_memory((void *)text);
    return sum;
}

/* The subject that is reached from another by one step. */
static uint64_t then(uint64_t subject, uint64_t step)
{
    return (subject + 1) * UINT64_C(0x9e3779b97f4a7c15) + step;
}

static void ask_icvs(uint64_t subject, void *handle, ompd_scope_t scope)
{
    for (ompd_icv_id_t id = 1; id < ICV_END; id++) {
        ompd_word_t value;
        const char *text;
        if (ok(ompd_get_icv_from_scope(handle, scope, id, &value)))
            TELL(subject, id, value);
        if (ok(ompd_get_icv_string_from_scope(handle, scope, id, &text)))
            TELL(subject, id, take_hash(text));
    }
}

/* ---- Tasks and regions ---- */

struct visit {
    uint64_t subject;
    size_t count;
};

static int visit_dependence(const gompd_dependence_info_t *dependence, void *data)
{
    struct visit *visit = data;
    TELL_STRUCT(then(visit->subject, dependence->predecessor), *dependence);
    return ++visit->count == MAX_VISITS;
}

static void identify_task(uint64_t subject, ompd_task_handle_t *task)
{
    gompd_task_info_t info = {.size = sizeof info};
    if (ok(gompd_get_task_info(task, &info))) {
        TELL_STRUCT(subject, info);
        if (info.children != GOMPD_UNKNOWN)
            TELL(subject, 0, info.children);
        if (info.is_final != GOMPD_UNKNOWN)
            TELL(subject, 0, info.is_final);
    }
}

static void ask_task(uint64_t subject, ompd_task_handle_t *task)
{
    ompd_address_t function;
    ompd_frame_info_t frames[2];
    ompd_task_handle_t *other;
    struct visit visit = {subject, 0};
    identify_task(subject, task);
    if (ok(ompd_get_task_function(task, &function)))
        TELL(subject, 0, function.address);
    if (ok(ompd_get_task_frame(task, &frames[0], &frames[1])))
        TELL(subject, 0, frames[0].frame_address.address ^ frames[1].frame_address.address);
    if (ok(gompd_for_each_dependence(task, visit_dependence, &visit)))
        TELL(subject, 0, visit.count);
    if (ok(ompd_get_scheduling_task_handle(task, &other))) {
        identify_task(then(subject, __LINE__), other);
        ompd_rel_task_handle(other);
    }
}

static void identify_region(uint64_t subject, ompd_parallel_handle_t *region)
{
    gompd_region_info_t info = {.size = sizeof info};
    if (ok(gompd_get_region_info(region, &info)))
        TELL_STRUCT(subject, info);
}

static void ask_members(uint64_t subject, ompd_parallel_handle_t *region)
{
    for (int number = 0; number < MAX_STEPS / 2; number++) {
        ompd_thread_handle_t *thread;
        ompd_task_handle_t *task;
        gompd_lwp_t lwp;
        if (ok(ompd_get_thread_in_parallel(region, number, &thread))) {
            if (ok(ompd_get_thread_id(thread, OMPD_THREAD_ID_LWP, sizeof lwp, &lwp)))
                TELL(subject, number, lwp);
            ompd_rel_thread_handle(thread);
        }
        if (ok(ompd_get_task_in_parallel(region, number, &task))) {
            identify_task(then(subject, number), task);
            ompd_rel_task_handle(task);
        }
    }
}

/* ---- From a thread outward ---- */

static void follow_regions(uint64_t subject, ompd_thread_handle_t *thread)
{
    ompd_parallel_handle_t *region;
    bool found = ok(ompd_get_curr_parallel_handle(thread, &region));
    for (int step = 0; found; step++) {
        ompd_parallel_handle_t *inner = region;
        ompd_word_t number;
        subject = then(subject, __LINE__);
        ask_icvs(subject, region, ompd_scope_parallel);
        identify_region(subject, region);
        if (ok(gompd_get_thread_num_in(thread, region, &number)))
            TELL(subject, 0, number);
        found = step < MAX_STEPS && ok(ompd_get_enclosing_parallel_handle(inner, &region));
        ompd_rel_parallel_handle(inner);
    }
}

static void follow_tasks(uint64_t subject, ompd_thread_handle_t *thread)
{
    ompd_task_handle_t *task;
    bool found = ok(ompd_get_curr_task_handle(thread, &task));
    for (int step = 0; found; step++) {
        ompd_task_handle_t *child = task;
        ompd_parallel_handle_t *region;
        subject = then(subject, __LINE__);
        if (step == 0)
            ask_icvs(subject, task, ompd_scope_task);
        ask_task(subject, task);
        if (ok(ompd_get_task_parallel_handle(task, &region))) {
            identify_region(subject, region);
            ompd_rel_parallel_handle(region);
        }
        found = step < MAX_STEPS && ok(ompd_get_generating_task_handle(child, &task));
        ompd_rel_task_handle(child);
    }
}

static void ask_thread(gompd_lwp_t lwp)
{
    gompd_wait_info_t wait = {.size = sizeof wait};
    gompd_thread_info_t info = {.size = sizeof info};
    gompd_loop_info_t loop = {.size = sizeof loop};
    gompd_event_info_t event = {.size = sizeof event};
    ompd_thread_handle_t *thread;
    ompd_word_t state;
    if (ok(gompd_get_event_info(space, lwp, &event)))
        TELL_STRUCT(lwp, event);
    if (ok(gompd_get_wait(space, lwp, &wait))) {
        /* These two may be as vague as "a barrier". */
        wait.state = wait.barrier = 0;
        TELL_STRUCT(lwp, wait);
    }
    if (!ok(ompd_get_thread_handle(space, OMPD_THREAD_ID_LWP, sizeof lwp, &lwp, &thread)))
        return;
    if (ok(gompd_get_thread_info(thread, &info)))
        TELL_STRUCT(lwp, info);
    if (ok(gompd_get_loop_info(thread, &loop)))
        TELL_STRUCT(lwp, loop);
    if (ok(ompd_get_state(thread, &state, NULL)) && state != ompt_state_wait_barrier)
        TELL(lwp, 0, state);
    ask_icvs(lwp, thread, ompd_scope_thread);
    follow_regions(lwp, thread);
    follow_tasks(lwp, thread);
    ompd_rel_thread_handle(thread);
}

/* ---- The address space ---- */

static void ask_space(void)
{
    gompd_runtime_info_t info = {.size = sizeof info};
    const char *text;
    ompd_word_t value;
    ompd_thread_id_t *kinds;
    ompd_size_t *sizes;
    int count;
    if (ok(gompd_get_runtime_info(space, &info)))
        TELL(0, 0, info.gcc_major * 10 + info.layout_source);
    if (ok(ompd_get_omp_version(space, &value)))
        TELL(0, 0, value);
    if (ok(ompd_get_omp_version_string(space, &text)))
        TELL(0, 0, take_hash(text));
    if (ok(ompd_get_device_thread_id_kinds(space, &kinds, &sizes, &count))) {
        TELL(0, 0, count);
        mock_callbacks.free_memory(kinds);
        mock_callbacks.free_memory(sizes);
    }
    ompd_word_t more = 1;
    for (value = ompt_state_undefined;
         more && ok(ompd_enumerate_states(space, value, &value, &text, &more));)
        TELL(0, value, take_hash(text));
    const char *const *variables;
    if (ok(ompd_get_display_control_vars(space, &variables))) {
        for (size_t i = 0; variables[i]; i++)
            TELL(0, hash(variables[i], '='), hash(variables[i], '\0'));
        ompd_rel_display_control_vars(&variables);
    }
}

static void ask_space_icvs(void)
{
    const char *name;
    ompd_scope_t scope;
    int more = 1;
    for (ompd_icv_id_t id = 0;
         more && ok(ompd_enumerate_icvs(space, id, &id, &name, &scope, &more));)
        TELL(0, id, take_hash(name) + scope);
    ask_icvs(0, space, ompd_scope_address_space);
}

/* ---- Iterators.  Only one that ends well has its count told. ---- */

static int visit_task(ompd_task_handle_t *task, void *data)
{
    struct visit *visit = data;
    gompd_task_info_t info = {.size = sizeof info};
    if (ok(gompd_get_task_info(task, &info)))
        ask_task(then(visit->subject, info.id), task);
    return ++visit->count == MAX_VISITS;
}

static int visit_member(const gompd_member_info_t *member, ompd_thread_handle_t *thread, void *data)
{
    (void)thread;
    struct visit *visit = data;
    TELL_STRUCT(then(visit->subject, member->thread_num), *member);
    return ++visit->count == MAX_VISITS;
}

static int visit_region(ompd_parallel_handle_t *region, void *data)
{
    gompd_region_info_t info = {.size = sizeof info};
    ompd_parallel_handle_t *again;
    if (ok(gompd_get_region_info(region, &info))) {
        struct visit members = {info.id, 0};
        struct visit running = members;
        struct visit pending = members;
        ask_members(then(info.id, __LINE__), region);
        if (ok(gompd_for_each_member(region, visit_member, &members)))
            TELL(info.id, 0, members.count);
        if (ok(gompd_for_each_running_task(region, visit_task, &running)))
            TELL(info.id, 0, running.count);
        if (ok(gompd_for_each_pending_task(region, visit_task, &pending)))
            TELL(info.id, 0, pending.count);
        if (ok(gompd_get_region_by_id(space, info.id, &again))) {
            identify_region(info.id, again);
            ompd_rel_parallel_handle(again);
        }
    }
    return ++((struct visit *)data)->count == MAX_VISITS;
}

static int visit_thread(ompd_thread_handle_t *thread, void *data)
{
    gompd_thread_info_t info = {.size = sizeof info};
    ompd_task_handle_t *task;
    if (ok(gompd_get_thread_info(thread, &info))
        && ok(gompd_get_task_by_id(space, info.task, &task))) {
        identify_task(then(info.lwp, __LINE__), task);
        ompd_rel_task_handle(task);
    }
    return ++((struct visit *)data)->count == MAX_VISITS;
}

static int visit_pool(const gompd_pool_info_t *pool, void *data)
{
    TELL_STRUCT(pool->id, *pool);
    return ++((struct visit *)data)->count == MAX_VISITS;
}

static int visit_lock(const gompd_lock_info_t *lock, void *data)
{
    TELL_STRUCT(lock->address, *lock);
    return ++((struct visit *)data)->count == MAX_VISITS;
}

static void iterate(void)
{
    struct visit locks = {0};
    struct visit threads = {0};
    struct visit pools = {0};
    struct visit regions = {0};
    if (ok(gompd_for_each_thread(space, visit_thread, &threads)))
        TELL(0, 0, threads.count);
    if (ok(gompd_for_each_held_lock(space, visit_lock, &locks)))
        TELL(0, 0, locks.count);
    if (ok(gompd_for_each_pool(space, visit_pool, &pools)))
        TELL(0, 0, pools.count);
    if (ok(gompd_for_each_region(space, visit_region, &regions)))
        TELL(0, 0, regions.count);
}

void survey_part(ompd_address_space_handle_t *handle, int part, survey_listener *new_listener)
{
    static void (*const others[])(void) = {ask_space, ask_space_icvs, iterate};
    space = handle;
    listener = new_listener;
    if (part < SCENE_THREADS)
        ask_thread(SCENE_LWP + part);
    else
        others[part - SCENE_THREADS]();
}

void survey_parts(mock_t *mock, bool frozen, int first, int count, survey_listener *new_listener)
{
    ompd_address_space_handle_t *handle;
    const char *sentence;
    if (!ok(ompd_process_initialize(mock, &handle))) {
        if (ok(gompd_explain_incompatible(mock, NULL, &sentence)))
            take_hash(sentence);
        return;
    }
    frozen = frozen && ok(gompd_freeze(handle));
    for (int part = first; part < first + count; part++)
        survey_part(handle, part, new_listener);
    if (frozen)
        gompd_thaw(handle);
    ompd_rel_address_space_handle(handle);
}

void survey_all(mock_t *mock, bool frozen, survey_listener *new_listener)
{
    survey_parts(mock, frozen, 0, SURVEY_PARTS, new_listener);
}

/* ---- Damage ---- */

enum damage { BYTE, SMALL, HUGE_INT, NEARBY, POINTER, COPY, ZERO, ANYWHERE, DAMAGE_KINDS };

/* The first word from the chosen one on that is in use, since most are zero and unread. */
static ompd_addr_t choose_word(const struct scene *scene, unsigned choice, bool in_use)
{
    mock_t *mock = scene->mock;
    size_t words = (mock->used - scene->start) / mock->word;
    ompd_addr_t address = 0;
    for (size_t i = 0; i < words; i++) {
        address = mock->base + scene->start + (choice + i) % words * mock->word;
        if (!in_use || mock_peek(mock, address, mock->word))
            break;
    }
    return address;
}

void survey_damage(const struct scene *scene, const uint8_t *recipe, size_t size)
{
    enum { STEP = 5 };
    mock_t *mock = scene->mock;
    for (; size >= STEP; recipe += STEP, size -= STEP) {
        unsigned place = recipe[1] | recipe[2] << 8;
        unsigned value = recipe[3] | recipe[4] << 8;
        ompd_addr_t address = choose_word(scene, place, recipe[0] & 0x80);
        ompd_addr_t half = address + (recipe[0] & 0x40 ? mock->word - 4 : 0);
        uint64_t word = mock_peek(mock, address, mock->word);
        switch ((enum damage)(recipe[0] % DAMAGE_KINDS)) {
        case BYTE:
            mock_poke(mock, address + recipe[4] % mock->word, 1, value);
            break;
        case SMALL:
            mock_poke(mock, half, 4, value % 8);
            break;
        case HUGE_INT:
            mock_poke(mock, half, 4, UINT32_MAX >> value % 32);
            break;
        case NEARBY:
            mock_poke_word(mock, address, 0, word + (int8_t)recipe[3] * (int64_t)mock->word);
            break;
        case POINTER:
            mock_poke_word(mock, address, 0, choose_word(scene, value, false));
            break;
        case COPY:
            word = mock_peek(mock, choose_word(scene, value, true), mock->word);
            mock_poke_word(mock, address, 0, word);
            break;
        case ZERO:
            mock_poke_word(mock, address, 0, 0);
            break;
        default: /* code, the link map, globals and the environment too */
            mock_poke(mock, mock->base + place % mock->used, 1, value);
        }
    }
}
