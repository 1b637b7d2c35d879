/* crowd THREADS DEPTH TASKS GIB: a large target.  Each thread is DEPTH calls deep; all but thread 0
   wait at a barrier, or with TASKS pending, for a lock.  GIB of memory are mapped, and touched only
   here and there. */
#include <sys/mman.h>

#include "ready.h"

enum { TOUCH_STRIDE = 1 << 24 };

static omp_lock_t gate;
static long task_count;
static volatile long sink;

static void queue_tasks(void)
{
    /* With many queued, libgomp runs new tasks at once; but not those that must wait for another,
       which it does not count. */
#pragma omp task depend(out : gate)
    sink++;
    for (long i = 1; i < task_count; i++) {
#pragma omp task depend(inout : gate)
        sink += i;
    }
}

static __attribute__((noinline)) void descend(long depth)
{
    if (depth > 1) {
        descend(depth - 1);
    } else if (omp_get_thread_num() == 0) {
        if (task_count)
            queue_tasks();
        ready_when_all(omp_get_num_threads());
        rest();
    } else {
        ready_when_all(omp_get_num_threads());
        if (task_count)
            omp_set_lock(&gate);
#pragma omp barrier
    }
    sink++;
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    task_count = atol(argv[3]);
    size_t size = (size_t)atol(argv[4]) << 30;
    char *room = mmap(NULL, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (size && room == MAP_FAILED)
        return 1;
    madvise(room, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += TOUCH_STRIDE)
        room[at] = 1;
    omp_init_lock(&gate);
    omp_set_lock(&gate);
#pragma omp parallel num_threads(atoi(argv[1]))
    descend(atol(argv[2]));
    return 0;
}
