/* SPDX-License-Identifier: MIT */
#include "slurm.h"

#include <string.h>
#include <unistd.h>

#include "allocations.h"
#include "command.h"
#include "lines.h"
#include "ompstack/common/complain.h"
#include "report/json/read.h"
#include "util/clock.h"
#include "util/hash.h"
#include "util/map.h"
#include "util/text.h"

/* A node that is down holds up the step that it is in, and each step costs the controller time. */
enum { MAX_STEPS = 16 };

/* Steps that have answered get this long to end, or Slurm would record them as cancelled. */
#define FINISHING_TIME NS_PER_SECOND

typedef VECTOR(char) characters_t;

struct node {
    const char *name;
    const struct allocation *allocation;
    size_t srun; /* an index */
    characters_t report;
    characters_t complaint;
    struct map steps; /* their ids, by pid */
    bool has_answered;
};

struct inquiry {
    const struct options *options;
    struct output *output;
    struct arena arena;
    VECTOR(struct node) nodes;
    struct map by_name; /* the index of a node, by a hash of its srun and its name */
    VECTOR(struct child) sruns;
    size_t merged; /* nodes, which are taken in their order */
    size_t process_count;
    bool has_failure;
};

bool slurm_is_on_node(void)
{
    return getenv(NODE_VARIABLE);
}

/* The commands take their options from these too, and the user's may be meant for another job. */
static void clean_environment(void)
{
    static const char *const kept[] = {"SLURM_CONF", "SLURM_CLUSTERS=", "SLURM_JWT=", "SLURM_SACK_",
                                       "SLURM_WORKING_CLUSTER="};
    for (size_t i = 0; environ[i];) {
        const char *entry = environ[i];
        bool is_option = starts_with(entry, "SLURM_") || starts_with(entry, "SRUN_")
                         || starts_with(entry, "SQUEUE_");
        for (size_t k = 0; k < COUNT_OF(kept); k++)
            is_option &= !starts_with(entry, kept[k]);
        char *name = text_format("%.*s", (int)strcspn(entry, "="), entry);
        if (!is_option || unsetenv(name) != 0 || environ[i] == entry)
            i++;
        free(name);
    }
    setenv(NODE_VARIABLE, "1", 1);
}

/* ---- Starting the steps ---- */

static const char *list_names(struct arena *arena, const char *const *names, size_t count)
{
    char *text;
    size_t size;
    FILE *list = must_have(open_memstream(&text, &size));
    for (size_t i = 0; i < count; i++)
        fprintf(list, "%s%s", i ? "," : "--nodelist=", names[i]);
    fclose(list);
    arena_adopt(arena, must_have(text));
    return text;
}

/* Each node's ompstack is given this one's arguments. */
static bool start_step(struct inquiry *inquiry, const struct allocation *allocation, size_t first,
                       size_t count, struct failure *failure)
{
    struct arena *arena = &inquiry->arena;
    char *self = realpath("/proc/self/exe", NULL);
    const char *words[] = {"srun",
                           arena_format(arena, "--jobid=%s", allocation->id),
                           "--overlap",
                           list_names(arena, &allocation->nodes.items[first], count),
                           arena_format(arena, "--nodes=%zu", count),
                           arena_format(arena, "--ntasks=%zu", count),
                           "--ntasks-per-node=1",
                           "--mem=0",
                           "--gres=none",
                           "--mpi=none",
                           "--kill-on-bad-exit=0",
                           "--wait=0",
                           "--input=none",
                           "--export=ALL",
                           "--job-name=ompstack",
                           arena_copy(arena, self ? self : inquiry->options->argv[0])};
    free(self);
    LIST(const char *) argv = {0};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        LIST_ADD(arena, argv, words[i]);
    for (char **argument = inquiry->options->argv + 1; *argument; argument++)
        LIST_ADD(arena, argv, *argument);
    LIST_ADD(arena, argv, NULL);

    size_t srun = VECTOR_ADD(inquiry->sruns, (struct child){0});
    for (size_t i = first; i < first + count; i++) {
        const char *name = allocation->nodes.items[i];
        size_t index = VECTOR_ADD(
            inquiry->nodes, (struct node){.name = name, .allocation = allocation, .srun = srun});
        map_put_index(&inquiry->by_name, hash_text(srun, name), index);
    }
    return child_start(&inquiry->sruns.items[srun], argv.items, failure);
}

static bool start_steps(struct inquiry *inquiry, const allocations_t *allocations,
                        struct failure *failure)
{
    size_t steps = MAX(MAX_STEPS / allocations->count, 1);
    FOR_EACH (allocation, *allocations) {
        size_t count = allocation->nodes.count;
        size_t each = (count + steps - 1) / steps;
        for (size_t first = 0; first < count; first += each)
            if (!start_step(inquiry, allocation, first, MIN(each, count - first), failure))
                return false;
    }
    return true;
}

/* ---- Answers ---- */

static void append_text(characters_t *buffer, const char *text)
{
    for (; *text; text++)
        VECTOR_ADD(*buffer, *text);
}

static void note_failure(struct inquiry *inquiry)
{
    inquiry->has_failure = true;
    output_note_missing(inquiry->output);
}

static void pass_on_complaint(struct node *node)
{
    static const char prefix[] = "ompstack: ";
    VECTOR_ADD(node->complaint, '\0');
    const char *text = node->complaint.items;
    complain("on %s: %s", node->name, starts_with(text, prefix) ? text + strlen(prefix) : text);
    node->complaint.count = 0;
}

