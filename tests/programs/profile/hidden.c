/* After a line of input, both threads of a region go into code without unwind tables, as a BLAS
   library's kernels are.  With an argument, a region of one thread comes first, and the input
   ends it.
   SPDX-License-Identifier: MIT */
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

void kernel(void);
#ifdef __x86_64__
__asm__(".text\nkernel: xor %ebp, %ebp\n push %rbp\n1: jmp 1b");
#else
__asm__(".text\nkernel: b kernel");
#endif

static void await_input(void)
{
#pragma omp single
    printf("READY %d\n", (int)getpid());
    while (poll(&(struct pollfd){.events = POLLIN}, 1, 0) == 0)
        ;
}

__attribute__((noinline)) static void first(void)
{
#pragma omp parallel num_threads(1)
    await_input();
}

__attribute__((noinline)) static void second(void)
{
#pragma omp parallel num_threads(1)
    {
#pragma omp barrier
        kernel();
    }
}

int main(int argc, char **argv)
{
    (void)argv;
    /* Each team must lie where the last one did. */
    setbuf(stdout, NULL);
    for (int i = 0; i < 20; i++) {
#pragma omp parallel num_threads(1)
        sched_yield();
    }
    if (argc > 1) {
        first();
        second();
    }
#pragma omp parallel num_threads(2)
    {
        await_input();
        kernel();
    }
    return 0;
}
