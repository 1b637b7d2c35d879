/* The id that a user has is often that of a parent, whose children are the stuck ones.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_COMMON_DESCENDANTS_H
#define OMPSTACK_COMMON_DESCENDANTS_H

#include "options.h"
#include "report/report.h"
#include "util/failure.h"

/* Adds the descendants that use OpenMP or MPI to a live process's report, and diagnoses it again
   if there are any.  None is stopped.  Those among the options' operands are left out. */
void descendants_add(struct report *report, const struct options *options);

/* Rewords the failure of a process that has no runtime, if a descendant has one. */
void descendants_explain(pid_t pid, const struct options *options, struct failure *failure);
/* For when they get reports of their own: only keeps an idle parent's from ruling OpenMP out. */
void descendants_list(struct report *report);

#endif
