/* SPDX-License-Identifier: MIT */
#include "live.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "ompstack/common/complain.h"
#include "ompstack/common/descendants.h"
#include "ompstack/common/family.h"
#include "ompstack/common/look.h"
#include "util/text.h"

struct job {
    const struct options *options;
    struct output *output;
    family_t family;
    char **failures; /* by member: why there is no report on one that was wanted */
    size_t report_count;
    size_t failure_count;
};

/* Launchers, shells and helpers have no OpenMP, and some of them come and go. */
static bool is_bystander(const struct job *job, const struct member *member,
                         const struct failure *failure)
{
    if (!job->options->children || job->family.count == 1)
        return false;
    return failure->kind == FAILURE_NO_RUNTIME || (failure->kind == FAILURE_GONE && !member->named);
}

static void look_at_member(struct job *job, size_t index)
{
    const struct member *member = &job->family.items[index];
    struct failure failure = {0};
    struct report *report = look_at_process(member->pid, job->options, &failure);
    if (!job->options->children && report)
        descendants_add(report, job->options);
    else if (!job->options->children && failure.kind == FAILURE_NO_RUNTIME)
        descendants_explain(member->pid, job->options, &failure);
    if (report) {
        output_add(job->output, report);
        report_free(report);
        job->report_count++;
    } else if (!is_bystander(job, member, &failure)) {
        complain("%s", failure.message);
        output_note_missing(job->output);
        job->failures[index] = text_copy(failure.message);
        job->failure_count++;
    }
}

/* Whoever reads the report later does not see our complaint, and must not take it for whole. */
static void add_unread(struct job *job, const struct member *member, const char *failure)
{
    struct report *report = report_new();
    char host[HOST_NAME_MAX + 1] = "";
    report->pid = member->pid;
    report->program = member->name[0] ? member->name : NULL;
    report->host = gethostname(host, sizeof host - 1) == 0 ? host : NULL;
    report->rank = member->rank;
    report->time = time(NULL);
    report->sampled_ms = REPORT_NONE;
    report->summary = "the process could not be read";
    report_append(report, &report->warnings, failure);
    output_add(job->output, report);
    report_free(report);
}

static void gather(struct job *job)
{
    const struct options *options = job->options;
    for (size_t i = 0; i < options->operand_count; i++)
        family_add(&job->family, options_pid(options->operands[i]));
    if (options->children)
        family_add_descendants(&job->family);
    job->failures = allocate(job->family.count, sizeof *job->failures);
}

static void report_family(struct job *job)
{
    for (size_t i = 0; i < job->family.count; i++)
        look_at_member(job, i);
    for (size_t i = 0; i < job->family.count; i++) {
        if (job->failures[i] && job->report_count > 0)
            add_unread(job, &job->family.items[i], job->failures[i]);
        free(job->failures[i]);
    }
    if (job->report_count + job->failure_count == 0)
        complain("none of the %zu processes from %s down has an OpenMP runtime loaded; if a daemon "
                 "started the ranks, as under srun, give the daemon's PID or their own",
                 job->family.count, job->options->operands[0]);
}

void live_command(const struct options *options, struct output *output)
{
    struct job job = {.options = options, .output = output};
    gather(&job);
    report_family(&job);
    free(job.failures);
    free(job.family.items);
}
