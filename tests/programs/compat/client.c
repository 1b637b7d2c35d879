/* Adds to docs/list-teams.c a call of everything that takes a struct, and prints the answers.  Link
   with --wrap=ompd_process_initialize.  Each struct ends where an inaccessible page begins, so a
   library that reads or writes more than the client declared crashes. */
#include <gompd.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define DECLARE(type, name) type *name = guarded(sizeof(type)) /* NOLINT(bugprone-macro-*) */
#define SHOW(info, member) printf(" " #member "=%" PRId64, (int64_t)(info)->member)
#define MUST(call) must(call, #call)

static ompd_address_space_handle_t *space;

static void must(ompd_rc_t rc, const char *call)
{
    if (rc != ompd_rc_ok) {
        fprintf(stderr, "%s gave %d\n", call, rc);
        exit(1);
    }
}

static void *guarded(size_t size)
{
    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages + page, page, PROT_NONE) != 0)
        abort();
    ompd_size_t *start = (ompd_size_t *)(pages + page - size);
    *start = size;
    return start;
}

/* The library must not leave a client to believe that its struct has grown. */
static void begin(const char *name, ompd_size_t size, size_t declared)
{
    printf("\n%s", name);
    if (size != declared)
        abort();
}

static int show_thread(ompd_thread_handle_t *handle, void *data)
{
    (void)data;
    DECLARE(gompd_thread_info_t, thread);
    MUST(gompd_get_thread_info(handle, thread));
    begin("thread", thread->size, sizeof *thread);
    SHOW(thread, lwp), SHOW(thread, role), SHOW(thread, thread_num), SHOW(thread, place);

    DECLARE(gompd_wait_info_t, wait);
    MUST(gompd_get_wait(space, thread->lwp, wait));
    begin("wait", wait->size, sizeof *wait);
    SHOW(thread, lwp), SHOW(wait, kind), SHOW(wait, address), SHOW(wait, holder);

    DECLARE(gompd_loop_info_t, loop);
    MUST(gompd_get_loop_info(handle, loop));
    begin("loop", loop->size, sizeof *loop);
    SHOW(loop, schedule), SHOW(loop, chunk), SHOW(loop, first), SHOW(loop, next), SHOW(loop, end);

    DECLARE(gompd_event_info_t, event);
    return gompd_get_event_info(space, thread->lwp, event) != ompd_rc_unavailable;
}

static int show_dependence(const gompd_dependence_info_t *dependence, void *data)
{
    (void)data;
    printf("\ndependence");
    SHOW(dependence, predecessor), SHOW(dependence, is_in);
    return 0;
}

static int show_task(ompd_task_handle_t *handle, void *data)
{
    DECLARE(gompd_task_info_t, task);
    MUST(gompd_get_task_info(handle, task));
    begin("task", task->size, sizeof *task);
    SHOW(task, id), SHOW(task, kind), SHOW(task, state), SHOW(task, creation_site);
    if (task->state == gompd_task_blocked)
        MUST(gompd_for_each_dependence(handle, show_dependence, data));
    return 0;
}

static int show_region(ompd_parallel_handle_t *handle, void *data)
{
    DECLARE(gompd_region_info_t, region);
    MUST(gompd_get_region_info(handle, region));
    begin("region", region->size, sizeof *region);
    SHOW(region, level), SHOW(region, team_size), SHOW(region, requested_size);
    SHOW(region, primary);
    MUST(gompd_for_each_pending_task(handle, show_task, data));
    return 0;
}

static int show_pool(const gompd_pool_info_t *pool, void *data)
{
    (void)data;
    printf("\npool");
    SHOW(pool, owner), SHOW(pool, workers), SHOW(pool, lost_in_fork);
    return 0;
}

static int show_lock(const gompd_lock_info_t *lock, void *data)
{
    (void)data;
    printf("\nlock");
    SHOW(lock, address), SHOW(lock, holder), SHOW(lock, depth);
    return 0;
}

static void show_space(void)
{
    DECLARE(gompd_runtime_info_t, runtime);
    MUST(gompd_get_runtime_info(space, runtime));
    begin("runtime", runtime->size, sizeof *runtime);
    SHOW(runtime, has_agent);

    DECLARE(gompd_agent_info_t, agent);
    MUST(gompd_get_agent_info(space, agent));
    begin("agent", agent->size, sizeof *agent);
    SHOW(agent, version), SHOW(agent, locks_full);

    DECLARE(gompd_entry_point_t, entry);
    MUST(gompd_get_entry_point(0, entry));
    begin("entry", entry->size, sizeof *entry);
    SHOW(entry, construct), SHOW(entry, body_argument);

    MUST(gompd_freeze(space));
    MUST(gompd_for_each_thread(space, show_thread, NULL));
    MUST(gompd_for_each_region(space, show_region, NULL));
    MUST(gompd_for_each_pool(space, show_pool, NULL));
    MUST(gompd_for_each_held_lock(space, show_lock, NULL));
    MUST(gompd_thaw(space));
    printf("\n\n");
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
__typeof__(ompd_process_initialize) __real_ompd_process_initialize;

ompd_rc_t __wrap_ompd_process_initialize(ompd_address_space_context_t *context,
                                         ompd_address_space_handle_t **handle)
{
    DECLARE(gompd_tool_callbacks_t, callbacks);
    MUST(gompd_set_tool_callbacks(callbacks));
    MUST(__real_ompd_process_initialize(context, handle));
    space = *handle;
    show_space();
    return ompd_rc_ok;
}
/* NOLINTEND(bugprone-reserved-identifier) */
