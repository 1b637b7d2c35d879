/* SPDX-License-Identifier: MIT */
#include "job.h"

#include <stdlib.h>
#include <string.h>

#include "render/common/describe.h"
#include "render/dot/dot.h"
#include "render/text/text.h"

#define MAX_LISTED_STATES 24
#define MAX_DRAWN_STATES 8
#define MAX_HOSTS 3
#define VERDICT_COLUMN 18
#define GIST_COLUMN 28

/* A group's data.  Its members are pids. */
struct state {
    enum verdict verdict;
    bool in_mpi;
    struct numbers ranks;
    struct numbers unranked; /* the pids of those that have no rank */
    char *hosts[MAX_HOSTS];
    bool more_hosts;
    /* These are drawn, and so escaped, already. */
    char *gist; /* a line for the table of states, or a picture's caption */
    char *body;
};

typedef void (*draw_t)(struct page *page, struct outline *outline, size_t number);

static const struct report_thread *thread_in_mpi(const struct report *process)
{
    for (size_t i = 0; i < process->thread_count; i++)
        if (render_mpi_call(&process->threads[i]))
            return &process->threads[i];
    return NULL;
}

static void draw_mpi_call(struct page *page, struct outline *outline,
                          const struct report_thread *thread)
{
    page_add(page, "in %s", render_mpi_call(thread));
    const struct stack *stack = &outline->stack;
    page->failed |= !stack_fill(&outline->stack, outline->process, thread, false);
    for (size_t i = 1; i < stack->count; i++) {
        const struct report_frame *frame = stack->rows[i].frame;
        if (frame->file && !same_text(frame->module, stack->rows[0].frame->module)) {
            page_add(page, ", called from ");
            phrase_function(page, frame);
            page_add(page, " at ");
            phrase_location(page, &stack->rows[i]);
            return;
        }
    }
}

static void draw_gist(struct page *page, struct outline *outline, size_t number)
{
    (void)number;
    const struct report *process = outline->process;
    if (page->options->format == render_dot) {
        dot_caption(page, process);
        return;
    }
    const struct report_thread *in_mpi = thread_in_mpi(process);
    page->column = GIST_COLUMN;
    page_wrap(page, GIST_COLUMN);
    if (process->summary && !(in_mpi && process->verdict == VERDICT_IDLE)) {
        phrase_sentence(page, process->summary);
        page_add(page, "%s", in_mpi ? "; " : "");
    }
    if (in_mpi)
        draw_mpi_call(page, outline, in_mpi);
}

static void draw_body(struct page *page, struct outline *outline, size_t number)
{
    if (page->options->format == render_dot) {
        dot_process(page, outline, number);
        return;
    }
    text_verdict(page, outline->process);
    if (page->options->format == render_text)
        text_evidence(page, outline);
}

static char *draw_to_memory(draw_t draw, const render_options_t *options, struct outline *outline,
                            size_t number)
{
    char *text = NULL;
    size_t size = 0;
    struct page page = {.stream = open_memstream(&text, &size), .options = options};
    if (!page.stream)
        return NULL;
    draw(&page, outline, number);
    page_flush(&page);
    page.failed |= ferror(page.stream) != 0;
    if (fclose(page.stream) == 0 && !page.failed)
        return text;
    free(text);
    return NULL;
}

static void state_free(struct state *state)
{
    if (!state)
        return;
    for (size_t i = 0; i < MAX_HOSTS; i++)
        free(state->hosts[i]);
    free(state->ranks.items);
    free(state->unranked.items);
    free(state->gist);
    free(state->body);
    free(state);
}

static struct state *state_new(const render_options_t *options, struct outline *outline,
                               size_t number)
{
    struct state *state = calloc(1, sizeof *state);
    if (!state)
        return NULL;
    state->verdict = outline->process->verdict;
    state->in_mpi = thread_in_mpi(outline->process) != NULL;
    state->gist = draw_to_memory(draw_gist, options, outline, number);
    state->body = draw_to_memory(draw_body, options, outline, number);
    if (state->gist && state->body)
        return state;
    state_free(state);
    return NULL;
}

static struct group *join_state(struct fold *states, const render_options_t *options,
                                struct outline *outline)
{
    if (fold_has(states, outline->state))
        return fold_add(states, outline->state, outline->process->pid);
    struct state *state = state_new(options, outline, states->count);
    struct group *group = state ? fold_add(states, outline->state, outline->process->pid) : NULL;
    if (group)
        group->data = state;
    else
        state_free(state);
    return group;
}

