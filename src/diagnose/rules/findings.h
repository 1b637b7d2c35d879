/* The verdict and the findings, and the phrases that they share.
   SPDX-License-Identifier: MIT */
#ifndef DIAGNOSE_RULES_FINDINGS_H
#define DIAGNOSE_RULES_FINDINGS_H

#include "diagnose/graph/graph.h"

typedef struct diagnosis {
    snapshot_t *snapshot;
    struct report *report;
    graph_t graph;
    threads_t stuck;     /* if there is a deadlock */
    threads_t stalled;   /* if instead there is a stall */
    threads_t releasers; /* those that might end the stall */
    threads_t chosen;    /* scratch: the threads that a finding is about */
    VECTOR(struct report_finding) findings;
    /* The headline of the first finding of a crash, and of a hang. */
    const char *crash_summary;
    const char *hang_summary;
} diagnosis_t;

/* verdict.c */
void verdict_reach(snapshot_t *snapshot);

/* crashes.c, hangs.c and slowness.c */
void find_crash_causes(diagnosis_t *diagnosis);
void find_hang_causes(diagnosis_t *diagnosis);
void find_slowness(diagnosis_t *diagnosis);
/* Whether it seems to be a worker whose libgomp has been unloaded. */
bool thread_is_stranded(const snapshot_t *snapshot, const thread_t *thread);

/* absent.c and cycles.c: parts of find_hang_causes. */
void find_absent_threads(diagnosis_t *diagnosis);
void find_cycles(diagnosis_t *diagnosis);

/* prose.c.  Strings live as long as the report. */

#define SAY(diagnosis, ...) report_format((diagnosis)->report, __VA_ARGS__)

/* Adds a finding about `threads`.  It lasts until the next is added; NULL if there is no memory. */
struct report_finding *finding_add(diagnosis_t *diagnosis, enum finding_kind kind,
                                   const threads_t *threads, const char *message,
                                   const char *remedy);
/* Both do nothing to a NULL finding.  The second says what the threads do, like ones together. */
void finding_show(diagnosis_t *diagnosis, struct report_finding *finding, const char *line);
void finding_show_threads(diagnosis_t *diagnosis, struct report_finding *finding,
                          const threads_t *threads);

/* Keeps the first summary that it is given. */
void hang_headline(diagnosis_t *diagnosis, const char *summary);

/* Empties `chosen`, and adds to it. */
void choose_none(diagnosis_t *diagnosis);
void choose(diagnosis_t *diagnosis, thread_t *thread);
/* Chooses the stuck threads that pass the test and whose innermost region this is; counts them. */
size_t choose_stuck(diagnosis_t *diagnosis, const region_t *region,
                    bool (*test)(const thread_t *thread));
struct report_lwps lwps_of(diagnosis_t *diagnosis, const threads_t *threads);

/* "0-2, 5 and 7", from ascending numbers. */
const char *say_numbers(diagnosis_t *diagnosis, const uint32_t *numbers, size_t count);
/* "thread 2", "threads 0 and 3 of region 4", "the main thread", "LWP 4711". */
const char *say_thread(diagnosis_t *diagnosis, const thread_t *thread);
const char *say_threads(diagnosis_t *diagnosis, const threads_t *threads);
/* " in merge at cells.c:27", with as much as is known, which may be nothing. */
const char *say_frame(diagnosis_t *diagnosis, const struct report_frame *frame);
/* "the region in main at solver.c:26". */
const char *say_region(diagnosis_t *diagnosis, const region_t *region);
/* "waits for lock a in f at x.c:3", "are in f at x.c:9": the verb agrees with `count`. */
const char *say_doing(diagnosis_t *diagnosis, const thread_t *thread, size_t count);
/* The awaited variable's name, or "a lock". */
const char *say_object(const struct report_wait *wait);
/* "SIGSEGV". */
const char *say_signal(diagnosis_t *diagnosis, int signal);
const char *say_capital(diagnosis_t *diagnosis, const char *text);

static inline const char *by_count(size_t count, const char *one, const char *several)
{
    return count == 1 ? one : several;
}

#endif