/* Other lines may come from a site's prolog. */
static void take_line(struct inquiry *inquiry, size_t srun, char *line)
{
    char *text = starts_with(line, LINE_MARK) ? line + strlen(LINE_MARK) : NULL;
    const char *name = strsep(&text, " ");
    int32_t index = text && text[0] ? map_get_index(&inquiry->by_name, hash_text(srun, name)) : -1;
    if (index < 0)
        return;
    struct node *node = &inquiry->nodes.items[index];
    char kind = *text++;
    if (kind == LINE_REPORT) {
        append_text(&node->report, text);
    } else if (kind == LINE_COMPLAINT || kind == LINE_MORE) {
        append_text(&node->complaint, text);
        if (kind == LINE_COMPLAINT)
            pass_on_complaint(node);
    } else if (kind == LINE_STEP) {
        uint64_t pid = strtoull(text, &text, 10);
        map_put(&node->steps, pid, (void *)arena_copy(&inquiry->arena, text + strspn(text, " ")));
    } else if (kind == LINE_END) {
        node->has_answered = true;
        if (!same_text(text, "0"))
            note_failure(inquiry);
    }
}

static void take_lines(struct inquiry *inquiry, size_t index)
{
    struct child *srun = &inquiry->sruns.items[index];
    size_t start = 0;
    for (size_t end = 0; end < srun->text.count; end++) {
        if (srun->text.items[end] == '\n') {
            srun->text.items[end] = '\0';
            take_line(inquiry, index, &srun->text.items[start]);
            start = end + 1;
        }
    }
    srun->text.count -= start;
    if (start)
        memmove(srun->text.items, srun->text.items + start, srun->text.count);
}

/* The steps of a job and the tasks of an array each have ranks from 0.  Those that mpirun has
   started lie in several steps. */
static void add_process(struct report *process, void *data)
{
    struct inquiry *inquiry = data;
    const struct node *node = &inquiry->nodes.items[inquiry->merged];
    const char *step = map_get(&node->steps, (uint64_t)process->pid);
    process->host = report_copy(process, node->name);
    if (process->mpi && !process->mpi->job)
        process->mpi->job = report_format(process, "%s%s%s", node->allocation->name,
                                          step ? "." : "", step ? step : "");
    output_add(inquiry->output, process);
    inquiry->process_count++;
}

static void merge_report(struct inquiry *inquiry, struct node *node)
{
    struct failure failure;
    if (!node->report.count)
        return;
    FILE *report = must_have(fmemopen(node->report.items, node->report.count, "r"));
    if (!read_reports(report, add_process, inquiry, &failure)) {
        complain("the report from %s %s", node->name, failure.message);
        note_failure(inquiry);
    }
    fclose(report);
    free(node->report.items);
    node->report = (characters_t){0};
}

/* With `is_last`, it passes over those that have not answered. */
static void merge_reports(struct inquiry *inquiry, bool is_last)
{
    for (; inquiry->merged < inquiry->nodes.count; inquiry->merged++) {
        struct node *node = &inquiry->nodes.items[inquiry->merged];
        if (node->has_answered)
            merge_report(inquiry, node);
        else if (!is_last)
            return;
    }
}

static void collect(struct inquiry *inquiry, uint64_t deadline)
{
    while (children_read(inquiry->sruns.items, inquiry->sruns.count, deadline)) {
        for (size_t i = 0; i < inquiry->sruns.count; i++)
            take_lines(inquiry, i);
        merge_reports(inquiry, false);
        if (inquiry->merged == inquiry->nodes.count)
            deadline = MIN(deadline, clock_ns() + FINISHING_TIME);
    }
    merge_reports(inquiry, true);
}

/* Whoever reads the report later does not see our complaint, and must not take it for whole. */
static void name_silent_node(struct inquiry *inquiry, const struct node *node)
{
    const struct child *srun = &inquiry->sruns.items[node->srun];
    char *complaint = child_complaint(srun);
    struct arena *arena = &inquiry->arena;
    const char *reason =
        srun->output >= 0
            ? arena_format(arena, "within %g s. Check the node, or raise --timeout",
                           inquiry->options->timeout)
            : arena_format(arena, "(%s). It must be up, and have ompstack under the same path",
                           complaint[0] ? complaint : "srun has ended");
    free(complaint);
    complain("node %s did not answer %s.", node->name, reason);
    output_add_note(
        inquiry->output,
        arena_format(arena, "Node %s did not answer, so its processes are missing.", node->name));
    note_failure(inquiry);
}

static void inquire(struct inquiry *inquiry)
{
    const struct options *options = inquiry->options;
    struct failure failure;
    allocations_t allocations = {0};
    if (!allocations_find(options->slurm_job, clock_ns() + options_ns(options->timeout),
                          &inquiry->arena, &allocations, &failure)
        || !start_steps(inquiry, &allocations, &failure)) {
        complain("%s", failure.message);
        return;
    }
    collect(inquiry, clock_ns() + options_ns(options->timeout));
    FOR_EACH (node, inquiry->nodes)
        if (!node->has_answered)
            name_silent_node(inquiry, node);
    if (!inquiry->process_count && !inquiry->has_failure)
        complain("no process of job %s has OpenMP or MPI loaded. If it is still starting, try "
                 "again; --force shows the stacks of any process.",
                 options->slurm_job);
}

void slurm_command(const struct options *options, struct output *output)
{
    struct inquiry inquiry = {.options = options, .output = output};
    clean_environment();
    inquire(&inquiry);
    children_end(inquiry.sruns.items, inquiry.sruns.count);
    FOR_EACH (srun, inquiry.sruns)
        child_free(srun);
    FOR_EACH (node, inquiry.nodes) {
        free(node->report.items);
        free(node->complaint.items);
        map_clear(&node->steps, NULL);
    }
    free(inquiry.sruns.items);
    free(inquiry.nodes.items);
    map_clear(&inquiry.by_name, NULL);
    arena_release(&inquiry.arena);
}
