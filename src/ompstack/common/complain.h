/* Messages on standard error.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_COMMON_COMPLAIN_H
#define OMPSTACK_COMMON_COMPLAIN_H

/* Writes "ompstack: ..." and a newline, with control characters and invalid bytes escaped. */
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
