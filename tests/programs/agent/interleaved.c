/* Constructs that do not end in the order in which they began, and a jump that leaves none. */
#include <omp.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <ucontext.h>
#include <unistd.h>

enum { STACK = 1 << 18 };

static ucontext_t first;
static ucontext_t second;
static ucontext_t home;
static jmp_buf handler;

static void team_of_one(ucontext_t *own, ucontext_t *other)
{
    for (int turn = 0; turn < 3; turn++) {
#pragma omp parallel num_threads(1)
        {
            printf("%s at level %d\n", own == &first ? "first" : "second", omp_get_level());
            swapcontext(own, other);
        }
    }
}

static void run_first(void)
{
    team_of_one(&first, &second);
}

static void run_second(void)
{
    team_of_one(&second, &first);
}

static void prepare(ucontext_t *context, void (*run)(void))
{
    getcontext(context);
    context->uc_stack = (stack_t){.ss_sp = malloc(STACK), .ss_size = STACK};
    context->uc_link = &home;
    makecontext(context, run, 0);
}

/* The task's call to taskwait is intact, although a jump happened above it. */
static void jump_within_task(void)
{
    static omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel num_threads(1)
    {
#pragma omp task
        if (!setjmp(handler))
            longjmp(handler, 1);
#pragma omp taskwait
        omp_set_lock(&lock);
        printf("READY %d\n", getpid());
        fflush(stdout);
        omp_set_lock(&lock);
    }
}

static int descend(int depth)
{
    int below = 0;
    if (depth) {
#pragma omp task shared(below) if (0)
        below = descend(depth - 1);
    }
    return below + 1;
}

static void descend_without_memory(void)
{
    printf("depth %d\n", descend(1));
    setrlimit(RLIMIT_AS, &(struct rlimit){0, RLIM_INFINITY});
    printf("depth %d\n", descend(30));
}

/* One depth puts the target region in the last of the agent's frames that needs no memory. */
static int league_at(int depth)
{
    int teams = 0;
    if (depth) {
#pragma omp task shared(teams) if (0)
        teams = league_at(depth - 1);
        return teams;
    }
#pragma omp target teams num_teams(2) reduction(+ : teams)
    teams++;
    return teams;
}

static void leagues_without_memory(void)
{
    printf("teams %d\n", league_at(0));
    setrlimit(RLIMIT_AS, &(struct rlimit){0, RLIM_INFINITY});
    int teams = 0;
    for (int depth = 0; depth < 10; depth++)
        teams += league_at(depth);
    printf("teams %d\n", teams);
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";
    if (strcmp(scene, "within") == 0) {
        jump_within_task();
    } else if (strcmp(scene, "deep") == 0) {
        printf("depth %d\n", descend(3000) + descend(3000));
    } else if (strcmp(scene, "no-memory") == 0) {
        descend_without_memory();
    } else if (strcmp(scene, "no-memory-for-league") == 0) {
        leagues_without_memory();
    } else {
        prepare(&first, run_first);
        prepare(&second, run_second);
        swapcontext(&home, &first);
    }
    return 0;
}
