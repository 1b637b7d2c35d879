/* SPDX-License-Identifier: MIT */
#include "table.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "details.h"
#include "gains.h"
#include "report/names.h"
#include "util/hash.h"
#include "util/text.h"

/* The part of a row's samples that the sampler must vouch for. */
#define MIN_VOUCHED 0.5
/* A row that was identified for this part of its time without a waiting member needs none. */
#define MIN_KNOWN_ANYWAY 0.1

#define UNKNOWN_REGION "(unknown region)"

struct draft {
    struct profile_row row; /* in seconds, until it is finished */
    parts_t parts;
};

typedef VECTOR(struct draft) drafts_t;

const char *row_withheld(const struct table_source *source, const struct row_sums *row)
{
    if (source->too_few)
        return "too few samples";
    return row->brief > (1 - MIN_VOUCHED) * row->wall ? "too short to split without a spare CPU"
                                                      : NULL;
}

/* ---- Names ---- */

static const char *body_name(struct arena *arena, const struct report_frame *body)
{
    if (!body || body->function)
        return body ? body->function : NULL;
    char *name = name_by_address(body);
    arena_adopt(arena, name);
    return name;
}

static const char *construct_name(struct arena *arena, const struct sampled_construct *construct)
{
    return construct->function ? construct->function
           : construct->body   ? body_name(arena, construct->body)
                               : UNKNOWN_REGION;
}

static struct profile_row named_row(struct arena *arena, const struct row_sums *sums)
{
    const struct sampled_construct *construct = sums->construct;
    if (sums->kind == ROW_SERIAL)
        return (struct profile_row){.team_size = REPORT_NONE};
    if (!construct)
        return (struct profile_row){.function = sums->kind == ROW_OVERFLOW ? "(further regions)"
                                                                           : UNKNOWN_REGION};
    return (struct profile_row){.function = construct_name(arena, construct),
                                .file = construct->file,
                                .line = construct->line,
                                .outlined = body_name(arena, construct->body)};
}

/* Without line numbers, only the outlined function tells two constructs of a function apart. */
static uint64_t row_key(const struct profile_row *row)
{
    return hash_text(hash_text(hash_text(row->line, row->function), row->file),
                     row->line ? NULL : row->outlined);
}

static drafts_t gather(struct arena *arena, const struct table_source *sources, size_t count)
{
    drafts_t drafts = {0};
    struct map indexes = {0};
    /* There is a row for serial code even without a process. */
    struct profile_row serial = named_row(arena, &(struct row_sums){.kind = ROW_SERIAL});
    map_put_index(&indexes, row_key(&serial), VECTOR_ADD(drafts, (struct draft){.row = serial}));
    for (const struct table_source *source = sources; source < sources + count; source++)
        FOR_EACH (sums, source->sums->rows) {
            struct profile_row row = named_row(arena, *sums);
            uint64_t key = row_key(&row);
            if (map_get_index(&indexes, key) < 0)
                map_put_index(&indexes, key, VECTOR_ADD(drafts, (struct draft){.row = row}));
            struct draft *draft = &drafts.items[map_get_index(&indexes, key)];
            VECTOR_ADD(draft->parts, (struct part){source, *sums, row_withheld(source, *sums)});
        }
    map_clear(&indexes, NULL);
    return drafts;
}

/* Where stacks are cut, as in compiled Python, a region is identified only while a member waits.
   Its row would have the waits without the work. */
static bool is_known_by_waits_alone(const struct draft *draft, double unidentified)
{
    double wall = 0, known_anyway = 0;
    FOR_EACH (part, draft->parts) {
        if (part->row->kind != ROW_CONSTRUCT)
            return false;
        wall += part->row->wall;
        known_anyway += part->row->known_anyway;
    }
    return unidentified > wall / 4 && known_anyway < MIN_KNOWN_ANYWAY * wall;
}

/* Together with the unidentified regions, such rows have a true split. */
static void absorb_partly_identified(struct arena *arena, struct profile_table *table,
                                     drafts_t *drafts, double unidentified)
{
    parts_t absorbed = {0};
    size_t kept = 0;
    FOR_EACH (draft, *drafts) {
        if (!is_known_by_waits_alone(draft, unidentified)) {
            drafts->items[kept++] = *draft;
            continue;
        }
        LIST_ADD(arena, table->absorbed, draft->row);
        FOR_EACH (part, draft->parts)
            VECTOR_ADD(absorbed, *part);
        free(draft->parts.items);
    }
    drafts->count = kept;
    FOR_EACH (draft, *drafts)
        if (draft->parts.count && draft->parts.items->row->kind == ROW_UNKNOWN)
            FOR_EACH (part, absorbed)
                VECTOR_ADD(draft->parts, *part);
    free(absorbed.items);
}

static void add_labels(struct arena *arena, const drafts_t *drafts)
{
    struct map seen = {0}, repeated = {0};
    FOR_EACH (draft, *drafts)
        if (!map_add(&seen, hash_text(0, draft->row.function)))
            map_add(&repeated, hash_text(0, draft->row.function));
    FOR_EACH (draft, *drafts) {
        struct profile_row *row = &draft->row;
        if (row->line || !row->outlined || !map_get(&repeated, hash_text(0, row->function)))
            row->label = row->function ? row->function : "serial code";
        else if (starts_with(row->outlined, row->function))
            row->label = row->outlined;
        else
            row->label = arena_format(arena, "%s @%#" PRIx64, row->function,
                                      draft->parts.items->row->construct->body->offset);
    }
    map_clear(&seen, NULL);
    map_clear(&repeated, NULL);
}

