/* Tasks and loops, held still.  Each scene runs on a pthread of its own, with a team of two. */
#define _GNU_SOURCE
#include <limits.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Not constants, so that GCC leaves each loop as it is written. */
static volatile long low = 10, high = 100;
static volatile unsigned long long top = ULLONG_MAX - 1000, middle = LLONG_MAX;

static int x, y;
static int scenes_to_settle;

/* Tells the test where a body's code and frame are. */
__attribute__((noinline)) static void report(const char *label, volatile void *local)
{
    printf("MARK %s %d %p %p\n", label, gettid(), local, __builtin_return_address(0));
    fflush(stdout);
}

#define MARK(label)                                                                                \
    volatile char local;                                                                           \
    report(label, &local)

/* Keeps a body's frame on the stack, where a tail call would not. */
#define KEEP_FRAME() (local = 0)

__attribute__((noinline)) static void park(void)
{
    while (pause())
        ;
}

/* The last of a scene's threads to have work to do calls this. */
static void settle(void)
{
    if (__atomic_sub_fetch(&scenes_to_settle, 1, __ATOMIC_SEQ_CST) == 0) {
        printf("READY %d\n", getpid());
        fflush(stdout);
    }
}

/* The second thread of a team to come here settles the scene. */
static void meet(int *arrivals)
{
    if (__atomic_add_fetch(arrivals, 1, __ATOMIC_SEQ_CST) == 2)
        settle();
}

static void meet_and_park(int *arrivals)
{
    meet(arrivals);
    park();
}

#define BOTH_PARK()                                                                                \
    do {                                                                                           \
        static int arrivals;                                                                       \
        meet_and_park(&arrivals);                                                                  \
    } while (0)

#define TEAM _Pragma("omp parallel num_threads(2)")

/* ---- Tasks ---- */

static void queued(void)
{
    TEAM
    {
        for (int i = 0; i < 3 && omp_get_thread_num() == 0; i++) {
#pragma omp task priority((i + 2) % 3 + 1) final(i == 0)
            abort();
        }
        BOTH_PARK();
    }
}

static void dependences(void)
{
    TEAM
    {
        if (omp_get_thread_num() == 0) {
#pragma omp task depend(out : x)
            x = 1;
#pragma omp task depend(in : x) depend(out : y)
            y = x;
#pragma omp task depend(inout : y)
            y++;
        }
        BOTH_PARK();
    }
}

/* Thread 1 runs the body at the region's end, and nobody fulfils the event. */
static void detached(void)
{
    static int has_run;
    TEAM if (omp_get_thread_num() == 0)
    {
        omp_event_handle_t event __attribute__((unused));
#pragma omp task detach(event) depend(out : x)
        __atomic_store_n(&has_run, 1, __ATOMIC_SEQ_CST);
        while (!__atomic_load_n(&has_run, __ATOMIC_SEQ_CST))
            usleep(1000);
#pragma omp task depend(in : x)
        abort();
        settle();
#pragma omp taskwait
        abort();
    }
}

/* Each task runs on top of its parent: at a taskwait, at a taskgroup's end, and undeferred. */
static void stacked(void)
{
    static int arrivals;
    TEAM
    {
        if (omp_get_thread_num() == 1)
            meet_and_park(&arrivals);
        MARK("implicit");
#pragma omp task
        {
            MARK("awaited");
#pragma omp taskgroup
#pragma omp task
            {
                MARK("grouped");
#pragma omp task if (0)
                {
                    MARK("undeferred");
                    meet_and_park(&arrivals);
                    KEEP_FRAME();
                }
                KEEP_FRAME();
            }
            KEEP_FRAME();
        }
#pragma omp taskwait
        KEEP_FRAME();
    }
}

/* Thread 1 runs thread 0's task at a barrier. */
static void stolen(void)
{
    TEAM
    {
        if (omp_get_thread_num() == 0) {
#pragma omp task
            {
                MARK("stolen");
                settle();
                park();
                KEEP_FRAME();
            }
            park();
        }
        MARK("thief");
#pragma omp barrier
        KEEP_FRAME();
    }
}

/* ---- Loops, with each thread in its first chunk ---- */

static void dynamic(void)
{
    TEAM
#pragma omp for schedule(dynamic, 3)
        for (long i = low; i < high; i += 2) BOTH_PARK();
}

static void guided(void)
{
    TEAM
#pragma omp for schedule(guided, 5)
        for (long i = low; i < high; i += 2) BOTH_PARK();
}

static void runtime_static(void)
{
    omp_set_schedule(omp_sched_static, 4);
    TEAM
#pragma omp for schedule(runtime)
        for (long i = low; i < high; i += 2) BOTH_PARK();
}

static void inline_static(void)
{
    TEAM
#pragma omp for schedule(static)
        for (long i = low; i < high; i++) BOTH_PARK();
}

static void downward(void)
{
    TEAM
#pragma omp for schedule(dynamic, 2)
        for (long i = low; i > -high; i -= 7) BOTH_PARK();
}

static void unsigned_upward(void)
{
    TEAM
#pragma omp for schedule(dynamic)
        for (unsigned long long i = middle - 9; i < top; i += 3) BOTH_PARK();
}

static void unsigned_downward(void)
{
    TEAM
#pragma omp for schedule(dynamic, 4)
        for (unsigned long long i = top; i > middle; i -= 5) BOTH_PARK();
}

static void combined(void)
{
#pragma omp parallel for num_threads(2) schedule(dynamic, 6)
    for (int i = 0; i < 50; i++)
        BOTH_PARK();
}

static void ordered(void)
{
    TEAM
#pragma omp for ordered schedule(dynamic)
        for (long i = low; i < high; i++)
    {
        static int arrivals;
        meet(&arrivals);
#pragma omp ordered
        park();
    }
}

/* The thread with the short section goes on to the closing barrier. */
static void sections(void)
{
    static int arrivals;
    TEAM
    {
#pragma omp sections
        {
#pragma omp section
            meet_and_park(&arrivals);
#pragma omp section
            meet(&arrivals);
        }
        abort();
    }
}

static void after_loop(void)
{
    TEAM
    {
#pragma omp for schedule(dynamic)
        for (long i = low; i < high; i++)
            usleep(1);
        BOTH_PARK();
    }
}

#define SCENE(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }

static const struct scene {
    const char *name;
    void (*play)(void);
} scenes[] = {
    SCENE(queued),
    SCENE(dependences),
    SCENE(detached),
    SCENE(stacked),
    SCENE(stolen),
    SCENE(dynamic),
    SCENE(guided),
    SCENE(runtime_static),
    SCENE(downward),
    SCENE(unsigned_upward),
    SCENE(unsigned_downward),
    SCENE(inline_static),
    SCENE(combined),
    SCENE(ordered),
    SCENE(sections),
    SCENE(after_loop),
};

static void *play(void *data)
{
    const struct scene *scene = data;
    printf("SCENE %s %d\n", scene->name, gettid());
    scene->play();
    abort();
}

int main(void)
{
    size_t count = sizeof scenes / sizeof *scenes;
    scenes_to_settle = (int)count;
    for (size_t i = 0; i < count; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, play, (void *)&scenes[i]) != 0)
            abort();
    }
    park();
}
