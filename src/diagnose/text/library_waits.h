/* Words for waits in the C, C++ and Fortran libraries.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_TEXT_LIBRARY_WAITS_H
#define DIAGNOSE_TEXT_LIBRARY_WAITS_H

#include "say.h"

void word_recursive_io(struct wording *wording, const struct finding *finding);
void word_blocked_in_handler(struct wording *wording, const struct finding *finding);

/* Says how many hold the first read-write lock that one of these waiters is kept from by
   readers. */
void show_readers(struct wording *wording, const threads_t *threads);
/* For the first of these threads whose kind of wait calls for a remedy of its own; else NULL. */
const char *library_remedy(const threads_t *threads);

#endif
