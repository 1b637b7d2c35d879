/* Parks threads in the wait that its argument names, and prints the addresses that a test needs.
   Tests find lines by the comments that end them. */
#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

extern void GOMP_atomic_start(void);
extern void GOMP_task(void (*)(void *), void *, void (*)(void *, void *), long, long, _Bool,
                      unsigned, void **, int, void *);

static omp_lock_t lock, many[100];
static omp_nest_lock_t nest;
static _Atomic int stage;
static volatile int first = 7;

static void reach(int wanted)
{
    while (stage < wanted)
        usleep(1000);
}

static void park(void)
{
    stage++;
    printf("lock %p\nnest %p\nmany %p\nREADY %d\n", (void *)&lock, (void *)&nest, (void *)many,
           getpid());
    fflush(stdout);
    for (;;)
        pause();
}

/* Thread 0 parks in its own code, and thread 1 runs the block. */
#define SCENE(name)                                                                                \
    static void name##_waiter(void);                                                               \
    static void name(void)                                                                         \
    {                                                                                              \
        _Pragma("omp parallel num_threads(2)") if (omp_get_thread_num() == 0) park();              \
        else name##_waiter();                                                                      \
    }                                                                                              \
    static void name##_waiter(void)

SCENE(barrier){
#pragma omp barrier
}

SCENE(region_end)
{
}

SCENE(loop_end)
{
#pragma omp for schedule(dynamic)
    for (int i = first; i < 20; i++)
        stage += 0;
}

static void idle(void)
{
#pragma omp parallel num_threads(2)
    stage += 0;
    park();
}

static void simple(void)
{
    omp_set_lock(&lock); /* takes lock */
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 0)
            park();
        omp_set_lock(&lock);
        stage++;
    }
}

static void nested(void)
{
#pragma omp parallel num_threads(2)
    {
        reach(omp_get_thread_num());
        omp_set_nest_lock(&nest); /* takes nest */
        omp_set_nest_lock(&nest);
        park();
    }
}

static void critical(void)
{
#pragma omp parallel num_threads(2)
    {
        reach(omp_get_thread_num());
#pragma omp critical /* takes critical */
        park();
    }
}

static void atomic(void)
{
#pragma omp parallel num_threads(2)
    {
        reach(omp_get_thread_num());
        GOMP_atomic_start(); /* takes atomic */
        park();
    }
}

static void ordered(void)
{
#pragma omp parallel for ordered schedule(static, 1) num_threads(2)
    for (int i = 0; i < 2; i++) {
#pragma omp ordered
        park();
    }
}

static void doacross(void)
{
#pragma omp parallel for ordered(1) schedule(static, 1) num_threads(2)
    for (int i = 0; i < 2; i++) {
#pragma omp ordered depend(sink : i - 1)
        park();
#pragma omp ordered depend(source)
    }
}

/* Thread 0 takes the task at the region's last barrier. */
static void taskwait(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
#pragma omp task
        park();
        reach(1);
#pragma omp taskwait
    }
}

static void taskgroup(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
#pragma omp taskgroup
        {
#pragma omp task
            park();
            reach(1);
        }
    }
}

static void stacked(void)
{
#pragma omp parallel num_threads(5) if (first) /* region */
    if (omp_get_thread_num() == 0) {
#pragma omp task
        {
#pragma omp task if (0)
            {
#pragma omp task
                stage++;
                park();
            }
        }
#pragma omp taskwait
        stage++;
    } else {
        pause();
    }
}

/* Thread 0 sets the lock, thread 1 unsets it, and thread 2 sets it again. */
static void handed_over(void)
{
#pragma omp parallel num_threads(3)
    {
        reach(omp_get_thread_num());
        if (omp_get_thread_num() == 1)
            omp_unset_lock(&lock);
        else
            omp_set_lock(&lock);
        stage++;
        if (omp_get_thread_num() == 1) {
            reach(3);
            park();
        }
    }
}

static void many_locks(void)
{
    for (int i = 0; i < 100; i++)
        omp_set_lock(&many[i]);
    omp_unset_lock(&many[1]);
    park();
}

static void count(void *unused)
{
    (void)unused;
    first++;
}

#define TASK GOMP_task(count, NULL, NULL, 0, 1, 1, 0, NULL, 0, NULL);
#define TIMES_6(what) what what what what what what

static void many_constructs(void)
{
    first = 0;
    TIMES_6(TIMES_6(TIMES_6(TIMES_6(TASK))))
    printf("ran %d\n", first);
    park();
}

int main(int argc, char **argv)
{
    // clang-format off
#define ITEM(name) {#name, name}
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {ITEM(barrier), ITEM(region_end), ITEM(loop_end), ITEM(idle), ITEM(simple),
                  ITEM(nested), ITEM(critical), ITEM(atomic), ITEM(ordered), ITEM(doacross),
                  ITEM(taskwait), ITEM(taskgroup), ITEM(stacked), ITEM(handed_over),
                  ITEM(many_locks), ITEM(many_constructs)};
    // clang-format on
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            scenes[i].run();
    return 1;
}
