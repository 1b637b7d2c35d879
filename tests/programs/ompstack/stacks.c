/* Stacks that are hard to unwind, one for each worker; with an argument, a call through NULL. */
#include <signal.h>

#include "ready.h"

enum { TEAM = 5, ALTERNATE_STACK_SIZE = 1 << 16, LARGE_FRAME_SIZE = 1 << 20, DEPTH = 300 };

static void (*volatile nowhere)(void);

static __attribute__((noinline)) void park(void)
{
    ready_when_all(TEAM);
    rest();
}

static void handler(int number)
{
    (void)number;
    park();
}

static __attribute__((noinline)) void in_handler(void)
{
    stack_t stack = {.ss_sp = malloc(ALTERNATE_STACK_SIZE), .ss_size = ALTERNATE_STACK_SIZE};
    sigaltstack(&stack, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
}

static __attribute__((noinline)) void large_frame(void)
{
    volatile char room[LARGE_FRAME_SIZE];
    room[0] = 1;
    park();
    room[1] = room[0];
}

static __attribute__((noinline)) void recurse(int depth)
{
    if (depth > 1)
        recurse(depth - 1);
    else
        park();
}

void without_table(void (*callee)(void));
__asm__(".text\n"
        ".type without_table, @function\n"
        "without_table: push %rax\n"
        "call *%rdi\n"
        ".size without_table, . - without_table\n");

static __attribute__((noinline)) void call_nowhere(void)
{
    nowhere();
}

int main(int argc, char **argv)
{
    (void)argv;
#pragma omp parallel num_threads(TEAM)
    {
        int number = omp_get_thread_num();
        if (number == 1 && argc > 1)
            call_nowhere();
        if (number == 1)
            in_handler();
        if (number == 2)
            large_frame();
        if (number == 3)
            recurse(DEPTH);
        if (number == 4)
            without_table(park);
        park();
    }
    return 0;
}
