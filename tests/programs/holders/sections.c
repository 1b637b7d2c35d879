/* Critical sections in the shapes that make holders hard to prove from machine code.

   `sections park`: each case has a thread that stops at its STOP, and another that waits for the
   case's section.  A line is printed for each: "CASE name waiter holder line", where the line is
   where the section is entered.  For a case that stops outside its section, a third thread has left
   the section by longjmp, so that no stack shows its holder, and the holder is given as 0.

   `sections run THREADS` goes through all cases for ever, and `sections step` once, with a pause at
   each instruction: see stepping.h. */
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "opaque.h"
#include "stepping.h"

#define PRAGMA(text) _Pragma(#text)
#define CRITICAL(name)                                                                             \
    entered_at = __LINE__;                                                                         \
    PRAGMA(omp critical(name))

static _Thread_local enum { PASS, NAP, PARK, LEAK } stop_action;
static _Thread_local int entered_at;
static _Thread_local jmp_buf escape;
static _Thread_local volatile int sink;
static _Atomic int parked;
static int parked_line;

static OPAQUE void work(int amount)
{
    for (int i = 0; i < amount; i++)
        sink += i;
}

static OPAQUE void stop(void)
{
    if (stop_action == LEAK)
        longjmp(escape, 1);
    if (stop_action == NAP)
        usleep(100);
    if (stop_action != PARK)
        return;
    parked_line = entered_at;
    parked = gettid();
    for (;;)
        pause();
}

static OPAQUE __attribute__((cold)) void stop_rarely(void)
{
    stop();
    sink++;
}

/* ---- Cases that stop inside.  Each takes a number, which is 2 when it is to stop. ---- */

static OPAQUE void unnamed(int n)
{
    entered_at = __LINE__ + 1;
#pragma omp critical
    {
        work(n);
        stop();
    }
}

static OPAQUE void outer_of_two(int n)
{
    CRITICAL(outer_of_two)
    {
        work(n);
#pragma omp critical(inner)
        stop();
    }
}

static OPAQUE void descend(int depth)
{
    if (depth > 0)
        descend(depth - 1);
    else
        stop();
    sink++;
}

static OPAQUE void deep_callee(int n)
{
    CRITICAL(deep_callee)
    descend(n);
}

/* The name is kept in a register. */
static OPAQUE void in_loop(int n)
{
    for (int i = 0; i <= n; i++) {
        work(i);
        CRITICAL(in_loop)
        if (i == 2)
            stop();
    }
}

#define DENSE_SWITCH(n, second)                                                                    \
    switch (n) {                                                                                   \
    case 0:                                                                                        \
        work(3);                                                                                   \
        break;                                                                                     \
    case 1:                                                                                        \
        sink += 7;                                                                                 \
        break;                                                                                     \
    case 2:                                                                                        \
        (second);                                                                                  \
        break;                                                                                     \
    case 3:                                                                                        \
        sink ^= 5;                                                                                 \
        work(1);                                                                                   \
        break;                                                                                     \
    case 4:                                                                                        \
        sink -= 9;                                                                                 \
        break;                                                                                     \
    case 5:                                                                                        \
        sink *= 3;                                                                                 \
        work(2);                                                                                   \
        break;                                                                                     \
    case 6:                                                                                        \
        sink |= 64;                                                                                \
        break;                                                                                     \
    case 7:                                                                                        \
        sink &= 99;                                                                                \
        work(4);                                                                                   \
        break;                                                                                     \
    case 8:                                                                                        \
        sink /= 3;                                                                                 \
        break;                                                                                     \
    case 9:                                                                                        \
        sink %= 11;                                                                                \
        break;                                                                                     \
    case 10:                                                                                       \
        sink <<= 1;                                                                                \
        break;                                                                                     \
    case 11:                                                                                       \
        sink >>= 2;                                                                                \
        break;                                                                                     \
    }

static OPAQUE void jump_tables(int n)
{
    DENSE_SWITCH(n + 1, work(5))
    CRITICAL(jump_tables)
    DENSE_SWITCH(n, stop())
    DENSE_SWITCH(sink & 15, work(6))
}

static OPAQUE void computed_goto(int n)
{
    CRITICAL(computed_goto)
    {
        static const void *const labels[] = {&&first, &&second, &&third};
        goto *labels[n % 3];
    third:
        stop();
    second:
        work(1);
    first:
        work(2);
    }
}

static OPAQUE void cold_part(int n)
{
    CRITICAL(cold_part)
    {
        if (n == 2)
            stop_rarely();
        work(n);
    }
}

static OPAQUE void variable_frame(int n)
{
    volatile char buffer[64 * n + 1];
    CRITICAL(variable_frame)
    {
        buffer[n] = 1;
        stop();
    }
    sink += buffer[n];
}

static void on_signal(int number)
{
    stop();
    sink += number;
}

static OPAQUE void interrupted(int n)
{
    CRITICAL(interrupted)
    if (stop_action == PARK)
        raise(SIGUSR1);
    else
        work(n);
}

/* Its callee has a section of its own, whose end is not this one's. */
static OPAQUE void note(int n)
{
#pragma omp critical(note)
    work(n);
}

static OPAQUE void after_other_section(int n)
{
    CRITICAL(after_other_section)
    {
        note(n);
        stop();
    }
}

/* GCC takes a lock for an atomic update of a type that no instruction serves. */
void GOMP_atomic_start(void);
void GOMP_atomic_end(void);

static OPAQUE void atomic_lock(int n)
{
    entered_at = __LINE__ + 1;
    GOMP_atomic_start();
    stop();
    GOMP_atomic_end();
    work(n);
}

