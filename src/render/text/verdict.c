/* SPDX-License-Identifier: MIT */
#include "verdict.h"

#include <string.h>

#define MAX_FINDINGS 6
#define MAX_EVIDENCE 10
#define MAX_JOB_EVIDENCE 20
#define MAX_WARNINGS 8

static bool repeats(const char *sentence, const char *summary)
{
    size_t length = summary ? strlen(summary) : 0;
    return length > 0 && strncasecmp(sentence, summary, length) == 0
           && strcmp(sentence + length, ".") == 0;
}

static void add_finding(struct writer *out, const struct report_finding *finding, size_t index,
                        const char *summary, size_t max_evidence)
{
    if (index > 0)
        writer_end(out);
    writer_start_wrapped(out, 2, 4);
    writer_style(out, STYLE_STRONG);
    writer_add(out, "[%s]", finding_name(finding->kind));
    writer_style(out, STYLE_PLAIN);
    if (finding->message && !repeats(finding->message, summary)) {
        writer_add(out, " ");
        describe_sentence(out, finding->message);
    }
    writer_end(out);

    size_t shown = writer_limit(out, finding->evidence.count, max_evidence);
    for (size_t i = 0; i < shown; i++) {
        writer_start_wrapped(out, 6, 10);
        describe_sentence(out, finding->evidence.items[i]);
        writer_end(out);
    }
    writer_omitted(out, 6, finding->evidence.count - shown, "more line");
    writer_paragraph(out, 4, finding->remedy);
}

static void add_progress(struct writer *out, const struct report *report)
{
    static const struct {
        enum progress progress;
        const char *words;
    } kinds[] = {{PROGRESS_MOVED, "moved on"},
                 {PROGRESS_BUSY, "used the CPU with no change seen"},
                 {PROGRESS_NONE, "made no progress"}};
    writer_start_wrapped(out, 2, 2);
    writer_add(out, "%d samples", (int)report->samples);
    if (report->sampled_ms > 0)
        writer_add(out, " in %.0f ms", report->sampled_ms);
    const char *separator = ": ";
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        size_t count = 0;
        FOR_EACH (thread, report->threads)
            count += thread->state != STATE_IDLE && thread->progress == kinds[i].progress;
        if (count == 0)
            continue;
        writer_add(out, "%s", separator);
        writer_count(out, count, "thread");
        writer_add(out, " %s", kinds[i].words);
        separator = ", ";
    }
    writer_add(out, ".");
    writer_end(out);
}

static void add_warning(struct writer *out, const char *label, const char *sentence)
{
    writer_wrap(out, 2);
    writer_style(out, STYLE_WARNING);
    writer_add(out, "%s:", label);
    writer_style(out, STYLE_PLAIN);
    writer_add(out, " %s", sentence);
    writer_end(out);
}

static void add_warnings(struct writer *out, const struct report *report)
{
    if (report->complete && report->warnings.count == 0)
        return;
    writer_end(out);
    size_t shown = writer_limit(out, report->warnings.count, MAX_WARNINGS);
    for (size_t i = 0; i < shown; i++)
        add_warning(out, "warning", report->warnings.items[i]);
    writer_omitted(out, 0, report->warnings.count - shown, "more warning");
    if (!report->complete && report->threads.count > 0)
        add_warning(out, "warning", "This report is partial.");
}

static void add_headline(struct writer *out, enum verdict verdict, bool waits_in_mpi,
                         const char *summary)
{
    writer_wrap(out, 2);
    describe_standing(out, verdict, waits_in_mpi);
    if (summary) {
        writer_style(out, STYLE_STRONG);
        writer_add(out, ": ");
        describe_sentence(out, summary);
        writer_style(out, STYLE_PLAIN);
    }
    writer_end(out);
}

static void add_notes(struct writer *out, const report_strings_t *notes)
{
    FOR_EACH (note, *notes) {
        writer_start_wrapped(out, 2, 2);
        describe_sentence(out, *note);
        writer_end(out);
    }
}

void text_verdict(struct writer *out, const struct report *report)
{
    writer_wrap(out, 2);
    describe_process(out, report);
    writer_end(out);
    writer_end(out);

    add_headline(out, report->verdict, report_waits_in_mpi(report), report->summary);
    size_t shown = writer_limit(out, report->findings.count, MAX_FINDINGS);
    for (size_t i = 0; i < shown; i++)
        add_finding(out, &report->findings.items[i], i, report->summary, MAX_EVIDENCE);
    writer_omitted(out, 2, report->findings.count - shown, "more finding");
    if (shown > 0 && (report->notes.count > 0 || report->samples > 1))
        writer_end(out);
    add_notes(out, &report->notes);
    if (report->samples > 1)
        add_progress(out, report);
    add_warnings(out, report);
}

void text_job_verdict(struct writer *out, const struct job_report *job)
{
    add_headline(out, job->verdict, false, job->summary);
    size_t shown = writer_limit(out, job->findings.count, MAX_FINDINGS);
    for (size_t i = 0; i < shown; i++)
        add_finding(out, &job->findings.items[i].finding, i, job->summary, MAX_JOB_EVIDENCE);
    writer_omitted(out, 2, job->findings.count - shown, "more finding");
    if (shown > 0 && job->notes.count > 0)
        writer_end(out);
    add_notes(out, &job->notes);
}

void text_finding(struct writer *out, const struct report_finding *finding, size_t index)
{
    add_finding(out, finding, index, NULL, MAX_EVIDENCE);
}
