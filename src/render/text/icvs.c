/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <string.h>

#include "text.h"

#define LABEL "ICVs:"
#define MAX_VALUE_LENGTH 48

/* Those that decide how many threads there are, where they run and how they wait. */
static const char *const chief[] = {
    "nthreads-var",  "dyn-var",  "max-active-levels-var", "thread-limit-var", "num-procs-var",
    "run-sched-var", "bind-var", "place-partition-var",   "wait-policy-var",  "stacksize-var",
    "cancel-var",
};

/* The word by which a user knows a value that the report holds as a number. */
static const char *word_for(const struct report_icv *icv)
{
    static const struct {
        const char *name;
        int64_t number;
        const char *word;
    } words[] = {
        {"dyn-var", 0, "false"},
        {"dyn-var", 1, "true"},
        {"cancel-var", 0, "false"},
        {"cancel-var", 1, "true"},
        {"bind-var", 0, "false"},
        {"bind-var", 1, "true"},
        {"bind-var", 2, "primary"},
        {"bind-var", 3, "close"},
        {"bind-var", 4, "spread"},
        {"wait-policy-var", 0, "passive"},
        {"wait-policy-var", 1, "active"},
        {"stacksize-var", 0, "default"},
        {"thread-limit-var", INT32_MAX, "unlimited"},
    };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (words[i].number == icv->number && strcmp(words[i].name, icv->name) == 0)
            return words[i].word;
    return NULL;
}

static void add_icv(struct page *page, const struct report_icv *icv)
{
    const char *text = icv->is_number ? word_for(icv) : icv->text;
    page_add(page, " %s=", icv->name);
    if (text && !page->options->full && strlen(text) > MAX_VALUE_LENGTH)
        page_add(page, "%.*s...", MAX_VALUE_LENGTH, text);
    else if (text)
        page_add(page, "%s", text);
    else if (icv->is_number)
        page_add(page, "%" PRId64, icv->number);
}

void text_thread_icvs(struct page *page, size_t indent, const struct report_icvs *icvs)
{
    if (icvs->count == 0)
        return;
    page_start(page, indent);
    page_wrap(page, indent + sizeof LABEL);
    page_add(page, LABEL);
    for (size_t i = 0; i < icvs->count; i++)
        add_icv(page, &icvs->items[i]);
    page_end(page);
}

static void add_chief(struct page *page, const struct report_icvs *icvs)
{
    for (size_t i = 0; i < COUNT_OF(chief); i++) {
        for (size_t j = 0; j < icvs->count; j++) {
            const struct report_icv *icv = &icvs->items[j];
            if (strcmp(icv->name, chief[i]) == 0 && (icv->is_number || (icv->text && *icv->text)))
                add_icv(page, icv);
        }
    }
}

void text_runtime_icvs(struct page *page, const struct report *process,
                       const struct report_runtime *runtime)
{
    if (runtime->icvs.count == 0)
        return;
    page_end(page);
    page_wrap(page, sizeof LABEL);
    if (process->runtime_count > 1 && runtime->path)
        page_add(page, "ICVs of %s:", base_name(runtime->path));
    else
        page_add(page, LABEL);
    if (!page->options->full)
        add_chief(page, &runtime->icvs);
    for (size_t i = 0; page->options->full && i < runtime->icvs.count; i++)
        add_icv(page, &runtime->icvs.items[i]);
    page_end(page);
}
