/* Words for a fatal signal, and for an exit from within a region.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_TEXT_FAULTS_H
#define DIAGNOSE_TEXT_FAULTS_H

#include "say.h"

/* "thread 2 took SIGSEGV in f at x.c:3", or what there is to say of a process that exits. */
const char *say_death(struct report *report);
/* " in memcpy, called from f at x.c:3": where the fatal signal struck `thread`. */
const char *say_fault_place(struct report *report, const struct report_thread *thread);
/* What else is known of the fatal signal, a line for each fact. */
void show_fault(struct wording *wording);
/* The same as notes, for a crash that no finding explains. */
void note_fault(struct report *report);

void word_crash_in_region(struct wording *wording, const struct finding *finding);
void word_exit_in_region(struct wording *wording, const struct finding *finding);

#endif
