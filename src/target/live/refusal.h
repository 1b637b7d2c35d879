/* Says why the kernel refused access to a process, and what would help.
   SPDX-License-Identifier: MIT */
#ifndef TARGET_LIVE_REFUSAL_H
#define TARGET_LIVE_REFUSAL_H

#include <sys/types.h>

#include "util/failure.h"

/* Both return false.  `error` is the errno of the call that failed for thread `lwp`. */
bool refusal_explain(pid_t pid, pid_t lwp, int error, struct failure *failure);
bool refusal_ended(pid_t pid, struct failure *failure);

/* Each is true, or explains why not. */
bool refusal_check_untraced(pid_t pid, struct failure *failure);
bool refusal_check_alive(pid_t pid, struct failure *failure);

#endif
