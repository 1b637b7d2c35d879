/* What a stack shows of LLVM's or Intel's OpenMP runtime, whose structures are not read.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_OTHER_RUNTIME_H
#define REPORT_OTHER_RUNTIME_H

#include "report.h"

/* Whether it is one of that runtime's workers, or has called it. */
bool other_runtime_has(const struct report *report, const struct report_thread *thread);
/* Whether it also runs that runtime's code, or sleeps there. */
bool other_runtime_is_running(const struct report *report, const struct report_thread *thread);
/* The entry point that such a thread is in, such as "omp_set_lock"; NULL if no frame shows one. */
const char *other_runtime_call(const struct report_thread *thread);

#endif
