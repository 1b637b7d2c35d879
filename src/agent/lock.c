/* Locks, critical sections and atomics.  A lock is listed as held from just after it is taken to
   just before it is released, so two threads never list it at once. */
#include "wrapper.h"

uint8_t agent_disowned[AGENT_DISOWNED_BYTES];

/* Locks are mostly released in reverse order. */
static inline struct agent_held *find_held(const void *lock, enum agent_frame_kind kind)
{
    struct agent_thread *record = &agent_self.record;
    for (uint32_t i = record->held_count; i-- > 0;)
        if (record->held[i].lock == lock && record->held[i].kind == kind)
            return &record->held[i];
    return NULL;
}

/* The count goes down first, and a debugger may find the last entry missing meanwhile. */
static void remove_within(struct agent_held *held, const struct agent_held *last)
{
    for (; held < last; held++) {
        held->lock = NULL;
        PUBLISH();
        *held =
            (struct agent_held){NULL, held[1].site, held[1].runtime, held[1].kind, held[1].depth};
        PUBLISH();
        held->lock = held[1].lock;
        PUBLISH();
    }
}

static inline void remove_held(struct agent_held *held)
{
    struct agent_held *last = &agent_self.record.held[--agent_self.record.held_count];
    PUBLISH();
    if (UNLIKELY(held != last))
        remove_within(held, last);
}

static uint8_t *disowned_byte(const void *lock, uint8_t *mask)
{
    uint32_t bit = agent_disowned_bit((uintptr_t)lock);
    *mask = 1u << (bit % 8);
    return &agent_disowned[bit / 8];
}

static bool is_disowned(const void *lock)
{
    uint8_t mask;
    const uint8_t *byte = disowned_byte(lock, &mask);
    return __atomic_load_n(byte, __ATOMIC_RELAXED) & mask;
}

__attribute__((cold)) static void disown(const void *lock)
{
    uint8_t mask;
    uint8_t *byte = disowned_byte(lock, &mask);
    if (!is_disowned(lock))
        __atomic_fetch_or(byte, mask, __ATOMIC_RELAXED);
}

static inline bool is_user_lock(enum agent_frame_kind kind)
{
    return kind == FRAME_LOCK || kind == FRAME_NEST_LOCK || kind == FRAME_FORTRAN_NEST_LOCK;
}

/* Drops an entry that would be withheld anyway. */
__attribute__((cold)) static bool make_room(void)
{
    struct agent_held *held = agent_self.record.held;
    for (size_t i = AGENT_MAX_HELD; i-- > 0;)
        if (is_user_lock(held[i].kind) && is_disowned(held[i].lock)) {
            remove_held(&held[i]);
            return true;
        }
    agent_set_once(&agent_process.locks_full);
    return false;
}

static inline void note_taken(const void *lock, enum agent_frame_kind kind,
                              struct agent_runtime *runtime, const void *site)
{
    struct agent_thread *record = &agent_self.record;
    bool nests = kind == FRAME_NEST_LOCK || kind == FRAME_FORTRAN_NEST_LOCK;
    struct agent_held *held = nests ? find_held(lock, kind) : NULL;
    if (held) {
        held->depth++;
    } else if (!UNLIKELY(record->held_count == AGENT_MAX_HELD) || make_room()) {
        uint32_t count = record->held_count;
        record->held[count] = (struct agent_held){lock, site, runtime, kind, 1};
        PUBLISH();
        record->held_count = count + 1;
    }
}

static inline void note_released(const void *lock, enum agent_frame_kind kind)
{
    struct agent_held *held = find_held(lock, kind);
    if (UNLIKELY(!held)) {
        if (is_user_lock(kind))
            disown(lock);
    } else if (kind != FRAME_LOCK && held->depth > 1) {
        held->depth--;
    } else {
        remove_held(held);
    }
}

/* ---- The common case: a simple lock that is free, and is released in reverse order ---- */

/* A call that does not wait needs no frame. */
static inline bool take_quickly(void *lock, const void *site)
{
    struct agent_runtime *runtime = agent_self.direct;
    uint32_t count = agent_self.record.held_count;
    if (UNLIKELY(!runtime || count == AGENT_MAX_HELD))
        return false;
    agent_self.record.held[count] = (struct agent_held){lock, site, runtime, FRAME_LOCK, 1};
    if (UNLIKELY(!runtime->try_lock(lock)))
        return false;
    agent_self.record.held_count++;
    return true;
}