static bool note_host(struct state *state, const char *host)
{
    for (size_t i = 0; i < MAX_HOSTS; i++) {
        if (!state->hosts[i])
            return (state->hosts[i] = strdup(host)) != NULL;
        if (strcmp(state->hosts[i], host) == 0)
            return true;
    }
    state->more_hosts = true;
    return true;
}

bool states_add(struct states *states, const render_options_t *options,
                const struct report *process)
{
    struct outline *outline = outline_new(process, options->runtime_frames);
    struct group *group = outline ? join_state(&states->states, options, outline) : NULL;
    outline_free(outline);
    if (!group)
        return false;
    struct state *state = group->data;
    states->process_count++;
    if (process->host
        && (!note_host(state, process->host)
            || !fold_add(&states->hosts, like_text(0, process->host), 0)))
        return false;
    return process->rank >= 0 ? numbers_append(&state->ranks, process->rank)
                              : numbers_append(&state->unranked, process->pid);
}

/* Most of a stuck job is in one state, which comes last.  Of the others, the worst come first,
   then those that are not merely waiting for other ranks, then the rarest. */
static int compare_oddness(const void *left, const void *right, void *process_count)
{
    static const int severity[VERDICT_COUNT] = {
        [VERDICT_CRASH] = 4, [VERDICT_DEADLOCK] = 3, [VERDICT_STALLED] = 2, [VERDICT_UNKNOWN] = 1};
    const struct group *groups[] = {*(struct group *const *)left, *(struct group *const *)right};
    int64_t keys[2][5];
    for (size_t i = 0; i < 2; i++) {
        const struct state *state = groups[i]->data;
        keys[i][0] = 2 * groups[i]->members.count > *(size_t *)process_count;
        keys[i][1] = -severity[state->verdict];
        keys[i][2] = state->in_mpi;
        keys[i][3] = (int64_t)groups[i]->members.count;
        keys[i][4] = state->ranks.count ? state->ranks.items[0] : (int64_t)groups[i]->position;
    }
    for (size_t i = 0; i < COUNT_OF(keys[0]); i++)
        if (keys[0][i] != keys[1][i])
            return keys[0][i] < keys[1][i] ? -1 : 1;
    return 0;
}

static void add_members(struct page *page, struct state *state)
{
    if (state->ranks.count > 0)
        page_numbers(page, "rank", state->ranks.items, state->ranks.count);
    if (state->ranks.count > 0 && state->unranked.count > 0)
        page_add(page, ", ");
    if (state->unranked.count > 0)
        page_numbers(page, "pid", state->unranked.items, state->unranked.count);
}

/* "ranks 0,1,3 on node1: 3 like processes, of which one is shown" */
static void add_heading(struct page *page, struct group *group)
{
    struct state *state = group->data;
    add_members(page, state);
    if (state->ranks.count > 0 && !state->hosts[1]) {
        page_add(page, " (");
        page_numbers(page, "pid", group->members.items, group->members.count);
        page_add(page, ")");
    }
    for (size_t i = 0; i < MAX_HOSTS && state->hosts[i]; i++)
        page_add(page, "%s%s", i ? ", " : " on ", state->hosts[i]);
    if (state->more_hosts)
        page_add(page, " and others");
    if (group->members.count > 1)
        page_add(page, ": %zu like processes, one shown", group->members.count);
}

static void add_totals(struct page *page, const struct states *states)
{
    size_t counts[VERDICT_COUNT] = {0};
    for (size_t i = 0; i < states->states.count; i++) {
        const struct group *group = states->states.items[i];
        counts[((const struct state *)group->data)->verdict] += group->members.count;
    }
    page_count(page, states->process_count, "process");
    if (states->hosts.count > 1)
        page_add(page, " on %zu hosts", states->hosts.count);
    page_add(page, ", in ");
    page_count(page, states->states.count, "state");
    const char *separator = ":";
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        if (counts[verdict] == 0)
            continue;
        page_add(page, "%s %zu %s", separator, counts[verdict], report_verdict_name(verdict));
        separator = ",";
    }
    page_end(page);
}