/* ---- The table ---- */

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct table_source *)a)->sums->start,
                   ((const struct table_source *)b)->sums->start);
}

/* The processes may run together, or one after another. */
static void add_extent(struct profile_table *table, const struct table_source *sources,
                       size_t count)
{
    VECTOR(struct table_source) sorted = {0};
    for (size_t i = 0; i < count; i++)
        VECTOR_ADD(sorted, sources[i]);
    if (count)
        qsort(sorted.items, count, sizeof *sorted.items, by_start);
    double covered = -INFINITY;
    FOR_EACH (source, sorted) {
        const struct process_sums *sums = source->sums;
        double added = fmax(sums->end - fmax(covered, sums->start), 0);
        table->seconds += sums->seconds * fraction(added, sums->end - sums->start);
        table->seconds = fmax(table->seconds, sums->seconds);
        covered = fmax(covered, sums->end);
        int32_t threads = 0;
        for (const struct table_source *other = sorted.items; other <= source; other++)
            if (other->sums->end > sums->start)
                threads += other->sums->most_threads;
        table->threads = MAX(table->threads, threads);
    }
    free(sorted.items);
}

static struct profile_split errors_of(const struct profile_split *split, double count)
{
    struct profile_split error = {.mpi = share_error(split->mpi, count),
                                  .asleep = share_error(split->asleep, count),
                                  .spinning = share_error(split->spinning, count)};
    for (size_t i = 0; i < ACTIVITY_COUNT; i++)
        error.of[i] = share_error(split->of[i], count);
    return error;
}

static void finish_row(struct arena *arena, struct draft *draft, const struct profile_table *table,
                       const struct weights *ticks)
{
    struct profile_row *row = &draft->row;
    FOR_EACH (part, draft->parts) {
        const struct row_sums *sums = part->row;
        row->samples += sums->samples;
        row->has_nested |= sums->has_nested;
        row->wall += fraction(sums->wall, ticks->sum);
        row->all_waiting += fraction(sums->all_waiting, ticks->sum);
        row->false_waiting +=
            part->withheld ? 0 : fraction(row_false_waiting(sums), table->thread_seconds);
        row->schedule = sums->schedule ? sums->schedule : row->schedule;
        row->withheld = part->withheld ? part->withheld : row->withheld;
        if (row->function)
            row->team_size = MAX(row->team_size, sums->team_size);
        if (sums->construct && sums->construct->parent)
            row->nested_in = construct_name(arena, sums->construct->parent);
        FOR_EACH (cell, sums->cells) {
            struct profile_split split = cell_split(sums, *cell, part->withheld);
            split_add(&row->split, &split, fraction(1, table->thread_seconds));
        }
    }
    row->wall = fmin(row->wall, 1);
    row->wall_error = share_error(row->wall, weights_count(ticks));
    row->error = errors_of(&row->split, table->effective_samples);
    row->error.of[ACTIVITY_WORK] += row->false_waiting;
    row->error.of[ACTIVITY_BARRIER] += row->false_waiting;
    row->gain = row->function && !row->withheld && !table->has_unidentified
                    ? gains_of_row(table, &draft->parts)
                    : (struct profile_gain){-1, -1, -1, -1};
}

static int by_falling_wall(const void *a, const void *b)
{
    const struct draft *first = a, *second = b;
    if (first->row.wall != second->row.wall)
        return COMPARE(second->row.wall, first->row.wall);
    return COMPARE(first->parts.items->row->index, second->parts.items->row->index);
}

void table_make(struct arena *arena, struct profile_table *table,
                const struct table_source *sources, size_t count, const struct profile_row **rows)
{
    struct weights ticks = {0}, thread_ticks = {0};
    double unidentified = 0, delayed = 0;
    for (const struct table_source *source = sources; source < sources + count; source++) {
        weights_merge(&ticks, &source->sums->ticks);
        weights_merge(&thread_ticks, &source->sums->thread_ticks);
        table->samples += source->sums->samples;
        delayed += source->sums->delayed;
        FOR_EACH (row, source->sums->rows)
            unidentified += (*row)->kind == ROW_UNKNOWN ? (*row)->wall : 0;
    }
    add_extent(table, sources, count);
    table->has_unidentified = fraction(unidentified, ticks.sum) >= MUCH_UNIDENTIFIED;
    table->delayed = fraction(delayed, ticks.sum);
    table->thread_seconds = thread_ticks.sum;
    table->effective_samples = weights_count(&thread_ticks);
    table->error = share_error_at_most(fmin(table->effective_samples, weights_count(&ticks)));

    drafts_t drafts = gather(arena, sources, count);
    add_labels(arena, &drafts);
    if (table->has_unidentified)
        absorb_partly_identified(arena, table, &drafts, unidentified);
    FOR_EACH (draft, drafts) {
        finish_row(arena, draft, table, &ticks);
        split_add(&table->split, &draft->row.split, 1);
        table->error = fmin(table->error + draft->row.false_waiting, 1);
    }
    gains_add_scaling(table, sources, count);

    qsort(drafts.items, drafts.count, sizeof *drafts.items, by_falling_wall);
    LIST_ALLOCATE(arena, table->rows, drafts.count);
    for (size_t i = 0; i < drafts.count; i++) {
        struct draft *draft = &drafts.items[i];
        table->rows.items[i] = draft->row;
        details_add(arena, &table->rows.items[i], &draft->parts, table->thread_seconds, ticks.sum);
        for (size_t j = 0; rows && j < draft->parts.count; j++)
            rows[draft->parts.items[j].row->index] = &table->rows.items[i];
        free(draft->parts.items);
    }
    free(drafts.items);
}
