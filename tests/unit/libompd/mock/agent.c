/* The agent's records, as it would have left them in a scene. */
#include "scene.h"

#include "agent/records.h"

enum { MODULE_START = 0x700000, MODULE_END = 0x710000, SITE = MOCK_PROGRAM, STACK = 0x600000 };
enum { OUTER_ID = 11, INNER_ID, ENDED_ID, TASK_DATA = 0xda7a };

static ompd_addr_t make(mock_t *mock, enum gompd_field type)
{
    return mock_alloc(mock, mock->layout[type].size);
}

static ompd_addr_t runtime_of(mock_t *mock)
{
    return mock_get(mock, F_AGENT_RUNTIMES, mock_symbol(mock, "gompd_agent"));
}

/* With one thunk, which stands for the task of blocked[1]. */
static void fill_descriptor(const struct scene *scene)
{
    mock_t *mock = scene->mock;
    ompd_addr_t descriptor = mock_symbol(mock, "gompd_agent");
    ompd_addr_t runtime = make(mock, F_agent_runtime_record);
    ompd_addr_t construct = make(mock, F_agent_construct);
    ompd_addr_t thunks = mock_alloc(mock, mock->word);
    mock_set(mock, F_AGENT_RUNTIME_KIND, runtime, AGENT_RUNTIME_LIBGOMP);
    mock_set(mock, F_AGENT_RUNTIME_START, runtime, mock->code);
    mock_set(mock, F_AGENT_RUNTIME_END, runtime, mock->code_end);
    mock_set(mock, F_AGENT_CONSTRUCT_FUNCTION, construct, SCENE_FUNCTION);
    mock_set(mock, F_AGENT_CONSTRUCT_SITE, construct, SITE);
    mock_poke_word(mock, thunks, 0, MODULE_START);
    mock_set(mock, F_TASK_FN, scene->blocked[1], MODULE_START);
    mock_set(mock, F_AGENT_MAGIC, descriptor, AGENT_MAGIC);
    mock_set(mock, F_AGENT_VERSION, descriptor, AGENT_VERSION);
    mock_set(mock, F_AGENT_MODE, descriptor, AGENT_DEBUG_ENABLED);
    mock_set(mock, F_AGENT_MODULE_START, descriptor, MODULE_START);
    mock_set(mock, F_AGENT_MODULE_END, descriptor, MODULE_END);
    mock_set(mock, F_AGENT_RUNTIMES, descriptor, runtime);
    mock_set(mock, F_AGENT_THREAD_OFFSET, descriptor, mock_agent_thread(0) - mock_pthread(0));
    mock_set(mock, F_AGENT_THUNKS, descriptor, thunks);
    mock_set(mock, F_AGENT_THUNK_COUNT, descriptor, 1);
    mock_set(mock, F_AGENT_CONSTRUCTS, descriptor, construct);
    mock_set(mock, F_AGENT_DISOWNED, descriptor, mock->base + MOCK_SIZE - AGENT_DISOWNED_BYTES);
}

static ompd_addr_t push(const struct scene *scene, enum scene_thread thread,
                        enum agent_frame_kind kind, ompd_addr_t object)
{
    mock_t *mock = scene->mock;
    ompd_addr_t record = mock_agent_thread(scene->threads[thread]);
    ompd_addr_t frame = make(mock, F_agent_frame);
    mock_set(mock, F_AGENT_FRAME_OUTER, frame, mock_get(mock, F_AGENT_THREAD_TOP, record));
    mock_set(mock, F_AGENT_FRAME_RUNTIME, frame, runtime_of(mock));
    mock_set(mock, F_AGENT_FRAME_KIND, frame, kind);
    mock_set(mock, F_AGENT_FRAME_OBJECT, frame, object);
    mock_set(mock, F_AGENT_FRAME_SITE, frame, SITE);
    mock_set(mock, F_AGENT_FRAME_CFA, frame, STACK - mock->used);
    mock_set(mock, F_AGENT_FRAME_ID, frame, mock->used);
    mock_set(mock, F_AGENT_THREAD_TOP, record, frame);
    return frame;
}

