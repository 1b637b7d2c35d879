/* SPDX-License-Identifier: MIT */
#include "say.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "report/names.h"
#include "report/python.h"
#include "report/wrappers.h"
#include "util/text.h"

enum { MAX_LISTED = 8, MAX_NAMED_SINGLY = 3, MAX_EVIDENCE_GROUPS = 8, LAST_SIGNAL = 64 };

const char *say_capital(struct report *report, const char *text)
{
    return *text ? SAY("%c%s", toupper((unsigned char)*text), text + 1) : text;
}

const char *say_joined(struct report *report, const char *list, const char *item, bool is_last)
{
    return *list ? SAY("%s%s%s", list, is_last ? " and " : ", ", item) : item;
}

const char *say_numbers(struct report *report, const uint32_t *numbers, size_t count)
{
    const char *list = "";
    for (size_t first = 0, listed = 0, end; first < count; first = end, listed++) {
        if (listed == MAX_LISTED)
            return say_joined(report, list, SAY("%zu more", count - first), true);
        for (end = first + 1; end < count && numbers[end] == numbers[end - 1] + 1;)
            end++;
        if (end - first == 2)
            end--;
        list = say_joined(report, list,
                          end - first == 1 ? SAY("%u", numbers[first])
                                           : SAY("%u-%u", numbers[first], numbers[end - 1]),
                          end == count);
    }
    return list;
}

const char *say_members(struct report *report, const report_numbers_t *numbers)
{
    return SAY("%s %s", by_count(numbers->count, "thread", "threads"),
               say_numbers(report, numbers->items, numbers->count));
}

/* Thread numbers say enough when there is only one team. */
static const char *say_which_team(struct report *report, report_index_t index)
{
    FOR_EACH (region, report->regions)
        if (region->level > 0 && region != &report->regions.items[index])
            return SAY(" of region %d", index + 1);
    return "";
}

const char *say_thread(struct report *report, const struct report_thread *thread)
{
    if (thread_in_team(report, thread))
        return SAY("thread %d%s", thread->thread_num, say_which_team(report, thread->region));
    if (thread->lwp == report->pid)
        return "the main thread";
    if (thread->helper)
        return SAY("%s's helper LWP %u", thread->helper, thread->lwp);
    return SAY("%sLWP %u", thread->state == STATE_IDLE ? "idle worker " : "", thread->lwp);
}

