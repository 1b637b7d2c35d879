/* Creating tasks and target regions, and waiting for them. */
#include "wrapper.h"

typedef void (*copier_t)(void *, void *);

#define CREATE_TASKS(name, kind, site, cfa, ...)                                                   \
    RESOLVE_AT(name, body, (body, __VA_ARGS__), site, cfa);                                        \
    ENTER_AT(kind, NULL, site, cfa);                                                               \
    agent_event(gompd_event_task_create, body, site);                                              \
    real(agent_process.skips_tasks ? body : agent_thunk(FRAME_TASK, runtime, body, site),          \
         __VA_ARGS__)

/* A program from an older GCC passes fewer arguments; `flags` then says not to use the rest. */
#define TASK_PARAMETERS                                                                            \
    agent_body_t body, void *data, copier_t copy, long size, long alignment, bool deferrable,      \
        unsigned flags, void **depend, int priority, void *detach
#define TASK_ARGUMENTS data, copy, size, alignment, deferrable, flags, depend, priority, detach

WRAPPER(void, GOMP_task, (TASK_PARAMETERS));

OUT_OF_LINE static void create_task(TASK_PARAMETERS, const void *site, const void *cfa)
{
    CREATE_TASKS(GOMP_task, FRAME_CREATE_TASK, site, cfa, TASK_ARGUMENTS);
}

/* Two of libgomp's `flags`: only a call with one of them can wait. */
#define TASK_HAS_DEPENDENCES (1 << 3)
#define TASK_IS_DETACHED (1 << 13)
#define TASK_MAY_WAIT (TASK_HAS_DEPENDENCES | TASK_IS_DETACHED)

/* libgomp's GOMP_task, once this thread has found that tasks are not recorded. */
__attribute__((used)) static THREAD_LOCAL void *task_shortcut;

#if defined __x86_64__ && defined __LP64__
#define QUOTE(text) #text
#define EXPAND_AND_QUOTE(macro) QUOTE(macro)

/* GCC saves six registers and copies the arguments on the stack before it tests anything, which
   adds a third to an empty task.  So the wrapper takes the shortcut itself, or jumps to the
   rest. */
// clang-format off
__asm__(".pushsection .text\n"
        ".p2align 4\n"
        ".globl wrap_GOMP_task\n"
        ".type wrap_GOMP_task, @function\n"
        "wrap_GOMP_task:\n"
        "    .cfi_startproc\n"
        "    endbr64\n"
        "    movq task_shortcut@gottpoff(%rip), %rax\n"
        "    movq %fs:(%rax), %rax\n"
        "    testq %rax, %rax\n"
        "    jz enter_task\n"
        "    testl $" EXPAND_AND_QUOTE(TASK_MAY_WAIT) ", 8(%rsp)\n" /* `flags` */
        "    jnz enter_task\n"
        "    jmp *%rax\n"
        "    .cfi_endproc\n"
        ".size wrap_GOMP_task, . - wrap_GOMP_task\n"
        ".popsection");
// clang-format on

__attribute__((used)) static void enter_task(TASK_PARAMETERS)
#else
WRAPPER(void, GOMP_task, (TASK_PARAMETERS))
#endif
{
    struct agent_runtime *runtime = agent_self.direct;
    if (UNLIKELY(!runtime))
        return create_task(body, TASK_ARGUMENTS, SITE, CFA);
    if (agent_process.skips_tasks && !(flags & TASK_MAY_WAIT)) {
        task_shortcut = runtime->entry[E_GOMP_task];
        return REAL(runtime, GOMP_task)(body, TASK_ARGUMENTS);
    }
    uint32_t index = agent_thunk_hash(body, SITE);
    if (UNLIKELY(!agent_thunk_matches(index, runtime, body, SITE))
        || agent_armed(1u << gompd_event_task_create))
        return create_task(body, TASK_ARGUMENTS, SITE, CFA);
    ENTER(FRAME_CREATE_TASK, NULL);
    REAL(runtime, GOMP_task)(agent_thunks[index], TASK_ARGUMENTS);
}

