/* After a line of input, both threads of a region go into code without unwind tables, as a BLAS
   library's kernels are.
   SPDX-License-Identifier: MIT */
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

void kernel(void);
#ifdef __x86_64__
__asm__(".text\nkernel: xor %ebp, %ebp\n push %rbp\n1: jmp 1b");
#else
__asm__(".text\nkernel: b kernel");
#endif

int main(void)
{
#pragma omp parallel num_threads(2)
    {
#pragma omp single
        {
            printf("READY %d\n", (int)getpid());
            fflush(stdout);
        }
        while (poll(&(struct pollfd){.events = POLLIN}, 1, 0) == 0)
            ;
        kernel();
    }
    return 0;
}