static int compare_numbers(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

const char *say_threads(struct report *report, const threads_t *threads)
{
    if (threads->count <= 1)
        return threads->count ? say_thread(report, threads->items[0]) : "no thread";
    const struct report_thread *first = threads->items[0];
    bool one_team = thread_in_team(report, first);
    bool has_member = false;
    FOR_EACH (thread, *threads) {
        one_team &= (*thread)->region == first->region;
        has_member |= thread_in_team(report, *thread);
    }
    /* A member keeps the name that the other lines give it. */
    if (has_member && !one_team && threads->count <= MAX_NAMED_SINGLY) {
        const char *list = "";
        for (size_t i = 0; i < threads->count; i++)
            list = say_joined(report, list, say_thread(report, threads->items[i]),
                              i + 1 == threads->count);
        return list;
    }
    uint32_t *numbers = report_alloc(report, threads->count, sizeof *numbers);
    for (size_t i = 0; i < threads->count; i++)
        numbers[i] = one_team ? (uint32_t)threads->items[i]->thread_num : threads->items[i]->lwp;
    qsort(numbers, threads->count, sizeof *numbers, compare_numbers);
    return SAY("%s %s%s", one_team ? "threads" : "LWPs",
               say_numbers(report, numbers, threads->count),
               one_team ? say_which_team(report, first->region) : "");
}

/* Takes over `name`. */
static const char *keep(struct report *report, char *name)
{
    arena_adopt(&report->arena, name);
    return name;
}

const char *say_function(struct report *report, const struct report_frame *frame)
{
    const char *function = frame_function(frame);
    return keep(report, function ? name_shorten(function) : name_by_address(frame));
}

const char *say_place(struct report *report, const char *function, const char *file, uint32_t line)
{
    const char *within = function ? SAY(" in %s", keep(report, name_shorten(function))) : "";
    return file && line ? SAY("%s at %s:%u", within, path_base(file), line) : within;
}

const char *say_frame(struct report *report, const struct report_frame *frame)
{
    if (frame && !frame_function(frame) && !frame->file)
        return frame->offset ? SAY(" at %s", say_function(report, frame)) : "";
    return frame ? say_place(report, frame_function(frame), frame->file, frame->line) : "";
}

const char *say_site(struct report *report, const struct report_thread *thread,
                     const struct report_frame *site)
{
    const struct report_frame *line = python_user_frame(report, thread);
    const char *place = say_frame(report, site);
    if (!line || line == site)
        return place;
    return SAY("%s%s%s", place, *place ? ", called" : "", say_frame(report, line));
}

const char *say_where(struct report *report, const struct report_thread *thread)
{
    return say_site(report, thread, frames_top(thread));
}

const char *say_region(struct report *report, const struct report_region *region)
{
    if (region->level == 0)
        return "serial code";
    if (region_address(region))
        return SAY("the region%s%s", say_place(report, region->function, NULL, 0),
                   say_frame(report, region_address(region)));
    if (!region->function && !region->file)
        return SAY("region %td", region - report->regions.items + 1);
    return SAY("the region%s", say_place(report, region->function, region->file, region->line));
}

const char *say_wait(const struct report_thread *thread)
{
    return thread->wait && thread->wait->description ? thread->wait->description : "for something";
}

static const struct report_frame *site_of(const struct report_thread *thread)
{
    if (thread_at_barrier(thread, BARRIER_REGION_END))
        return NULL;
    if (thread_wait_has(thread, IN_OPENMP) && thread->wait->site)
        return thread->wait->site;
    return thread_wait_has(thread, IS_VARIABLE)
               ? wrappers_caller(thread, frames_top(thread), frame_is_guard)
               : frames_top(thread);
}

static const struct report_frame *first_outside_system(const struct report_thread *thread)
{
    FOR_EACH (frame, thread->frames)
        if ((*frame)->origin != ORIGIN_SYSTEM)
            return *frame;
    return NULL;
}

/* The function, such as sleep, that the program's innermost frame has called. */
static const char *library_call(const struct report_thread *thread)
{
    const struct report_frame *top = frames_top(thread);
    if (top && top == python_own_frame(thread))
        top = first_outside_system(thread);
    if (!top)
        return NULL;
    for (size_t i = 1; i < thread->frames.count && thread->frames.items[i - 1] != top; i++)
        if (thread->frames.items[i] == top)
            return thread->frames.items[i - 1]->function;
    return NULL;
}

const char *say_library_call(struct report *report, const struct report_thread *thread)
{
    const char *function = library_call(thread);
    return function ? keep(report, name_shorten(function)) : NULL;
}

static bool starts_thread(const char *function)
{
    return same_text(function, "start_thread") || strstr(function, "clone");
}

const char *say_call_without_caller(struct report *report, const struct report_thread *thread,
                                    size_t first)
{
    const char *function = NULL;
    size_t end = first;
    for (; end < thread->frames.count && thread->frames.items[end]->origin == ORIGIN_SYSTEM;
         end++) {
        const struct report_frame *frame = thread->frames.items[end];
        if (frame->is_signal_frame)
            return NULL;
        if (frame->function && !starts_thread(frame->function))
            function = frame->function;
    }
    const char *next = end < thread->frames.count ? thread->frames.items[end]->function : NULL;
    bool has_caller = frames_top(thread) && !(next && starts_with(next, "GOMP_parallel"));
    return function && !has_caller ? keep(report, name_shorten(function)) : NULL;
}

const char *say_handler(struct report *report, const struct report_thread *thread)
{
    size_t index = frames_signal_index(thread);
    int signal = index < thread->frames.count ? thread->frames.items[index]->signal : 0;
    return signal ? SAY("a handler of %s", say_signal(report, signal)) : "a signal handler";
}

/* One that ended by a tail call has left no frame, and the program's innermost is not its own. */
static bool is_in_frameless_handler(const struct report_thread *thread)
{
    report_index_t top = frames_top_index(thread);
    return top >= 0 && frames_signal_index(thread) < (size_t)top;
}

static const char *say_caller(struct report *report, const struct report_frame *caller)
{
    return caller ? SAY(", called%s", say_frame(report, caller)) : "";
}

/* What follows the place where a lock is set, if a guard or a wrapper is involved. */
static const char *say_wrappers(struct report *report, const struct report_thread *thread,
                                const struct report_frame *site)
{
    const struct report_frame *guard = wrappers_called_guard(thread, site);
    const struct report_frame *caller = wrappers_caller(thread, site, frame_is_wrapper);
    return SAY("%s%s", guard ? SAY(" (through %s)", say_function(report, guard)) : "",
               say_caller(report, caller == site ? NULL : caller));
}

const char *say_held_from(struct report *report, const struct report_wait *wait)
{
    return SAY("%s%s", say_frame(report, wait->held_from),
               say_caller(report, wait->held_from_caller));
}

const char *say_doing(struct report *report, const struct report_thread *thread, size_t count)
{
    const char *is = by_count(count, "is", "are");
    const char *place = say_site(report, thread, site_of(thread));
    if (thread_wait_has(thread, IS_VARIABLE))
        place = SAY("%s%s", place, say_wrappers(report, thread, site_of(thread)));
    if (is_in_frameless_handler(thread))
        place = SAY(" in %s", say_handler(report, thread));
    if (frames_mpi_call(thread) && !thread_wait_has(thread, IN_OPENMP))
        return SAY("%s in %s%s", is, frames_mpi_call(thread), place);
    const char *bare_call = thread_wait_has(thread, IN_OPENMP) || thread->python_frames.count
                                ? NULL
                                : say_call_without_caller(report, thread, 0);
    if (bare_call && thread_in_team(report, thread))
        place = SAY(", inside %s", say_region(report, thread_region(report, thread)));
    if (thread->wait)
        return SAY("%s %s%s", by_count(count, "waits", "wait"), say_wait(thread), place);
    if (thread->state == STATE_IDLE)
        return SAY("%s in no team", is);
    if (bare_call && !thread->wait_unknown)
        return SAY("%s in %s%s", is, bare_call, place);
    if (library_call(thread) && !is_in_frameless_handler(thread))
        return SAY("%s in %s, called%s", is, say_library_call(report, thread), place);
    if (thread->unread)
        return "could not be read";
    if (thread->wait_unknown && !*place)
        return "may be waiting";
    return SAY("%s%s", is, *place ? place : " working");
}

/* Equal for threads of which say_doing says the same. */
static uint64_t hash_doing(const struct report *report, const struct report_thread *thread)
{
    uint64_t hash = hash_number(thread->state,
                                thread_in_team(report, thread) ? (uint64_t)thread->region + 1 : 0);
    if (thread->wait)
        hash = hash_number(hash_number(hash, thread->wait->kind),
                           thread_wait_has(thread, FOR_LOCK) ? thread->wait->address : 0);
    const struct report_frame *line = python_user_frame(report, thread);
    if (line)
        hash = hash_number(hash_text(hash, line->file), line->line);
    if (!thread->wait && !frames_top(thread) && thread->frames.count)
        hash = hash_text(hash, thread->frames.items[0]->function);
    const struct report_frame *site = site_of(thread);
    return site ? hash_number(hash_text(hash, site->function),
                              site->function ? site->line : site->pc)
                : hash;
}

void show_line(struct wording *wording, const char *line)
{
    report_append(wording->report, &wording->evidence, line);
}

void show_threads(struct wording *wording, const threads_t *threads)
{
    struct report *report = wording->report;
    threads_t groups[MAX_EVIDENCE_GROUPS] = {0};
    struct map by_doing = {0};
    size_t left_out = 0;
    FOR_EACH (thread, *threads) {
        uint64_t doing = hash_doing(report, *thread);
        if (!map_get(&by_doing, doing))
            map_put_index(&by_doing, doing, by_doing.count);
        int32_t group = map_get_index(&by_doing, doing);
        if (group < MAX_EVIDENCE_GROUPS)
            VECTOR_ADD(groups[group], *thread);
        else
            left_out++;
    }
    for (size_t i = 0; i < MAX_EVIDENCE_GROUPS && groups[i].count; i++) {
        show_line(wording, SAY("%s %s", say_threads(report, &groups[i]),
                               say_doing(report, groups[i].items[0], groups[i].count)));
        free(groups[i].items);
    }
    if (left_out)
        show_line(wording, SAY("and %zu more", left_out));
    map_clear(&by_doing, NULL);
}

const char *say_size(struct report *report, uint64_t bytes)
{
    if (bytes >= 10 * KIB * MIB)
        return SAY("%" PRIu64 " GiB", bytes / (KIB * MIB));
    if (bytes >= 10 * MIB || (bytes >= MIB && bytes % MIB == 0))
        return SAY("%" PRIu64 " MiB", (bytes + MIB / 2) / MIB);
    if (bytes >= KIB)
        return SAY("%" PRIu64 " KiB", (bytes + KIB / 2) / KIB);
    return SAY("%" PRIu64 " bytes", bytes);
}

const char *say_signal(struct report *report, int signal)
{
    return signal_name(signal) ? signal_name(signal) : SAY("signal %d", signal);
}

const char *say_handlers(struct report *report)
{
    const char *names = "";
    for (int signal = 1; signal <= LAST_SIGNAL; signal++)
        if (hang_useful_handlers(report) & BIT(signal - 1))
            names = say_joined(report, names, say_signal(report, signal), false);
    return names;
}

const char *say_nobody_will(const struct report *report)
{
    return report->verdict == VERDICT_STALLED ? "none of the blocked threads can"
                                              : "no thread that can run will";
}