#define TASKLOOP_WRAPPER(name, index)                                                              \
    WRAPPER(void, name,                                                                            \
            (agent_body_t body, void *data, copier_t copy, long size, long alignment,              \
             unsigned flags, unsigned long tasks, int priority, index start, index end,            \
             index step))                                                                          \
    {                                                                                              \
        CREATE_TASKS(name, FRAME_TASKLOOP, SITE, CFA, data, copy, size, alignment, flags, tasks,   \
                     priority, start, end, step);                                                  \
    }

TASKLOOP_WRAPPER(GOMP_taskloop, long)
TASKLOOP_WRAPPER(GOMP_taskloop_ull, ull)

#define TASKWAIT_WRAPPER(name, kind, parameters, arguments)                                        \
    WRAPPER(void, name, parameters)                                                                \
    {                                                                                              \
        RESOLVE(name, NULL, arguments);                                                            \
        {                                                                                          \
            ENTER(kind, NULL);                                                                     \
            agent_event(gompd_event_taskwait_enter, NULL, SITE);                                   \
            real arguments;                                                                        \
        }                                                                                          \
        agent_event(gompd_event_taskwait_exit, NULL, SITE);                                        \
    }

TASKWAIT_WRAPPER(GOMP_taskwait, FRAME_TASKWAIT, (void), ())
TASKWAIT_WRAPPER(GOMP_taskwait_depend, FRAME_TASKWAIT_DEPEND, (void **depend), (depend))
RECORDING_WRAPPER(void, GOMP_taskgroup_start, FRAME_OVERHEAD, (void), ())
RECORDING_WRAPPER(void, GOMP_taskgroup_end, FRAME_TASKGROUP, (void), ())

/* This directive's task must not get a thunk.  libgomp knows it by its body, and completes it along
   with its last predecessor.  With another body it is queued, and no thread may be woken for it. */
RECORDING_WRAPPER(void, GOMP_taskwait_depend_nowait, FRAME_CREATE_TASK, (void **depend), (depend))

/* ---- Target ---- */

enum { DEVICE_HOST_FALLBACK = -2 };

/* libgomp finds a device's code by the host function's address, so a thunk can stand in only
   where the region is sure to run on the host. */
static agent_body_t target_body(struct agent_runtime *runtime, int device, agent_body_t body,
                                const void *site)
{
    bool is_on_host = device == DEVICE_HOST_FALLBACK || runtime->get_num_devices() == 0;
    agent_body_t given = is_on_host ? agent_thunk(FRAME_TARGET, runtime, body, site) : body;
    if (given == body)
        agent_set_once(&agent_process.misses_targets);
    return given;
}

#define TARGET_WRAPPER(name, parameters, ...)                                                      \
    WRAPPER(void, name, parameters)                                                                \
    {                                                                                              \
        RESOLVE(name, body, (device, body, __VA_ARGS__));                                          \
        ENTER(FRAME_TARGET_CALL, NULL);                                                            \
        real(device, target_body(runtime, device, body, SITE), __VA_ARGS__);                       \
    }

TARGET_WRAPPER(GOMP_target,
               (int device, agent_body_t body, const void *unused, size_t count, void **addresses,
                size_t *sizes, unsigned char *kinds),
               unused, count, addresses, sizes, kinds)
TARGET_WRAPPER(GOMP_target_ext,
               (int device, agent_body_t body, size_t count, void **addresses, size_t *sizes,
                unsigned short *kinds, unsigned flags, void **depend, void **arguments),
               count, addresses, sizes, kinds, flags, depend, arguments)

#define TARGET_DATA_WRAPPER(name, kind)                                                            \
    RECORDING_WRAPPER(void, name, kind,                                                            \
                      (int device, size_t count, void **addresses, size_t *sizes,                  \
                       unsigned short *kinds, unsigned flags, void **depend),                      \
                      (device, count, addresses, sizes, kinds, flags, depend))

TARGET_DATA_WRAPPER(GOMP_target_update_ext, FRAME_TARGET_UPDATE)
TARGET_DATA_WRAPPER(GOMP_target_enter_exit_data, FRAME_TARGET_MAP)
