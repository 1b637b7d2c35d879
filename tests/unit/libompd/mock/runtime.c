/* Teams, tasks and loops, linked as libgomp links them. */
#include "mock.h"

#include <assert.h>
#include <string.h>

/* A task is in up to three queues, each through a node of its own. */
enum queue { IN_TEAM, IN_PARENT, IN_TASKGROUP };

enum { SCHEDULE_DYNAMIC = 2, MAX_DEPENDERS = 6 };

static ompd_addr_t make(mock_t *mock, enum gompd_field type, size_t extra)
{
    return mock_alloc(mock, mock->layout[type].size + extra);
}

static void copy(mock_t *mock, enum gompd_field type, ompd_addr_t to, ompd_addr_t from)
{
    memcpy(mock_bytes(mock, to), mock_bytes(mock, from), mock->layout[type].size);
}

static void add(mock_t *mock, enum gompd_field field, ompd_addr_t base, int amount)
{
    mock_set(mock, field, base, mock_get(mock, field, base) + amount);
}

static ompd_addr_t state_of(const mock_t *mock, ompd_addr_t thread)
{
    return mock_at(mock, F_THREAD_TS, thread);
}

static ompd_addr_t team_of(mock_t *mock, ompd_addr_t thread)
{
    return mock_get(mock, F_STATE_TEAM, state_of(mock, thread));
}

static void init_barrier(mock_t *mock, ompd_addr_t barrier, size_t total)
{
    mock_set(mock, F_BARRIER_TOTAL, barrier, total);
    mock_set(mock, F_BARRIER_AWAITED, barrier, total);
    mock_set(mock, F_BARRIER_AWAITED_FINAL, barrier, total);
}

static void init_task(mock_t *mock, ompd_addr_t task, ompd_addr_t parent)
{
    mock_set(mock, F_TASK_PARENT, task, parent);
    copy(mock, F_ICV, mock_at(mock, F_TASK_ICV, task),
         parent ? mock_at(mock, F_TASK_ICV, parent) : mock_symbol(mock, "gomp_global_icv"));
}

void mock_sleep_on(mock_t *mock, ompd_addr_t thread, ompd_addr_t word)
{
    assert(mock->sleeper_count < MOCK_MAX_THREADS);
    mock->sleepers[mock->sleeper_count++] = (struct mock_sleeper){
        mock_peek(mock, mock_tid(mock, thread), 4), word, (uint32_t)mock_peek(mock, word, 4)};
}

/* ---- Teams ---- */

ompd_addr_t mock_implicit_task(const mock_t *mock, ompd_addr_t team, size_t number)
{
    return mock_at(mock, F_TEAM_IMPLICIT_TASK, team) + number * mock->layout[F_TASK].size;
}

static ompd_addr_t fill_pool(mock_t *mock, const ompd_addr_t *members, size_t size)
{
    ompd_addr_t pool = mock_get(mock, F_THREAD_THREAD_POOL, members[0]);
    if (!pool)
        pool = make(mock, F_POOL, 0);
    if (size == 1 || mock_get(mock, F_STATE_LEVEL, state_of(mock, members[0])))
        return pool;
    ompd_addr_t threads = mock_alloc(mock, (size + 1) * mock->word);
    for (size_t i = mock->options.gcc_major < 9; i < size; i++)
        mock_poke_word(mock, threads, i, members[i]);
    mock_set(mock, F_POOL_THREADS, pool, threads);
    mock_set(mock, F_POOL_THREADS_SIZE, pool, size + 1);
    mock_set(mock, F_POOL_THREADS_USED, pool, size);
    init_barrier(mock, mock_at(mock, F_POOL_THREADS_DOCK, pool), size);
    return pool;
}

ompd_addr_t mock_start_team(mock_t *mock, const ompd_addr_t *members)
{
    size_t size = 0;
    while (members[size])
        size++;
    ompd_addr_t pool = fill_pool(mock, members, size);
    ompd_addr_t parent = mock_get(mock, F_THREAD_TASK, members[0]);
    ompd_addr_t team = make(mock, F_TEAM, size * (mock->layout[F_TASK].size + mock->word));
    ompd_addr_t outer = mock_at(mock, F_TEAM_PREV_TS, team);
    ompd_addr_t releases = mock_implicit_task(mock, team, size);
    copy(mock, F_STATE, outer, state_of(mock, members[0]));
    mock_set(mock, F_TEAM_NTHREADS, team, size);
    mock_set(mock, F_TEAM_ORDERED_RELEASE, team, releases);
    init_barrier(mock, mock_at(mock, F_TEAM_BARRIER, team), size);
    for (size_t i = 0; i < size; i++) {
        ompd_addr_t state = state_of(mock, members[i]);
        mock_set(mock, F_STATE_TEAM, state, team);
        mock_set(mock, F_STATE_TEAM_ID, state, i);
        mock_set(mock, F_STATE_LEVEL, state, mock_get(mock, F_STATE_LEVEL, outer) + 1);
        mock_set(mock, F_STATE_ACTIVE_LEVEL, state,
                 mock_get(mock, F_STATE_ACTIVE_LEVEL, outer) + (size > 1));
        mock_set(mock, F_STATE_WORK_SHARE, state, mock_at(mock, F_TEAM_WORK_SHARES, team));
        mock_set(mock, F_THREAD_THREAD_POOL, members[i], pool);
        mock_set(mock, F_THREAD_TASK, members[i], mock_implicit_task(mock, team, i));
        init_task(mock, mock_implicit_task(mock, team, i), parent);
        mock_poke_word(mock, releases, i,
                       i ? mock_at(mock, F_THREAD_RELEASE, members[i])
                         : mock_at(mock, F_TEAM_MASTER_RELEASE, team));
    }
    return team;
}

