/* SPDX-License-Identifier: MIT */
#include "limits.h"

#include <inttypes.h>
#include <signal.h>

#include "diagnose/rules/crashes.h"

enum {
    MAPPINGS_OF_THREAD = 2, /* a stack and its guard */
    /* What the allocator adds to a request, or a guard page to a stack. */
    MEMORY_MARGIN = 1 << 20,
    NEARLY_FULL_PERCENT = 95
};

static bool lacks_room(struct report_resource resource, int64_t wanted)
{
    return resource.limit >= 0 && resource.used >= 0 && resource.limit - resource.used < wanted;
}

static bool is_nearly_full(struct report_resource resource)
{
    return lacks_room(resource, resource.limit / 100 * (100 - NEARLY_FULL_PERCENT));
}

static void show_size(struct wording *wording, const char *what, struct report_resource resource)
{
    struct report *report = wording->report;
    show_line(wording, SAY("%s is %s, of which %s are in use", what,
                           say_size(report, (uint64_t)resource.limit),
                           say_size(report, (uint64_t)resource.used)));
}

static void show_count(struct wording *wording, const char *what, struct report_resource resource)
{
    struct report *report = wording->report;
    show_line(wording, SAY("%s is %" PRId64 ", and there are %" PRId64, what, resource.limit,
                           resource.used));
}

static const char *add_setting(struct report *report, const char *settings, const char *setting)
{
    return settings ? SAY("%s and %s", settings, setting) : setting;
}

static const char *show_memory_limits(struct wording *wording, int64_t wanted)
{
    struct report *report = wording->report;
    const char *settings = NULL;
    if (lacks_room(report->limits->address_space, wanted)) {
        show_size(wording, "the limit on its address space (RLIMIT_AS)",
                  report->limits->address_space);
        settings = "`ulimit -v`";
    }
    if (lacks_room(report->limits->data, wanted)) {
        show_size(wording, "the limit on its data (RLIMIT_DATA)", report->limits->data);
        settings = add_setting(report, settings, "`ulimit -d`");
    }
    return settings;
}

const char *show_limits_hit(struct wording *wording, struct shortage shortage)
{
    struct report *report = wording->report;
    const struct report_limits *limits = report->limits;
    if (!limits)
        return NULL;
    const char *settings =
        show_memory_limits(wording, MIN(shortage.bytes, INT64_MAX - MEMORY_MARGIN) + MEMORY_MARGIN);
    if (lacks_room(limits->mappings, MAPPINGS_OF_THREAD)) {
        show_count(wording, "the limit on its mappings (vm.max_map_count)", limits->mappings);
        settings = add_setting(report, settings, "vm.max_map_count");
    }
    if (!shortage.of_threads)
        return settings;
    if (lacks_room(limits->cgroup_threads, 1)) {
        show_count(wording, "the limit on its cgroup's threads (pids.max)", limits->cgroup_threads);
        settings = add_setting(report, settings,
                               "pids.max (a container's --pids-limit, or systemd's TasksMax)");
    }
    if (lacks_room(limits->user_threads, 1)) {
        show_count(wording, "the limit on its user's threads (RLIMIT_NPROC)", limits->user_threads);
        settings = add_setting(report, settings, "`ulimit -u`");
    }
    return settings;
}

/* Only a hint, for a thread that could not be made.  A full cgroup may refuse a kernel stack, but
   kills for other memory, and the page cache alone often fills it. */
void show_full_cgroup(struct wording *wording)
{
    const struct report_limits *limits = wording->report->limits;
    if (limits && is_nearly_full(limits->cgroup_memory))
        show_size(wording, "the limit on its cgroup's memory", limits->cgroup_memory);
}

bool has_seccomp(const struct report *report)
{
    return report->limits
           && (report->limits->seccomp == SECCOMP_FILTER
               || report->limits->seccomp == SECCOMP_STRICT);
}

/* A crash inside operator new that has thrown nothing comes of a damaged heap. */
static bool could_not_allocate(const struct report_thread *thread)
{
    return (frames_find(thread, "operator new") && frames_find(thread, "__cxa_throw"))
           || frames_find(thread, "__throw_bad_alloc") || frames_find(thread, "_gfortran_os_error");
}

/* Programs abort or exit when they are refused something, or use the null pointer that they got. */
static void show_refusals(struct wording *wording, const struct report_thread *thread)
{
    const struct report *report = wording->report;
    bool has_given_up = !report->has_fault_address
                        && (report->signal == SIGABRT || thread->lwp == report->exit_thread);
    if (could_not_allocate(thread))
        show_memory_limits(wording, INT64_MAX);
    else if (has_given_up || crash_is_near_null(report))
        show_limits_hit(wording, (struct shortage){.of_threads = has_given_up});
}

void show_limits_of_crash(struct wording *wording, const struct report_thread *thread)
{
    struct report *report = wording->report;
    const struct report_limits *limits = report->limits;
    if (!limits)
        return;
    if (report->signal == SIGSYS && has_seccomp(report))
        show_line(wording,
                  "a seccomp filter is in force, and sends SIGSYS for a system call that it "
                  "forbids");
    else if (report->signal == SIGXCPU && limits->cpu_seconds >= 0)
        show_line(wording, "it has a limit on its CPU time (RLIMIT_CPU, `ulimit -t`), which counts "
                           "all threads together, and their spinning too");
    else if (report->signal == SIGXFSZ && limits->file_size >= 0)
        show_line(wording, SAY("the limit on a file's size (RLIMIT_FSIZE, `ulimit -f`) is %s",
                               say_size(report, (uint64_t)limits->file_size)));
    else if (thread)
        show_refusals(wording, thread);
}

void show_limits_of_missing_thread(struct wording *wording)
{
    if (has_seccomp(wording->report))
        show_line(wording, "a seccomp filter is in force, which may kill a single thread for a "
                           "system call that it forbids; the kernel's audit log would show that");
}
