/* For LLVM's GDB plugin.  Tests find lines by the comments that end them. */
#include <omp.h>
#include <unistd.h>

static _Atomic int started;
static int result;

static void leaf(void)
{
    result++;
}

int main(void)
{
    result = 0; /* GDB starts here; without a statement, it would be after the region */
#pragma omp parallel num_threads(2)
    {
        started++;
        while (started < 2)
            usleep(1000);
        if (omp_get_thread_num() == 0) {
#pragma omp task
            leaf();
#pragma omp taskwait
#pragma omp task
            leaf();
#pragma omp taskwait   /* second taskwait */
            started++; /* after */
        }
        while (started < 3)
            usleep(1000);
    }
    return result != 2;
}
