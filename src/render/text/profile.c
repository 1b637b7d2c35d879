/* SPDX-License-Identifier: MIT */
#include "profile.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "profile/statistics.h"
#include "render/common/columns.h"
#include "util/text.h"
#include "verdict.h"

enum {
    MAX_SHOWN_ROWS = 12,
    MIN_NAME_WIDTH = 20,
    MAX_NAME_WIDTH = 42,
    MIN_REMARK_WIDTH = 28,
    NAME_COLUMN = 7,
    MAX_GAINS = 5,
    MAX_ROWS_WITH_LINES = 5,
    MAX_LINES_OF_ROW = 3,
    MAX_PROCESSES = 8,
    MIN_ROW_SAMPLES = 10 /* with fewer, a row's own split would be mostly noise */
};

#define SMALL_SHARE 0.01  /* of the whole: less is folded or left out */
#define NOTABLE_SHARE 0.1 /* of a row: so much is worth a remark */
#define MIN_GAIN 0.02
#define POOR_BALANCE 0.9

struct page {
    struct writer *out;
    const struct profile *profile;
    struct arena arena;
};

#define SAY(...) arena_format(&page->arena, __VA_ARGS__)

static void add_sentence(struct page *page, const char *text)
{
    writer_wrap(page->out, 2);
    writer_add(page->out, "%s", text);
    writer_end(page->out);
}

/* ---- Numbers ---- */

static const char *percent(struct page *page, double share)
{
    return columns_percent(&page->arena, share);
}

static const char *with_commas(struct page *page, int64_t number)
{
    return number < 1000 ? SAY("%" PRId64, number)
                         : SAY("%s,%03d", with_commas(page, number / 1000), (int)(number % 1000));
}

/* ---- The columns of a split ---- */

static bool column_is_shown(const struct page *page, const struct column *column)
{
    return column->source == ACTIVITY_WORK
           || column_share(column, &page->profile->table.split) >= SMALL_SHARE / 2;
}

static size_t column_width(const struct column *column)
{
    return MAX(strlen(column->title), strlen("100%")) + 2;
}

/* Adds the titles if `split` is NULL.  Gives the column at which they end. */
static size_t add_columns(struct page *page, size_t start, const struct profile_split *split)
{
    FOR_EACH_COLUMN (column) {
        if (!column_is_shown(page, column))
            continue;
        double share = split ? fraction(column_share(column, split), split_total(split)) : 1;
        const char *text = split ? percent(page, share) : column->title;
        start += column_width(column);
        if (share < SMALL_SHARE / 2)
            continue;
        writer_tab(page->out, start - strlen(text));
        writer_add(page->out, "%s", text);
    }
    return start;
}

/* ---- The headline ---- */

static void add_headline(struct page *page)
{
    struct writer *out = page->out;
    const struct profile_table *table = &page->profile->table;
    writer_wrap(out, 2);
    writer_add(out, "%s: %.1f s, ", columns_subject(&page->arena, page->profile), table->seconds);
    writer_count(out, (size_t)table->threads, "thread");
    double mean_threads = fraction(table->thread_seconds, table->seconds);
    if (table->samples > 0 && mean_threads < (1 - NOTABLE_SHARE) * table->threads)
        writer_add(out, " (%.1f on average)", mean_threads);
    writer_add(out, ", %s sample%s", with_commas(page, table->samples),
               table->samples == 1 ? "" : "s");
    writer_end(out);
    if (table->samples == 0)
        return;

    writer_wrap(out, 2);
    writer_style(out, STYLE_STRONG);
    writer_add(out, "%s", columns_summary(&page->arena, &table->split));
    writer_style(out, STYLE_PLAIN);
    const char *separator = "; ";
    FOR_EACH_COLUMN (column) {
        if (column->source == ACTIVITY_WORK || !column_is_shown(page, column))
            continue;
        bool has_nobody_to_wait_for = column->source == ACTIVITY_BARRIER && table->threads == 1;
        writer_add(out, "%s%s %s", separator, percent(page, column_share(column, &table->split)),
                   has_nobody_to_wait_for ? "starting and ending regions" : column->words);
        separator = ", ";
    }
    writer_end(out);
}

/* ---- The table ---- */

static const char *cut_name(struct page *page, const char *name, size_t room)
{
    return page->out->options->full ? name : profile_cut_name(&page->arena, name, room);
}

static size_t label_room(const struct page *page)
{
    size_t taken = NAME_COLUMN + 1;
    FOR_EACH_COLUMN (column)
        taken += column_is_shown(page, column) ? column_width(column) : 0;
    return MIN(MAX(writer_width(page->out), taken + MIN_NAME_WIDTH) - taken, MAX_NAME_WIDTH);
}

