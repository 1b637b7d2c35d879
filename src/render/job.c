/* SPDX-License-Identifier: MIT */
#include "job.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "render/common/describe.h"
#include "render/dot/dot.h"
#include "render/dot/parties.h"
#include "render/text/evidence.h"
#include "render/text/verdict.h"

#define MAX_LISTED_STATES 24
#define MAX_DRAWN_STATES 8
#define MAX_HOSTS 3
#define VERDICT_COLUMN 18
#define SUMMARY_COLUMN 28

/* A group's data.  Its members are pids. */
struct state {
    enum verdict verdict;
    bool in_mpi;       /* some thread is */
    bool only_waits;   /* there, which then stands in place of its verdict */
    bool is_serial;    /* a rank outside MPI and OpenMP, which may be hard at work */
    bool is_awaited;   /* the job's waits end at one of its ranks */
    int64_t shown_pid; /* the one that is drawn */
    int64_t shown_rank;
    uint64_t summary_hash;
    bool summaries_differ; /* as they do if they name threads by their LWPs */
    size_t process_count;  /* on several hosts, pids may repeat */
    numbers_t ranks;       /* these may too: a forked child has its parent's */
    numbers_t unranked;    /* the pids of those that have no rank */
    char *hosts[MAX_HOSTS];
    bool more_hosts;
    /* These are drawn, and so escaped, already. */
    char *summary; /* a line for the table of states, or a picture's caption */
    char *body;
};

typedef void (*draw_t)(struct writer *out, struct outline *outline, size_t number);

/* The program's first frame with a line is better than a library's that comes before it. */
static void draw_whereabouts(struct writer *out, struct outline *outline,
                             const struct report_thread *thread, const char *before)
{
    stack_fill(&outline->stack, outline->report, thread, false);
    const struct row *best = NULL;
    FOR_EACH (row, outline->stack) {
        const struct report_frame *frame = row->frame;
        bool is_users = frame->origin != ORIGIN_MPI && frame->origin != ORIGIN_SYSTEM
                        && !(row == outline->stack.items && frames_mpi_call(thread));
        if (is_users && (!best || (frame->file && !best->frame->file)))
            best = row;
    }
    if (!best)
        return;
    writer_add(out, "%s", before);
    describe_function(out, best->frame);
    if (best->frame->file) {
        writer_add(out, " at ");
        describe_location(out, best);
    }
}

/* Of a rank in serial code, where it is says more than that OpenMP is idle. */
static const struct report_thread *serial_rank(const struct report *report)
{
    bool is_serial = report->verdict == VERDICT_IDLE
                     || (report->verdict == VERDICT_UNKNOWN && !report->runtimes.count);
    return report->mpi && is_serial && !report->exit_thread ? report_main_thread(report) : NULL;
}

static void draw_summary(struct writer *out, struct outline *outline, size_t number)
{
    (void)number;
    const struct report *report = outline->report;
    if (out->options->format == RENDER_DOT) {
        dot_caption(out, report);
        return;
    }
    const struct report_thread *in_mpi = report_thread_in_mpi(report);
    out->column = SUMMARY_COLUMN;
    writer_wrap(out, SUMMARY_COLUMN);
    if (!in_mpi && serial_rank(report)) {
        writer_add(out, "in serial code outside MPI");
        draw_whereabouts(out, outline, serial_rank(report), ", in ");
        return;
    }
    bool says_no_more = in_mpi && (report->verdict == VERDICT_IDLE || report_waits_in_mpi(report));
    if (report->summary && !says_no_more) {
        describe_sentence(out, report->summary);
        writer_add(out, "%s", in_mpi ? "; " : "");
    }
    if (in_mpi) {
        writer_add(out, "in %s", thread_mpi_call(in_mpi));
        draw_whereabouts(out, outline, in_mpi, ", called from ");
    }
}

static void draw_body(struct writer *out, struct outline *outline, size_t number)
{
    if (out->options->format == RENDER_DOT) {
        dot_process(out, outline, number);
        return;
    }
    text_verdict(out, outline->report);
    if (out->options->format == RENDER_TEXT)
        text_evidence(out, outline);
}

