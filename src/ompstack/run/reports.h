/* Where the reports of one run go.  A stream gets each batch once.  A file is written anew with the
   latest report of every process, so that it is whole whenever ompstack is killed.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_RUN_REPORTS_H
#define OMPSTACK_RUN_REPORTS_H

#include "ompstack/common/options.h"
#include "report/report.h"
#include "util/vector.h"

struct reports {
    const struct options *options;
    bool to_file;
    VECTOR(struct report *) kept;
    bool has_news;
    uint64_t next_write; /* of the file, which hundreds of crashes must not each rewrite */
    bool met_verdict;    /* one that --fail-on names */
};

/* Complains and gives false if it is plain that -o cannot be written. */
bool reports_open(struct reports *reports, const struct options *options);
void reports_close(struct reports *reports);

/* A line on standard error, unless JSON or DOT goes there and must be parsed. */
void reports_announce(const struct reports *reports, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Takes over `report`. */
void reports_add(struct reports *reports, struct report *report);
/* For one that has been written elsewhere. */
void reports_remove(struct reports *reports, pid_t pid);
void reports_write(struct reports *reports);
/* The same, but a file that has just been written is left for a later call. */
void reports_write_soon(struct reports *reports);

#endif
