/* Labels are in a monospaced font, since only then is their width known without the viewer's fonts.
   SPDX-License-Identifier: MIT */
#include "svg.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "profile/statistics.h"
#include "render/common/columns.h"
#include "util/escape.h"
#include "util/text.h"

/* In pixels. */
enum {
    WIDTH = 1000,
    MARGIN = 20,
    LINE = 18,
    BAR_HEIGHT = 18,
    BAR_PITCH = 22,
    BASELINE = 13, /* of text beside a bar */
    NUMBER_WIDTH = 52,
    COLUMN_HEIGHT = 90,
    SWATCH = 12,
    GAP = 6
};
#define CHARACTER 7.3 /* the width of one, at 12 pixels */

enum {
    MAX_LABEL = 52, /* characters */
    MAX_ROWS = 20,
    MAX_BARS = 32, /* more threads or processes become columns */
    COLUMNS_IN_BAND = 256,
    MAX_COLUMNS = 4096,
    PARAGRAPH_WIDTH = 130
};

/* By a column's source.  From the palettes of Okabe and Ito, and of Paul Tol, for colour-blind
 * readers. */
static const struct {
    const char *fill;
    const char *ink; /* of text upon it */
} paints[COLUMN_COUNT] = {
    [ACTIVITY_WORK] = {"#0072b2", "#fff"}, [COLUMN_MPI] = {"#56b4e9", "#000"},
    [COLUMN_ASLEEP] = {"#44aa99", "#000"}, [ACTIVITY_BARRIER] = {"#e69f00", "#000"},
    [ACTIVITY_LOCK] = {"#882255", "#fff"}, [ACTIVITY_SCHEDULING] = {"#f0e442", "#000"},
    [ACTIVITY_IDLE] = {"#cccccc", "#000"}, [ACTIVITY_UNKNOWN] = {"url(#hatching)", "#000"}};

struct bar {
    const char *label;
    const char *mark;    /* below it, if it is a column and there is room; may be NULL */
    const char *tooltip; /* its split is added */
    const char *number;  /* between the label and the bar; may be NULL */
    struct profile_split split;
    double length; /* from 0 to 1 */
};

typedef VECTOR(struct bar) bars_t;

struct canvas {
    FILE *stream;
    const struct profile *profile;
    double y;
    struct arena arena;
};

#define SAY(...) arena_format(&canvas->arena, __VA_ARGS__)

/* ---- Words ---- */

static const char *percent(struct canvas *canvas, double share)
{
    return columns_percent(&canvas->arena, share);
}

static const char *counted(struct canvas *canvas, int64_t count, const char *noun,
                           const char *ending)
{
    return SAY("%" PRId64 " %s%s", count, noun, count == 1 ? "" : ending);
}

/* As it will be seen, so that its length says how wide it is at most. */
static const char *printable(struct canvas *canvas, const char *text)
{
    char *escaped;
    size_t length;
    FILE *stream = must_have(open_memstream(&escaped, &length));
    escape_write(stream, ESCAPE_TERMINAL, text, strlen(text));
    fclose(stream);
    arena_adopt(&canvas->arena, must_have(escaped));
    return escaped;
}

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* Keeps the end, which has the function's own name and its line. */
static const char *fit(struct canvas *canvas, const char *text, size_t room)
{
    text = printable(canvas, text);
    if (strlen(text) <= room)
        return text;
    const char *end = text + strlen(text) - (room - strlen("..."));
    while (continues_character(*end))
        end++;
    return SAY("...%s", end);
}

/* ---- Shapes ---- */

static void write_escaped(struct canvas *canvas, const char *text)
{
    escape_write(canvas->stream, ESCAPE_XML, text, strlen(text));
}

static void draw_text(struct canvas *canvas, double x, double y, const char *attributes,
                      const char *text)
{
    fprintf(canvas->stream, "<text x=\"%.1f\" y=\"%.1f\" %s>", x, y, attributes);
    write_escaped(canvas, text);
    fputs("</text>\n", canvas->stream);
}

static void draw_box(struct canvas *canvas, double x, double y, double width, double height,
                     const char *fill)
{
    fprintf(canvas->stream,
            "<rect x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"%.2f\" fill=\"%s\"/>\n", x, y,
            width, height, fill);
}

#define FAINT "fill=\"#555\""
#define RIGHT "text-anchor=\"end\""

static void draw_paragraph(struct canvas *canvas, const char *attributes, const char *text)
{
    for (text = printable(canvas, text); *text; text += strspn(text, " ")) {
        size_t length = strnlen(text, PARAGRAPH_WIDTH);
        const char *space = text[length] ? memrchr(text, ' ', length) : NULL;
        length = space ? (size_t)(space - text) : length;
        while (continues_character(text[length]))
            length--;
        draw_text(canvas, MARGIN, canvas->y += LINE, attributes, SAY("%.*s", (int)length, text));
        text += length;
    }
}