static const char *row_label(struct page *page, const struct profile_row *row)
{
    size_t room = label_room(page);
    const char *function = row->label;
    if (!row->file)
        return cut_name(page, function, room);
    const char *file = path_base(row->file);
    const char *place = row->line ? SAY("%s:%" PRIu32, file, row->line) : file;
    room -= strlen("  ");
    function = cut_name(page, function, room - MIN(strlen(place), room / 2));
    return SAY("%s  %s", function, cut_name(page, place, room - MIN(strlen(function), room)));
}

static const char *lock_remark(struct page *page, const struct profile_lock *lock)
{
    const struct profile_line *site = &lock->site;
    const char *name = profile_lock_words(lock);
    if (!lock->name && site->call)
        name = SAY("%s in %s", name, site->call);
    return site->file && site->line
               ? SAY("%s at %s:%" PRIu32, name, path_base(site->file), site->line)
               : name;
}

/* What best explains the row's losses; NULL if nothing does. */
static const char *row_remark(struct page *page, const struct profile_row *row)
{
    const double *of = row->split.of;
    double notable = NOTABLE_SHARE * split_total(&row->split);
    if (row->withheld)
        return row->withheld;
    if (!row->function && row->lines.count && row->lines.items->share >= of[ACTIVITY_WORK] / 2)
        return SAY("mostly %s", profile_line_words(&page->arena, row->lines.items));
    if (row->locks.count && of[ACTIVITY_LOCK] >= fmax(notable, of[ACTIVITY_BARRIER] / 2))
        return lock_remark(page, row->locks.items);
    if (row->has_nested)
        return "without the regions nested in it";
    if (row->team_size == 1)
        return of[ACTIVITY_BARRIER] >= notable ? "one thread; barrier is starting and ending it"
                                               : "runs with one thread";
    if (row->all_waiting >= row->wall / 2 && row->function)
        return SAY("all wait in %s of samples", percent(page, row->all_waiting / row->wall));
    if (row->late_thread >= 0 && of[ACTIVITY_BARRIER] >= notable)
        return SAY("thread %d is last in %s of waits", (int)row->late_thread,
                   percent(page, row->members.items[row->late_thread].late));
    if (row->function && of[ACTIVITY_IDLE] >= notable)
        return "its team leaves workers idle";
    if (same_text(row->function, row->outlined) && row->lines.count && row->lines.items->call
        && row->lines.items->function && row->lines.items->share >= of[ACTIVITY_WORK] / 2)
        return SAY("under %s", cut_name(page, row->lines.items->function, MAX_NAME_WIDTH));
    return row->nested_in ? SAY("nested in %s", cut_name(page, row->nested_in, MAX_NAME_WIDTH))
                          : NULL;
}

static void add_row(struct page *page, double wall, const char *label, size_t label_width,
                    const struct profile_split *split, const char *remark)
{
    struct writer *out = page->out;
    writer_add(out, "%5s  %s", percent(page, wall), label);
    size_t end = add_columns(page, NAME_COLUMN + label_width, split) + 2;
    if (remark) {
        bool fits = end + MIN(strlen(remark), MIN_REMARK_WIDTH) < writer_width(out);
        if (!fits)
            writer_end(out);
        size_t column = fits ? end : NAME_COLUMN + 2;
        writer_tab(out, column);
        writer_wrap(out, column);
        writer_add(out, "%s", remark);
    }
    writer_end(out);
}

typedef VECTOR(const struct profile_row *) rows_t;

/* The rows that get a line of their own, of which there are at most `most`. */
static rows_t shown_rows(const struct page *page, size_t most)
{
    const struct profile_table *table = &page->profile->table;
    rows_t rows = {0};
    FOR_EACH (row, table->rows) {
        double size = fmax(row->wall, split_total(&row->split));
        bool is_small =
            size < SMALL_SHARE
            || (row->samples < MIN_ROW_SAMPLES && size < NOTABLE_SHARE && row->function);
        /* One place is kept for serial code. */
        bool has_room = !row->function || rows.count + 1 < most;
        if (size > 0 && has_room && (page->out->options->full || !is_small))
            VECTOR_ADD(rows, row);
    }
    return rows;
}

static void add_table(struct page *page, const rows_t *rows)
{
    struct writer *out = page->out;
    struct profile_split rest = {0};
    double rest_wall = 0;
    size_t rest_count = 0, next = 0;
    FOR_EACH (row, page->profile->table.rows) {
        if (next < rows->count && rows->items[next] == row) {
            next++;
        } else if (row->function) {
            split_add(&rest, &row->split, 1);
            rest_wall += row->wall;
            rest_count++;
        }
    }
    if (fmax(rest_wall, split_total(&rest)) < SMALL_SHARE / 2)
        rest_count = 0;
    const char *rest_label = SAY("%zu smaller region%s", rest_count, rest_count == 1 ? "" : "s");
    size_t width = strlen(rest_count ? rest_label : "region");
    FOR_EACH (row, *rows)
        width = MAX(width, strlen(row_label(page, *row)));

    writer_end(out);
    writer_style(out, STYLE_STRONG);
    writer_add(out, " wall  region");
    add_columns(page, NAME_COLUMN + width, NULL);
    writer_style(out, STYLE_PLAIN);
    writer_end(out);
    FOR_EACH (row, *rows)
        add_row(page, (*row)->wall, row_label(page, *row), width, &(*row)->split,
                row_remark(page, *row));
    if (rest_count)
        add_row(page, fmin(rest_wall, 1), rest_label, width, &rest, NULL);
}

