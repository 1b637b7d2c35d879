/* Workers that rest in signal handlers: one on an alternate stack, and one with SA_SIGINFO, for
   which some kernels build another kind of frame. */
#include <signal.h>

#include "ready.h"

enum { TEAM = 3, ALTERNATE_STACK_SIZE = 1 << 17 };

static void handler(int number)
{
    (void)number;
    ready_when_all(TEAM);
    rest();
}

static void interrupted(int number, int flags)
{
    stack_t stack = {.ss_sp = malloc(ALTERNATE_STACK_SIZE), .ss_size = ALTERNATE_STACK_SIZE};
    sigaltstack(&stack, NULL);
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    raise(number);
}

int main(void)
{
#pragma omp parallel num_threads(TEAM)
    {
        if (omp_get_thread_num() == 1)
            interrupted(SIGUSR1, SA_ONSTACK);
        if (omp_get_thread_num() == 2)
            interrupted(SIGUSR2, SA_SIGINFO);
        ready_when_all(TEAM);
        rest();
    }
    return 0;
}
