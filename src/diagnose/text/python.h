/* What findings say of Python.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_TEXT_PYTHON_H
#define DIAGNOSE_TEXT_PYTHON_H

#include "say.h"

/* After a finding has been worded: adds the user's Python line to one about a hang, and words a
   cycle through the GIL in its own terms. */
void word_python(struct wording *wording, const struct finding *finding);

#endif
