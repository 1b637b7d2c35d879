/* SPDX-License-Identifier: MIT */
#include "icvs.h"

#include <inttypes.h>
#include <string.h>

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

static void add_icv(struct writer *out, const struct report_icv *icv)
{
    const char *text = icv->is_number ? word_for(icv) : icv->text;
    writer_add(out, " %s=", icv->name);
    if (text && !out->options->full && strlen(text) > MAX_VALUE_LENGTH)
        writer_add(out, "%.*s...", MAX_VALUE_LENGTH, text);
    else if (text)
        writer_add(out, "%s", text);
    else if (icv->is_number)
        writer_add(out, "%" PRId64, icv->number);
}

void text_thread_icvs(struct writer *out, size_t indent, const report_icvs_t *icvs)
{
    if (icvs->count == 0)
        return;
    writer_start_wrapped(out, indent, indent + sizeof LABEL);
    writer_add(out, LABEL);
    for (size_t i = 0; i < icvs->count; i++)
        add_icv(out, &icvs->items[i]);
    writer_end(out);
}

static void add_chief(struct writer *out, const report_icvs_t *icvs)
{
    for (size_t i = 0; i < COUNT_OF(chief); i++) {
        const struct report_icv *icv = icv_find(icvs, chief[i]);
        if (icv && (icv->is_number || (icv->text && *icv->text)))
            add_icv(out, icv);
    }
}

void text_runtime_icvs(struct writer *out, const struct report *report,
                       const struct report_runtime *runtime)
{
    if (runtime->icvs.count == 0)
        return;
    writer_end(out);
    writer_wrap(out, sizeof LABEL);
    if (report->runtimes.count > 1 && runtime->path)
        writer_add(out, "ICVs of %s:", path_base(runtime->path));
    else
        writer_add(out, LABEL);
    if (!out->options->full)
        add_chief(out, &runtime->icvs);
    for (size_t i = 0; out->options->full && i < runtime->icvs.count; i++)
        add_icv(out, &runtime->icvs.items[i]);
    writer_end(out);
}
