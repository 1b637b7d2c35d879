/* The limits around a process, named only where one can explain what has happened.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_TEXT_LIMITS_H
#define DIAGNOSE_TEXT_LIMITS_H

#include "say.h"

/* What the process was refused. */
struct shortage {
    bool of_threads;
    int64_t bytes; /* that it asked for; 0 if not known */
};

/* Shows a line for each limit that is known to have been in the way.  Gives the names of the
   settings that raise them, such as "`ulimit -d`", or NULL for none. */
const char *show_limits_hit(struct wording *wording, struct shortage shortage);
/* The last resort for a thread that could not be made. */
void show_full_cgroup(struct wording *wording);
/* Those that can explain the fatal signal or the failing exit of `thread`, which may be NULL. */
void show_limits_of_crash(struct wording *wording, const struct report_thread *thread);
/* Those that can end one thread of a process. */
void show_limits_of_missing_thread(struct wording *wording);
bool has_seccomp(const struct report *report);

#endif
