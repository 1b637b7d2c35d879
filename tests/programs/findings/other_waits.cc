// Hangs in the waits of the C and C++ libraries.  The first argument names the scene.  A second
// adds a bystander: a "logger" that sleeps and wakes, a thread in "epoll" or "poll", two on a
// "condition" variable, or a "handler" of SIGCHLD.  Every team has three members.
#include <omp.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <atomic>
#include <barrier>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <future>
#include <latch>
#include <map>
#include <mutex>
#include <semaphore>
#include <shared_mutex>
#include <string>
#include <thread>

#define NOINLINE __attribute__((noinline))

namespace
{

omp_lock_t locks[2];
omp_nest_lock_t nests[2];
std::mutex mutexes[2];
std::recursive_mutex recursive[2];
std::shared_mutex tables[2];
std::once_flag prepared;
std::condition_variable filled;
pthread_barrier_t everybody;
sem_t tokens;
std::atomic<int> calls;

int me()
{
    return omp_get_thread_num();
}

NOINLINE int meet()
{
#pragma omp barrier
    return ++calls;
}

template <typename Body> void team(Body body)
{
#pragma omp parallel num_threads(3)
    body();
}

template <typename Body> void in_thread_one(Body body)
{
    team([&] {
        if (me() == 1)
            body();
    });
}

// Threads 0 and 1 take a lock each, and then each other's.
template <typename Take> void ring(Take take)
{
    team([&] {
        if (me() < 2)
            take(me());
        meet();
        if (me() < 2)
            take(1 - me());
    });
}

// Thread 0 takes it first, and waits at a barrier for the others, which want it.
template <typename First, typename Others> void across_barrier(First first, Others others)
{
    team([&] {
        if (me() == 0)
            first();
        meet();
        if (me() != 0)
            others();
        meet();
    });
}

NOINLINE int table_size()
{
    static const int size = meet();
    return size;
}

void unfulfilled_event()
{
    [[maybe_unused]] omp_event_handle_t event;
#pragma omp task detach(event)
    calls++;
#pragma omp taskwait
}

void lock_across_taskwait()
{
    omp_set_lock(&locks[0]);
#pragma omp task
    omp_set_lock(&locks[0]);
#pragma omp taskwait
}

void lock_across_turns()
{
    if (me() == 1)
        omp_set_nest_lock(&nests[0]);
    meet();
#pragma omp for ordered schedule(static, 1)
    for (int i = 0; i < 3; i++) {
#pragma omp ordered
        omp_set_nest_lock(&nests[0]);
    }
}

void barrier_in_critical()
{
#pragma omp critical
    meet();
}

void wait_until_filled(std::mutex &mutex, std::condition_variable &condition)
{
    std::unique_lock<std::mutex> held(mutex);
    condition.wait(held, [] { return calls < 0; });
}

const std::map<std::string, void (*)()> scenes = {
    {"lock_ring", [] { ring([](int i) { omp_set_lock(&locks[i]); }); }},
    {"nest_ring", [] { ring([](int i) { omp_set_nest_lock(&nests[i]); }); }},
    {"mutex_ring", [] { ring([](int i) { mutexes[i].lock(); }); }},
    {"recursive_ring", [] { ring([](int i) { recursive[i].lock(); }); }},
    {"rwlock_ring", [] { ring([](int i) { tables[i].lock(); }); }},
    {"stdio_ring", [] { ring([](int i) { flockfile(i ? stderr : stdout); }); }},
    {"lock_leaked", [] { team([] { omp_set_lock(&locks[0]); }); }},
    {"lock_twice", [] { in_thread_one([] { omp_set_lock(&locks[0]), omp_set_lock(&locks[0]); }); }},
    {"lock_barrier", [] { team([] { omp_set_lock(&locks[0]), meet(); }); }},
    {"mutex_twice", [] { in_thread_one([] { mutexes[0].lock(), mutexes[0].lock(); }); }},
    {"mutex_barrier", [] { team([] { mutexes[0].lock(), meet(); }); }},
    {"rwlock_upgrade", [] { in_thread_one([] { tables[0].lock_shared(), tables[0].lock(); }); }},
    {"rwlock_barrier", [] { team([] { tables[0].lock(), meet(); }); }},
    {"readers_barrier",
     [] { across_barrier([] { tables[1].lock(); }, [] { tables[1].lock_shared(); }); }},
    {"critical_barrier", [] { team(barrier_in_critical); }},
    {"barrier_skipped", [] { in_thread_one(meet); }},
    {"call_once", [] { team([] { std::call_once(prepared, meet); }); }},
    {"static_initializer", [] { team([] { calls += table_size(); }); }},
    {"pthread_barrier", [] { in_thread_one([] { pthread_barrier_wait(&everybody); }); }},
    {"condition", [] { in_thread_one([] { wait_until_filled(mutexes[0], filled); }); }},
    {"semaphore", [] { in_thread_one([] { calls += sem_wait(&tokens); }); }},
    {"future",
     [] {
         std::promise<int> promise;
         in_thread_one([&] { calls += promise.get_future().get(); });
     }},
    {"latch",
     [] {
         std::latch four(4);
         team([&] { four.arrive_and_wait(); });
     }},
    {"std_barrier",
     [] {
         std::barrier<> four(4);
         team([&] { four.arrive_and_wait(); });
     }},
    {"std_semaphore",
     [] {
         std::binary_semaphore none(0);
         in_thread_one([&] { none.acquire(); });
     }},
    {"event", [] { in_thread_one(unfulfilled_event); }},
    {"lock_taskwait", [] { in_thread_one(lock_across_taskwait); }},
    {"lock_ordered", [] { team(lock_across_turns); }},
};

void repeat_in_background(void (*step)())
{
    std::thread([step] {
        for (;;)
            step();
    }).detach();
}

void sleep_in_pool()
{
    static std::mutex mutex;
    static std::condition_variable work;
    wait_until_filled(mutex, work);
}

void wait_for_events()
{
    static const int instance = epoll_create(1);
    epoll_event event;
    epoll_wait(instance, &event, 1, -1);
}

const std::map<std::string, void (*)()> bystanders = {
    {"none", [] {}},
    {"logger", [] { repeat_in_background([] { usleep(100000); }); }},
    {"poll", [] { repeat_in_background([] { poll(nullptr, 0, 100); }); }},
    {"epoll", [] { repeat_in_background(wait_for_events); }},
    {"condition", [] { repeat_in_background(sleep_in_pool), repeat_in_background(sleep_in_pool); }},
    {"handler", [] { std::signal(SIGCHLD, [](int) {}); }},
};

} // namespace

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    alarm(300);
    for (int i = 0; i < 2; i++) {
        omp_init_lock(&locks[i]);
        omp_init_nest_lock(&nests[i]);
    }
    pthread_barrier_init(&everybody, nullptr, 3);
    sem_init(&tokens, 0, 0);
    bystanders.at(argc > 2 ? argv[2] : "none")();
    std::printf("READY %d\n", static_cast<int>(getpid()));
    std::fflush(stdout);
    scenes.at(argv[1])();
    return 0;
}
