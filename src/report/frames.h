/* What a thread's frames say.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_FRAMES_H
#define REPORT_FRAMES_H

#include "report.h"

/* For an outlined body, the function that contains it. */
const char *frame_function(const struct report_frame *frame);
/* For a region in stripped code, the frame whose address stands for it; else NULL. */
const struct report_frame *region_address(const struct report_region *region);
/* Whether its source is a header of the system's, such as <vector>. */
bool frame_is_of_library_header(const struct report_frame *frame);
/* The innermost frame whose function's name contains `part`, or NULL. */
const struct report_frame *frames_find(const struct report_thread *thread, const char *part);
/* The innermost frame that is the program's own, as far as can be told; NULL if none is.  One
   without a name yields to a named one that has called it.  It may be a Python frame. */
const struct report_frame *frames_top(const struct report_thread *thread);
/* The index of the innermost such native frame, an interpreter's too; or REPORT_NONE. */
report_index_t frames_top_index(const struct report_thread *thread);

/* The index of the innermost signal frame, or the number of frames if there is none. */
size_t frames_signal_index(const struct report_thread *thread);

/* The MPI function that the program called and `thread` is in, such as "MPI_Barrier", or NULL. */
const char *frames_mpi_call(const struct report_thread *thread);
/* By its wait, or else by its frames. */
const char *thread_mpi_call(const struct report_thread *thread);
/* The first of the program's threads that is in an MPI call, or NULL. */
const struct report_thread *report_thread_in_mpi(const struct report *report);
/* Whether all that there is to say of a process by itself is that it is in MPI. */
bool report_waits_in_mpi(const struct report *report);
/* The index of that function's frame, or the number of frames if there is none. */
size_t frames_mpi_index(const struct report_thread *thread);
/* Whether that function has called the program back, as for a reduction of its own. */
bool frames_mpi_calls_back(const struct report_thread *thread);

bool file_is_fortran(const char *file);

/* `index` is the frame's place in `thread->frames`. */
typedef void (*frame_visitor_t)(const struct report_thread *thread, size_t index, void *data);

/* Visits a thread's logical stack, runtime frames included: its own frames, without a worker's
   start-up, then those of the thread that started its region, and so on outwards. */
void frames_walk(const struct report *report, const struct report_thread *thread,
                 frame_visitor_t visit, void *data);

#endif