void mock_end_team(mock_t *mock, ompd_addr_t primary)
{
    ompd_addr_t team = team_of(mock, primary);
    ompd_addr_t pool = mock_get(mock, F_THREAD_THREAD_POOL, primary);
    uint64_t size = mock_get(mock, F_TEAM_NTHREADS, team);
    copy(mock, F_STATE, state_of(mock, primary), mock_at(mock, F_TEAM_PREV_TS, team));
    mock_set(mock, F_THREAD_TASK, primary,
             mock_get(mock, F_TASK_PARENT, mock_implicit_task(mock, team, 0)));
    if (team_of(mock, primary) || size == 1)
        return;
    ompd_addr_t dock = mock_at(mock, F_POOL_THREADS_DOCK, pool);
    ompd_addr_t threads = mock_get(mock, F_POOL_THREADS, pool);
    mock_set(mock, F_POOL_LAST_TEAM, pool, team);
    mock_set(mock, F_BARRIER_AWAITED, dock, 1);
    for (size_t i = 1; i < size; i++)
        mock_sleep_on(mock, mock_peek(mock, threads + i * mock->word, mock->word),
                      mock_at(mock, F_BARRIER_GENERATION, dock));
}

void mock_wait_at_barrier(mock_t *mock, ompd_addr_t thread, bool ends_region)
{
    ompd_addr_t barrier = mock_at(mock, F_TEAM_BARRIER, team_of(mock, thread));
    add(mock, ends_region ? F_BARRIER_AWAITED_FINAL : F_BARRIER_AWAITED, barrier, -1);
    mock_sleep_on(mock, thread, mock_at(mock, F_BARRIER_GENERATION, barrier));
}

/* ---- Tasks ---- */

/* The list for a priority, which is its first member.  One above 0 turns the queue into a tree,
   here never rebalanced. */
static ompd_addr_t list_for(mock_t *mock, ompd_addr_t queue, int priority)
{
    ompd_addr_t list = mock_at(mock, F_QUEUE_L, queue);
    ompd_addr_t link = mock_at(mock, F_QUEUE_T, queue);
    if (!priority && !mock_peek(mock, link, mock->word))
        return list;
    assert(!mock_get(mock, F_LIST_TASKS, list));
    for (ompd_addr_t node; (node = mock_peek(mock, link, mock->word));) {
        list = mock_at(mock, F_SPLAY_KEY, node);
        int other = (int)mock_peek(mock, list, sizeof other);
        if (other == priority)
            return list;
        link = mock_at(mock, priority < other ? F_SPLAY_LEFT : F_SPLAY_RIGHT, node);
    }
    ompd_addr_t node = make(mock, F_SPLAY, 0);
    mock_poke_word(mock, link, 0, node);
    list = mock_at(mock, F_SPLAY_KEY, node);
    mock_poke(mock, list, sizeof priority, priority);
    return list;
}

/* Lists are rings, and a node is a pointer to the next and one to the previous. */
static void enqueue(mock_t *mock, ompd_addr_t queue, ompd_addr_t task, enum queue which)
{
    ompd_addr_t list = list_for(mock, queue, (int)mock_get(mock, F_TASK_PRIORITY, task));
    ompd_addr_t node = mock_at(mock, F_TASK_PNODE, task) + which * mock->layout[F_NODE].size;
    ompd_addr_t first = mock_get(mock, F_LIST_TASKS, list);
    ompd_addr_t last = first ? mock_peek(mock, first + mock->word, mock->word) : node;
    first = first ? first : node;
    mock_set(mock, F_LIST_TASKS, list, first);
    mock_poke_word(mock, node, 0, first);
    mock_poke_word(mock, node, 1, last);
    mock_poke_word(mock, last, 0, node);
    mock_poke_word(mock, first, 1, node);
}

static ompd_addr_t make_task(mock_t *mock, ompd_addr_t thread, enum mock_task_kind kind,
                             ompd_addr_t function)
{
    ompd_addr_t task = make(mock, F_TASK, mock->layout[F_DEPEND].size);
    ompd_addr_t parent = mock_get(mock, F_THREAD_TASK, thread);
    init_task(mock, task, parent);
    mock_set(mock, F_TASK_KIND, task, kind);
    if (parent)
        mock_set(mock, F_TASK_TASKGROUP, task, mock_get(mock, F_TASK_TASKGROUP, parent));
    mock_set(mock, F_TASK_FN, task, function);
    return task;
}