static char *draw_to_memory(draw_t draw, const struct render_options *options,
                            struct outline *outline, size_t number)
{
    char *text = NULL;
    size_t size = 0;
    struct writer out = {.stream = must_have(open_memstream(&text, &size)), .options = options};
    draw(&out, outline, number);
    writer_flush(&out);
    return must_have(fclose(out.stream) == 0 ? text : NULL);
}

static void state_free(struct state *state)
{
    for (size_t i = 0; i < MAX_HOSTS; i++)
        free(state->hosts[i]);
    free(state->ranks.items);
    free(state->unranked.items);
    free(state->summary);
    free(state->body);
    free(state);
}

static struct state *state_new(const struct render_options *options, struct outline *outline,
                               size_t number)
{
    struct state *state = allocate(1, sizeof *state);
    state->verdict = outline->report->verdict;
    state->in_mpi = report_thread_in_mpi(outline->report) != NULL;
    state->only_waits = report_waits_in_mpi(outline->report);
    state->is_serial = !state->in_mpi && serial_rank(outline->report);
    state->shown_pid = outline->report->pid;
    state->shown_rank = outline->report->rank;
    state->summary_hash = hash_text(0, outline->report->summary);
    state->summary = draw_to_memory(draw_summary, options, outline, number);
    state->body = draw_to_memory(draw_body, options, outline, number);
    return state;
}

static void note_host(struct state *state, const char *host)
{
    for (size_t i = 0; i < MAX_HOSTS; i++) {
        if (!state->hosts[i])
            state->hosts[i] = text_copy(host);
        if (same_text(state->hosts[i], host))
            return;
    }
    state->more_hosts = true;
}

void states_add(struct states *states, const struct render_options *options,
                const struct report *report)
{
    struct outline *outline = outline_new(report, options->runtime_frames);
    const struct report_mpi *mpi = report->mpi;
    /* Each rank has queues of its own. */
    bool lists_queues = options->full && mpi
                        && (mpi->sends.count || mpi->receives.count || mpi->unexpected.count
                            || mpi->collectives.count);
    uint64_t signature =
        lists_queues ? hash_number(outline->state, states->process_count) : outline->state;
    struct group *group = groups_add(&states->states, signature, report->pid);
    if (!group->data)
        group->data = state_new(options, outline, group->position);
    outline_free(outline);

    struct state *state = group->data;
    state->summaries_differ |= hash_text(0, report->summary) != state->summary_hash;
    state->process_count++;
    states->process_count++;
    if (report->host) {
        note_host(state, report->host);
        map_add(&states->hosts, hash_text(0, report->host));
    }
    if (report->rank >= 0)
        VECTOR_ADD(state->ranks, report->rank);
    else
        VECTOR_ADD(state->unranked, report->pid);
}

/* The guilty come first, the worst of them foremost.  Most of a stuck job is in one state, which
   comes last.  Of the others, those that are not merely waiting for other ranks come first, then
   the rarest. */
static int compare_oddness(const void *left, const void *right, void *process_count)
{
    static const int severity[VERDICT_COUNT] = {
        [VERDICT_CRASH] = 3, [VERDICT_DEADLOCK] = 2, [VERDICT_STALLED] = 1};
    const struct group *groups[] = {*(struct group *const *)left, *(struct group *const *)right};
    int64_t keys[2][7];
    for (size_t i = 0; i < 2; i++) {
        const struct state *state = groups[i]->data;
        keys[i][0] = -severity[state->verdict];
        keys[i][1] = !state->is_awaited;
        keys[i][2] = 2 * state->process_count > *(size_t *)process_count;
        keys[i][3] = state->in_mpi;
        keys[i][4] = state->verdict != VERDICT_UNKNOWN || state->only_waits;
        keys[i][5] = (int64_t)state->process_count;
        keys[i][6] = state->ranks.count ? state->ranks.items[0] : (int64_t)groups[i]->position;
    }
    for (size_t i = 0; i < COUNT_OF(keys[0]); i++)
        if (keys[0][i] != keys[1][i])
            return keys[0][i] < keys[1][i] ? -1 : 1;
    return 0;
}

static void add_members(struct writer *out, struct state *state)
{
    if (state->ranks.count > 0)
        writer_numbers(out, "rank", &state->ranks);
    if (state->ranks.count > 0 && state->unranked.count > 0)
        writer_add(out, ", ");
    if (state->unranked.count > 0)
        writer_numbers(out, "pid", &state->unranked);
}