static void draw_heading(struct canvas *canvas, const char *heading, const char *explanation)
{
    draw_text(canvas, MARGIN, canvas->y += 2 * LINE, "font-size=\"14\" font-weight=\"bold\"",
              heading);
    if (explanation)
        draw_paragraph(canvas, FAINT, explanation);
    canvas->y += explanation ? GAP + GAP : 0;
}

/* ---- Bars ---- */

static double part_share(const struct column *part, const struct profile_split *split)
{
    return fmax(fraction(column_share(part, split), split_total(split)), 0);
}

static void open_bar(struct canvas *canvas, const struct bar *bar)
{
    fputs("<g><title>", canvas->stream);
    write_escaped(canvas, bar->tooltip);
    FOR_EACH_COLUMN (part) {
        double share = part_share(part, &bar->split);
        if (share > 0)
            fprintf(canvas->stream, "\n%s: %.1f%%", part->title, 100 * share);
    }
    fputs("</title>\n", canvas->stream);
}

static void draw_bar(struct canvas *canvas, const struct bar *bar, double left)
{
    open_bar(canvas, bar);
    double y = canvas->y;
    draw_text(canvas, MARGIN, y + BASELINE, "", bar->label);
    if (bar->number)
        draw_text(canvas, left - 2 * GAP, y + BASELINE, RIGHT, bar->number);
    double x = left;
    FOR_EACH_COLUMN (part) {
        double share = part_share(part, &bar->split);
        double width = share * bar->length * (WIDTH - MARGIN - left);
        const char *text = percent(canvas, share);
        if (width > 0)
            draw_box(canvas, x, y, width, BAR_HEIGHT, paints[part->source].fill);
        if (width >= (double)(strlen(text) + 1) * CHARACTER)
            draw_text(canvas, x + width / 2, y + BASELINE,
                      SAY("text-anchor=\"middle\" fill=\"%s\"", paints[part->source].ink), text);
        x += width;
    }
    fputs("</g>\n", canvas->stream);
    canvas->y += BAR_PITCH;
}

/* `number_title` stands above the bars' numbers, if they have any. */
static void draw_bars(struct canvas *canvas, bars_t bars, const char *number_title)
{
    size_t longest = 0;
    FOR_EACH (bar, bars) {
        bar->label = fit(canvas, bar->label, MAX_LABEL);
        longest = MAX(longest, strlen(bar->label));
    }
    double left = MARGIN + (double)longest * CHARACTER + (number_title ? NUMBER_WIDTH : 2 * GAP);
    if (number_title) {
        draw_text(canvas, left - 2 * GAP, canvas->y + GAP, RIGHT " " FAINT, number_title);
        canvas->y += 2 * GAP;
    }
    FOR_EACH (bar, bars)
        draw_bar(canvas, bar, left);
    canvas->y -= GAP;
}

static void draw_column(struct canvas *canvas, const struct bar *bar, double x, double width)
{
    open_bar(canvas, bar);
    double y = canvas->y + COLUMN_HEIGHT;
    FOR_EACH_COLUMN (part) {
        double height = part_share(part, &bar->split) * bar->length * COLUMN_HEIGHT;
        y -= height;
        if (height > 0)
            draw_box(canvas, x, y, width, height, paints[part->source].fill);
    }
    fputs("</g>\n", canvas->stream);
}

/* Side by side, in as many bands as it takes. */
static void draw_columns(struct canvas *canvas, bars_t bars)
{
    size_t count = MIN(bars.count, MAX_COLUMNS);
    size_t in_band = MIN(count, COLUMNS_IN_BAND);
    double pitch = (double)(WIDTH - 2 * MARGIN) / (double)in_band;
    for (size_t first = 0; first < count; first += in_band) {
        double free_from = 0;
        for (size_t i = first; i < MIN(first + in_band, count); i++) {
            const struct bar *bar = &bars.items[i];
            double x = MARGIN + (double)(i - first) * pitch;
            draw_column(canvas, bar, x, pitch * 0.85);
            double end = bar->mark ? x + (double)(strlen(bar->mark) + 1) * CHARACTER : 0;
            if (bar->mark && x >= free_from && end <= WIDTH) {
                draw_box(canvas, x, canvas->y + COLUMN_HEIGHT + 2, 1, SWATCH, "#555");
                draw_text(canvas, x + 3, canvas->y + COLUMN_HEIGHT + BASELINE + 2, FAINT,
                          bar->mark);
                free_from = end + 2 * CHARACTER;
            }
        }
        canvas->y += COLUMN_HEIGHT + LINE + GAP;
    }
    canvas->y -= 2 * GAP;
    if (count < bars.count)
        draw_paragraph(canvas, FAINT,
                       SAY("... and %zu more, which --json lists.", bars.count - count));
}

