/* SPDX-License-Identifier: MIT */
#include <string.h>

#include "render/common/describe.h"
#include "text.h"

#define MAX_FINDINGS 6
#define MAX_EVIDENCE 10
#define MAX_WARNINGS 8

void text_omitted(struct page *page, size_t indent, size_t count, const char *noun)
{
    if (count == 0)
        return;
    page_start(page, indent);
    page_add(page, "... and ");
    page_count(page, count, noun);
    page_add(page, " (--full shows all)");
    page_end(page);
}

static bool repeats(const char *sentence, const char *summary)
{
    size_t length = summary ? strlen(summary) : 0;
    return length > 0 && strncasecmp(sentence, summary, length) == 0
           && strcmp(sentence + length, ".") == 0;
}

static void add_finding(struct page *page, const struct report_finding *finding,
                        const char *summary)
{
    const char *kind = report_finding_name(finding->kind);
    page_start(page, 2);
    page_wrap(page, 4);
    page_style(page, STYLE_STRONG);
    page_add(page, "[%s]", kind ? kind : "other");
    page_style(page, STYLE_PLAIN);
    if (finding->message && !repeats(finding->message, summary)) {
        page_add(page, " ");
        phrase_sentence(page, finding->message);
    }
    page_end(page);

    size_t shown = page_limit(page, finding->evidence.count, MAX_EVIDENCE);
    for (size_t i = 0; i < shown; i++) {
        page_start(page, 6);
        page_wrap(page, 10);
        phrase_sentence(page, finding->evidence.items[i]);
        page_end(page);
    }
    text_omitted(page, 6, finding->evidence.count - shown, "more line");
    page_paragraph(page, 4, finding->remedy);
}

static void add_progress(struct page *page, const struct report *process)
{
    static const char *const phrases[] = {
        [PROGRESS_NONE] = "made no progress",
        [PROGRESS_BUSY] = "used the CPU in one place",
        [PROGRESS_MOVED] = "moved on",
    };
    size_t counts[PROGRESS_MOVED + 1] = {0};
    for (size_t i = 0; i < process->thread_count; i++)
        if (!same_text(process->threads[i].state, "idle"))
            counts[process->threads[i].progress]++;

    page_start(page, 2);
    page_wrap(page, 2);
    page_add(page, "%d samples", (int)process->samples);
    if (process->sampled_ms > 0)
        page_add(page, " in %.0f ms", process->sampled_ms);
    const char *separator = ": ";
    for (int progress = PROGRESS_MOVED; progress > PROGRESS_UNKNOWN; progress--) {
        if (counts[progress] == 0)
            continue;
        page_add(page, "%s", separator);
        page_count(page, counts[progress], "thread");
        page_add(page, " %s", phrases[progress]);
        separator = ", ";
    }
    page_add(page, ".");
    page_end(page);
}

static void add_warning(struct page *page, const char *label, const char *sentence)
{
    page_wrap(page, 2);
    page_style(page, STYLE_WARNING);
    page_add(page, "%s:", label);
    page_style(page, STYLE_PLAIN);
    page_add(page, " %s", sentence);
    page_end(page);
}

static void add_warnings(struct page *page, const struct report *process)
{
    if (process->complete && process->warnings.count == 0)
        return;
    page_end(page);
    size_t shown = page_limit(page, process->warnings.count, MAX_WARNINGS);
    for (size_t i = 0; i < shown; i++)
        add_warning(page, "warning", process->warnings.items[i]);
    text_omitted(page, 0, process->warnings.count - shown, "more warning");
    if (!process->complete && process->thread_count > 0)
        add_warning(page, "warning", "This report is partial.");
}

void text_verdict(struct page *page, const struct report *process)
{
    page_wrap(page, 2);
    phrase_process(page, process);
    page_end(page);
    page_end(page);

    page_wrap(page, 2);
    phrase_verdict(page, process->verdict);
    if (process->summary) {
        page_style(page, STYLE_STRONG);
        page_add(page, ": ");
        phrase_sentence(page, process->summary);
        page_style(page, STYLE_PLAIN);
    }
    page_end(page);

    size_t shown = page_limit(page, process->finding_count, MAX_FINDINGS);
    for (size_t i = 0; i < shown; i++) {
        if (i > 0)
            page_end(page);
        add_finding(page, &process->findings[i], process->summary);
    }
    text_omitted(page, 2, process->finding_count - shown, "more finding");
    if (shown > 0 && (process->notes.count > 0 || process->samples > 1))
        page_end(page);
    for (size_t i = 0; i < process->notes.count; i++) {
        page_start(page, 2);
        page_wrap(page, 2);
        phrase_sentence(page, process->notes.items[i]);
        page_end(page);
    }
    if (process->samples > 1)
        add_progress(page, process);
    add_warnings(page, process);
}
