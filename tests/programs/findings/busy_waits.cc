// Healthy: it passes through every wait of the C and C++ libraries, for ever.  Members wait for
// each other and for a thread outside the team, and a timer's handler posts a semaphore.
#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/time.h>
#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cxxabi.h>
#include <future>
#include <latch>
#include <mutex>
#include <shared_mutex>
#include <thread>

namespace
{

constexpr int members = 3;
pthread_mutex_t inheriting, robust;
pthread_barrier_t everybody;
std::shared_mutex table;
std::mutex mutex;
std::condition_variable changed;
sem_t from_handler, requests, replies;
FILE *log_file;
int arrivals;

// What can be used only once, and so is made anew for each region.
struct Round {
    std::once_flag once;
    __cxxabiv1::__guard guard = 0;
    std::latch latch{members};
    std::promise<void> promise;
    std::shared_future<void> future = promise.get_future();
};

void work()
{
    for (volatile int i = 0; i < 20000;)
        i = i + 1;
    sched_yield();
}

void take(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

void mutexes(Round &)
{
    pthread_mutex_lock(&inheriting);
    pthread_mutex_lock(&robust);
    work();
    pthread_mutex_unlock(&inheriting);
    work();
    pthread_mutex_unlock(&robust);
}

void readers_and_writers(Round &)
{
    {
        const std::shared_lock<std::shared_mutex> reading(table);
        work();
    }
    const std::lock_guard<std::shared_mutex> writing(table);
    work();
}

void condition(Round &)
{
    std::unique_lock<std::mutex> held(mutex);
    arrivals++;
    changed.notify_all();
    changed.wait(held, [] { return arrivals % members == 0; });
}

void semaphores(Round &)
{
    sem_post(&requests);
    take(&replies);
    take(&from_handler);
}

void barriers(Round &round)
{
    pthread_barrier_wait(&everybody);
    work();
    round.latch.arrive_and_wait();
}

void initializers(Round &round)
{
    std::call_once(round.once, work);
    if (__cxxabiv1::__cxa_guard_acquire(&round.guard)) {
        work();
        __cxxabiv1::__cxa_guard_release(&round.guard);
    }
}

void future(Round &round)
{
    if (omp_get_thread_num() == members - 1) {
        work();
        round.promise.set_value();
    }
    round.future.wait();
}

void library_locks(Round &)
{
    flockfile(log_file);
    work();
    std::fputs("line\n", log_file);
    funlockfile(log_file);
    std::fflush(nullptr);
    dlclose(dlopen("libm.so.6", RTLD_NOW));
    for (int i = 0; i < 200; i++) {
        void *volatile block = std::malloc(5000);
        std::free(block);
    }
}

// It shares the members' locks, and answers their requests.
void serve()
{
    for (Round unused;;) {
        take(&requests);
        mutexes(unused);
        readers_and_writers(unused);
        library_locks(unused);
        sem_post(&replies);
    }
}

void post(int)
{
    int value;
    if (sem_getvalue(&from_handler, &value) == 0 && value < members)
        for (int i = 0; i < members; i++)
            sem_post(&from_handler);
}

void make_mutex(pthread_mutex_t *made, int (*set)(pthread_mutexattr_t *, int), int value)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    set(&attributes, value);
    pthread_mutex_init(made, &attributes);
}

} // namespace

int main(int argc, char **argv)
{
    void (*const steps[])(Round &) = {mutexes,  readers_and_writers, condition, semaphores,
                                      barriers, initializers,        future,    library_locks};
    unsigned seed = argc > 1 ? static_cast<unsigned>(std::strtoul(argv[1], nullptr, 10)) : 1;
    make_mutex(&inheriting, pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
    make_mutex(&robust, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
    pthread_barrier_init(&everybody, nullptr, members);
    for (sem_t *semaphore : {&from_handler, &requests, &replies})
        sem_init(semaphore, 0, 0);
    log_file = std::fopen("/dev/null", "w");
    std::signal(SIGALRM, post);
    const itimerval often = {{0, 300}, {0, 300}};
    setitimer(ITIMER_REAL, &often, nullptr);
    std::thread(serve).detach();
    std::printf("READY %d\n", static_cast<int>(getpid()));
    std::fflush(stdout);
    for (const time_t end = time(nullptr) + 300; time(nullptr) < end;) {
        Round round;
        const auto step = steps[static_cast<size_t>(rand_r(&seed)) % std::size(steps)];
#pragma omp parallel num_threads(members)
        step(round);
    }
    _exit(0);
}