static void draw_bars_or_columns(struct canvas *canvas, bars_t bars)
{
    if (bars.count <= MAX_BARS)
        draw_bars(canvas, bars, NULL);
    else
        draw_columns(canvas, bars);
    free(bars.items);
}

/* Makes the longest 1. */
static void scale(bars_t bars)
{
    double longest = 0;
    FOR_EACH (bar, bars)
        longest = fmax(longest, bar->length);
    FOR_EACH (bar, bars)
        bar->length = longest > 0 ? bar->length / longest : 0;
}

/* ---- The sections ---- */

static const char *process_name(struct canvas *canvas, const struct profile_process *process)
{
    const char *words = profile_process_words(&canvas->arena, process);
    return process->program ? SAY("%s (%s)", words, process->program) : words;
}

static void draw_top(struct canvas *canvas)
{
    const struct profile_table *table = &canvas->profile->table;
    draw_text(canvas, MARGIN, canvas->y += LINE, "font-size=\"16\" font-weight=\"bold\"",
              SAY("%s: %s",
                  fit(canvas, columns_subject(&canvas->arena, canvas->profile), MAX_LABEL),
                  columns_summary(&canvas->arena, &table->split)));
    canvas->y += GAP;
    draw_paragraph(
        canvas, FAINT,
        SAY("%.1f s, %s, %s. Shares of the whole are good to %.1f points (95%% confidence).",
            table->seconds, counted(canvas, table->threads, "thread", "s"),
            counted(canvas, table->samples, "sample", "s"), 100 * table->error));
    canvas->y += LINE + GAP;
    double x = MARGIN;
    FOR_EACH_COLUMN (part) {
        double share = part_share(part, &table->split);
        if (share <= 0 && part->source >= ACTIVITY_COUNT)
            continue;
        const char *text = SAY("%s %s", part->title, percent(canvas, share));
        draw_box(canvas, x, canvas->y - SWATCH + 2, SWATCH, SWATCH, paints[part->source].fill);
        draw_text(canvas, x + SWATCH + GAP, canvas->y, "", text);
        x += SWATCH + GAP + (double)(strlen(text) + 3) * CHARACTER;
    }
}

static const char *row_label(struct canvas *canvas, const struct profile_row *row)
{
    const char *place = !row->file  ? ""
                        : row->line ? SAY(" at %s:%" PRIu32, path_base(row->file), row->line)
                                    : SAY(" in %s", path_base(row->file));
    size_t room = MAX_LABEL - MIN(strlen(place), MAX_LABEL / 2);
    return SAY("%s%s", profile_cut_name(&canvas->arena, row->label, room), place);
}

static struct bar row_bar(struct canvas *canvas, const struct profile_row *row)
{
    const char *name = !row->function ? profile_row_words(&canvas->arena, row)
                       : row->file ? SAY("%s at %s:%" PRIu32, row->function, row->file, row->line)
                                   : row->label;
    return (struct bar){
        .label = row_label(canvas, row),
        .tooltip =
            SAY("%s: %.1f%% (+/- %.1f) of the elapsed time, %.1f%% of the threads' time, %s%s%s",
                name, 100 * row->wall, 100 * row->wall_error, 100 * split_total(&row->split),
                counted(canvas, row->samples, "sample", "s"), row->withheld ? "; " : "",
                row->withheld ? row->withheld : ""),
        .number = percent(canvas, row->wall),
        .split = row->split,
        .length = split_total(&row->split)};
}

static void draw_regions(struct canvas *canvas)
{
    const struct profile_table *table = &canvas->profile->table;
    bars_t bars = {0};
    struct bar rest = {0};
    size_t rest_count = 0;
    double rest_wall = 0;
    FOR_EACH (row, table->rows) {
        if (row->wall <= 0 && split_total(&row->split) <= 0)
            continue;
        if (!row->function || bars.count < MAX_ROWS || table->rows.count <= MAX_ROWS + 2) {
            VECTOR_ADD(bars, row_bar(canvas, row));
            continue;
        }
        split_add(&rest.split, &row->split, 1);
        rest_wall += row->wall;
        rest_count++;
    }
    if (rest_count) {
        rest.label = rest.tooltip = SAY("%zu smaller regions", rest_count);
        rest.number = percent(canvas, fmin(rest_wall, 1));
        rest.length = split_total(&rest.split);
        VECTOR_ADD(bars, rest);
    }
    scale(bars);
    draw_heading(canvas, "Regions",
                 "wall is the share of the elapsed time. A bar's length is the threads' time "
                 "there, and its parts say how that was spent.");
    draw_bars(canvas, bars, "wall");
    free(bars.items);
}

