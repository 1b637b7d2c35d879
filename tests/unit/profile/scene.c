#include "scene.h"

#include "profile/json.h"
#include "render/text/profile.h"
#include "util/clock.h"
#include "util/map.h"
#include "util/text.h"

enum { FIRST_LWP = 100, PERIODS_PER_SECOND = 10, PERIOD_US = 100000 };

static struct arena arena;
static struct tally *tally;
static LIST(int64_t) processes;
static struct profile *profile;
static struct map stacks;

void scene_start(void)
{
    profile_free(profile);
    profile = NULL;
    tally_free(tally);
    arena_release(&arena);
    map_clear(&stacks, NULL);
    processes.count = 0;
    tally = tally_new();
    scene_add_process(REPORT_NONE);
}

void scene_add_process(int64_t rank)
{
    size_t index = tally_add_process(tally, 4711 + (int64_t)processes.count);
    tally_name_process(tally, index, "/opt/scale", rank);
    LIST_ADD(&arena, processes, (int64_t)index);
}

void scene_replace_process(int64_t pid)
{
    tally_replace_process(tally, processes.count - 1, pid);
}

struct report_frame *new_frame(const char *function, uint32_t line)
{
    struct report_frame frame = {
        .function = function, .file = "/src/scale.c", .line = line, .origin = ORIGIN_PROGRAM};
    return arena_duplicate(&arena, &frame, 1, sizeof frame);
}

struct sampled_construct *new_construct(const char *function, uint32_t line)
{
    struct report_frame *body = new_frame(arena_format(&arena, "%s._omp_fn.0", function), line);
    struct sampled_construct construct = {function, body->file, line, body, NULL};
    return arena_duplicate(&arena, &construct, 1, sizeof construct);
}

static sampled_stack_t make_stack(const struct sampled_construct *construct, char letter)
{
    sampled_stack_t stack = {0};
    if (letter == 'R' || letter == 'M') {
        struct report_frame *call = new_frame(letter == 'R' ? "rand" : "MPI_Allreduce", 0);
        call->origin = letter == 'R' ? ORIGIN_SYSTEM : ORIGIN_MPI;
        LIST_ADD(&arena, stack, call);
    }
    if (construct && construct->body) {
        uint32_t offset = letter == 'o' ? 3 : letter == 'L' ? 2 : 1;
        struct report_frame *body = new_frame(construct->body->function, construct->line + offset);
        body->owner = construct->function;
        body->construct = "parallel";
        LIST_ADD(&arena, stack, body);
    }
    LIST_ADD(&arena, stack, new_frame("main", 4));
    return stack;
}

/* Equal frames are one object, as a sampler's are. */
static sampled_stack_t stack_of(const struct sampled_construct *construct, char letter)
{
    uint64_t key = (uintptr_t)construct << 8 | (uint8_t)letter;
    if (!map_get(&stacks, key)) {
        sampled_stack_t stack = make_stack(construct, letter);
        map_put(&stacks, key, arena_duplicate(&arena, &stack, 1, sizeof stack));
    }
    return *(sampled_stack_t *)map_get(&stacks, key);
}

static enum activity activity_of(char letter)
{
    return strchr("WotzM", letter) ? ACTIVITY_WORK
           : strchr("LR", letter)  ? ACTIVITY_LOCK
           : strchr("Ii", letter)  ? ACTIVITY_IDLE
           : letter == 'B'         ? ACTIVITY_BARRIER
           : letter == 'S'         ? ACTIVITY_SCHEDULING
                                   : ACTIVITY_UNKNOWN;
}

struct sampled_team *sample_add(struct sample *sample, const struct sampled_construct *construct,
                                const char *threads, report_lwp_t first_lwp)
{
    static const struct sampled_lock critical = {WAIT_CRITICAL, "critical(matrix)"};
    static const struct sampled_lock in_libc = {WAIT_SYSTEM_LOCK, NULL};
    struct sampled_team team = {.construct = construct, .parent = -1, .primary = first_lwp};
    for (int32_t i = 0; threads[i]; i++) {
        char letter = threads[i];
        bool is_member = construct && activity_of(letter) != ACTIVITY_IDLE;
        team.size += is_member;
        team.has_tasks |= letter == 't';
        LIST_ADD(&arena, sample->threads,
                 (struct sampled_thread){.lwp = first_lwp + (report_lwp_t)i,
                                         .weight = 1,
                                         .activity = activity_of(letter),
                                         .in_mpi = letter == 'M',
                                         .spinning = letter == 'i',
                                         .asleep = strchr("zBLRI", letter),
                                         .number = is_member ? i : REPORT_NONE,
                                         .team = is_member ? (report_index_t)sample->teams.count
                                                           : REPORT_NONE,
                                         .owner = first_lwp,
                                         .lock = letter == 'L'   ? &critical
                                                 : letter == 'R' ? &in_libc
                                                                 : NULL,
                                         .stack = stack_of(is_member ? construct : NULL, letter)});
    }
    if (!construct)
        return NULL;
    size_t index = LIST_ADD(&arena, sample->teams, team);
    return &sample->teams.items[index];
}

