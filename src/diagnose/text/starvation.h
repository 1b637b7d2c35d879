/* SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_TEXT_STARVATION_H
#define DIAGNOSE_TEXT_STARVATION_H

#include "say.h"

void word_tasks_starved(struct wording *wording, const struct finding *finding);

#endif
