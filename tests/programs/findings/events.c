/* Waits for detached tasks, which need libgomp 11. */
#include "scene.h"

#include <pthread.h>

static omp_event_handle_t pending;
static volatile int item;

static NOINLINE void start_transfer(void)
{
    omp_event_handle_t event = 0;
#pragma omp task detach(event) depend(out : item)
    item++;
    pending = event;
}

static void event_lost_at_taskwait(void)
{
#pragma omp parallel
#pragma omp master
    {
        start_transfer();
#pragma omp taskwait
        progress++;
    }
}

static void event_lost_at_taskgroup(void)
{
#pragma omp parallel
#pragma omp master
    {
#pragma omp taskgroup
        start_transfer();
        progress++;
    }
}

static void event_lost_at_dependence(void)
{
#pragma omp parallel
#pragma omp master
    {
        start_transfer();
        await(&item); /* libgomp 12 ignores detach on a task that this wait runs itself */
#pragma omp taskwait depend(in : item)
        progress++;
    }
}

static void event_lost_at_barrier(void)
{
#pragma omp parallel
#pragma omp master
    start_transfer();
}

/* Outside a region a task is undeferred, and its creator waits for the event. */
static void event_lost_in_serial_code(void)
{
    start_transfer();
}

static void *fulfil(void *unused)
{
    getchar();
    omp_fulfill_event(pending);
    return unused;
}

static void event_fulfilled_by_outsider(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, fulfil, NULL);
    event_lost_at_taskwait();
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        SCENE(event_lost_at_taskwait),    SCENE(event_lost_at_taskgroup),
        SCENE(event_lost_at_dependence),  SCENE(event_lost_at_barrier),
        SCENE(event_lost_in_serial_code), SCENE(event_fulfilled_by_outsider),
    };
    return PLAY(scenes, argc, argv);
}
