/* Words for threads that keep their team waiting.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_TEXT_STRAGGLERS_H
#define DIAGNOSE_TEXT_STRAGGLERS_H

#include "say.h"

void word_straggler(struct wording *wording, const struct finding *finding);

#endif
