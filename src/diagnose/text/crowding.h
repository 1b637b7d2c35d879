/* Words for too many threads.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_TEXT_CROWDING_H
#define DIAGNOSE_TEXT_CROWDING_H

#include "say.h"

void word_shared_cpu(struct wording *wording, const struct finding *finding);
void word_oversubscribed(struct wording *wording, const struct finding *finding);
void word_cpu_quota(struct wording *wording, const struct finding *finding);
void word_many_pools(struct wording *wording, const struct finding *finding);

#endif
