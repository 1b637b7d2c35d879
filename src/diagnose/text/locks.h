/* Words for cycles of waits, and for locks that nobody will release.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_TEXT_LOCKS_H
#define DIAGNOSE_TEXT_LOCKS_H

#include "say.h"

void word_wait_cycle(struct wording *wording, const struct finding *finding);
void word_lock_never_released(struct wording *wording, const struct finding *finding);
/* A line for each lock that the threads await, and whose holder is known. */
void show_holders(struct wording *wording, const threads_t *threads);

#endif
