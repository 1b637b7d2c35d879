/* The way to ompstack.
   SPDX-License-Identifier: MIT */
#ifndef AGENT_CRASH_WATCHER_H
#define AGENT_CRASH_WATCHER_H

#include <ucontext.h>

#include "notice.h"

/* Whether the environment names one. */
bool watcher_find(void);
bool watcher_wants_sigterm(void);

/* Sends `notice` and waits until ompstack has done with it, or has gone.  Meanwhile the thread is
   shown with the registers in `context`.  Safe in a handler. */
void watcher_tell(struct notice notice, const ucontext_t *context);
/* The same for a kind of notice that is not waited for. */
void watcher_mention(enum notice_kind kind);

#endif
