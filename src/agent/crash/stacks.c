/* SPDX-License-Identifier: MIT */
#include "stacks.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "openmp.h"
#include "preload.h"

enum {
    MAPPING_SIZE = 64 << 10, /* besides a guard page; address space only, until a signal comes */
    /* No program would choose this size, so it tells a spare stack from any other. */
    SPARE_SIZE = MAPPING_SIZE - 208,
    /* Under a limit on address space, a thread with less gets none: it would cost too much. */
    LEAST_STACK_UNDER_LIMIT = 64 * MAPPING_SIZE,
    /* Each takes two of the 65,530 mappings that a process may have. */
    SPARE_LIMIT = 1024
};

/* These runtimes give threads alternate stacks of their own, without asking the C library. */
extern void asan_mark(void) __asm__("__asan_init") __attribute__((weak, visibility("default")));
extern void go_mark(void) __asm__("_cgo_topofstack") __attribute__((weak, visibility("default")));

/* Lies just above the stack. */
struct spare {
    void *(*routine)(void *);
    void *argument;
};

static pthread_key_t spare_key;
static bool is_enabled;
static int spare_count;

bool stacks_is_spare(const stack_t *stack)
{
    return stack->ss_size == SPARE_SIZE;
}

static char *bottom_of(struct spare *spare)
{
    return (char *)spare - SPARE_SIZE;
}

static struct spare *map_spare(void)
{
    size_t guard = (size_t)getpagesize();
    if (__atomic_load_n(&spare_count, __ATOMIC_RELAXED) >= SPARE_LIMIT)
        return NULL;
    char *memory = mmap(NULL, guard + MAPPING_SIZE, PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    if (mprotect(memory + guard, MAPPING_SIZE, PROT_READ | PROT_WRITE) != 0) {
        munmap(memory, guard + MAPPING_SIZE);
        return NULL;
    }
    __atomic_add_fetch(&spare_count, 1, __ATOMIC_RELAXED);
    return (struct spare *)(memory + guard + SPARE_SIZE);
}

static void unmap_spare(struct spare *spare)
{
    size_t guard = (size_t)getpagesize();
    munmap(bottom_of(spare) - guard, guard + MAPPING_SIZE);
    __atomic_sub_fetch(&spare_count, 1, __ATOMIC_RELAXED);
}

static int swap_stack(const stack_t *stack, stack_t *old)
{
    return (int)syscall(SYS_sigaltstack, stack, old);
}

static void drop_spare(void *spare)
{
    stack_t current;
    if (swap_stack(NULL, &current) == 0 && stacks_is_spare(&current)
        && swap_stack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) != 0)
        return; /* the thread is ending while on it */
    unmap_spare(spare);
}

static void use_spare(struct spare *spare)
{
    stack_t current;
    if (pthread_setspecific(spare_key, spare) != 0)
        unmap_spare(spare);
    else if (swap_stack(NULL, &current) == 0 && current.ss_flags & SS_DISABLE)
        swap_stack(&(stack_t){.ss_sp = bottom_of(spare), .ss_size = SPARE_SIZE}, NULL);
}

static void give_caller_a_spare(void)
{
    struct spare *spare = pthread_getspecific(spare_key) ? NULL : map_spare();
    if (spare)
        use_spare(spare);
}

void stacks_start(void)
{
    is_enabled = !asan_mark && !go_mark && pthread_key_create(&spare_key, drop_spare) == 0;
    if (is_enabled && openmp_is_loaded())
        give_caller_a_spare();
}

static bool can_afford_spare(const pthread_attr_t *attributes)
{
    struct rlimit space;
    struct rlimit data;
    if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur == RLIM_INFINITY
        && getrlimit(RLIMIT_DATA, &data) == 0 && data.rlim_cur == RLIM_INFINITY)
        return true;
    pthread_attr_t defaults;
    size_t size = 0;
    pthread_attr_init(&defaults);
    pthread_attr_getstacksize(attributes ? attributes : &defaults, &size);
    pthread_attr_destroy(&defaults);
    return size >= LEAST_STACK_UNDER_LIMIT;
}

/* The tail call leaves no frame of this library's on the thread's stack. */
static void *start_thread(void *data)
{
    void *(*routine)(void *) = ((struct spare *)data)->routine;
    void *argument = ((struct spare *)data)->argument;
    use_spare(data);
    return routine(argument);
}

EXPORT int pthread_create(pthread_t *restrict thread, const pthread_attr_t *restrict attr,
                          void *(*routine)(void *), void *restrict arg)
{
    __typeof__(&pthread_create) create = overridden()->pthread_create;
    if (!is_enabled || !openmp_is_loaded() || !can_afford_spare(attr))
        return create(thread, attr, routine, arg);

    int saved_errno = errno;
    /* The thread that starts a team may be older than a libgomp that came by dlopen. */
    if (openmp_is_runtime_code(__builtin_return_address(0)))
        give_caller_a_spare();
    struct spare *spare = map_spare();
    errno = saved_errno;
    if (!spare)
        return create(thread, attr, routine, arg);
    *spare = (struct spare){routine, arg};
    if (create(thread, attr, start_thread, spare) == 0)
        return 0;
    unmap_spare(spare); /* which may have taken the last of something */
    return create(thread, attr, routine, arg);
}
