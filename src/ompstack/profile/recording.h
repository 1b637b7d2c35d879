/* One profile in the making: the ticks, the search for descendants, the live table and the result.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_PROFILE_RECORDING_H
#define OMPSTACK_PROFILE_RECORDING_H

#include "finder.h"
#include "panel.h"
#include "result.h"
#include "subjects.h"

struct recording {
    const struct options *options;
    struct subjects subjects;
    struct finder finder;
    struct panel panel;
    struct result result;
    uint64_t started;
    uint64_t end; /* by --duration; or NEVER */
    uint64_t draw_due;
};

/* The caller then adds the named subjects, and the finder's ancestors. */
void recording_open(struct recording *recording, const struct options *options);
/* --duration counts from here. */
void recording_start(struct recording *recording);
void recording_close(struct recording *recording);

/* Does what is due, and gives the time at which to call it again. */
uint64_t recording_step(struct recording *recording);
/* After the window's size has changed. */
void recording_redraw(struct recording *recording);

/* Writes the result, or says why there is none. */
enum status recording_finish(struct recording *recording);

#endif
