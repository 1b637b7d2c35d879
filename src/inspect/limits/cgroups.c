/* The kernel gives a group's path, and a mount's root, as the reader's cgroup namespace sees them.
   So the two fit together whichever side of a container the reader is on.  Our own mounts come
   first, since from outside they also show the groups above the container's.
   SPDX-License-Identifier: MIT */
#include "cgroups.h"

#include <string.h>

#include "files.h"
#include "util/clock.h"
#include "util/text.h"

enum { MAX_DEPTH = 32, US_PER_MS = 1000 };

struct mount {
    const char *group; /* the one at the top */
    const char *path;
    const char *controllers; /* NULL for version 2 */
};

/* The cgroup file systems that one process has mounted. */
struct mounts {
    const char *process;
    const char *root; /* goes before its paths */
    bool is_read;
    LIST(struct mount) list;
};

struct search {
    struct arena arena;
    const char *memberships;
    struct mounts mounts[2];
};

/* One directory of a hierarchy. */
struct group {
    struct arena *arena;
    char *path;
    size_t top; /* the length of the mount's own path */
    bool is_version_2;
    bool is_innermost;
};

static bool has_word(const char *list, const char *word)
{
    for (const char *at = list; (at = strstr(at, word)); at++)
        if ((at == list || at[-1] == ',') && strchr(",", at[strlen(word)]))
            return true;
    return false;
}

