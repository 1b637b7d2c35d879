/* SPDX-License-Identifier: MIT */
#include "load.h"

#include <dirent.h>
#include <inttypes.h>
#include <string.h>

#include "inspect/limits/cgroups.h"
#include "inspect/limits/files.h"
#include "util/clock.h"
#include "util/map.h"
#include "util/text.h"

struct ready_thread {
    uint64_t lwp;
    int32_t checks;
    int64_t first_cpu_ns; /* when it was first found ready */
};

struct load_meter {
    char *process; /* its directory */
    int64_t started_ms;
    uint64_t started_ns;
    int32_t checks;
    bool counts_periods;
    struct report_limits first_limits;
    VECTOR(struct ready_thread) threads;
    struct map index_by_lwp;
};

struct load_meter *load_open(uint64_t pid, int64_t started_ms)
{
    struct load_meter *meter = allocate(1, sizeof *meter);
    meter->process = text_format("/proc/%" PRIu64, pid);
    meter->started_ms = started_ms;
    meter->started_ns = clock_ns();
    return meter;
}

void load_close(struct load_meter *meter)
{
    if (!meter)
        return;
    free(meter->process);
    free(meter->threads.items);
    map_clear(&meter->index_by_lwp, NULL);
    free(meter);
}

static const char *thread_file(struct arena *arena, const struct load_meter *meter, uint64_t lwp,
                               const char *name)
{
    return kernel_file(arena, meter->process,
                       arena_format(arena, "task/%" PRIu64 "/%s", lwp, name));
}

static int64_t cpu_ns_of(const struct load_meter *meter, uint64_t lwp)
{
    struct arena arena = {0};
    int64_t used = kernel_number(thread_file(&arena, meter, lwp, "schedstat"), "");
    arena_release(&arena);
    return used;
}

/* The state follows the name, which may hold anything. */
static bool is_ready(const struct load_meter *meter, uint64_t lwp)
{
    struct arena arena = {0};
    bool ready = starts_with(strrchr(thread_file(&arena, meter, lwp, "stat"), ')'), ") R");
    arena_release(&arena);
    return ready;
}

size_t load_check(struct load_meter *meter)
{
    char *path = text_format("%s/task", meter->process);
    DIR *tasks = opendir(path);
    free(path);
    if (!tasks)
        return 0;
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(tasks));) {
        uint64_t lwp = strtoull(entry->d_name, NULL, 10);
        if (!lwp || !is_ready(meter, lwp))
            continue;
        if (!map_get(&meter->index_by_lwp, lwp)) {
            map_put_index(&meter->index_by_lwp, lwp, meter->threads.count);
            VECTOR_ADD(meter->threads,
                       (struct ready_thread){.lwp = lwp, .first_cpu_ns = cpu_ns_of(meter, lwp)});
        }
        meter->threads.items[map_get_index(&meter->index_by_lwp, lwp)].checks++;
        count++;
    }
    closedir(tasks);
    meter->checks++;
    return count;
}

void load_count_periods(struct load_meter *meter)
{
    if (!meter->counts_periods)
        cgroups_read("/proc/self", meter->process, &meter->first_limits);
    meter->counts_periods = true;
}

static int64_t growth(int64_t first, int64_t last)
{
    return first >= 0 && last >= first ? last - first : REPORT_NONE;
}

struct report_load *load_describe(const struct load_meter *meter, struct report *report)
{
    struct report_load *load = report_alloc(report, 1, sizeof *load);
    *load =
        (struct report_load){.started_ms = meter->started_ms,
                             .lasted_ms = (int64_t)((clock_ns() - meter->started_ns) / NS_PER_MS),
                             .checks = meter->checks,
                             .cpu_periods = REPORT_NONE,
                             .cpu_throttled_periods = REPORT_NONE};
    if (meter->counts_periods) {
        struct report_limits now = {0};
        cgroups_read("/proc/self", meter->process, &now);
        load->cpu_periods = growth(meter->first_limits.cpu_periods, now.cpu_periods);
        load->cpu_throttled_periods =
            growth(meter->first_limits.cpu_throttled_periods, now.cpu_throttled_periods);
    }
    FOR_EACH (thread, meter->threads) {
        int64_t used = growth(thread->first_cpu_ns, cpu_ns_of(meter, thread->lwp));
        LIST_ADD(&report->arena, load->threads,
                 (struct report_thread_load){(uint32_t)thread->lwp, thread->checks,
                                             used < 0 ? REPORT_NONE : used / (int64_t)NS_PER_MS});
    }
    return load;
}
