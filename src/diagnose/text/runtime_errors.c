/* SPDX-License-Identifier: MIT */
#include "runtime_errors.h"

#include <errno.h>
#include <inttypes.h>

#include "faults.h"
#include "limits.h"

static const char *say_other_threads_remedy(struct wording *wording,
                                            const struct report_runtime_error *error)
{
    struct report *report = wording->report;
    if ((error->error == EPERM || error->error == ENOSYS) && has_seccomp(report)) {
        show_line(wording, "a seccomp filter is in force, which can refuse clone and clone3");
        return "Have the filter allow new threads. An old container runtime refuses clone3, which "
               "glibc uses from 2.34: update the runtime.";
    }
    if (error->error == EINVAL)
        return "The thread's attributes were refused. Check that the CPUs in OMP_PLACES or "
               "GOMP_CPU_AFFINITY are the process's to use, and that OMP_STACKSIZE is not too "
               "small.";
    show_full_cgroup(wording);
    return SAY("%s Ask for fewer threads (OMP_NUM_THREADS) or smaller stacks (OMP_STACKSIZE), and "
               "check `ulimit -u`, `-v` and `-d`, the cgroup's pids.max, and the free memory.",
               report->limits ? "No limit that can be read from here is known to have been hit."
                              : "The process's limits are not known, since a core records none.");
}

static void word_thread_failure(struct wording *wording, const struct finding *finding,
                                const struct report_runtime_error *error)
{
    struct report *report = wording->report;
    const struct report_thread *thread = finding->threads.items[0];
    const struct report_region *region = finding->region;
    bool is_forming = region && region->level > 0 && region->in_transition;
    const char *which = is_forming && (region->function || region_address(region))
                            ? say_region(report, region)
                            : SAY("the region%s", say_where(report, thread));
    const char *stacks =
        error->worker_stack > 0
            ? SAY(", with a stack of %s each", say_size(report, (uint64_t)error->worker_stack))
            : "";
    wording->headline = SAY("libgomp could not create the threads for %s", which);
    const char *made =
        error->threads_made > 0 ? SAY("only %d", error->threads_made) : "not all of them";
    wording->message = is_forming
                           ? SAY("%s wants %d threads%s, and %s could be had. libgomp then ends "
                                 "the process.",
                                 which, region->team_size, stacks, made)
                           : SAY("%s%s, and ends the process.", wording->headline, stacks);

    struct shortage shortage = {.of_threads = true, .bytes = MAX(error->worker_stack, 0)};
    bool is_short = !error->error || error->error == EAGAIN || error->error == ENOMEM;
    const char *settings = is_short ? show_limits_hit(wording, shortage) : NULL;
    wording->remedy =
        settings
            ? SAY("Raise %s, or ask for fewer threads (OMP_NUM_THREADS): by default there is one "
                  "for each CPU that libgomp sees. Against a limit on memory, smaller stacks "
                  "(OMP_STACKSIZE) help too.",
                  settings)
            : say_other_threads_remedy(wording, error);
}

static void word_memory_failure(struct wording *wording, const struct report_thread *thread,
                                const struct report_runtime_error *error)
{
    struct report *report = wording->report;
    wording->headline = SAY("libgomp could not allocate %s%s",
                            error->bytes > 0 ? say_size(report, (uint64_t)error->bytes) : "memory",
                            say_where(report, thread));
    wording->message = SAY("%s, and ends the process.", wording->headline);
    const char *settings =
        show_limits_hit(wording, (struct shortage){.bytes = MAX(error->bytes, 0)});
    wording->remedy =
        SAY("%sSee what that construct has libgomp store: each task holds a copy of its "
            "firstprivate variables, and a team has a record for each thread.",
            settings ? SAY("Raise %s, or use less. ", settings) : "");
}

void word_runtime_error(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    const struct report_thread *thread = finding->threads.items[0];
    const struct report_runtime_error *error = report->crash->runtime_error;
    if (error->message)
        show_line(wording, SAY("libgomp said: %s", error->message));
    if (error->failure == RUNTIME_FAILURE_THREAD) {
        word_thread_failure(wording, finding, error);
    } else if (error->failure == RUNTIME_FAILURE_MEMORY) {
        word_memory_failure(wording, thread, error);
    } else {
        wording->headline = SAY("libgomp met a fatal error%s", say_where(report, thread));
        wording->message =
            SAY("%s, in %s, and ends the process.", wording->headline, say_thread(report, thread));
        wording->remedy = "Its reason is on the program's standard error, after \"libgomp:\".";
        show_limits_of_crash(wording, thread);
    }
    if (report->signal)
        show_line(wording, SAY("meanwhile, %s", say_death(report)));
}
