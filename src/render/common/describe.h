/* The wording that the text and the picture share.  Each call adds to the writer's current line.
   SPDX-License-Identifier: MIT */
#ifndef RENDER_COMMON_DESCRIBE_H
#define RENDER_COMMON_DESCRIBE_H

#include "outline.h"
#include "writer.h"

/* "process 4711 (solver): libgomp 12, 4 threads" */
void describe_process(struct writer *out, const struct report *report);
/* Words from the report, in which long C++ names lose their template arguments. */
void describe_sentence(struct writer *out, const char *sentence);
/* "DEADLOCK" */
void describe_verdict(struct writer *out, enum verdict verdict);
/* That, or "IN MPI" for a process of which report_waits_in_mpi holds. */
void describe_standing(struct writer *out, enum verdict verdict, bool waits_in_mpi);
/* "parallel region in main() at solver.c:26, 4 threads" */
void describe_region(struct writer *out, const struct report *report,
                     const struct report_region *region);
/* "threads 1-3", and at `column`, "missing".  False, with nothing added, if none is missing. */
bool describe_missing(struct writer *out, const struct report *report,
                      const struct report_region *region, size_t column);
/* "18 idle workers in 6 pools" */
void describe_idle(struct writer *out, const struct outline *outline);

/* "threads 0,1,3" in a parallel region, and otherwise their LWPs. */
void describe_threads(struct writer *out, const struct report *report,
                      const struct section *section, const numbers_t *threads);
void describe_lwps(struct writer *out, const struct report *report, const numbers_t *threads);
/* "thread 1" for a member of `region`, which may be NULL; else "LWP 4712". */
void describe_thread(struct writer *out, const struct report_region *region, report_lwp_t lwp);
/* "waiting at a barrier (3 of 4 arrived)".  `stack` is the thread's. */
void describe_activity(struct writer *out, const struct report *report,
                       const struct report_thread *thread, const struct stack *stack);
/* "dynamic loop, chunk 1: 6 of 16 iterations handed out (37%); libgomp's next index is 6" */
void describe_loop(struct writer *out, const struct report_loop *loop);

/* "main [parallel]" */
void describe_function(struct writer *out, const struct report_frame *frame);
/* "solver.c:19", or the module if the source is not known or is the system's. */
void describe_location(struct writer *out, const struct row *row);
/* "in advance() at solver.c:19" */
void describe_place(struct writer *out, const struct report_frame *frame);
/* "1000 queued tasks in main() at solver.c:40" */
void describe_tasks(struct writer *out, const struct report_task *task, size_t count);

#endif
