/* Words for barriers, tasks and other waits that do not end.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_TEXT_HANGS_H
#define DIAGNOSE_TEXT_HANGS_H

#include "say.h"

void word_barrier_mismatch(struct wording *wording, const struct finding *finding);
void word_task_never_completes(struct wording *wording, const struct finding *finding);
void word_blocked_forever(struct wording *wording, const struct finding *finding);
void word_outside_release(struct wording *wording, const struct finding *finding);

/* Rewords a finished diagnosis, if it is of a stall that no second look has confirmed. */
void word_unconfirmed_stall(struct report *report);

/* Who might end the stall of an outside-release: "LWP 4711", "a signal handler (SIGUSR1)". */
const char *say_releaser(struct report *report, const struct finding *finding);

#endif
