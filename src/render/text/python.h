/* Python in the text: folding the frames that are not the user's, and threads' names.
   SPDX-License-Identifier: MIT */
#ifndef RENDER_TEXT_PYTHON_H
#define RENDER_TEXT_PYTHON_H

#include "render/common/describe.h"

/* Fills `folded` with the first `count` rows of `stack`, of which each run that only leads to or
   from the user's code becomes one. */
void python_fold(struct stack *folded, const struct stack *stack, size_t count);

/* " in _pytest, pluggy and runpy", for a row that stands for such a run. */
void python_describe_fold(struct writer *out, const struct row *fold);

/* The Python names of a group of threads, by their indices.  False if it adds nothing. */
bool python_describe_names(struct writer *out, const struct report *report,
                           const numbers_t *threads);

#endif