static inline bool forget_quickly(const void *lock)
{
    uint32_t count = agent_self.record.held_count;
    if (UNLIKELY(!agent_self.direct || count == 0
                 || agent_self.record.held[count - 1].lock != lock))
        return false;
    agent_self.record.held_count = count - 1;
    return true;
}

/* ---- Locks.  Initializing one forgets a lock that was abandoned, held, at that address. ---- */

#define LOCK_WRAPPERS(suffix, kind)                                                                \
    WRAPPER(void, omp_set_##suffix, (void *lock));                                                 \
    WRAPPER(void, omp_unset_##suffix, (void *lock));                                               \
    WRAPPER(void, omp_init_##suffix, (void *lock))                                                 \
    {                                                                                              \
        RESOLVE(omp_init_##suffix, NULL, (lock));                                                  \
        struct agent_held *held = find_held(lock, kind);                                           \
        if (held)                                                                                  \
            remove_held(held);                                                                     \
        real(lock);                                                                                \
    }                                                                                              \
    OUT_OF_LINE static void set_##suffix(void *lock, const void *site, const void *cfa)            \
    {                                                                                              \
        RESOLVE_AT(omp_set_##suffix, NULL, (lock), site, cfa);                                     \
        struct agent_frame *frame = agent_push(kind, runtime, lock, site, cfa);                    \
        real(lock);                                                                                \
        agent_pop(frame);                                                                          \
        note_taken(lock, kind, runtime, site);                                                     \
    }                                                                                              \
    WRAPPER(void, omp_set_##suffix, (void *lock))                                                  \
    {                                                                                              \
        if ((kind) != FRAME_LOCK || !take_quickly(lock, SITE))                                     \
            set_##suffix(lock, SITE, CFA);                                                         \
    }                                                                                              \
    WRAPPER(int, omp_test_##suffix, (void *lock))                                                  \
    {                                                                                              \
        RESOLVE(omp_test_##suffix, NULL, (lock));                                                  \
        int taken = real(lock);                                                                    \
        if (taken)                                                                                 \
            note_taken(lock, kind, runtime, SITE);                                                 \
        return taken;                                                                              \
    }                                                                                              \
    OUT_OF_LINE static void unset_##suffix(void *lock, const void *site, const void *cfa)          \
    {                                                                                              \
        RESOLVE_AT(omp_unset_##suffix, NULL, (lock), site, cfa);                                   \
        note_released(lock, kind);                                                                 \
        real(lock);                                                                                \
    }                                                                                              \
    WRAPPER(void, omp_unset_##suffix, (void *lock))                                                \
    {                                                                                              \
        if ((kind) == FRAME_LOCK && forget_quickly(lock))                                          \
            REAL(agent_self.direct, omp_unset_##suffix)(lock);                                     \
        else                                                                                       \
            unset_##suffix(lock, SITE, CFA);                                                       \
    }

LOCK_WRAPPERS(lock, FRAME_LOCK)
LOCK_WRAPPERS(lock_, FRAME_LOCK)
LOCK_WRAPPERS(nest_lock, FRAME_NEST_LOCK)
LOCK_WRAPPERS(nest_lock_, FRAME_FORTRAN_NEST_LOCK)

/* ---- Critical sections and atomics ---- */

#define SECTION_WRAPPERS(prefix, kind, construct, lock, object, parameters, arguments)             \
    WRAPPER(void, prefix##_start, parameters)                                                      \
    {                                                                                              \
        RESOLVE(prefix##_start, NULL, arguments);                                                  \
        {                                                                                          \
            ENTER(kind, lock);                                                                     \
            agent_event(gompd_event_##construct##_begin, object, SITE);                            \
            real arguments;                                                                        \
        }                                                                                          \
        note_taken(lock, kind, runtime, SITE);                                                     \
        if ((kind) != FRAME_ATOMIC)                                                                \
            agent_event(gompd_event_critical_enter, object, SITE);                                 \
    }                                                                                              \
    WRAPPER(void, prefix##_end, parameters)                                                        \
    {                                                                                              \
        RESOLVE(prefix##_end, NULL, arguments);                                                    \
        note_released(lock, kind);                                                                 \
        real arguments;                                                                            \
        agent_event(gompd_event_##construct##_exit, object, SITE);                                 \
    }

SECTION_WRAPPERS(GOMP_critical_name, FRAME_NAMED_CRITICAL, critical, name, name, (void **name),
                 (name))
SECTION_WRAPPERS(GOMP_critical, FRAME_CRITICAL, critical, runtime, NULL, (void), ())
SECTION_WRAPPERS(GOMP_atomic, FRAME_ATOMIC, atomic, runtime, NULL, (void), ())
