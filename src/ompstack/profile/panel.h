/* The last lines of the terminal, in which the table is shown as it grows.  The program's output
   scrolls above them, and nothing of them is left in the end.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_PROFILE_PANEL_H
#define OMPSTACK_PROFILE_PANEL_H

#include <stdio.h>
#include <sys/ioctl.h>

#include "ompstack/common/options.h"
#include "profile/profile.h"

struct panel {
    const struct options *options;
    FILE *terminal;        /* NULL if there is none */
    size_t height;         /* 0 while it is not shown */
    struct winsize window; /* when it was last drawn */
    pid_t cleaner;         /* removes it if ompstack dies; 0 if there is none */
    int lifeline;          /* whose closing tells the cleaner */
};

struct panel panel_open(const struct options *options);

/* Whether it can be drawn now.  If not, it is removed. */
bool panel_prepare(struct panel *panel);
void panel_draw(struct panel *panel, const struct profile *profile);
void panel_remove(struct panel *panel);

#endif