/* "ranks 0,1,3 on node1: 3 similar processes, one shown" */
static void add_heading(struct writer *out, struct group *group)
{
    struct state *state = group->data;
    add_members(out, state);
    if (state->ranks.count > 0 && !state->hosts[1]) {
        writer_add(out, " (");
        writer_numbers(out, "pid", &group->members);
        writer_add(out, ")");
    }
    for (size_t i = 0; i < MAX_HOSTS && state->hosts[i]; i++)
        writer_add(out, "%s%s", i ? ", " : " on ", state->hosts[i]);
    if (state->more_hosts)
        writer_add(out, " and others");
    if (state->process_count > 1)
        writer_add(out, ": %zu similar processes, one shown", state->process_count);
}

static void add_totals(struct writer *out, const struct states *states)
{
    size_t counts[VERDICT_COUNT] = {0};
    size_t in_mpi = 0;
    size_t serial = 0;
    FOR_EACH (group, states->states) {
        const struct state *state = (*group)->data;
        if (state->only_waits)
            in_mpi += state->process_count;
        else if (state->is_serial)
            serial += state->process_count;
        else
            counts[state->verdict] += state->process_count;
    }
    writer_count(out, states->process_count, "process");
    if (states->hosts.count > 1)
        writer_add(out, " on %zu hosts", states->hosts.count);
    writer_add(out, ", in ");
    writer_count(out, states->states.count, "state");
    const char *separator = ":";
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        if (counts[verdict] == 0)
            continue;
        writer_add(out, "%s %zu %s", separator, counts[verdict], report_verdict_name(verdict));
        separator = ",";
    }
    if (serial) {
        writer_add(out, "%s %zu in serial code", separator, serial);
        separator = ",";
    }
    if (in_mpi)
        writer_add(out, "%s %zu in MPI", separator, in_mpi);
    writer_end(out);
}

/* A rank that has left no report may be the very one that the others wait for. */
static void add_absent_ranks(struct writer *out, const struct states *states)
{
    struct map present = {0};
    int64_t highest = 0;
    FOR_EACH (group, states->states)
        FOR_EACH (rank, ((const struct state *)(*group)->data)->ranks) {
            map_add(&present, (uint64_t)*rank);
            highest = MAX(highest, *rank);
        }
    /* If most are absent, this is one node's share of a job, and that is no news. */
    numbers_t absent = {0};
    for (int64_t rank = 0; (uint64_t)highest < 2 * present.count && rank < highest; rank++)
        if (!map_get(&present, (uint64_t)rank))
            VECTOR_ADD(absent, rank);
    if (absent.count > 0) {
        writer_start(out, 2);
        writer_numbers(out, "rank", &absent);
        writer_tab(out, VERDICT_COLUMN);
        writer_add(out, "not in this report");
        writer_end(out);
    }
    map_clear(&present, NULL);
    free(absent.items);
}

/* If not all fit, the last place still goes to the last state, which the odd ones differ from. */
static struct group *shown_group(const struct groups *states, size_t index, size_t shown)
{
    return states->items[index + 1 == shown ? states->count - 1 : index];
}

static void add_whose_words(struct writer *out, const struct state *state)
{
    bool has_rank = state->shown_rank >= 0;
    writer_start(out, SUMMARY_COLUMN);
    writer_add(out, "(as in %s %" PRId64 "; the others are alike)", has_rank ? "rank" : "pid",
               has_rank ? state->shown_rank : state->shown_pid);
    writer_end(out);
}

static void add_table(struct writer *out, const struct states *states)
{
    add_totals(out, states);
    size_t shown = writer_limit(out, states->states.count, MAX_LISTED_STATES);
    for (size_t i = 0; i < shown; i++) {
        struct state *state = shown_group(&states->states, i, shown)->data;
        if (i + 1 == shown)
            writer_omitted(out, 2, states->states.count - shown, "more state");
        writer_start(out, 2);
        add_members(out, state);
        writer_flush(out);
        if (out->column + 2 > VERDICT_COLUMN)
            writer_end(out);
        writer_tab(out, VERDICT_COLUMN);
        if (state->is_serial)
            writer_add(out, "SERIAL");
        else
            describe_standing(out, state->verdict, state->only_waits);
        writer_flush(out);
        if (*state->summary)
            fprintf(out->stream, "%*s%s", (int)(SUMMARY_COLUMN - out->column), "", state->summary);
        writer_end(out);
        if (state->summaries_differ && !state->only_waits)
            add_whose_words(out, state);
    }
    add_absent_ranks(out, states);
}