static void make_ready(mock_t *mock, ompd_addr_t thread, ompd_addr_t task)
{
    ompd_addr_t parent = mock_get(mock, F_TASK_PARENT, task);
    enqueue(mock, mock_at(mock, F_TASK_CHILDREN_QUEUE, parent), task, IN_PARENT);
    ompd_addr_t group = mock_get(mock, F_TASK_TASKGROUP, task);
    if (group) {
        enqueue(mock, mock_at(mock, F_TASKGROUP_TASKGROUP_QUEUE, group), task, IN_TASKGROUP);
        add(mock, F_TASKGROUP_NUM_CHILDREN, group, 1);
    }
    add(mock, F_TEAM_TASK_COUNT, team_of(mock, thread), 1);
}

ompd_addr_t mock_run_task(mock_t *mock, ompd_addr_t thread, enum mock_task_kind kind,
                          ompd_addr_t function)
{
    ompd_addr_t task = make_task(mock, thread, kind, function);
    if (kind == MOCK_TIED)
        make_ready(mock, thread, task);
    mock_set(mock, F_THREAD_TASK, thread, task);
    return task;
}

ompd_addr_t mock_queue_task(mock_t *mock, ompd_addr_t thread, ompd_addr_t function, int priority)
{
    ompd_addr_t team = team_of(mock, thread);
    ompd_addr_t task = make_task(mock, thread, MOCK_WAITING, function);
    mock_set(mock, F_TASK_PRIORITY, task, priority);
    make_ready(mock, thread, task);
    enqueue(mock, mock_at(mock, F_TEAM_TASK_QUEUE, team), task, IN_TEAM);
    add(mock, F_TEAM_TASK_QUEUED_COUNT, team, 1);
    return task;
}

ompd_addr_t mock_begin_taskgroup(mock_t *mock, ompd_addr_t thread)
{
    ompd_addr_t task = mock_get(mock, F_THREAD_TASK, thread);
    ompd_addr_t group = make(mock, F_TASKGROUP, 0);
    mock_set(mock, F_TASKGROUP_PREV, group, mock_get(mock, F_TASK_TASKGROUP, task));
    mock_set(mock, F_TASK_TASKGROUP, task, group);
    return group;
}

static void add_depend_item(mock_t *mock, ompd_addr_t task)
{
    ompd_addr_t item = mock_at(mock, F_TASK_DEPEND, task);
    mock_set(mock, F_TASK_DEPEND_COUNT, task, 1);
    mock_set(mock, F_DEPEND_ADDR, item, MOCK_DEPEND_ITEM);
    mock_set(mock, F_DEPEND_TASK, item, task);
}

ompd_addr_t mock_block_task(mock_t *mock, ompd_addr_t thread, ompd_addr_t function,
                            ompd_addr_t predecessor)
{
    ompd_addr_t task = make_task(mock, thread, MOCK_WAITING, function);
    ompd_addr_t dependers = mock_get(mock, F_TASK_DEPENDERS, predecessor);
    if (!dependers)
        dependers = make(mock, F_DEPENDERS, MAX_DEPENDERS * mock->word);
    uint64_t count = mock_get(mock, F_DEPENDERS_N_ELEM, dependers);
    mock_poke_word(mock, mock_at(mock, F_DEPENDERS_ELEM, dependers), count, task);
    mock_set(mock, F_DEPENDERS_N_ELEM, dependers, count + 1);
    mock_set(mock, F_DEPENDERS_ALLOCATED, dependers, MAX_DEPENDERS);
    mock_set(mock, F_TASK_DEPENDERS, predecessor, dependers);
    mock_set(mock, F_TASK_NUM_DEPENDEES, task, 1);
    add_depend_item(mock, predecessor);
    add_depend_item(mock, task);
    return task;
}

/* ---- Loops ---- */

ompd_addr_t mock_share_loop(mock_t *mock, ompd_addr_t thread)
{
    ompd_addr_t share = mock_get(mock, F_STATE_WORK_SHARE, state_of(mock, thread));
    mock_set(mock, F_WORK_SHARE_SCHED, share, SCHEDULE_DYNAMIC);
    mock_set(mock, F_WORK_SHARE_MODE, share, 1);
    mock_set(mock, F_WORK_SHARE_CHUNK_SIZE, share, 2 * 3);
    mock_set(mock, F_WORK_SHARE_END, share, 100);
    mock_set(mock, F_WORK_SHARE_INCR, share, 3);
    mock_set(mock, F_WORK_SHARE_NEXT, share, 22);
    if (mock->options.gcc_major >= 9)
        mock_set(mock, F_WORK_SHARE_ORDERED_TEAM_IDS, share,
                 mock_at(mock, F_WORK_SHARE_INLINE_ORDERED_TEAM_IDS, share));
    return share;
}
