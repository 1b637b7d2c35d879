/* SPDX-License-Identifier: MIT */
#include "survey.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "complain.h"
#include "descendants.h"
#include "look.h"
#include "second_look.h"
#include "shared_load.h"
#include "util/clock.h"
#include "util/text.h"

/* Watching for slowness takes time for each process.  After this long, the rest do without. */
enum { WATCH_BUDGET_MS = 2000 };

struct survey {
    const struct options *options;
    struct output *output;
    family_t family;
    char **failures;                /* by member: why there is no report on one that was wanted */
    VECTOR(struct first_look) held; /* from the first that is a rank, until the second look */
    struct shared_load *load;
    uint64_t started_ns;
    size_t report_count;
    size_t failure_count;
};

/* Launchers, shells and helpers have no OpenMP, and some of them come and go. */
static bool is_bystander(const struct survey *survey, const struct member *member,
                         const struct failure *failure)
{
    if (!survey->options->children || (survey->family.count == 1 && member->named))
        return false;
    return failure->kind == FAILURE_NO_RUNTIME || (failure->kind == FAILURE_GONE && !member->named);
}

static void write_held(struct survey *survey)
{
    FOR_EACH (look, survey->held) {
        output_add(survey->output, look->report);
        report_free(look->report);
    }
    survey->held.count = 0;
}

/* A core may be named by a number alone. */
static void suggest_file(pid_t pid, struct failure *failure)
{
    char *path = text_format("./%d", pid);
    if (access(path, F_OK) == 0)
        failure_set(failure, failure->kind, "%s To read the file of that name, give %s.",
                    failure->message, path);
    free(path);
}

static void look_at_member(struct survey *survey, size_t index)
{
    const struct member *member = &survey->family.items[index];
    struct failure failure = {0};
    struct options options = *survey->options;
    options.no_watch |=
        options.samples == 1 && clock_ns() - survey->started_ns > WATCH_BUDGET_MS * NS_PER_MS;
    struct report *report = look_at_process(member->pid, &options, &failure);
    if (report)
        shared_load_describe(survey->load, index, report);
    if (survey->options->children && report)
        descendants_list(report);
    else if (report)
        descendants_add(report, survey->options);
    else if (!survey->options->children && failure.kind == FAILURE_NO_RUNTIME)
        descendants_explain(member->pid, survey->options, &failure);
    if (report) {
        VECTOR_ADD(survey->held, (struct first_look){member->pid, report, clock_ns()});
        if (!survey->held.items[0].report->mpi)
            write_held(survey);
        survey->report_count++;
    } else if (!is_bystander(survey, member, &failure)) {
        if (failure.kind == FAILURE_GONE && member->named)
            suggest_file(member->pid, &failure);
        complain("%s", failure.message);
        output_note_missing(survey->output);
        survey->failures[index] = text_copy(failure.message);
        survey->failure_count++;
    }
}

/* Whoever reads the report later does not see our complaint, and must not take it for whole. */
static void add_unread(struct survey *survey, const struct member *member, const char *failure)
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
    output_add(survey->output, report);
    report_free(report);
}

static void report_family(struct survey *survey)
{
    for (size_t i = 0; i < survey->family.count; i++)
        look_at_member(survey, i);
    /* One rank has no job to be judged with, unless its report is merged later. */
    if (survey->held.count > 1 || survey->options->format == FORMAT_JSON)
        second_look_take(survey->held.items, survey->held.count, survey->options);
    write_held(survey);
    for (size_t i = 0; i < survey->family.count; i++) {
        if (survey->failures[i] && survey->report_count > 0)
            add_unread(survey, &survey->family.items[i], survey->failures[i]);
        free(survey->failures[i]);
    }
}

struct survey_counts survey_family(const family_t *family, const struct options *options,
                                   struct output *output)
{
    struct survey survey = {.options = options,
                            .output = output,
                            .family = *family,
                            .failures = allocate(family->count + 1, sizeof *survey.failures)};
    survey.load = shared_load_measure(family);
    survey.started_ns = clock_ns();
    report_family(&survey);
    shared_load_free(survey.load);
    free(survey.held.items);
    free(survey.failures);
    return (struct survey_counts){survey.report_count, survey.failure_count};
}
