/* SPDX-License-Identifier: MIT */
#include "suspension.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "inspect/limits/cgroups.h"
#include "inspect/limits/files.h"
#include "task_stat.h"
#include "util/clock.h"

/* Far longer than strace holds a thread at a system call. */
#define TRACER_PATIENCE_NS (50 * NS_PER_MS)

static bool is_stop_signal(int64_t signal)
{
    return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

static bool is_held_by_tracer(struct arena *arena, const char *directory, uint64_t pid)
{
    const char *schedule = kernel_file(arena, directory, "schedstat");
    sleep_ns(TRACER_PATIENCE_NS);
    return task_stat_read(pid).state == 't'
           && strcmp(schedule, kernel_file(arena, directory, "schedstat")) == 0;
}

static struct report_suspension find_suspension(const struct snapshot *snapshot, uint64_t pid,
                                                struct arena *arena)
{
    const char *directory = arena_format(arena, "/proc/%" PRIu64, pid);
    struct task_stat stat = task_stat_read(pid);
    /* The kernel forgets the signal once the parent has asked for it, as a shell does.  Under a
       debugger, that record is all that is left of the stop. */
    int32_t signal = is_stop_signal(stat.exit_code) ? (int32_t)stat.exit_code : 0;
    bool host_is_debugger = !snapshot->session->host.stop;
    if (stat.state == 'T' || (host_is_debugger && signal))
        return (struct report_suspension){.kind = SUSPENSION_SIGNAL, .signal = signal};
    if (stat.state == 't' && !host_is_debugger && is_held_by_tracer(arena, directory, pid)) {
        int64_t tracer = kernel_number(kernel_file(arena, directory, "status"), "TracerPid:");
        return (struct report_suspension){.kind = SUSPENSION_TRACER,
                                          .tracer = (report_lwp_t)MAX(tracer, 0)};
    }
    const char *cgroup = stat.state == 'R' ? NULL : cgroups_frozen(arena, "/proc/self", directory);
    return (struct report_suspension){.kind = cgroup ? SUSPENSION_FREEZER : SUSPENSION_UNKNOWN,
                                      .cgroup = report_copy(snapshot->report, cgroup)};
}

void suspension_capture(struct snapshot *snapshot)
{
    inspect_process_t process = {0};
    if (snapshot->is_probe || !ASK_HOST(snapshot->session, get_process, &process)
        || !process.local_pid || process.signal)
        return;
    struct arena arena = {0};
    struct report_suspension found = find_suspension(snapshot, process.local_pid, &arena);
    arena_release(&arena);
    if (found.kind != SUSPENSION_UNKNOWN)
        snapshot->report->suspension =
            arena_duplicate(&snapshot->report->arena, &found, 1, sizeof found);
}
