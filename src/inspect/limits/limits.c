/* SPDX-License-Identifier: MIT */
#include "limits.h"

#include <ctype.h>
#include <dirent.h>
#include <inttypes.h>
#include <string.h>

#include "cgroups.h"
#include "files.h"

enum { KIB = 1024 };

static int64_t size_in(const char *status, const char *key)
{
    int64_t size = kernel_number(status, key);
    return size < 0 ? REPORT_NONE : size * KIB;
}

static enum seccomp seccomp_in(const char *status)
{
    static const enum seccomp modes[] = {SECCOMP_OFF, SECCOMP_STRICT, SECCOMP_FILTER};
    uint64_t mode = (uint64_t)kernel_number(status, "Seccomp:");
    return mode < COUNT_OF(modes) ? modes[mode] : SECCOMP_UNKNOWN;
}

/* A container's root may be an ordinary user to the kernel. */
static bool root_is_exempt(struct arena *arena)
{
    char *map = kernel_file(arena, "/proc/self", "uid_map");
    uint64_t inside = strtoull(map, &map, 10);
    return inside == 0 && strtoull(map, NULL, 10) == 0;
}

/* Those in other PID namespaces count towards the limit too, but cannot be seen. */
static int64_t count_threads_of(int64_t user)
{
    DIR *processes = opendir("/proc");
    if (!processes)
        return REPORT_NONE;
    int64_t count = 0;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        if (!isdigit((unsigned char)entry->d_name[0]))
            continue;
        struct arena arena = {0};
        const char *status =
            kernel_file(&arena, arena_format(&arena, "/proc/%s", entry->d_name), "status");
        if (kernel_number(status, "Uid:") == user)
            count += MAX(kernel_number(status, "Threads:"), 0);
        arena_release(&arena);
    }
    closedir(processes);
    return count;
}

static struct report_resource count_mappings(struct arena *arena, const char *process)
{
    int64_t count = 0;
    for (const char *at = kernel_file(arena, process, "maps"); (at = strchr(at, '\n')); at++)
        count++;
    return (struct report_resource){
        kernel_number(kernel_file(arena, "/proc/sys/vm", "max_map_count"), ""),
        count ? count : REPORT_NONE};
}

void limits_describe(const struct snapshot *snapshot)
{
    struct report *report = snapshot->report;
    inspect_process_t described = {0};
    if (!ASK_HOST(snapshot->session, get_process, &described) || !described.local_pid)
        return;
    struct arena arena = {0};
    const char *process = arena_format(&arena, "/proc/%" PRIu64, described.local_pid);
    const char *soft = kernel_file(&arena, process, "limits");
    const char *status = kernel_file(&arena, process, "status");
    struct report_limits limits = {
        .address_space = {kernel_number(soft, "Max address space"), size_in(status, "VmSize:")},
        .data = {kernel_number(soft, "Max data size"), size_in(status, "VmData:")},
        .user_threads = {kernel_number(soft, "Max processes"), REPORT_NONE},
        .cpu_seconds = kernel_number(soft, "Max cpu time"),
        .file_size = kernel_number(soft, "Max file size"),
        .mappings = {REPORT_NONE, REPORT_NONE},
        .seccomp = seccomp_in(status)};
    int64_t user = kernel_number(status, "Uid:");
    if (user == 0 && root_is_exempt(&arena))
        limits.user_threads.limit = REPORT_NONE;
    if (report->crash && limits.user_threads.limit >= 0)
        limits.user_threads.used = count_threads_of(user);
    if (report->crash)
        limits.mappings = count_mappings(&arena, process);
    cgroups_read("/proc/self", process, &limits);
    if (*soft && *status)
        report->limits = arena_duplicate(&report->arena, &limits, 1, sizeof limits);
    arena_release(&arena);
}
