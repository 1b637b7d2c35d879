/* Findings' common parts: lists of threads, places and what a thread is doing.
   SPDX-License-Identifier: MIT */
#include "diagnose/rules/findings.h"

#include "render/render.h"

#include <ctype.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LISTED = 8, MAX_EVIDENCE_GROUPS = 8 };

void choose_none(diagnosis_t *diagnosis)
{
    diagnosis->chosen.count = 0;
}

void choose(diagnosis_t *diagnosis, thread_t *thread)
{
    threads_add(diagnosis->snapshot, &diagnosis->chosen, thread);
}

size_t choose_stuck(diagnosis_t *diagnosis, const region_t *region,
                    bool (*test)(const thread_t *thread))
{
    choose_none(diagnosis);
    FOR_EACH (member, region->members) {
        thread_t *thread = snapshot_thread(diagnosis->snapshot, member->lwp);
        if (thread && thread->fate == fate_stuck
            && thread_region(diagnosis->snapshot, thread) == region && test(thread))
            choose(diagnosis, thread);
    }
    return diagnosis->chosen.count;
}

void hang_headline(diagnosis_t *diagnosis, const char *summary)
{
    if (!diagnosis->hang_summary)
        diagnosis->hang_summary = summary;
}

struct report_lwps lwps_of(diagnosis_t *diagnosis, const threads_t *threads)
{
    struct report_lwps lwps = {report_alloc(diagnosis->report, threads->count, sizeof *lwps.items),
                               0};
    FOR_EACH (thread, *threads)
        if (lwps.items)
            lwps.items[lwps.count++] = (*thread)->lwp;
    return lwps;
}

struct report_finding *finding_add(diagnosis_t *diagnosis, enum finding_kind kind,
                                   const threads_t *threads, const char *message,
                                   const char *remedy)
{
    struct report_finding *finding = SNAPSHOT_ADD(diagnosis->snapshot, diagnosis->findings);
    if (finding)
        *finding = (struct report_finding){.kind = kind,
                                           .threads = lwps_of(diagnosis, threads),
                                           .message = say_capital(diagnosis, message),
                                           .remedy = remedy};
    return finding;
}

void finding_show(diagnosis_t *diagnosis, struct report_finding *finding, const char *line)
{
    if (finding)
        report_append(diagnosis->report, &finding->evidence, line);
}

const char *say_capital(diagnosis_t *diagnosis, const char *text)
{
    return text && *text ? SAY(diagnosis, "%c%s", toupper((unsigned char)*text), text + 1) : text;
}

static const char *join(diagnosis_t *diagnosis, const char *list, const char *item, bool is_last)
{
    return list ? SAY(diagnosis, "%s%s%s", list, is_last ? " and " : ", ", item) : item;
}

const char *say_numbers(diagnosis_t *diagnosis, const uint32_t *numbers, size_t count)
{
    const char *list = NULL;
    for (size_t first = 0, listed = 0, end; first < count; first = end, listed++) {
        if (listed == MAX_LISTED)
            return join(diagnosis, list, SAY(diagnosis, "%zu more", count - first), true);
        for (end = first + 1; end < count && numbers[end] == numbers[end - 1] + 1;)
            end++;
        if (end - first == 2)
            end--;
        list = join(diagnosis, list,
                    end - first == 1 ? SAY(diagnosis, "%u", numbers[first])
                                     : SAY(diagnosis, "%u-%u", numbers[first], numbers[end - 1]),
                    end == count);
    }
    return list;
}

