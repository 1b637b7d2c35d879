/* The pieces from which a wrapper is written:

       WRAPPER(void, GOMP_taskwait, (void))
       {
           RESOLVE(GOMP_taskwait, NULL, ());
           ENTER(FRAME_TASKWAIT, NULL);
           real();
       } */
#ifndef GOMPD_AGENT_WRAPPER_H
#define GOMPD_AGENT_WRAPPER_H

#include "frames.h"

typedef unsigned long long ull;

/* The assembler drops those that this file does not define. */
#define ENTRY(name, version, pairing) __asm__(".symver wrap_" #name ", " #name "@" version);
#include "entries.def"
#undef ENTRY

#define WRAPPER(type, name, parameters) EXPORT type wrap_##name parameters

#define SITE __builtin_return_address(0)
#define CFA __builtin_dwarf_cfa()

/* For the rare cases of a wrapper whose common case must save no registers. */
#define OUT_OF_LINE __attribute__((noinline))

#define REAL(runtime, name) ((__typeof__(&wrap_##name))(runtime)->entry[E_##name])

/* Declares `runtime` and its function `real`.  If the runtime is not recorded, passes the call on
   with `arguments` and returns. */
#define RESOLVE(name, body, arguments) RESOLVE_AT(name, body, arguments, SITE, CFA)
#define RESOLVE_AT(name, body, arguments, site, cfa)                                               \
    struct agent_runtime *runtime = agent_self.direct;                                             \
    if (UNLIKELY(!runtime || !runtime->entry[E_##name])) {                                         \
        runtime = agent_resolve(E_##name, body, site, cfa);                                        \
        if (!runtime->recorded)                                                                    \
            return REAL(runtime, name) arguments; /* NOLINT(bugprone-macro-parentheses) */         \
    }                                                                                              \
    __typeof__(&wrap_##name) real = REAL(runtime, name)

static inline void leave_frame(struct agent_frame *const *frame)
{
    agent_pop(*frame);
}

/* Records the call, to the end of the block. */
#define ENTER(kind, object) ENTER_AT(kind, object, SITE, CFA)
#define ENTER_AT(kind, object, site, cfa)                                                          \
    struct agent_frame *frame __attribute__((cleanup(leave_frame), unused)) =                      \
        agent_push(kind, runtime, object, site, cfa)

/* A wrapper that only records the call. */
#define RECORDING_WRAPPER(type, name, kind, parameters, arguments)                                 \
    WRAPPER(type, name, parameters)                                                                \
    {                                                                                              \
        RESOLVE(name, NULL, arguments);                                                            \
        ENTER(kind, NULL);                                                                         \
        return real arguments;                                                                     \
    }

#endif
