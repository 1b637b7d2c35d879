/* Uses every kind of construct that the agent wraps, and prints what each computed.  Run it with
   OMP_CANCELLATION=true.  With -DOPENMP_45 it needs no libgomp newer than GCC 7's. */
#include <errno.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define SHOW(name, value) printf("%s %ld\n", name, (long)(value))

#ifdef OPENMP_45
#define RUNTIME                                                                                    \
    monotonic:                                                                                     \
    runtime
#else
#define RUNTIME runtime
#endif

static volatile long last = 100;
static volatile unsigned long long high = 1ull << 63;

#define LOOPS(...)                                                                                 \
    {                                                                                              \
        long sum = 0, combined = 0;                                                                \
        PRAGMA(omp parallel reduction(+ : sum))                                                    \
        {                                                                                          \
            PRAGMA(omp for schedule(__VA_ARGS__))                                                  \
            for (long i = last; i > -7; i -= 3)                                                    \
                sum += i;                                                                          \
            PRAGMA(omp for schedule(__VA_ARGS__) nowait)                                           \
            for (unsigned long long i = high; i < high + 50; i += 2)                               \
                sum += (long)(i - high);                                                           \
        }                                                                                          \
        PRAGMA(omp parallel for schedule(__VA_ARGS__))                                             \
        for (long i = 5; i < 90; i += 5)                                                           \
            __atomic_fetch_add(&combined, i, __ATOMIC_RELAXED);                                    \
        SHOW("loops " #__VA_ARGS__, sum * 1000 + combined);                                        \
    }

#define ORDERED_LOOPS(index, from, ...)                                                            \
    {                                                                                              \
        unsigned hash = 0, chain[8] = {1};                                                         \
        PRAGMA(omp parallel num_threads(2))                                                        \
        {                                                                                          \
            PRAGMA(omp for schedule(__VA_ARGS__) ordered)                                          \
            for (index i = (from); i < (from) + 20; i++) {                                         \
                PRAGMA(omp ordered)                                                                \
                hash = hash * 31 + (unsigned)(i - (from));                                         \
            }                                                                                      \
            PRAGMA(omp for schedule(__VA_ARGS__) ordered(1))                                       \
            for (index i = (from) + 1; i < (from) + 8; i++) {                                      \
                PRAGMA(omp ordered depend(sink : i - 1))                                           \
                chain[i - (from)] = chain[i - (from)-1] * 3;                                       \
                PRAGMA(omp ordered depend(source))                                                 \
            }                                                                                      \
        }                                                                                          \
        SHOW("ordered " #index " " #__VA_ARGS__, hash + chain[7]);                                 \
    }

#define ALL_LOOPS(...)                                                                             \
    LOOPS(__VA_ARGS__)                                                                             \
    ORDERED_LOOPS(long, last, __VA_ARGS__)                                                         \
    ORDERED_LOOPS(unsigned long long, high, __VA_ARGS__)

static void loops(void)
{
    ALL_LOOPS(static, 3)
    ALL_LOOPS(monotonic : dynamic, 2)
    ALL_LOOPS(monotonic : guided)
    ALL_LOOPS(RUNTIME)
    LOOPS(nonmonotonic : dynamic)
    LOOPS(nonmonotonic : guided, 2)
#ifndef OPENMP_45
    LOOPS(monotonic : runtime)
    LOOPS(nonmonotonic : runtime)
#endif
}

#define ONCE(i) for (int i = 0; i < 1; i++) /* NOLINT(bugprone-macro-parentheses) */
#define FOUR_LOOPS(p) ONCE(p##0) ONCE(p##1) ONCE(p##2) ONCE(p##3)
#define FOUR_INDICES(p) p##0, p##1, p##2, p##3

/* The last index is what keeps the order, so a wrapper must pass them all on. */
#define DOACROSS(depth, loops, ...)                                                                \
    {                                                                                              \
        long cells[4][3] = {{1, 2, 3}};                                                            \
        PRAGMA(omp parallel for ordered(depth) schedule(static, 1) num_threads(2))                 \
        for (int i = 1; i < 4; i++)                                                                \
            loops for (int j = 0; j < 3; j++)                                                      \
            {                                                                                      \
                PRAGMA(omp ordered depend(sink : i - 1, __VA_ARGS__, j))                           \
                usleep(i == 1 ? 2000 : 0);                                                         \
                cells[i][j] = cells[i - 1][j] * 2;                                                 \
                PRAGMA(omp ordered depend(source))                                                 \
            }                                                                                      \
        SHOW("doacross " #depth, cells[3][0] + cells[3][1] + cells[3][2]);                         \
    }
#define TWENTY(each) each(a) each(b) each(c) each(d) each(e)

static void deep_doacross(void)
{
    DOACROSS(6, FOUR_LOOPS(a), FOUR_INDICES(a))
    DOACROSS(22, TWENTY(FOUR_LOOPS), FOUR_INDICES(a), FOUR_INDICES(b), FOUR_INDICES(c),
             FOUR_INDICES(d), FOUR_INDICES(e))
}

static void worksharing(void)
{
    long sum = 0;
    long double wide = 0;
#pragma omp parallel reduction(+ : sum)
    {
        int shared_value = 0;
#pragma omp single copyprivate(shared_value)
        shared_value = 7;
        sum += shared_value;
#pragma omp sections
        {
            sum += 100;
#pragma omp section
            sum += 1000;
        }
#pragma omp atomic
        wide += 2;
#pragma omp parallel num_threads(2) reduction(+ : sum)
        sum += omp_get_level() * 10000L;
    }
    SHOW("worksharing", sum + wide);
    int first = 0, second = 0;
#pragma omp parallel sections
    {
        first = 1;
#pragma omp section
        second = 2;
    }
    SHOW("sections", first + second);
}

static void locks(void)
{
    omp_lock_t lock, handed, many[100];
    omp_nest_lock_t nest;
    omp_init_lock(&lock);
    omp_init_lock(&handed);
    omp_init_nest_lock(&nest);
    long counts[4] = {0};
#pragma omp parallel
    for (int i = 0; i < 500; i++) {
        omp_set_lock(&lock);
        counts[0]++;
        omp_set_nest_lock(&nest);
        omp_unset_lock(&lock);
        counts[1] += omp_test_nest_lock(&nest);
        omp_unset_nest_lock(&nest);
        omp_unset_nest_lock(&nest);
#pragma omp critical
        counts[2]++;
#pragma omp critical(named)
        counts[3]++;
    }
    SHOW("locks", counts[0] + counts[1] + counts[2] + counts[3]);

    omp_set_lock(&handed);
#pragma omp parallel
    if (omp_get_thread_num() == 1)
        omp_unset_lock(&handed);
    int taken = omp_test_lock(&handed);
    SHOW("handed over", taken * 10 + omp_test_lock(&handed));
    taken = 0;
    for (int i = 0; i < 100; i++) {
        omp_init_lock(&many[i]);
        omp_set_lock(&many[i]);
    }
    for (int i = 0; i < 100; i++) {
        omp_unset_lock(&many[i]);
        taken += omp_test_lock(&many[i]);
    }
    SHOW("many locks", taken);
}

static long fibonacci(int n)
{
    long left = n, right = 0;
    if (n > 1) {
#pragma omp task shared(left) final(n < 5) priority(n)
        left = fibonacci(n - 1);
#pragma omp task shared(right) if (n % 3) untied
        right = fibonacci(n - 2);
#pragma omp taskwait
    }
    return left + right;
}

static void tasks(void)
{
    long chained = 0, sum = 0;
#pragma omp parallel
#pragma omp single
    {
        SHOW("fibonacci", fibonacci(15));
        for (int i = 1; i < 10; i++) {
#pragma omp task depend(inout : chained)
            chained = chained * 10 + i;
        }
#pragma omp taskloop grainsize(7)
        for (int i = 100; i > 0; i--)
            __atomic_fetch_add(&sum, i, __ATOMIC_RELAXED);
#pragma omp taskloop num_tasks(5) nogroup
        for (unsigned long long i = high; i < high + 40; i++)
            __atomic_fetch_add(&sum, (long)(i - high), __ATOMIC_RELAXED);
    }
    SHOW("depend", chained);
    SHOW("taskloop", sum);
}

#ifndef OPENMP_45
static void openmp_5(void)
{
    long sum = 0, value = 0;
#pragma omp parallel reduction(task, + : sum)
    {
#pragma omp task in_reduction(+ : sum)
        sum += 1;
    }
#pragma omp parallel
    {
#pragma omp for reduction(task, + : sum) schedule(dynamic)
        for (int i = 0; i < 10; i++) {
#pragma omp task in_reduction(+ : sum)
            sum += i;
        }
#pragma omp sections reduction(task, + : sum)
        {
#pragma omp task in_reduction(+ : sum)
            sum += 100;
        }
#pragma omp single
        {
#pragma omp taskloop reduction(+ : sum)
            for (int i = 0; i < 10; i++)
                sum += 1000;
            omp_event_handle_t event = 0;
#pragma omp task detach(event) depend(out : value)
            value = 5;
#pragma omp task
            omp_fulfill_event(event);
#pragma omp task depend(inout : value)
            value *= 3;
        }
#pragma omp single
        {
#pragma omp task depend(inout : value)
            value++;
#pragma omp taskwait depend(in : value)
            SHOW("detach", value);
        }
    }
    SHOW("task reductions", sum);

    sum = 0;
#pragma omp teams num_teams(3) reduction(+ : sum)
#pragma omp parallel num_threads(2) reduction(+ : sum)
    sum += omp_get_team_num() + 1;
    SHOW("teams", sum);
    sum = 0;
#pragma omp target teams distribute parallel for num_teams(2) reduction(+ : sum) map(sum)
    for (int i = 0; i < 10; i++)
        sum += i;
    SHOW("target teams", sum);
}
#endif

static void target(void)
{
    int levels = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
    {
#pragma omp target nowait depend(out : levels) map(levels)
        levels += omp_get_level() + 1;
#pragma omp target update from(levels) depend(inout : levels)
#pragma omp target enter data map(to : levels) depend(inout : levels)
#pragma omp target if (0) map(levels)
#pragma omp parallel num_threads(2) reduction(+ : levels)
        levels += 10 * omp_get_level();
    }
    SHOW("target", levels);
}

static void cancellation(void)
{
    int after = 0;
#pragma omp parallel reduction(+ : after)
    {
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 1000; i++) {
#pragma omp cancel for
            after++;
        }
#pragma omp sections
        {{
#pragma omp cancel sections
            after++;
    }
}
#pragma omp single
#pragma omp taskgroup
{
#pragma omp task if (0)
    {
#pragma omp cancel taskgroup
    }
#pragma omp task shared(after)
    after++;
}
#pragma omp cancel parallel if (omp_get_thread_num() == 0)
#pragma omp barrier
after++;
}
SHOW("ran after cancel", after);
}

static void *team_size(void *out)
{
#pragma omp parallel
#pragma omp master
    *(int *)out = omp_get_num_threads();
    return NULL;
}

static void *first_call(void *out)
{
    errno = EDOM;
#pragma omp barrier
    *(int *)out = errno == EDOM;
    return NULL;
}

static int on_new_thread(void *(*function)(void *))
{
    pthread_t thread;
    int result = 0;
    pthread_create(&thread, NULL, function, &result);
    pthread_join(thread, NULL);
    return result;
}

/* A child has no pool of its parent's only on a new thread, or after exec. */
static void processes(char *self)
{
    SHOW("errno kept", on_new_thread(first_call));
    for (int execs = 0; execs < 2; execs++) {
        fflush(stdout);
        if (fork() == 0) {
            if (execs)
                execl(self, self, "child", (char *)NULL);
            _exit(on_new_thread(team_size));
        }
        int status = 0;
        wait(&status);
        SHOW(execs ? "exec" : "fork", WEXITSTATUS(status));
    }
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return on_new_thread(team_size) + 10;
    loops();
    deep_doacross();
    worksharing();
    locks();
    tasks();
#ifndef OPENMP_45
    openmp_5();
#endif
    target();
    cancellation();
    processes(argv[0]);
    return 0;
}
