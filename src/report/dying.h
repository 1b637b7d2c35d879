/* What the frames of a thread say of how it ends its process.  `first` is an index in its frames.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_DYING_H
#define REPORT_DYING_H

#include "report.h"

/* Whether the signal is one that an instruction causes. */
bool dying_is_fault(int signal);
/* Whether the frames from `first` on begin with a call that sends a signal; and with abort. */
bool dying_raises_signal(const struct report_thread *thread, size_t first);
bool dying_calls_abort(const struct report_thread *thread, size_t first);
/* The index of the frame that has made that call, or `first` if there is none. */
size_t dying_past_raise(const struct report_thread *thread, size_t first);
/* The index of the frame of its call of exit or _exit, or REPORT_NONE. */
report_index_t dying_exit_frame(const struct report_thread *thread);
/* The first frame from `first` on, with a name or without, that is neither the system's nor an
   OpenMP runtime's; or NULL. */
const struct report_frame *dying_program_frame(const struct report_thread *thread, size_t first);

/* Whether the process is being ended by a signal, a failing exit or libgomp. */
bool report_is_crash(const struct report *report);

#endif
