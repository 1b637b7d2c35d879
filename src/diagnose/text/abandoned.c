/* SPDX-License-Identifier: MIT */
#include "abandoned.h"

#include "diagnose/rules/slowness.h"

/* By its number in the region that it left, which its present one need not share. */
static const char *say_leaver(struct report *report, const struct finding *finding)
{
    const struct report_thread *thread = finding->threads.items[0];
    if (finding->region && finding->region->primary == thread->lwp)
        return "thread 0";
    return say_thread(report, thread);
}

static const char *say_consequence(struct report *report, const struct finding *finding)
{
    const struct report_thread *thread = finding->threads.items[0];
    const struct report_region *present = thread_region(report, thread);
    if (present != finding->region && !present->abandoned && nesting_serializes(report, present))
        return SAY("That is why %s has one thread: it counts as nested.",
                   say_region(report, present));
    if (waits_at_barrier(thread))
        return "That is why it waits at a barrier, which serial code would pass.";
    if (finding->region && finding->region->team_size > 1)
        return "Every region that it starts from now on counts as nested, and by default gets one "
               "thread.";
    return "Every region that it starts from now on counts as nested.";
}

void word_region_abandoned(struct wording *wording, const struct finding *finding)
{
    struct report *report = wording->report;
    const struct report_thread *thread = finding->threads.items[0];
    const char *who = say_leaver(report, finding);
    const char *left = finding->region ? say_region(report, finding->region) : "a parallel region";
    wording->headline = SAY("%s has left %s without ending it", who, left);
    wording->leads_while_running = true;
    wording->message =
        SAY("%s, as longjmp does: libgomp still has it in the region, and its stack does not. %s",
            wording->headline, say_consequence(report, finding));
    show_line(wording, SAY("%s %s", who, say_doing(report, thread, 1)));
    show_threads(wording, &finding->waiters);
    if (thread->abandoned_regions > 1)
        show_line(wording, SAY("it has left %d regions in this way", thread->abandoned_regions));
    wording->remedy =
        "Nothing may jump out of a region. Look in it for longjmp, and for calls that raise errors "
        "that way, such as R's error(), lua_error or a signal handler's siglongjmp. Note the error "
        "inside the region, and raise it afterwards. This process must be restarted to get its "
        "team back.";
}