static void draw_processes(struct canvas *canvas)
{
    bars_t bars = {0};
    FOR_EACH (process, canvas->profile->processes) {
        const struct profile_table *table = &process->table;
        const char *name = process_name(canvas, process);
        VECTOR_ADD(bars,
                   (struct bar){.label = name,
                                .mark = profile_process_words(&canvas->arena, process),
                                .tooltip = SAY("%s: %.1f s, %s, %s", name, table->seconds,
                                               counted(canvas, table->threads, "thread", "s"),
                                               counted(canvas, table->samples, "sample", "s")),
                                .split = table->split,
                                .length = table->thread_seconds});
    }
    scale(bars);
    draw_heading(canvas, "Processes", "A bar's length is the time of all the process's threads.");
    draw_bars_or_columns(canvas, bars);
}

static int compare_threads(const void *left, const void *right)
{
    return COMPARE(((const struct profile_thread *)left)->lwp,
                   ((const struct profile_thread *)right)->lwp);
}

/* By LWP, which is the order in which they were made: pool by pool, and by number. */
static void add_threads(struct canvas *canvas, const struct profile_process *process, bars_t *bars)
{
    size_t count = process->threads.count;
    struct profile_thread *threads =
        arena_duplicate(&canvas->arena, process->threads.items, count, sizeof *threads);
    qsort(threads, count, sizeof *threads, compare_threads);
    bool is_alone = canvas->profile->processes.count == 1;
    const char *owner = profile_process_words(&canvas->arena, process);
    for (const struct profile_thread *thread = threads; thread < threads + count; thread++) {
        const char *lwp = thread->lwp ? SAY("LWP %" PRIu32, thread->lwp) : "later threads";
        const char *name =
            thread->lwp && thread->number >= 0 ? SAY("thread %" PRId32, thread->number) : lwp;
        const char *label = name == lwp ? lwp : SAY("%s, %s", name, lwp);
        label = is_alone ? label : SAY("%s, %s", owner, label);
        VECTOR_ADD(*bars, (struct bar){.label = label,
                                       .mark = is_alone            ? name
                                               : thread == threads ? owner
                                                                   : NULL,
                                       .tooltip = SAY("%s: %.1f s", label, thread->seconds),
                                       .split = thread->split,
                                       .length = 1});
    }
}

static void draw_threads(struct canvas *canvas)
{
    bars_t bars = {0};
    FOR_EACH (process, canvas->profile->processes)
        add_threads(canvas, process, &bars);
    draw_heading(canvas, "Threads",
                 "Each bar is all of one thread's time, and is rougher than the whole. Its parts "
                 "are totals, not a timeline.");
    draw_bars_or_columns(canvas, bars);
}

static void draw_words(struct canvas *canvas)
{
    const struct profile *profile = canvas->profile;
    if (profile->findings.count)
        draw_heading(canvas, "Findings", NULL);
    FOR_EACH (item, profile->findings) {
        canvas->y += GAP;
        draw_paragraph(canvas, "", item->finding.message);
        if (item->finding.remedy)
            draw_paragraph(canvas, FAINT, item->finding.remedy);
    }
    if (profile->notes.count)
        draw_heading(canvas, "Notes", NULL);
    FOR_EACH (note, profile->notes) {
        canvas->y += GAP;
        draw_paragraph(canvas, "", *note);
    }
}

void svg_profile(FILE *stream, const struct profile *profile)
{
    /* The height comes first in the file, and is known last. */
    char *body;
    size_t length;
    struct canvas canvas = {must_have(open_memstream(&body, &length)), profile, .y = MARGIN / 2.0};
    draw_top(&canvas);
    draw_regions(&canvas);
    if (profile->processes.count > 1)
        draw_processes(&canvas);
    draw_threads(&canvas);
    draw_words(&canvas);
    fclose(canvas.stream);

    double height = ceil(canvas.y + MARGIN);
    fprintf(stream,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%.0f\" viewBox=\"0 0 "
            "%d %.0f\" "
            "font-family=\"DejaVu Sans Mono, Menlo, Consolas, monospace\" font-size=\"12\">\n"
            "<defs><pattern id=\"hatching\" width=\"6\" height=\"6\" "
            "patternUnits=\"userSpaceOnUse\" patternTransform=\"rotate(45)\">"
            "<rect width=\"6\" height=\"6\" fill=\"#f4f4f4\"/><rect width=\"2\" height=\"6\" "
            "fill=\"#c4c4c4\"/></pattern></defs>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n%s</svg>\n",
            WIDTH, height, WIDTH, height, (char *)must_have(body));
    free(body);
    arena_release(&canvas.arena);
}
