// Waits in the C++ library and on mutexes, within regions.  The argument names the scene.
#include <omp.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <future>
#include <mutex>
#include <string>
#include <thread>

namespace
{

std::mutex mutex;
std::atomic<bool> started;

void ready()
{
    std::printf("READY %d\n", static_cast<int>(getpid()));
    std::fflush(stdout);
}

// The value is set only after the barrier that its reader never reaches.
void future()
{
    std::promise<void> promise;
    std::future<void> value = promise.get_future();
#pragma omp parallel num_threads(3)
    {
        if (omp_get_thread_num() == 1)
            value.wait();
#pragma omp barrier
        if (omp_get_thread_num() == 0)
            promise.set_value();
    }
}

// The bystander could end no wait of this cycle.
void taskgroup()
{
    std::thread(pause).detach();
#pragma omp parallel num_threads(2)
#pragma omp master
    {
        const std::lock_guard<std::mutex> held(mutex);
#pragma omp taskgroup
        {
#pragma omp task
            {
                started = true;
                const std::lock_guard<std::mutex> wanted(mutex);
            }
            while (!started)
                usleep(1000);
        }
    }
}

// Thread 2 cancels the region when told, which releases the barrier and so the mutex.
void cancel()
{
#pragma omp parallel num_threads(3)
    {
        std::unique_lock<std::mutex> lock(mutex, std::defer_lock);
        while (omp_get_thread_num() != 0 && !started)
            usleep(1000);
        if (omp_get_thread_num() == 2) {
            std::getchar();
#pragma omp cancel parallel
        }
        lock.lock();
        started = true;
#pragma omp barrier
    }
}

} // namespace

int main(int argc, char **argv)
{
    const std::string scene = argc == 2 ? argv[1] : "";
    ready();
    if (scene == "future")
        future();
    else if (scene == "taskgroup")
        taskgroup();
    else
        cancel();
    return 0;
}