static void push_region(const struct scene *scene, enum scene_thread thread,
                        enum agent_frame_kind kind, int level)
{
    ompd_addr_t frame = push(scene, thread, kind, SCENE_FUNCTION);
    mock_set(scene->mock, F_AGENT_FRAME_REGION, frame, level == 1 ? OUTER_ID : INNER_ID);
    mock_set(scene->mock, F_AGENT_FRAME_LEVEL, frame, level);
    mock_set(scene->mock, F_AGENT_FRAME_TEAM_SIZE, frame, level == 1 ? 3 : 2);
}

static void leave_region(const struct scene *scene, enum scene_thread worker,
                         enum scene_thread primary, int id)
{
    mock_t *mock = scene->mock;
    ompd_addr_t record = mock_agent_thread(scene->threads[worker]);
    mock_set(mock, F_AGENT_THREAD_LEFT_RUNTIME, record, runtime_of(mock));
    mock_set(mock, F_AGENT_THREAD_LEFT_PRIMARY, record, mock_agent_thread(scene->threads[primary]));
    mock_set(mock, F_AGENT_THREAD_LEFT_REGION, record, id);
}

static void add_tasks(const struct scene *scene)
{
    mock_t *mock = scene->mock;
    push(scene, TASKING, FRAME_TASKWAIT, 0);
    mock_set(mock, F_AGENT_FRAME_DATA, push(scene, TASKING, FRAME_TASK, SCENE_FUNCTION), TASK_DATA);
    mock_set(mock, F_TASK_FN_DATA, scene->deferred, TASK_DATA);
    /* An undeferred task lies between the frames of the call and of the body. */
    mock_set(mock, F_AGENT_FRAME_CFA, push(scene, TASKING, FRAME_CREATE_TASK, 0),
             scene->undeferred + 1);
    push(scene, TASKING, FRAME_TASK, SCENE_FUNCTION + 1);
}

static void add_lock(struct scene *scene)
{
    mock_t *mock = scene->mock;
    ompd_addr_t holder = mock_agent_thread(scene->threads[MAIN]);
    ompd_addr_t held = mock_at(mock, F_AGENT_THREAD_HELD, holder);
    scene->lock = mock_alloc(mock, sizeof(int32_t));
    mock_poke(mock, scene->lock, sizeof(int32_t), UINT32_MAX);
    mock_set(mock, F_AGENT_THREAD_HELD_COUNT, holder, 1);
    mock_set(mock, F_AGENT_HELD_LOCK, held, scene->lock);
    mock_set(mock, F_AGENT_HELD_RUNTIME, held, runtime_of(mock));
    mock_set(mock, F_AGENT_HELD_KIND, held, FRAME_LOCK);
    mock_set(mock, F_AGENT_HELD_DEPTH, held, 1);
    push(scene, NESTING, FRAME_LOCK, scene->lock);
    mock_sleep_on(mock, scene->threads[NESTING], scene->lock);
}

void scene_add_agent(struct scene *scene)
{
    fill_descriptor(scene);
    for (enum scene_thread thread = MAIN; thread < BYSTANDER; thread++)
        mock_set(scene->mock, F_AGENT_THREAD_KNOWN, mock_agent_thread(scene->threads[thread]), 1);
    push_region(scene, MAIN, FRAME_REGION, 1);
    for (enum scene_thread thread = MAIN; thread <= TASKING; thread++)
        push_region(scene, thread, FRAME_IMPLICIT, 1);
    push_region(scene, NESTING, FRAME_REGION, 2);
    push_region(scene, NESTING, FRAME_IMPLICIT, 2);
    leave_region(scene, NESTED, NESTING, INNER_ID);
    leave_region(scene, IDLE, SERIAL, ENDED_ID);
    add_tasks(scene);
    add_lock(scene);
}