static void add_legend(struct page *page)
{
    const struct profile_table *table = &page->profile->table;
    double walls = 0;
    FOR_EACH (row, table->rows)
        walls += row->wall;
    writer_end(page->out);
    writer_style(page->out, STYLE_FAINT);
    add_sentence(
        page,
        SAY("wall is the share of the elapsed time%s; the other columns split the threads' time in "
            "that row. Shares of the whole are good to %.1f points (95%% confidence); a small "
            "row's split is rougher.",
            walls > 1 + SMALL_SHARE ? ", in which nested and concurrent regions overlap" : "",
            100 * table->error));
    writer_style(page->out, STYLE_PLAIN);
}

/* ---- What could be gained ---- */

struct gain {
    double share;
    const char *words;
};

typedef VECTOR(struct gain) gains_t;

static int by_falling_share(const void *a, const void *b)
{
    return COMPARE(((const struct gain *)b)->share, ((const struct gain *)a)->share);
}

static void find_gains(struct page *page, const struct profile_row *row, gains_t *gains)
{
    const double *of = row->split.of;
    const char *name = profile_row_words(&page->arena, row);
    /* A bound includes what is not known, and is worth a line only for a loss that was seen. */
    double seen = fmax(SMALL_SHARE / 2, of[ACTIVITY_UNKNOWN]);
    const char *balance = row->balance >= 0 && row->balance < POOR_BALANCE
                              ? SAY(" (load balance %s)", percent(page, row->balance))
                              : "";
    if (of[ACTIVITY_BARRIER] >= seen)
        VECTOR_ADD(*gains,
                   (struct gain){row->gain.barrier,
                                 row->team_size == 1
                                     ? SAY("no starting and ending of the region in %s", name)
                                     : SAY("no waiting at barriers in %s%s", name, balance)});
    if (of[ACTIVITY_LOCK] >= seen)
        VECTOR_ADD(*gains, (struct gain){row->gain.lock, SAY("no waiting for locks in %s", name)});
    if (of[ACTIVITY_SCHEDULING] >= seen)
        VECTOR_ADD(*gains, (struct gain){row->gain.scheduling,
                                         SAY("no scheduling or waiting for tasks in %s", name)});
}

static void add_gains(struct page *page, const rows_t *rows)
{
    struct writer *out = page->out;
    const struct profile_table *table = &page->profile->table;
    gains_t gains = {0};
    if (table->rows.count > 1)
        VECTOR_ADD(gains,
                   (struct gain){table->serial_gain, "serial code shared among all threads"});
    FOR_EACH (row, *rows)
        find_gains(page, *row, &gains);
    if (!gains.items)
        return;
    qsort(gains.items, gains.count, sizeof *gains.items, by_falling_share);
    while (gains.count > 0 && gains.items[gains.count - 1].share < MIN_GAIN)
        gains.count--;
    if (gains.count > 0) {
        writer_end(out);
        add_sentence(
            page,
            "The most that each fix could save of the elapsed time, if the work stays the same:");
    }
    for (size_t i = 0; i < writer_limit(out, gains.count, MAX_GAINS); i++) {
        writer_wrap(out, NAME_COLUMN);
        writer_add(out, "%5s  %s", percent(page, gains.items[i].share), gains.items[i].words);
        writer_end(out);
    }
    free(gains.items);
}

static void add_scaling(struct page *page)
{
    const struct profile_table *table = &page->profile->table;
    if (table->serial < MIN_GAIN || (table->rows.count > 1 && table->speedup_limit < 0))
        return;
    writer_end(page->out);
    if (table->rows.count == 1) {
        add_sentence(page, "No parallel region was seen in this time.");
        return;
    }
    add_sentence(page, SAY("Serial code%s takes %s of the time, so more threads can make this at "
                           "most %.*f times as fast.",
                           table->split.mpi > 0 ? " outside MPI" : "", percent(page, table->serial),
                           table->speedup_limit < 10, table->speedup_limit));
}

/* ---- Lines ---- */