void repeat(struct sample *sample, int count)
{
    sample->weight_ns = sample->weight_ns ? sample->weight_ns : 10 * NS_PER_MS;
    for (int i = 0; i < count; i++)
        tally_add(tally, processes.count - 1, sample);
}

void ticks(const struct sampled_construct *construct, const char *threads, int count)
{
    struct sample sample = {0};
    sample_add(&sample, construct, threads, FIRST_LWP);
    repeat(&sample, count);
}

void count_usage(struct counts counts)
{
    double ns = counts.seconds * (double)NS_PER_SECOND;
    double periods = counts.seconds * PERIODS_PER_SECOND;
    /* The counts are not 0 when a profile begins. */
    struct usage usage = {
        .time_ns = (uint64_t)(counts.start * (double)NS_PER_SECOND + ns),
        .limits = {.cpu_quota_us = counts.quota ? (int64_t)(counts.quota * PERIOD_US) : REPORT_NONE,
                   .cpu_period_us = PERIOD_US,
                   .cpu_periods = 5000 + (int64_t)periods,
                   .cpu_throttled_periods = 4000 + (int64_t)(periods * counts.throttled)}};
    for (size_t i = 0; i < counts.threads; i++)
        LIST_ADD(&arena, usage.threads,
                 (struct thread_usage){FIRST_LWP + (report_lwp_t)i,
                                       NS_PER_SECOND + (uint64_t)(ns * counts.running[i]),
                                       60 * NS_PER_SECOND + (uint64_t)(ns * counts.queued[i]),
                                       counts.users[i] ? counts.users[i] : USER_OTHER});
    for (uint32_t i = 0; i < counts.cpus; i++)
        LIST_ADD(&arena, usage.cpus, counts.first_cpu + i);
    tally_add_usage(tally, processes.count - 1, &usage);
}

/* What holds for every profile. */
static void check_sums(const struct profile_table *table)
{
    double total = 0;
    size_t serial_rows = 0;
    FOR_EACH (row, table->rows) {
        total += split_total(&row->split);
        serial_rows += !row->function;
    }
    assert_near(total, table->samples ? 1 : 0);
    ck_assert_uint_eq(serial_rows, 1);
}

const struct profile *scene_profile(void)
{
    profile_free(profile);
    profile = profile_make(tally, (numbers_t){.items = processes.items, .count = processes.count});
    check_sums(&profile->table);
    double in_stacks = 0, in_threads = 0;
    FOR_EACH (stack, profile->stacks)
        in_stacks += stack->seconds;
    FOR_EACH (process, profile->processes) {
        check_sums(&process->table);
        FOR_EACH (thread, process->threads)
            in_threads += thread->seconds;
    }
    assert_near(in_stacks, profile->table.thread_seconds);
    assert_near(in_threads, profile->table.thread_seconds);
    return profile;
}

static const char *written(bool as_json)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (as_json)
        json_profile(stream, scene_profile());
    else
        text_profile(&(struct writer){.stream = stream, .options = &(struct render_options){0}},
                     scene_profile());
    fclose(stream);
    arena_adopt(&arena, text);
    return text;
}

const char *scene_text(void)
{
    const char *text = written(false);
    for (const char *line = text; *line; line = strchr(line, '\n') + 1)
        ck_assert_msg(strcspn(line, "\n") <= 100, "too long: %.200s", line);
    return text;
}

const char *scene_json(void)
{
    return written(true);
}

const struct profile_row *row_named(const struct profile_table *table, const char *function)
{
    FOR_EACH (row, table->rows)
        if (function ? same_text(row->function, function) : !row->function)
            return row;
    ck_abort_msg("no row for %s", function ? function : "serial code");
}
