/* SPDX-License-Identifier: MIT */
#include "reports.h"

#include "ompstack/common/complain.h"
#include "ompstack/common/destination.h"
#include "ompstack/common/output.h"
#include "util/clock.h"
#include "util/text.h"

enum { REWRITING_SHARE = 10 /* of the time, at most one part in this many */ };

bool reports_open(struct reports *reports, const struct options *options)
{
    *reports = (struct reports){.options = options,
                                .to_file = options->output && destination_is_file(options->output)};
    struct output *output = output_open(options, stderr);
    if (output)
        output_close(output);
    return output;
}

static void forget(struct reports *reports)
{
    FOR_EACH (report, reports->kept)
        report_free(*report);
    reports->kept.count = 0;
}

void reports_close(struct reports *reports)
{
    reports_write(reports);
    forget(reports);
    free(reports->kept.items);
}

void reports_announce(const struct reports *reports, const char *format, ...)
{
    if (!reports->options->output && reports->options->format != FORMAT_TEXT)
        return;
    va_list arguments;
    va_start(arguments, format);
    char *text = text_vformat(format, arguments);
    va_end(arguments);
    complain("%s", text);
    free(text);
}

void reports_add(struct reports *reports, struct report *report)
{
    reports->has_news = true;
    reports->met_verdict |= options_fail_on(reports->options, report->verdict);
    FOR_EACH (earlier, reports->kept) {
        if ((*earlier)->pid == report->pid && (*earlier)->rank == report->rank) {
            report_free(*earlier);
            *earlier = report;
            return;
        }
    }
    VECTOR_ADD(reports->kept, report);
}

void reports_remove(struct reports *reports, pid_t pid)
{
    size_t count = 0;
    FOR_EACH (report, reports->kept)
        if ((*report)->pid == pid)
            report_free(*report);
        else
            reports->kept.items[count++] = *report;
    reports->kept.count = count;
    reports->has_news &= count > 0;
}

static int compare_ranks(const void *left, const void *right)
{
    const struct report *a = *(struct report *const *)left;
    const struct report *b = *(struct report *const *)right;
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a->pid, b->pid);
}

/* Other processes stay in the order of their reports, which puts the cause first. */
static void order_ranks(struct reports *reports)
{
    bool has_ranks = false;
    FOR_EACH (report, reports->kept)
        has_ranks |= (*report)->mpi != NULL;
    if (has_ranks)
        qsort(reports->kept.items, reports->kept.count, sizeof(struct report *), compare_ranks);
}

void reports_write(struct reports *reports)
{
    if (!reports->has_news)
        return;
    uint64_t started = clock_ns();
    /* What can no longer go to its file goes to the stream, so as not to be lost. */
    struct options without_file = *reports->options;
    without_file.output = NULL;
    struct output *to_file = output_open(reports->options, stderr);
    struct output *output = to_file ? to_file : must_have(output_open(&without_file, stderr));
    bool is_diverted = !to_file;
    order_ranks(reports);
    FOR_EACH (report, reports->kept)
        output_add(output, *report);
    enum status status = output_close(output);
    reports->met_verdict |= status == STATUS_VERDICT;
    if (status == STATUS_NO_REPORT || is_diverted || !reports->to_file)
        forget(reports);
    reports->has_news = false;
    reports->next_write = started + (clock_ns() - started) * REWRITING_SHARE;
}

void reports_write_soon(struct reports *reports)
{
    if (!reports->to_file || clock_ns() >= reports->next_write)
        reports_write(reports);
}