static void add_lines(struct page *page, const rows_t *rows, bool of_barriers)
{
    struct writer *out = page->out;
    size_t shown = 0;
    FOR_EACH (item, *rows) {
        const struct profile_row *row = *item;
        const struct profile_line *lines = of_barriers ? row->barriers.items : row->lines.items;
        size_t count = of_barriers ? row->barriers.count : row->lines.count;
        if (!count || lines->share < SMALL_SHARE
            || shown == writer_limit(out, rows->count, MAX_ROWS_WITH_LINES))
            continue;
        if (shown++ == 0) {
            writer_end(out);
            add_sentence(page, SAY("%s, as shares of all the threads' time:",
                                   of_barriers ? "The directives whose barriers are waited at"
                                               : "The hottest lines"));
        }
        writer_paragraph(out, 2, SAY("in %s", profile_row_words(&page->arena, row)));
        for (size_t i = 0; i < writer_limit(out, count, MAX_LINES_OF_ROW); i++) {
            const struct profile_line *line = &lines[i];
            if (line->share < SMALL_SHARE && !out->options->full)
                break;
            writer_wrap(out, NAME_COLUMN + 2);
            writer_add(out, "%7s  %s", percent(page, line->share),
                       profile_line_words(&page->arena, line));
            writer_end(out);
        }
    }
}

/* ---- Processes ---- */

static int by_falling_use(const void *a, const void *b)
{
    const struct profile_process *first = *(const struct profile_process *const *)a;
    const struct profile_process *second = *(const struct profile_process *const *)b;
    int order = COMPARE(process_useful(second), process_useful(first));
    return order ? order : COMPARE(first, second);
}

/* Of many, the busiest and the least busy. */
static void add_processes(struct page *page)
{
    struct writer *out = page->out;
    const struct profile *profile = page->profile;
    LIST(const struct profile_process *) sorted = {0};
    LIST_ALLOCATE(&page->arena, sorted, profile->processes.count);
    size_t width = 0;
    FOR_EACH (process, profile->processes) {
        sorted.items[process - profile->processes.items] = process;
        width = MAX(width, strlen(profile_process_words(&page->arena, process)) + 2);
    }
    qsort(sorted.items, sorted.count, sizeof(struct profile_process *), by_falling_use);
    size_t shown = writer_limit(out, sorted.count, MAX_PROCESSES);
    size_t left_out = sorted.count - shown;

    writer_end(out);
    add_sentence(page,
                 profile->process_balance < 0
                     ? "By process:"
                     : SAY("By process, the busiest first; on average they do %s of its work:",
                           percent(page, profile->process_balance)));
    writer_tab(out, width + 2);
    writer_add(out, "threads");
    size_t start = width + 2 + strlen("threads");
    add_columns(page, start, NULL);
    writer_end(out);
    for (size_t i = 0; i < shown; i++) {
        const struct profile_process *process = sorted.items[i < shown / 2 ? i : i + left_out];
        if (i == shown / 2)
            writer_omitted(out, 2, left_out, "more process");
        writer_add(out, "  %s", profile_process_words(&page->arena, process));
        writer_tab(out, width + 2);
        writer_add(out, "%7d", (int)process->table.threads);
        add_columns(page, start, &process->table.split);
        writer_end(out);
    }
}

/* ---- All of it ---- */

void text_profile_table(struct writer *out, const struct profile *profile, size_t max_lines)
{
    enum { OTHER_LINES = 6 };
    struct page page = {.out = out, .profile = profile};
    add_headline(&page);
    /* A row's remark may take a second line. */
    rows_t rows =
        shown_rows(&page, MIN((MAX(max_lines, OTHER_LINES) - OTHER_LINES) / 2, MAX_SHOWN_ROWS));
    if (profile->table.samples > 0 && max_lines >= OTHER_LINES + 2)
        add_table(&page, &rows);
    free(rows.items);
    arena_release(&page.arena);
}

void text_profile(struct writer *out, const struct profile *profile)
{
    struct page page = {.out = out, .profile = profile};
    rows_t rows = shown_rows(&page, out->options->full ? SIZE_MAX : MAX_SHOWN_ROWS);
    add_headline(&page);
    if (profile->table.samples > 0) {
        add_table(&page, &rows);
        add_legend(&page);
    }
    FOR_EACH (note, profile->notes)
        add_sentence(&page, arena_format(&page.arena, "note: %s", *note));
    if (profile->table.samples > 0) {
        add_lines(&page, &rows, false);
        add_lines(&page, &rows, true);
        add_gains(&page, &rows);
        add_scaling(&page);
    }
    if (profile->processes.count > 1)
        add_processes(&page);
    if (profile->findings.count > 0) {
        writer_end(out);
        add_sentence(&page, "Findings:");
    }
    for (size_t i = 0; i < profile->findings.count; i++)
        text_finding(out, &profile->findings.items[i].finding, i);
    free(rows.items);
    arena_release(&page.arena);
}
