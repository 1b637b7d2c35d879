/* The crashes that OpenMP has a hand in.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_RULES_CRASHES_H
#define DIAGNOSE_RULES_CRASHES_H

#include "finding.h"

void find_crash_causes(struct diagnosis *diagnosis);

/* The thread whose own doing the fatal signal is; NULL if it may have come from outside. */
const struct report_thread *crash_culprit(const struct report *report);
/* The index of the thread's frame that the signal first struck; 0 for any other thread. */
size_t crash_first_frame(const struct report *report, const struct report_thread *thread);
/* The one whose failing exit is reported, or one that is inside exit during a fault; or NULL. */
const struct report_thread *crash_exiting_thread(const struct report *report);
/* Whether it is in a parallel region or a task, of any runtime. */
bool crash_is_in_construct(const struct report *report, const struct report_thread *thread);
/* Whether the fault is at a null pointer, or at a member or element of what that points to. */
bool crash_is_near_null(const struct report *report);

/* How far below the stack pointer a function may touch. */
enum { STACK_PROBE_REACH = 64 * 1024 };

#endif
