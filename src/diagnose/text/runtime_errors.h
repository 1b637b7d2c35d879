/* Words for libgomp's own fatal errors.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_TEXT_RUNTIME_ERRORS_H
#define DIAGNOSE_TEXT_RUNTIME_ERRORS_H

#include "say.h"

void word_runtime_error(struct wording *wording, const struct finding *finding);

#endif
