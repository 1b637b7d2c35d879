/* Words for the causes of a crash.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_TEXT_CRASHES_H
#define DIAGNOSE_TEXT_CRASHES_H

#include "say.h"

void word_stack_overflow(struct wording *wording, const struct finding *finding);
void word_exception_in_region(struct wording *wording, const struct finding *finding);
void word_runtime_unloaded(struct wording *wording, const struct finding *finding);

#endif
