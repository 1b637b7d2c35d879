/* What code is called in a report's text.  The caller frees each name.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_NAMES_H
#define REPORT_NAMES_H

#include "report.h"

enum { LONG_NAME = 60 };

/* A long C++ name loses its template arguments, and then its parameters. */
char *name_shorten(const char *name);
/* Leaves out what stands between `open` and `close` in a C++ name.  False if they do not pair. */
bool name_elide(char *name, char open, char close);
/* Leaves out `part`, wherever it stands. */
void name_drop(char *name, const char *part);
/* For code without a name: "solver+0x11d4", which addr2line takes, or else the bare address. */
char *name_by_address(const struct report_frame *frame);

#endif
