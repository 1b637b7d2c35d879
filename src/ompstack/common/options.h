/* The command line.
   SPDX-License-Identifier: MIT */
#ifndef OMPSTACK_COMMON_OPTIONS_H
#define OMPSTACK_COMMON_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "report/report.h"

enum status {
    STATUS_COMPLETE = 0,
    STATUS_PARTIAL = 1,
    STATUS_NO_REPORT = 2,
    STATUS_VERDICT = 3, /* one that --fail-on names */
    STATUS_USAGE = 64
};

enum command {
    COMMAND_LIVE,
    COMMAND_CORE,
    COMMAND_RUN,
    COMMAND_MERGE,
    COMMAND_SLURM,
    COMMAND_PROFILE
};
enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_DOT, FORMAT_FOLDED, FORMAT_SVG };
enum color { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER };

struct options {
    char **argv; /* all of it */
    enum command command;
    /* The PIDs; the cores and their executable; the program and its arguments; or the reports.
       A NULL ends them. */
    char **operands;
    size_t operand_count;
    bool starts_program;

    enum format format;
    enum color color;
    const char *output; /* with its % escapes; NULL for the standard stream */
    bool runtime_frames;
    bool full;
    unsigned fail_on; /* bit N: enum verdict N */

    bool children;
    bool no_stop;
    bool no_watch; /* not an option: there is no time to confirm slowness */
    bool force;    /* report threads and stacks even if no libgomp can be read */
    unsigned samples;
    double interval; /* seconds */

    const char *slurm_job;

    /* For COMMAND_RUN, and the first for COMMAND_SLURM too.  Times are in seconds. */
    double timeout; /* 0 for none */
    double patience;
    double kill_after;
    bool has_kill_after;
    bool hold_sigterm;
    bool no_preload;

    /* For COMMAND_PROFILE. */
    double duration; /* seconds; 0 for none */
    double rate;     /* ticks a second */

    bool diagnose; /* for COMMAND_MERGE */

    uint64_t max_core_size; /* of an unpacked copy, in bytes */
    const char *sysroot;
    const char *debug_dir;
    bool debuginfod;
};

/* Exits on bad usage, --help and --version. */
void options_parse(int argc, char **argv, struct options *options);

/* The number in an operand that is a PID. */
pid_t options_pid(const char *operand);
/* One of the times above, in nanoseconds. */
uint64_t options_ns(double seconds);
bool options_fail_on(const struct options *options, enum verdict verdict);

#endif