/* A rank that has left no report may be the very one that the others wait for. */
static void add_absent_ranks(struct page *page, const struct states *states)
{
    struct numbers ranks = {0};
    for (size_t i = 0; i < states->states.count; i++) {
        const struct state *state = states->states.items[i]->data;
        for (size_t j = 0; j < state->ranks.count; j++)
            page->failed |= !numbers_append(&ranks, state->ranks.items[j]);
    }
    int64_t highest = 0;
    for (size_t i = 0; i < ranks.count; i++)
        highest = ranks.items[i] > highest ? ranks.items[i] : highest;
    /* If most are absent, this is one node's share of a job, and that is no news. */
    bool *seen = (uint64_t)highest < 2 * ranks.count
                     ? page_alloc(page, (size_t)highest + 1, sizeof *seen)
                     : NULL;
    for (size_t i = 0; seen && i < ranks.count; i++)
        seen[ranks.items[i]] = true;
    ranks.count = 0;
    for (int64_t rank = 0; seen && rank < highest; rank++)
        if (!seen[rank])
            ranks.items[ranks.count++] = rank;
    if (ranks.count > 0) {
        page_start(page, 2);
        page_numbers(page, "rank", ranks.items, ranks.count);
        page_tab(page, VERDICT_COLUMN);
        page_add(page, "not in this report");
        page_end(page);
    }
    free(seen);
    free(ranks.items);
}

/* If not all fit, the last place still goes to the last state, which the odd ones differ from. */
static struct group *shown_group(const struct fold *states, size_t index, size_t shown)
{
    return states->items[index + 1 == shown ? states->count - 1 : index];
}

static void add_table(struct page *page, const struct states *states)
{
    add_totals(page, states);
    size_t shown = page_limit(page, states->states.count, MAX_LISTED_STATES);
    for (size_t i = 0; i < shown; i++) {
        struct state *state = shown_group(&states->states, i, shown)->data;
        if (i + 1 == shown)
            text_omitted(page, 2, states->states.count - shown, "more state");
        page_start(page, 2);
        add_members(page, state);
        page_flush(page);
        if (page->column + 2 > VERDICT_COLUMN)
            page_end(page);
        page_tab(page, VERDICT_COLUMN);
        phrase_verdict(page, state->verdict);
        page_flush(page);
        if (*state->gist)
            fprintf(page->stream, "%*s%s", (int)(GIST_COLUMN - page->column), "", state->gist);
        page_end(page);
    }
    add_absent_ranks(page, states);
}

static void write_text(struct page *page, const struct states *states)
{
    bool several = states->process_count > 1;
    size_t shown = page_limit(page, states->states.count, MAX_DRAWN_STATES);
    if (several)
        add_table(page, states);
    for (size_t i = 0; i < shown; i++) {
        struct group *group = shown_group(&states->states, i, shown);
        if (i + 1 == shown && shown < states->states.count) {
            page_end(page);
            text_omitted(page, 0, states->states.count - shown, "more state");
        }
        if (several) {
            page_end(page);
            page_wrap(page, strlen("==== "));
            page_style(page, STYLE_STRONG);
            page_add(page, "==== ");
            add_heading(page, group);
            page_style(page, STYLE_PLAIN);
            page_end(page);
        }
        fputs(((const struct state *)group->data)->body, page->stream);
    }
}

static void write_dot(struct page *page, const struct states *states)
{
    bool several = states->process_count > 1;
    size_t shown = page_limit(page, states->states.count, MAX_DRAWN_STATES);
    dot_begin(page->stream);
    if (several) {
        fputs("label=\"", page->stream);
        add_totals(page, states);
        text_omitted(page, 0, states->states.count - shown, "more state");
        add_absent_ranks(page, states);
        fputs("\";\n", page->stream);
    }
    /* Graphviz stacks clusters from the bottom up. */
    for (size_t i = shown; i-- > 0;) {
        struct group *group = shown_group(&states->states, i, shown);
        const struct state *state = group->data;
        fprintf(page->stream, "subgraph cluster_%zu {\nlabel=\"", group->position);
        if (several) {
            page_wrap(page, 2);
            add_heading(page, group);
            page_end(page);
        }
        fprintf(page->stream, "%s\";\n%s}\n", state->gist, state->body);
    }
    fputs("}\n", page->stream);
}

bool states_write(struct states *states, const render_options_t *options, FILE *stream)
{
    struct fold *fold = &states->states;
    if (fold->count > 1)
        qsort_r(fold->items, fold->count, sizeof(struct group *), compare_oddness,
                &states->process_count);

    struct page page = {.stream = stream, .options = options};
    if (options->format == render_dot)
        write_dot(&page, states);
    else
        write_text(&page, states);
    return !page.failed;
}

void states_release(struct states *states)
{
    for (size_t i = 0; i < states->states.count; i++)
        state_free(states->states.items[i]->data);
    fold_release(&states->states);
    fold_release(&states->hosts);
}
