/* A region in the manner of GCC 4.8 and MKL: the program calls the body itself, so no frame of
   libgomp's lies between the two.  That must not pass for a region that was left by a jump. */
#include "scene.h"

void GOMP_parallel_start(void (*body)(void *), void *data, unsigned threads);
void GOMP_parallel_end(void);

static NOINLINE void body(void *unused)
{
    (void)unused;
    if (omp_get_thread_num() == 0) {
        ready();
        sleep(SCENE_SECONDS);
    }
    progress++;
}

int main(void)
{
    GOMP_parallel_start(body, NULL, 0);
    body(NULL);
    GOMP_parallel_end();
    return 0;
}
