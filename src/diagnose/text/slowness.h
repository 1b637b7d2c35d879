/* Words for findings that are not hangs.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_TEXT_SLOWNESS_H
#define DIAGNOSE_TEXT_SLOWNESS_H

#include "say.h"

void word_multiple_runtimes(struct wording *wording, const struct finding *finding);
void word_busy_loop(struct wording *wording, const struct finding *finding);
void word_serialized_region(struct wording *wording, const struct finding *finding);
void word_idle_spinning(struct wording *wording, const struct finding *finding);
void word_contention(struct wording *wording, const struct finding *finding);

#endif
