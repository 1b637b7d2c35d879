/* SPDX-License-Identifier: MIT */
#include "folded.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "report/names.h"
#include "util/escape.h"
#include "util/map.h"
#include "util/text.h"

/* Idle workers go under the outermost frame that has this share of their process's stacks. */
#define ROOT_SHARE 0.9

struct line {
    char *text;
    double seconds;
};

struct folder {
    const struct profile *profile;
    bool full;
    struct map names; /* by frame */
    struct map roots; /* by process: the name of the frame that its idle workers go under */
    struct arena arena;
};

static const char *shorten(struct folder *folder, const char *name)
{
    if (folder->full)
        return name;
    char *shorter = name_shorten(name);
    arena_adopt(&folder->arena, shorter);
    return shorter;
}

static const char *name_construct(struct folder *folder, const struct profile_row *row)
{
    return arena_format(&folder->arena, "%s [parallel at %s:%" PRIu32 "]",
                        shorten(folder, row->function), path_base(row->file), row->line);
}

static bool is_body_of(const struct profile_row *row, const struct report_frame *frame)
{
    return row->file && row->line && same_text(row->outlined, frame->function);
}

/* The constructs of one function stay apart, by their line or else by their body's symbol. */
static const char *name_body(struct folder *folder, const struct report_frame *frame)
{
    /* Static functions in different files may have one name. */
    const struct profile_row *found = NULL;
    FOR_EACH (row, folder->profile->table.rows)
        if (is_body_of(row, frame) && (!found || same_text(row->file, frame->file)))
            found = row;
    if (found)
        return name_construct(folder, found);
    const char *owner = shorten(folder, frame->owner);
    const char *number = frame->function ? strrchr(frame->function, '.') : NULL;
    return arena_format(&folder->arena, "%s [%s%s]", owner,
                        frame->construct ? frame->construct : "construct",
                        number && isdigit((unsigned char)number[1]) ? number : "");
}

static const char *make_name(struct folder *folder, const struct report_frame *frame)
{
    if (frame->is_signal_frame)
        return "[signal handler]";
    if (frame->owner)
        return name_body(folder, frame);
    /* Bare addresses would split one function into slivers. */
    if (!frame->function || !frame->function[0])
        return arena_format(&folder->arena, "[%s]",
                            frame->module ? path_base(frame->module) : "unnamed");
    if (!frame->module && frame->file) /* Python's, whose names repeat from file to file */
        return arena_format(&folder->arena, "%s (%s)", frame->function, path_base(frame->file));
    return shorten(folder, frame->function);
}

static const char *name_of(struct folder *folder, const struct report_frame *frame)
{
    const char *name = map_get(&folder->names, (uintptr_t)frame);
    if (!name) {
        name = make_name(folder, frame);
        map_put(&folder->names, (uintptr_t)frame, (void *)name);
    }
    return name;
}

/* Without the frames that only lead to `main` or to a thread's own function. */
static size_t count_frames(const struct profile_stack *stack)
{
    const struct report_frame *const *frames = stack->frames.items;
    size_t count = stack->frames.count;
    if (count > 1 && starts_with(frames[count - 2]->function, "__libc_start_main"))
        count--;
    while (count > 0 && frames[count - 1]->origin == ORIGIN_SYSTEM)
        count--;
    return count && !stack->cut ? count : stack->frames.count;
}

/* A thread at a region's last barrier has returned from the body, but its wait belongs there,
   and so does its search for a task. */
static bool has_left_body(const struct profile_stack *stack)
{
    const struct profile_row *row = stack->row;
    bool is_scheduling = stack->activity == ACTIVITY_SCHEDULING && !stack->cut;
    if ((stack->activity != ACTIVITY_BARRIER && !is_scheduling) || !row->outlined || !row->file
        || !row->line)
        return false;
    FOR_EACH (frame, stack->frames)
        if (is_body_of(row, *frame) || (is_scheduling && same_text((*frame)->construct, "task")))
            return false;
    return true;
}

/* NULL unless it is a whole stack of `process`. */
static const char *root_of(struct folder *folder, const struct profile_stack *stack,
                           const struct profile_process *process)
{
    size_t count = stack->process == process && !stack->cut ? count_frames(stack) : 0;
    return count ? name_of(folder, stack->frames.items[count - 1]) : NULL;
}

/* A vote that finds the majority if there is one (Boyer and Moore), and a count that confirms
   it. */
