/* Words for waits in the C, C++ and Fortran libraries.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_TEXT_LIBRARY_WAITS_H
#define DIAGNOSE_TEXT_LIBRARY_WAITS_H

#include "say.h"

void word_recursive_io(struct wording *wording, const struct finding *finding);
void word_blocked_in_handler(struct wording *wording, const struct finding *finding);

/* For the first of these threads whose kind of wait calls for a remedy of its own; else NULL. */
const char *library_remedy(const threads_t *threads);

#endif
