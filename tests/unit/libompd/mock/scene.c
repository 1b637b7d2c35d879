#include "scene.h"

static void add_places(mock_t *mock)
{
    enum { PLACES = 2, SET_SIZE = 16 };
    ompd_addr_t list = mock_alloc(mock, PLACES * mock->word);
    for (size_t i = 0; i < PLACES; i++) {
        ompd_addr_t set = mock_alloc(mock, SET_SIZE);
        mock_poke_word(mock, list, i, set);
        mock_poke_word(mock, set, 0, i ? 0x30 : 0x0b);
    }
    mock_set_global(mock, G_PLACES_LIST, list);
    mock_set_global(mock, G_PLACES_LIST_LEN, PLACES);
    mock_set_global(mock, G_CPUSET_SIZE, SET_SIZE);
}

static void add_tasks(struct scene *scene)
{
    static const int priorities[SCENE_QUEUED] = {5, 9, 2, 5};
    mock_t *mock = scene->mock;
    ompd_addr_t main = scene->threads[MAIN];
    mock_set_global(mock, G_MAX_TASK_PRIORITY, 9);
    for (size_t i = 0; i < SCENE_QUEUED; i++)
        scene->queued[i] = mock_queue_task(mock, main, SCENE_FUNCTION + i, priorities[i]);
    scene->blocked[0] = mock_block_task(mock, main, SCENE_FUNCTION, scene->queued[0]);
    scene->blocked[1] = mock_block_task(mock, main, SCENE_FUNCTION, scene->blocked[0]);
    scene->deferred = mock_run_task(mock, scene->threads[TASKING], MOCK_TIED, SCENE_FUNCTION);
    scene->undeferred = mock_run_task(mock, scene->threads[TASKING], MOCK_UNDEFERRED, 0xbad);
    mock_set(mock, F_TASK_FINAL_TASK, scene->undeferred, true);
}

struct scene scene_new(struct mock_options options)
{
    struct scene scene = {.mock = mock_new(options)};
    mock_t *mock = scene.mock;
    const ompd_addr_t *threads = scene.threads;
    add_places(mock);
    scene.start = mock->used;
    for (size_t i = 0; i < SCENE_THREADS; i++)
        scene.threads[i] = mock_thread(mock, SCENE_LWP + i);
    scene.outer = mock_start_team(
        mock, (const ompd_addr_t[]){threads[MAIN], threads[NESTING], threads[TASKING], 0});
    scene.inner =
        mock_start_team(mock, (const ompd_addr_t[]){threads[NESTING], threads[NESTED], 0});
    scene.share = mock_share_loop(mock, threads[MAIN]);
    mock_wait_at_barrier(mock, threads[NESTED], true);
    add_tasks(&scene);
    mock_start_team(mock, (const ompd_addr_t[]){threads[SERIAL], threads[IDLE], 0});
    mock_end_team(mock, threads[SERIAL]);
    if (options.agent)
        scene_add_agent(&scene);
    return scene;
}
