/* SPDX-License-Identifier: MIT */
#include "starvation.h"

enum { MAX_CONSTRUCTS_SHOWN = 4 };

static bool is_queued_in(const struct report *report, const struct report_task *task,
                         const struct report_region *region)
{
    return task->state == TASK_QUEUED && task->region == region - report->regions.items;
}

/* One line for each task construct. */
static void show_queued(struct wording *wording, const struct report_region *region)
{
    struct report *report = wording->report;
    struct map shown = {0};
    FOR_EACH (task, report->tasks)
        if (is_queued_in(report, task, region) && task->body && shown.count < MAX_CONSTRUCTS_SHOWN
            && map_add(&shown, task->body->pc))
            show_line(wording, SAY("task %td%s is ready, and has not started",
                                   task - report->tasks.items + 1, say_frame(report, task->body)));
    map_clear(&shown, NULL);
}

void word_tasks_starved(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    const struct report_region *region = finding->region;
    size_t queued = (size_t)region->queued_tasks;
    bool all_in_tasks = true;
    FOR_EACH (thread, finding->threads)
        all_in_tasks &= thread_in_explicit_task(report, *thread);
    const char *blocked = SAY(
        "%s blocked%s",
        finding->threads.count == 1 ? "the team's only thread is"
                                    : SAY("all %zu threads are", finding->threads.count),
        all_in_tasks ? by_count(finding->threads.count, " inside a task", " inside tasks") : "");
    const char *starved =
        SAY("%zu ready %s no thread to run %s", queued, by_count(queued, "task has", "tasks have"),
            by_count(queued, "it", "them"));
    wording->headline = SAY("%s: %s", starved, blocked);
    wording->message = SAY("In %s, %s: %s. libgomp starts a queued task only at a barrier, or in a "
                           "taskwait or taskgroup that waits for it; a thread that blocks in any "
                           "other way runs nothing.",
                           say_region(report, region), starved, blocked);
    show_threads(wording, &finding->threads);
    show_queued(wording, region);
    wording->remedy =
        "If a queued task is what should end these waits, order the tasks with depend clauses, "
        "taskwait or detach instead of blocking in them. taskyield does nothing in libgomp, and "
        "more threads help only while fewer tasks block than there are threads.";
}
