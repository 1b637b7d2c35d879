/* How a reader of registers knows a thread that gompd-run.so has parked, and a reader of
   stacks a handler that it has moved.
   SPDX-License-Identifier: MIT */
#ifndef AGENT_CRASH_PARKED_H
#define AGENT_CRASH_PARKED_H

#include <stdint.h>

/* Such a thread sleeps in a system call that ignores its last two arguments.  The sixth is this
   mark, cut to the width of a register, and the fifth is the address of a ucontext_t with the
   registers that the thread had before.  Core files hold them too, so neither may change. */
#define PARKED_MARK UINT64_C(0x676f6d7070726b64)

enum { PARKED_CONTEXT_ARGUMENT = 4, PARKED_MARK_ARGUMENT = 5 };

/* Lies on a thread's stack while a handler runs there whose callers are on the spare stack. */
#define MOVED_HANDLER_MARK UINT64_C(0x676f6d706d6f7664)

#endif