/* The optimizer may give both one start and one end, with the name in a register. */
static OPAQUE void shared_code(int n)
{
    if (n & 1) {
#pragma omp critical(odd)
        stop();
    } else {
        CRITICAL(shared_code)
        stop();
    }
}

/* ---- Cases that stop outside when they are to park, and inside when they are to leak. ---- */

static OPAQUE void stop_if(int action)
{
    if ((int)stop_action == action)
        stop();
}

static OPAQUE void before_and_after(int n)
{
    work(n);
    CRITICAL(before_and_after)
    stop_if(LEAK);
    stop_if(PARK);
    sink++;
}

/* The optimizer gives both names one body, and the thread is in the other section. */
static OPAQUE void other_name(int n)
{
    if (stop_action == PARK || n & 1) {
#pragma omp critical(another)
        stop();
    } else {
        CRITICAL(other_name)
        stop();
    }
}

static OPAQUE __attribute__((noreturn)) void give_up(void)
{
    stop();
    abort();
}

/* One call serves the code inside and outside. */
static OPAQUE void shared_failure(int n)
{
    int action = stop_action;
    CRITICAL(shared_failure)
    {
        work(n);
        if (action == LEAK)
            give_up();
    }
    if (action == PARK)
        give_up();
}

/* What partial inlining makes of a section: its start in the caller, and its end in a callee.  The
   caller does not return, so it cannot be told by returning with the section held. */
void GOMP_critical_name_start(void **name);
void GOMP_critical_name_end(void **name);
static void *split_name;

static OPAQUE void rest_of_split(void)
{
    stop_if(LEAK);
    GOMP_critical_name_end(&split_name);
    work(1);
}

static OPAQUE __attribute__((noreturn)) void split_and_leave(jmp_buf back)
{
    GOMP_critical_name_start(&split_name);
    rest_of_split();
    stop_if(PARK);
    longjmp(back, 1);
}

static OPAQUE void split(int n)
{
    jmp_buf back;
    if (!setjmp(back))
        split_and_leave(back);
    work(n);
}

/* The same, as GCC makes it at -O2. */
#define FOUR_TIMES(call) (call, call, call, call)

static inline void checked(int n)
{
#pragma omp critical(partly_inlined)
    {
        if (n < -1)
            for (;;)
                work(1);
        stop_if(LEAK);
        FOUR_TIMES(FOUR_TIMES((work(n), work(1), work(2))));
    }
}

static OPAQUE void partly_inlined(int n)
{
    checked(n);
    stop_if(PARK);
    checked(n + 1);
}

#define CASE(function, stops_inside)                                                               \
    {                                                                                              \
#function, function, stops_inside                                                          \
    }

static const struct scene {
    const char *name;
    void (*run)(int n);
    int stops_inside;
} cases[] = {CASE(unnamed, 1),          CASE(outer_of_two, 1),
             CASE(deep_callee, 1),      CASE(in_loop, 1),
             CASE(jump_tables, 1),      CASE(computed_goto, 1),
             CASE(cold_part, 1),        CASE(variable_frame, 1),
             CASE(interrupted, 1),      CASE(after_other_section, 1),
             CASE(atomic_lock, 1),      CASE(shared_code, 1),
             CASE(before_and_after, 0), CASE(other_name, 0),
             CASE(shared_failure, 0),   CASE(split, 0),
             CASE(partly_inlined, 0)};

enum { CASE_COUNT = sizeof cases / sizeof *cases };

static void *park(void *scene)
{
    stop_action = PARK;
    ((const struct scene *)scene)->run(2);
    abort();
}

static void *queue_up(void *scene)
{
    parked = gettid();
    ((const struct scene *)scene)->run(2);
    abort();
}

static void leak(const struct scene *scene)
{
    stop_action = LEAK;
    if (!setjmp(escape))
        scene->run(2);
}

/* Gives the thread's LWP. */
static int start(void *(*run)(void *), const struct scene *scene)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    pthread_t thread;
    parked = 0;
    pthread_create(&thread, &attributes, run, (void *)scene);
    while (!parked)
        usleep(200);
    return parked;
}

static void park_all(void)
{
    for (const struct scene *scene = cases; scene < cases + CASE_COUNT; scene++) {
        int stopped = start(park, scene);
        int line = parked_line;
        if (!scene->stops_inside)
            leak(scene);
        printf("CASE %s %d %d %d\n", scene->name, start(queue_up, scene),
               scene->stops_inside ? stopped : 0, line);
    }
    ready();
    pause();
}

int main(int argc, char **argv)
{
    alarm(3600);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
#pragma omp parallel num_threads(1)
    sink++;
    if (argc == 2 && strcmp(argv[1], "park") == 0) {
        park_all();
    } else if (argc == 2 && strcmp(argv[1], "step") == 0) {
        for (int i = 0; i < CASE_COUNT; i++)
            for (int n = 0; n < 12; n++)
                STEP_THROUGH(cases[i].run(n));
    } else if (argc == 3 && strcmp(argv[1], "run") == 0) {
        ready();
#pragma omp parallel num_threads(atoi(argv[2]))
        /* Without naps, and with each thread in every case, all would queue at one section. */
        for (unsigned seed = (unsigned)gettid();;) {
            stop_action = rand_r(&seed) % 16 ? PASS : NAP;
            cases[gettid() % CASE_COUNT].run(rand_r(&seed) % 12);
        }
    } else {
        return 2;
    }
    return 0;
}
