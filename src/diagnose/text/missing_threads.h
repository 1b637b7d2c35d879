/* Words for threads that a fork left behind, or that have ended.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_TEXT_MISSING_THREADS_H
#define DIAGNOSE_TEXT_MISSING_THREADS_H

#include "say.h"

void word_fork_after_parallel(struct wording *wording, const struct finding *finding);
void word_missing_thread(struct wording *wording, const struct finding *finding);

#endif
