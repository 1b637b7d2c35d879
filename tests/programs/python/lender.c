/* An extension whose thread 0 makes the Python thread states that its workers use.  Each state
   therefore names thread 0, whichever thread holds the GIL with it. */
#include <omp.h>
#include <unistd.h>

enum { THREADS = 3 };

void *PyInterpreterState_Main(void);
void *PyThreadState_New(void *interpreter);
void PyEval_RestoreThread(void *state);

/* One worker takes the GIL and works for ever, and the other waits its turn. */
void lend_states(void)
{
    void *states[THREADS];
    for (int i = 1; i < THREADS; i++)
        states[i] = PyThreadState_New(PyInterpreterState_Main());
#pragma omp parallel num_threads(THREADS)
    if (omp_get_thread_num()) {
        PyEval_RestoreThread(states[omp_get_thread_num()]);
        for (;;)
            pause();
    }
}
