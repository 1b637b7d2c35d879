/* Noticing that a thread leaves its place without returning.  This only keeps the records true:
   the agent is safe without it, as under __builtin_longjmp or a coroutine library's own switch. */
#include <unwind.h>

#include "jumps.h"

#include "frames.h"

/* Each takes at most two arguments, which are pointers or integers. */
#define EACH_JUMP(each)                                                                            \
    each(longjmp) each(_longjmp) each(siglongjmp) each(__longjmp_chk) each(setcontext)             \
        each(swapcontext)

typedef int (*jump_t)(void *, void *);

#define DECLARE(name) static jump_t next_##name;
EACH_JUMP(DECLARE)

static jump_t find_next(const struct loaded *loaded, const char *name)
{
    const struct loaded_file *file = loaded_at(loaded, &agent_process);
    while (++file < loaded->files + loaded->count) {
        jump_t found = loaded_find(file, name, NULL);
        if (found)
            return found;
    }
    return NULL;
}

/* Ahead of time, since a signal handler may be the first to jump. */
void agent_find_jumps(struct loaded *loaded, void *unused)
{
    (void)unused;
#define FIND(name) __atomic_store_n(&next_##name, find_next(loaded, #name), __ATOMIC_RELAXED);
    EACH_JUMP(FIND)
}

static jump_t prepare_jump(jump_t *next, const char *name)
{
    agent_doubt_frames();
    if (!__atomic_load_n(next, __ATOMIC_RELAXED))
        loaded_visit(agent_find_jumps, NULL);
    jump_t found = __atomic_load_n(next, __ATOMIC_RELAXED);
    if (!found)
        agent_fail("no library after the agent defines", name);
    return found;
}

#define DEFINE(name)                                                                               \
    EXPORT int jump_##name(void *first, void *second) __asm__(#name);                              \
    int jump_##name(void *first, void *second)                                                     \
    {                                                                                              \
        return prepare_jump(&next_##name, #name)(first, second);                                   \
    }
EACH_JUMP(DEFINE)

/* See NOTICE_UNWINDING.  The unwinder's other arguments are not needed. */
__attribute__((used, visibility("hidden"))) int agent_personality(int version, int actions);

int agent_personality(int version, int actions)
{
    (void)version;
    if (actions & _UA_CLEANUP_PHASE)
        agent_doubt_frames();
    return _URC_CONTINUE_UNWIND;
}