/* mountinfo writes a blank as \040. */
static char *unescape(char *text)
{
    char *out = text;
    for (const char *in = text; *in; out++) {
        bool is_escape = in[0] == '\\' && strspn(in + 1, "01234567") >= 3;
        *out = (char)(is_escape ? (in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0') : in[0]);
        in += is_escape ? strlen("\\040") : 1;
    }
    *out = '\0';
    return text;
}

/* Cuts out field number `index` of what is left of a line. */
static char *take_field(char **line, int index)
{
    while (index-- > 0)
        strsep(line, " ");
    return strsep(line, " ");
}

/* A line is "ID PARENT DEVICE ROOT PATH OPTIONS... - TYPE SOURCE OPTIONS". */
static void read_mounts(struct arena *arena, struct mounts *mounts)
{
    mounts->is_read = true;
    char *text = kernel_file(arena, mounts->process, "mountinfo");
    for (char *line; (line = strsep(&text, "\n"));) {
        char *tail = strstr(line, " - cgroup");
        if (!tail)
            continue;
        *tail++ = '\0';
        char *group = take_field(&line, 3);
        char *path = take_field(&line, 0);
        bool is_version_2 = same_text(take_field(&tail, 1), "cgroup2");
        const char *options = take_field(&tail, 1);
        if (path && options)
            LIST_ADD(
                arena, mounts->list,
                (struct mount){unescape(group), unescape(path), is_version_2 ? NULL : options});
    }
}

/* A line is "ID:CONTROLLERS:PATH".  Version 2's names none, and has those that no other does. */
static const char *find_membership(struct search *search, const char *controller,
                                   bool *is_version_2)
{
    const char *unified = NULL;
    char *text =
        arena_duplicate(&search->arena, search->memberships, strlen(search->memberships) + 1, 1);
    for (char *line; (line = strsep(&text, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (line && has_word(controllers, controller))
            return line;
        if (line && !*controllers)
            unified = line;
    }
    *is_version_2 = true;
    return unified;
}

/* What is left of `path` below `top`, or NULL if it does not lie there. */
static const char *path_below(const char *path, const char *top)
{
    size_t length = same_text(top, "/") ? 0 : strlen(top);
    if (strncmp(path, top, length) != 0 || !strchr("/", path[length]))
        return NULL;
    const char *rest = path + length;
    if (same_text(rest, "/..") || starts_with(rest, "/../"))
        return NULL;
    return same_text(rest, "/") ? "" : rest;
}

static bool find_group(struct search *search, const char *controller, struct group *group)
{
    *group = (struct group){.arena = &search->arena};
    const char *path = find_membership(search, controller, &group->is_version_2);
    for (size_t i = 0; path && i < COUNT_OF(search->mounts); i++) {
        struct mounts *mounts = &search->mounts[i];
        if (!mounts->is_read)
            read_mounts(&search->arena, mounts);
        FOR_EACH (mount, mounts->list) {
            bool serves = mount->controllers
                              ? !group->is_version_2 && has_word(mount->controllers, controller)
                              : group->is_version_2;
            const char *rest = serves ? path_below(path, mount->group) : NULL;
            if (!rest)
                continue;
            group->path = text_format("%s%s%s", mounts->root, mount->path, rest);
            group->top = strlen(group->path) - strlen(rest);
            arena_adopt(&search->arena, group->path);
            return true;
        }
    }
    return false;
}

static const char *read_file(const struct group *group, const char *in_version_1,
                             const char *in_version_2)
{
    return kernel_file(group->arena, group->path,
                       group->is_version_2 ? in_version_2 : in_version_1);
}

static int64_t read_number(const struct group *group, const char *in_version_1,
                           const char *in_version_2)
{
    return kernel_number(read_file(group, in_version_1, in_version_2), "");
}

static void keep_tighter(struct report_resource *kept, int64_t limit, int64_t used)
{
    if (kept->limit < 0 || limit - used < kept->limit - kept->used)
        *kept = (struct report_resource){limit, used};
}

static void read_threads(const struct group *group, struct report_limits *limits)
{
    int64_t limit = read_number(group, "pids.max", "pids.max");
    if (limit >= 0)
        keep_tighter(&limits->cgroup_threads, limit,
                     read_number(group, "pids.current", "pids.current"));
}

static void read_memory(const struct group *group, struct report_limits *limits)
{
    if (group->is_innermost)
        limits->oom_kills =
            kernel_number(read_file(group, "memory.oom_control", "memory.events"), "oom_kill ");
    int64_t limit = read_number(group, "memory.limit_in_bytes", "memory.max");
    if (limit >= 0)
        keep_tighter(&limits->cgroup_memory, limit,
                     read_number(group, "memory.usage_in_bytes", "memory.current"));
}

/* Version 2 has the quota and the period in one file. */
static void read_cpu(const struct group *group, struct report_limits *limits)
{
    const char *text = read_file(group, "cpu.cfs_quota_us", "cpu.max");
    int64_t quota = kernel_number(text, "");
    if (quota < 0)
        return;
    int64_t period = group->is_version_2 ? kernel_number(strchrnul(text, ' '), "")
                                         : read_number(group, "cpu.cfs_period_us", NULL);
    if (period <= 0
        || (limits->cpu_quota_us >= 0
            && (double)quota / (double)period
                   >= (double)limits->cpu_quota_us / (double)limits->cpu_period_us))
        return;
    const char *counts = read_file(group, "cpu.stat", "cpu.stat");
    int64_t time =
        kernel_number(counts, group->is_version_2 ? "throttled_usec " : "throttled_time ");
    limits->cpu_quota_us = quota;
    limits->cpu_period_us = period;
    limits->cpu_periods = kernel_number(counts, "nr_periods ");
    limits->cpu_throttled_periods = kernel_number(counts, "nr_throttled ");
    limits->cpu_throttled_ms =
        time < 0 ? REPORT_NONE : time / (group->is_version_2 ? US_PER_MS : (int64_t)NS_PER_MS);
}

/* A group is bound by the limits of all that lie above it. */
static void read_upwards(struct search *search, const char *controller,
                         void (*read)(const struct group *group, struct report_limits *limits),
                         struct report_limits *limits)
{
    struct group group;
    if (!find_group(search, controller, &group))
        return;
    for (int depth = 0; depth < MAX_DEPTH; depth++) {
        group.is_innermost = depth == 0;
        read(&group, limits);
        char *slash = strrchr(group.path + group.top, '/');
        if (!slash)
            return;
        *slash = '\0';
    }
}

static struct search start_search(const char *own, const char *process)
{
    struct search search = {.mounts = {{.process = own, .root = ""}, {.process = process}}};
    search.mounts[1].root = arena_format(&search.arena, "%s/root", process);
    search.memberships = kernel_file(&search.arena, process, "cgroup");
    return search;
}

/* A group's own file also tells if one above it is frozen. */
const char *cgroups_frozen(struct arena *arena, const char *own, const char *process)
{
    /* No hierarchy of version 1 has the second, and a system may use both versions. */
    static const char *const controllers[] = {"freezer", "unified"};
    struct search search = start_search(own, process);
    const char *frozen = NULL;
    struct group group = {0};
    for (size_t i = 0; i < COUNT_OF(controllers) && !frozen && !group.is_version_2; i++) {
        if (!find_group(&search, controllers[i], &group))
            continue;
        const char *state = read_file(&group, "freezer.state", "cgroup.events");
        if (starts_with(state, "FROZEN") || kernel_number(state, "frozen ") == 1)
            frozen = arena_copy(arena, group.path);
    }
    arena_release(&search.arena);
    return frozen;
}

void cgroups_read(const char *own, const char *process, struct report_limits *limits)
{
    limits->cgroup_threads = limits->cgroup_memory =
        (struct report_resource){REPORT_NONE, REPORT_NONE};
    limits->cpu_quota_us = limits->cpu_period_us = limits->cpu_periods = REPORT_NONE;
    limits->cpu_throttled_periods = limits->cpu_throttled_ms = limits->oom_kills = REPORT_NONE;

    struct search search = start_search(own, process);
    read_upwards(&search, "pids", read_threads, limits);
    read_upwards(&search, "memory", read_memory, limits);
    read_upwards(&search, "cpu", read_cpu, limits);
    arena_release(&search.arena);
}