static int compare_numbers(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

/* Thread numbers say enough when there is only one team. */
static const char *say_which_team(diagnosis_t *diagnosis, report_index_t index)
{
    const snapshot_t *snapshot = diagnosis->snapshot;
    FOR_EACH (region, snapshot->regions)
        if (region->info.level > 0 && region != &snapshot->regions.items[index])
            return SAY(diagnosis, " of region %d", index + 1);
    return "";
}

const char *say_thread(diagnosis_t *diagnosis, const thread_t *thread)
{
    if (thread_in_team(diagnosis->snapshot, thread))
        return SAY(diagnosis, "thread %d%s", (int)thread->info.thread_num,
                   say_which_team(diagnosis, thread->region));
    if (thread->lwp == diagnosis->report->pid)
        return "the main thread";
    return SAY(diagnosis, "%sLWP %u", thread->info.idle ? "idle worker " : "", thread->lwp);
}

const char *say_threads(diagnosis_t *diagnosis, const threads_t *threads)
{
    if (threads->count <= 1)
        return threads->count ? say_thread(diagnosis, threads->items[0]) : "no thread";
    const thread_t *first = threads->items[0];
    bool one_team = thread_in_team(diagnosis->snapshot, first);
    FOR_EACH (thread, *threads)
        one_team &= (*thread)->region == first->region;
    uint32_t *numbers = report_alloc(diagnosis->report, threads->count, sizeof *numbers);
    if (!numbers)
        return NULL;
    for (size_t i = 0; i < threads->count; i++)
        numbers[i] =
            one_team ? (uint32_t)threads->items[i]->info.thread_num : threads->items[i]->lwp;
    qsort(numbers, threads->count, sizeof *numbers, compare_numbers);
    return SAY(diagnosis, "%s %s%s", one_team ? "threads" : "LWPs",
               say_numbers(diagnosis, numbers, threads->count),
               one_team ? say_which_team(diagnosis, first->region) : "");
}

static const char *say_place(diagnosis_t *diagnosis, const char *function, const char *file,
                             uint32_t line)
{
    const char *within = function ? SAY(diagnosis, " in %s", function) : "";
    return file && line ? SAY(diagnosis, "%s at %s:%u", within, basename(file), line) : within;
}

const char *say_frame(diagnosis_t *diagnosis, const struct report_frame *frame)
{
    if (!frame)
        return "";
    return say_place(diagnosis, frame->owner ? frame->owner : frame->function, frame->file,
                     frame->line);
}

const char *say_region(diagnosis_t *diagnosis, const region_t *region)
{
    ptrdiff_t index = region - diagnosis->snapshot->regions.items;
    const struct report_region *shown = &diagnosis->report->regions[index];
    if (shown->level == 0)
        return "serial code";
    if (!shown->function && !shown->file)
        return SAY(diagnosis, "region %td", index + 1);
    return SAY(diagnosis, "the region%s",
               say_place(diagnosis, shown->function, shown->file, shown->line));
}

static const struct report_frame *site_of(const diagnosis_t *diagnosis, const thread_t *thread)
{
    const struct report_thread *shown = thread_report(diagnosis->snapshot, thread);
    if (wait_is_at_region_end(thread))
        return NULL;
    return shown->wait && shown->wait->site && thread_in_openmp_wait(thread) ? shown->wait->site
                                                                             : stack_top(shown);
}

/* The function, such as sleep, that the program's innermost frame has called. */
static const char *library_call(const struct report_thread *thread)
{
    const struct report_frame *top = stack_top(thread);
    for (size_t i = 1; i < thread->frame_count && thread->frames[i - 1] != top; i++)
        if (thread->frames[i] == top)
            return thread->frames[i - 1]->function;
    return NULL;
}

const char *say_doing(diagnosis_t *diagnosis, const thread_t *thread, size_t count)
{
    const struct report_thread *shown = thread_report(diagnosis->snapshot, thread);
    const char *place = say_frame(diagnosis, site_of(diagnosis, thread));
    const char *mpi_call = render_mpi_call(shown);
    if (mpi_call && !thread_in_openmp_wait(thread))
        return SAY(diagnosis, "%s in %s%s", by_count(count, "is", "are"), mpi_call, place);
    const struct report_wait *wait = shown->wait;
    if (wait)
        return SAY(diagnosis, "%s %s%s", by_count(count, "waits", "wait"), wait->description,
                   place);
    const char *call = library_call(shown);
    if (call && !thread->info.idle)
        return SAY(diagnosis, "%s in %s, called%s", by_count(count, "is", "are"), call, place);
    if (thread->info.idle || !place || !*place)
        place = thread->info.idle ? " in no team" : " not known to wait";
    return SAY(diagnosis, "%s%s", by_count(count, "is", "are"), place);
}

static bool do_the_same(const diagnosis_t *diagnosis, const thread_t *a, const thread_t *b)
{
    if (thread_in_team(diagnosis->snapshot, a) != thread_in_team(diagnosis->snapshot, b)
        || (thread_in_team(diagnosis->snapshot, a) && a->region != b->region)
        || a->wait.kind != b->wait.kind || a->state != b->state
        || (wait_is_for_lock(a) && a->wait.address != b->wait.address))
        return false;
    const struct report_frame *left = site_of(diagnosis, a);
    const struct report_frame *right = site_of(diagnosis, b);
    return left == right
           || (left && right && left->line == right->line && left->function && right->function
               && strcmp(left->function, right->function) == 0);
}

void finding_show_threads(diagnosis_t *diagnosis, struct report_finding *finding,
                          const threads_t *threads)
{
    uint32_t shown = ++diagnosis->graph.last_mark;
    threads_t group = {0};
    size_t lines = 0;
    size_t left = threads->count;
    FOR_EACH (first, *threads) {
        if ((*first)->mark == shown)
            continue;
        if (lines++ == MAX_EVIDENCE_GROUPS) {
            finding_show(diagnosis, finding, SAY(diagnosis, "and %zu more", left));
            break;
        }
        group.count = 0;
        FOR_EACH (thread, *threads)
            if ((*thread)->mark != shown && do_the_same(diagnosis, *first, *thread)) {
                (*thread)->mark = shown;
                threads_add(diagnosis->snapshot, &group, *thread);
            }
        left -= group.count;
        finding_show(diagnosis, finding,
                     SAY(diagnosis, "%s %s", say_threads(diagnosis, &group),
                         say_doing(diagnosis, *first, group.count)));
    }
    free(group.items);
}

const char *say_object(const struct report_wait *wait)
{
    return !wait || !wait->name ? "a lock" : wait->name;
}

const char *say_signal(diagnosis_t *diagnosis, int signal)
{
#define SIGNAL(name) [name] = #name
    static const char *const names[] = {
        SIGNAL(SIGHUP),  SIGNAL(SIGINT),    SIGNAL(SIGQUIT), SIGNAL(SIGILL),   SIGNAL(SIGTRAP),
        SIGNAL(SIGABRT), SIGNAL(SIGBUS),    SIGNAL(SIGFPE),  SIGNAL(SIGKILL),  SIGNAL(SIGUSR1),
        SIGNAL(SIGSEGV), SIGNAL(SIGUSR2),   SIGNAL(SIGPIPE), SIGNAL(SIGALRM),  SIGNAL(SIGTERM),
        SIGNAL(SIGCHLD), SIGNAL(SIGCONT),   SIGNAL(SIGXCPU), SIGNAL(SIGXFSZ),  SIGNAL(SIGPROF),
        SIGNAL(SIGIO),   SIGNAL(SIGVTALRM), SIGNAL(SIGSYS),  SIGNAL(SIGWINCH), SIGNAL(SIGURG)};
#undef SIGNAL
    if ((size_t)signal < COUNT_OF(names) && names[signal])
        return names[signal];
    return SAY(diagnosis, "signal %d", signal);
}
