/* Writes a profile where and how the options say.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_PROFILE_RESULT_H
#define OMPSTACK_PROFILE_RESULT_H

#include "subjects.h"

/* Some of the subjects belong in it.  Complains and gives false if it could not all be written as
   asked; what cannot go to its file goes to standard output, so as not to be lost. */
bool result_write(const struct subjects *subjects);

#endif
