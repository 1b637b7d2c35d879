/* Guards and wrappers: functions that only take a lock for their caller, whose line says more.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_WRAPPERS_H
#define REPORT_WRAPPERS_H

#include "report.h"

/* A guard is a constructor, or code of a system header.  Its caller stands in its place. */
bool frame_is_guard(const struct report_frame *frame);
/* A guard, or a function with a name such as lock_cell, which is given with its caller. */
bool frame_is_wrapper(const struct report_frame *frame);

/* The first frame from `frame` outwards on that thread's stack that `is_passed` is false of, or
   the last of the program's.  `frame` itself if it is not on that stack. */
const struct report_frame *wrappers_caller(const struct report_thread *thread,
                                           const struct report_frame *frame,
                                           bool (*is_passed)(const struct report_frame *frame));
/* The program's own guard that `frame` has called, or NULL. */
const struct report_frame *wrappers_called_guard(const struct report_thread *thread,
                                                 const struct report_frame *frame);

#endif