static const char *find_common_root(struct folder *folder, const struct profile_process *process)
{
    const char *leader = NULL;
    double lead = 0;
    FOR_EACH (stack, folder->profile->stacks) {
        const char *root = root_of(folder, stack, process);
        if (root)
            lead += same_text(root, leader) ? stack->seconds : -stack->seconds;
        if (lead < 0) {
            leader = root;
            lead = -lead;
        }
    }
    double all = 0;
    double under_leader = 0;
    FOR_EACH (stack, folder->profile->stacks) {
        const char *root = root_of(folder, stack, process);
        all += root ? stack->seconds : 0;
        under_leader += same_text(root, leader) ? stack->seconds : 0;
    }
    return leader && under_leader >= ROOT_SHARE * all ? leader : "";
}

static const char *common_root(struct folder *folder, const struct profile_process *process)
{
    const char *root = map_get(&folder->roots, (uintptr_t)process);
    if (!root) {
        root = find_common_root(folder, process);
        map_put(&folder->roots, (uintptr_t)process, (void *)root);
    }
    return root;
}

static void add_frame(FILE *line, const char *name)
{
    if (ftell(line) > 0)
        fputc(';', line);
    else if (name[0] == '#' || name[0] == ' ') /* a comment, or trimmed */
        fputc('_', line);
    escape_write(line, ESCAPE_FOLDED, name, strlen(name));
}

static void add_leaf(struct folder *folder, FILE *line, const struct profile_stack *stack)
{
    if (stack->activity == ACTIVITY_LOCK && stack->lock) {
        struct profile_lock lock = {.kind = stack->lock->kind, .name = stack->lock->name};
        add_frame(line, arena_format(&folder->arena, "[lock: %s]", profile_lock_words(&lock)));
    } else if (stack->activity != ACTIVITY_WORK || !stack->frames.count) {
        add_frame(line, arena_format(&folder->arena, "[%s]", activity_name(stack->activity)));
    }
}

/* A line that ends in two numbers is read as a comparison of two profiles. */
static void protect_count(char *text)
{
    char *space = strrchr(text, ' ');
    if (space && !space[1 + strspn(space + 1, "0123456789.")])
        *space = '_';
}

static char *spell(struct folder *folder, const struct profile_stack *stack)
{
    char *text;
    size_t length;
    FILE *line = must_have(open_memstream(&text, &length));
    const struct profile_process *process = stack->process;
    if (folder->profile->processes.count > 1)
        add_frame(line, arena_format(&folder->arena, "%s (%s)",
                                     profile_process_words(&folder->arena, process),
                                     process->program ? process->program : "unnamed"));
    if (stack->cut)
        add_frame(line, "[cut]");
    else if (stack->activity == ACTIVITY_IDLE && !stack->frames.count
             && common_root(folder, process)[0])
        add_frame(line, common_root(folder, process));
    for (size_t i = count_frames(stack); i-- > 0;)
        add_frame(line, name_of(folder, stack->frames.items[i]));
    if (has_left_body(stack))
        add_frame(line, name_construct(folder, stack->row));
    add_leaf(folder, line, stack);
    fclose(line);
    protect_count(must_have(text));
    return text;
}

static int compare_lines(const void *left, const void *right)
{
    return strcmp(((const struct line *)left)->text, ((const struct line *)right)->text);
}

static double mean_interval(const struct profile *profile)
{
    double seconds = 0;
    double samples = 0;
    FOR_EACH (process, profile->processes) {
        seconds += process->table.seconds;
        samples += (double)process->table.samples;
    }
    return seconds > 0 && samples > 0 ? seconds / samples : 1;
}

void folded_profile(FILE *stream, const struct profile *profile, bool full)
{
    struct folder folder = {.profile = profile, .full = full};
    VECTOR(struct line) lines = {0};
    FOR_EACH (stack, profile->stacks)
        VECTOR_ADD(lines, (struct line){spell(&folder, stack), stack->seconds});
    if (lines.count > 1)
        qsort(lines.items, lines.count, sizeof *lines.items, compare_lines);

    /* What rounding leaves over goes to the next line, a neighbour in the graph, so that every
       frame's total is right to within one. */
    double interval = mean_interval(profile);
    double owed = 0;
    FOR_EACH (line, lines) {
        owed += line->seconds / interval;
        bool is_repeated = line + 1 < VECTOR_END(lines) && compare_lines(line, line + 1) == 0;
        uint64_t count = is_repeated ? 0 : (uint64_t)lround(fmax(owed, 0));
        if (count)
            fprintf(stream, "%s %" PRIu64 "\n", line->text, count);
        owed -= (double)count;
        free(line->text);
    }
    free(lines.items);
    map_clear(&folder.names, NULL);
    map_clear(&folder.roots, NULL);
    arena_release(&folder.arena);
}
