// Sections and locks among exceptions.  The arguments and the output are those of sections.c.
#include <omp.h>

#include <atomic>
#include <cstring>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "opaque.h"
#include "stepping.h"

static thread_local bool parks;
static thread_local int entered_at;
static thread_local volatile int sink;
static std::atomic<int> parked;
static int parked_line;
static omp_lock_t locks[3];
static struct {
    long weight[2];
    omp_lock_t lock;
} cells[4];

static OPAQUE void stop()
{
    if (!parks)
        return;
    parked_line = entered_at;
    parked = gettid();
    for (;;)
        pause();
}

static OPAQUE void throw_if(bool condition)
{
    if (condition)
        throw std::runtime_error("as planned");
    sink = sink + 1;
}

static OPAQUE void in_catch(int n)
{
    entered_at = __LINE__ + 1;
#pragma omp critical(in_catch)
    try {
        throw_if(n == 2);
    } catch (const std::exception &) {
        stop();
    }
}

struct StopsAtEnd {
    OPAQUE ~StopsAtEnd()
    {
        stop();
    }
};

// The destructor runs from a landing pad, while the exception is on its way.
static OPAQUE void in_cleanup(int n)
{
    entered_at = __LINE__ + 1;
#pragma omp critical(in_cleanup)
    try {
        StopsAtEnd stopper;
        throw_if(n == 2);
    } catch (...) {
        sink = sink + 1;
    }
}

// One range of the exception table spans the calls before the section, in it and after it.
static OPAQUE void within_try(int n)
{
    std::string text(40, 'x');
    try {
        throw_if(n == 3);
        entered_at = __LINE__ + 1;
#pragma omp critical(within_try)
        stop();
        throw_if(n == 4);
    } catch (const std::exception &error) {
        text += error.what();
    }
    sink = text[0];
}

// Unwinding unsets the lock by a call of its own.
static OPAQUE void lock_with_cleanup(int n)
{
    try {
        entered_at = __LINE__ + 1;
        omp_set_lock(&locks[0]);
        try {
            throw_if(n == 3);
            stop();
        } catch (...) {
            omp_unset_lock(&locks[0]);
            throw;
        }
        omp_unset_lock(&locks[0]);
    } catch (const std::exception &) {
        sink = sink + 1;
    }
}

static OPAQUE void lock_by_pointer(omp_lock_t *lock, int n)
{
    entered_at = __LINE__ + 1;
    omp_set_lock(lock);
    for (int i = 0; i < n; i++)
        stop();
    omp_unset_lock(lock);
}

// Without optimization, each call works the address out anew.
static OPAQUE void lock_by_index(int index)
{
    entered_at = __LINE__ + 1;
    omp_set_lock(&locks[index]);
    stop();
    omp_unset_lock(&locks[index]);
}

static OPAQUE void lock_in_cell(int n)
{
    int index = (n + sink * 0) % 4;
    entered_at = __LINE__ + 1;
    omp_set_lock(&cells[index].lock);
    cells[index].weight[0]++;
    stop();
    omp_unset_lock(&cells[index].lock);
}

static const struct {
    const char *name;
    void (*run)(int n);
} cases[] = {{"in_catch", in_catch},
             {"in_cleanup", in_cleanup},
             {"within_try", within_try},
             {"lock_with_cleanup", lock_with_cleanup},
             {"lock_by_index", [](int) { lock_by_index(2); }},
             {"lock_in_cell", lock_in_cell},
             {"lock_by_pointer", [](int n) { lock_by_pointer(&locks[1], n); }}};

// Gives the thread's LWP.
static int start(void (*run)(int), bool is_holder)
{
    parked = 0;
    std::thread([=] {
        parks = is_holder;
        if (!is_holder)
            parked = gettid();
        run(2);
    }).detach();
    while (!parked)
        usleep(200);
    return parked;
}

int main(int argc, char **argv)
{
    alarm(3600);
    for (omp_lock_t &lock : locks)
        omp_init_lock(&lock);
    for (auto &cell : cells)
        omp_init_lock(&cell.lock);
#pragma omp parallel num_threads(1)
    sink = 0;
    if (argc == 2 && strcmp(argv[1], "park") == 0) {
        for (const auto &each : cases) {
            int holder = start(each.run, true);
            printf("CASE %s %d %d %d\n", each.name, start(each.run, false), holder, parked_line);
        }
        ready();
        pause();
    } else if (argc == 2 && strcmp(argv[1], "step") == 0) {
        for (const auto &each : cases)
            for (int n = 0; n < 5; n++)
                STEP_THROUGH(each.run(n));
    } else if (argc == 3 && strcmp(argv[1], "run") == 0) {
        ready();
#pragma omp parallel num_threads(atoi(argv[2]))
        for (unsigned seed = gettid();;)
            cases[gettid() % (sizeof cases / sizeof *cases)].run(rand_r(&seed) % 12);
    } else {
        return 2;
    }
}
