// Locks on the heap, each held for ever and awaited by one thread.  The program prints each one's
// address with the name that it should get, or with "-" if it must get none.
#include <omp.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace sim
{

struct Guard {
    explicit Guard(omp_lock_t &wanted) : lock(wanted)
    {
        omp_set_lock(&lock);
    }
    ~Guard()
    {
        omp_unset_lock(&lock);
    }
    omp_lock_t &lock;
};

struct Cell {
    double mass[5];
    omp_lock_t lock;
};

struct Row {
    ~Row()
    {
        asm volatile("");
    }
    std::array<omp_lock_t, 3> locks;
};

struct Node {
    Node *next;
    std::mutex mutex;
    char payload[64];
};

struct Grid {
    std::vector<omp_lock_t> locks;
    std::vector<std::vector<Cell>> cells;
    std::unique_ptr<Cell> corner;
    std::unique_ptr<std::mutex[]> mutexes;
    std::shared_ptr<Node> head;
    Row *rows;
    omp_lock_t *few;
};

} // namespace sim

// The search must get past this, though it has room for the vector's name and for no subscript.
#define FOUR_TIMES(word) word##word##word##word
#define DAMAGED FOUR_TIMES(a_damaged_vector_whose_elements_have_names_too_long_to_be_shown)
static std::vector<sim::Node> DAMAGED;
// This one starts at a block, and seems to run on over the locks that lie past it.
static std::vector<omp_lock_t> garbage;

template <typename T> static void damage(std::vector<T> &vector, uintptr_t start, size_t count)
{
    const uintptr_t bounds[] = {start, start + count * sizeof(T), start + count * sizeof(T)};
    memcpy(static_cast<void *>(&vector), bounds, sizeof bounds);
}

static omp_lock_t *table;
static volatile int progress;
static std::vector<std::function<void()>> waits;

__attribute__((noinline)) static void move(omp_lock_t *lock)
{
    sim::Guard guard(*lock); // waits
    progress++;
}

static void hold(const char *name, omp_lock_t &lock)
{
    omp_init_lock(&lock);
    omp_set_lock(&lock);
    printf("LOCK %p %s\n", static_cast<void *>(&lock), name);
    waits.emplace_back([&lock] { move(&lock); });
}

static void hold(const char *name, std::mutex &mutex)
{
    mutex.lock();
    printf("LOCK %p %s\n", static_cast<void *>(&mutex), name);
    waits.emplace_back([&mutex] {
        std::lock_guard<std::mutex> guard(mutex); // waits for a mutex
        progress++;
    });
}

// Only the variables of those who wait lead to these, under one name.  They lie just past a block
// that a variable does lead to.
__attribute__((noinline)) static void hold_strays(omp_lock_t *&few)
{
    few = static_cast<omp_lock_t *>(calloc(1000, sizeof *few));
    for (int i = 0; i < 2; i++)
        hold("-", *static_cast<omp_lock_t *>(calloc(1000, sizeof *few)));
}

int main()
{
    alarm(300);
    sim::Grid grid;
    asm volatile("" : : "r"(&grid) : "memory");
    grid.locks.resize(8);
    grid.cells.resize(3, std::vector<sim::Cell>(4));
    grid.corner = std::make_unique<sim::Cell>();
    grid.mutexes = std::make_unique<std::mutex[]>(5);
    grid.head = std::make_shared<sim::Node>();
    grid.head->next = new sim::Node();
    grid.head->next->next = grid.head.get();
    grid.rows = new sim::Row[4];
    table = static_cast<omp_lock_t *>(calloc(100000, sizeof *table));

    hold("grid.locks[5]", grid.locks[5]);
    hold("grid.cells[2][1].lock", grid.cells[2][1].lock);
    hold("grid.corner->lock", grid.corner->lock);
    hold("grid.mutexes[3]", grid.mutexes[3]);
    hold("grid.head->next->mutex", grid.head->next->mutex);
    hold("grid.rows[3].locks[2]", grid.rows[3].locks[2]);
    hold("table[99999]", table[99999]);
    hold_strays(grid.few);
    damage(DAMAGED, sizeof(sim::Node), SIZE_MAX >> 12);
    damage(garbage, reinterpret_cast<uintptr_t>(grid.few), 4000);
    printf("READY %d\n", getpid());
    fflush(stdout);
#pragma omp parallel num_threads(waits.size() + 1)
    if (omp_get_thread_num() > 0)
        waits[omp_get_thread_num() - 1]();
    return progress;
}
