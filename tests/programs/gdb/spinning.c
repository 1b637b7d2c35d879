/* Two threads at different barriers: few enough that libgomp lets them spin. */
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    alarm(120);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
        printf("READY %d\n", (int)getpid());
        (void)fflush(stdout);
#pragma omp barrier
        puts("past the barrier");
    }
}
