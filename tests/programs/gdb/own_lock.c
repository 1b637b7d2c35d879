/* Serial code waits for a lock that it has set itself. */
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

static omp_lock_t lock;

int main(void)
{
    alarm(600);
    omp_init_lock(&lock);
    omp_test_lock(&lock); /* the machine code does not show that this has set it */
    printf("READY %d\n", (int)getpid());
    (void)fflush(stdout);
    omp_set_lock(&lock);
    return 0;
}