static void write_text(struct writer *out, const struct states *states,
                       const struct job_report *job)
{
    bool several = states->process_count > 1;
    size_t shown = writer_limit(out, states->states.count, MAX_DRAWN_STATES);
    if (job) {
        text_job_verdict(out, job);
        writer_end(out);
    }
    if (several)
        add_table(out, states);
    for (size_t i = 0; i < shown; i++) {
        struct group *group = shown_group(&states->states, i, shown);
        if (i + 1 == shown && shown < states->states.count) {
            writer_end(out);
            writer_omitted(out, 0, states->states.count - shown, "more state");
        }
        if (several) {
            writer_end(out);
            writer_wrap(out, strlen("==== "));
            writer_style(out, STYLE_STRONG);
            writer_add(out, "==== ");
            add_heading(out, group);
            writer_style(out, STYLE_PLAIN);
            writer_end(out);
        }
        fputs(((const struct state *)group->data)->body, out->stream);
    }
    if (!several && shown && ((const struct state *)states->states.items[0]->data)->only_waits) {
        writer_end(out);
        writer_paragraph(out, 0,
                         "Whether it is stuck depends on the other ranks: give ompstack all their "
                         "processes or cores, or their launcher with --children.");
    }
}

static void write_dot(struct writer *out, const struct states *states, const struct job_report *job)
{
    bool several = states->process_count > 1;
    size_t shown = writer_limit(out, states->states.count, MAX_DRAWN_STATES);
    dot_begin(out->stream);
    if (several) {
        fputs("label=\"", out->stream);
        add_totals(out, states);
        writer_omitted(out, 0, states->states.count - shown, "more state");
        add_absent_ranks(out, states);
        fputs("\";\n", out->stream);
    }
    /* Graphviz stacks clusters from the bottom up. */
    for (size_t i = shown; i-- > 0;) {
        struct group *group = shown_group(&states->states, i, shown);
        const struct state *state = group->data;
        fprintf(out->stream, "subgraph cluster_%zu {\nlabel=\"", group->position);
        if (several) {
            writer_wrap(out, 2);
            add_heading(out, group);
            writer_end(out);
        }
        fprintf(out->stream, "%s\";\n%s}\n", state->summary, state->body);
    }
    if (job)
        dot_parties(out, job);
    fputs("}\n", out->stream);
}

static void mark_awaited(const struct states *states, const struct job_report *job)
{
    struct map awaited = {0};
    FOR_EACH (rank, job->awaited_ranks)
        map_add(&awaited, *rank);
    FOR_EACH (group, states->states) {
        struct state *state = (*group)->data;
        FOR_EACH (rank, state->ranks)
            state->is_awaited |= map_get(&awaited, (uint64_t)*rank) != NULL;
    }
    map_clear(&awaited, NULL);
}

static bool has_finding_of_speed(const struct job_report *job)
{
    FOR_EACH (each, job->findings)
        if (finding_topic(each->finding.kind) == TOPIC_SPEED)
            return true;
    return false;
}

void states_write(struct states *states, const struct job_report *job,
                  const struct render_options *options, FILE *stream)
{
    struct groups *groups = &states->states;
    /* Without MPI the processes share only the CPUs, and otherwise the table says all. */
    if (job && !job->has_mpi && !has_finding_of_speed(job))
        job = NULL;
    if (job)
        mark_awaited(states, job);
    if (groups->count > 1)
        qsort_r(groups->items, groups->count, sizeof(struct group *), compare_oddness,
                &states->process_count);

    struct writer out = {.stream = stream, .options = options};
    if (options->format == RENDER_DOT)
        write_dot(&out, states, job);
    else
        write_text(&out, states, job);
}

void states_release(struct states *states)
{
    for (size_t i = 0; i < states->states.count; i++)
        state_free(states->states.items[i]->data);
    groups_release(&states->states);
    map_clear(&states->hosts, NULL);
}
