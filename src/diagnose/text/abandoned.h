/* SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_TEXT_ABANDONED_H
#define DIAGNOSE_TEXT_ABANDONED_H

#include "say.h"

void word_region_abandoned(struct wording *wording, const struct finding *finding);

#endif
