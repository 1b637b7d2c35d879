/* What the Python scenes call through ctypes. */
#include <omp.h>
#include <pthread.h>
#include <stddef.h>
#include <unistd.h>

typedef void (*callback_t)(int number);

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

void on_each_thread(callback_t callback, int threads)
{
#pragma omp parallel num_threads(threads)
    callback(omp_get_thread_num());
}

/* Thread 0 goes straight to the end of the region. */
void on_each_worker(callback_t callback, int threads)
{
#pragma omp parallel num_threads(threads)
    if (omp_get_thread_num())
        callback(omp_get_thread_num());
}

void skip_barrier(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num()) {
#pragma omp barrier
    }
}

void with_table_lock(callback_t callback)
{
    pthread_mutex_lock(&table_lock);
    callback(0);
    pthread_mutex_unlock(&table_lock);
}

static pthread_cond_t job_done = PTHREAD_COND_INITIALIZER;
static callback_t job;

static void *do_job(void *unused)
{
    job(0);
    pthread_mutex_lock(&table_lock);
    job = NULL;
    pthread_cond_signal(&job_done);
    pthread_mutex_unlock(&table_lock);
    return unused;
}

/* As a thread pool would run it. */
void on_another_thread(callback_t callback)
{
    pthread_t thread;
    job = callback;
    pthread_create(&thread, NULL, do_job, NULL);
    pthread_mutex_lock(&table_lock);
    while (job)
        pthread_cond_wait(&job_done, &table_lock);
    pthread_mutex_unlock(&table_lock);
}

void crash(volatile int *nowhere)
{
    *nowhere = 1; // NOLINT(clang-analyzer-core.NullDereference)
}

void rest(void)
{
    for (;;)
        pause();
}

/* What Cython makes of a module `extension` in a package `pkg`.  The scene calls the last. */
#define CALLS(name, callee)                                                                        \
    __attribute__((noinline)) void name(void)                                                      \
    {                                                                                              \
        callee();                                                                                  \
        __asm__ volatile("");                                                                      \
    }
/* NOLINTBEGIN(bugprone-reserved-identifier) */
CALLS(__pyx_fuse_1__pyx_f_3pkg_9extension__fill, rest)
CALLS(__pyx_f_3pkg_9extension_4Tree_build, __pyx_fuse_1__pyx_f_3pkg_9extension__fill)
CALLS(__Pyx_PyObject_Call, __pyx_f_3pkg_9extension_4Tree_build)
CALLS(__pyx_pf_3pkg_9extension_4Tree_2__init__, __Pyx_PyObject_Call)
CALLS(__pyx_pf_3pkg_9extension_4load_data, __pyx_pf_3pkg_9extension_4Tree_2__init__)
CALLS(__pyx_pw_3pkg_9extension_1_map_to_bins, __pyx_pf_3pkg_9extension_4load_data)
/* NOLINTEND(bugprone-reserved-identifier) */

void crash_in_worker(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num())
        crash(NULL);
}
