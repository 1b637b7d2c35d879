/* A `taskwait depend nowait` between a detached task and a task that depends on it.  With an
   argument the event is fulfilled, and the program ends.

   The directive is written as the call that GCC 13 makes of it, so that older ones compile this. */
#include "ompstack/ready.h"

void GOMP_taskwait_depend_nowait(void **depend);

static int first, second;

int main(int argc, char **argv)
{
    (void)argv;
#pragma omp parallel num_threads(2)
#pragma omp single
    {
        omp_event_handle_t event;
#pragma omp task depend(out : first) detach(event)
        first = 1;
        /* depend(out: second) depend(in: first): the count, that of the writes, and the items. */
        void *items[] = {(void *)2, (void *)1, &second, &first};
        GOMP_taskwait_depend_nowait(items);
#pragma omp task depend(in : second)
        second = first + 1;
        if (argc > 1)
            omp_fulfill_event(event);
        else
            ready();
#pragma omp taskwait
    }
    printf("%d\n", second);
}
