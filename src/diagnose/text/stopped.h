/* SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_TEXT_STOPPED_H
#define DIAGNOSE_TEXT_STOPPED_H

#include "say.h"

void word_process_stopped(struct wording *wording, const struct finding *finding);

#endif
