/* SPDX-License-Identifier: MIT */
#include "python.h"

#include <string.h>

enum { SHORTEST_FOLD = 2, MAX_PACKAGES = 4, MAX_NAMES = 3 };

/* Without code of the user's, the installed packages are the program. */
static bool is_foldable(const struct row *row, bool has_user_code)
{
    if (row->code == PYTHON_NONE)
        return has_user_code && python_installed_path(row->frame->module);
    return row->code == PYTHON_FRAMEWORK || (row->code == PYTHON_LIBRARY && has_user_code);
}

/* By the names that decorators usually give the function that they put in another's place. */
static bool is_decorator(const struct row *row)
{
    const char *name = row->frame->function;
    return name && (strstr(name, "wrap") || starts_with(name, "inner") || strstr(name, "decorate"));
}

/* The outermost of those rows that is no decorator, or else the first. */
static size_t find_last_call(const struct row *rows, size_t first, size_t end)
{
    while (end > first && is_decorator(&rows[end - 1]))
        end--;
    return end > first ? end - 1 : first;
}

void python_fold(struct stack *folded, const struct stack *stack, size_t count)
{
    const struct row *rows = stack->items;
    bool has_user_code = false;
    FOR_EACH (row, *stack)
        has_user_code |= row->code == PYTHON_USER;
    bool in_python = false;  /* the innermost Python frame has been drawn */
    bool in_program = false; /* and so has one of the program's own */
    size_t run_end = 0;      /* of the foldable rows that were last examined */
    for (size_t at = 0, end; at < count; at = end) {
        end = at;
        if (in_python && at >= run_end) {
            while (end < count && is_foldable(&rows[end], has_user_code))
                end++;
            run_end = end;
            /* The function that the program has called last stays too. */
            if (!in_program && end < stack->count)
                end = find_last_call(rows, at, end);
        }
        struct row row = rows[at];
        if (end - at >= SHORTEST_FOLD) {
            row.folded = &rows[at];
            row.folded_count = end - at;
        } else {
            end = at + 1;
        }
        VECTOR_ADD(*folded, row);
        in_python |= row.code != PYTHON_NONE;
        in_program |= row.code != PYTHON_NONE && !is_foldable(&row, has_user_code);
    }
}

static size_t package_length(const char *path)
{
    return strcspn(path, "/.>");
}

void python_describe_fold(struct writer *out, const struct row *fold)
{
    const char *packages[MAX_PACKAGES + 1];
    size_t count = 0;
    for (size_t i = 0; i < fold->folded_count && count <= MAX_PACKAGES; i++) {
        const struct row *row = &fold->folded[i];
        const char *path =
            python_installed_path(row->code == PYTHON_NONE ? row->frame->module : row->frame->file);
        bool is_new = path;
        for (size_t j = 0; is_new && j < count; j++)
            is_new = package_length(path) != package_length(packages[j])
                     || strncmp(path, packages[j], package_length(path)) != 0;
        if (is_new)
            packages[count++] = path;
    }
    for (size_t i = 0; i < count; i++) {
        writer_add(out, "%s", !i ? " in " : i + 1 < count ? ", " : " and ");
        if (i < MAX_PACKAGES)
            writer_add(out, "%.*s", (int)package_length(packages[i]), packages[i]);
        else
            writer_add(out, "others");
    }
}

bool python_describe_names(struct writer *out, const struct report *report,
                           const numbers_t *threads)
{
    size_t named = 0;
    FOR_EACH (index, *threads) {
        const char *name = report->threads.items[*index].python_name;
        /* Python makes these up for a thread that it has not started. */
        if (!name || starts_with(name, "Dummy-"))
            continue;
        if (named < MAX_NAMES || out->options->full)
            writer_add(out, "%s\"%s\"", named ? ", " : "  ", name);
        else if (named == MAX_NAMES)
            writer_add(out, ", ...");
        named++;
    }
    return named;
}
