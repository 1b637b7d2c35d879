/* The wording that the text and the picture share.  Each call adds to the page's current line.
   SPDX-License-Identifier: MIT */
#ifndef RENDER_COMMON_DESCRIBE_H
#define RENDER_COMMON_DESCRIBE_H

#include "outline.h"
#include "writer.h"

/* "process 4711 (solver): libgomp 12, 4 threads" */
void phrase_process(struct page *page, const struct report *process);
/* Words from the report, in which long C++ names lose their template arguments. */
void phrase_sentence(struct page *page, const char *sentence);
/* "DEADLOCK" */
void phrase_verdict(struct page *page, enum verdict verdict);
/* "parallel region in main() at solver.c:26, 4 threads" */
void phrase_region(struct page *page, const struct report *process,
                   const struct report_region *region);
/* "threads 1-3", and at `column`, "missing".  False, with nothing added, if no member is missing.
 */
bool phrase_missing(struct page *page, const struct report *process,
                    const struct report_region *region, size_t column);
/* "18 idle workers in 6 pools" */
void phrase_idle(struct page *page, const struct outline *outline);

/* "threads 0,1,3" in a parallel region, and otherwise their LWPs. */
void phrase_threads(struct page *page, const struct report *process, const struct section *section,
                    const struct numbers *threads);
void phrase_lwps(struct page *page, const struct report *process, const struct numbers *threads);
/* "thread 1" for a member of `region`, which may be NULL; else "LWP 4712". */
void phrase_thread(struct page *page, const struct report_region *region, report_lwp_t lwp);
/* "waiting at a barrier (3 of 4 arrived)".  `stack` is the thread's. */
void phrase_activity(struct page *page, const struct report *process,
                     const struct report_thread *thread, const struct stack *stack);
/* "dynamic loop, chunk 1: 6 of 16 iterations handed out (37%), next index 6" */
void phrase_loop(struct page *page, const struct report_loop *loop);

/* "main [parallel]" */
void phrase_function(struct page *page, const struct report_frame *frame);
/* "solver.c:19", or the module if the source is not known or is the system's. */
void phrase_location(struct page *page, const struct row *row);
/* "in advance() at solver.c:19" */
void phrase_place(struct page *page, const struct report_frame *frame);
/* "1000 queued tasks in main() at solver.c:40" */
void phrase_tasks(struct page *page, const struct report_task *task, size_t count);

#endif
