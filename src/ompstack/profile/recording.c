/* SPDX-License-Identifier: MIT */
#include "recording.h"

#include "ompstack/common/complain.h"
#include "ompstack/common/descriptors.h"
#include "util/clock.h"

#define DRAWING_INTERVAL (500 * NS_PER_MS)
enum { DRAWING_PARTS = 100 /* drawing takes at most one part in this many of a CPU */ };
/* But for the first table, whose debug information may take seconds to read. */
#define LONGEST_DRAWING_INTERVAL (5 * NS_PER_SECOND)
/* A program that ends this soon may have had a libgomp that no tick saw. */
#define BRIEF_LIFE (100 * NS_PER_MS)

void recording_open(struct recording *recording, const struct options *options)
{
    descriptors_allow_more();
    *recording = (struct recording){
        .options = options, .finder.options = options, .panel = panel_open(options)};
    subjects_open(&recording->subjects, options);
    result_open(&recording->result, options);
}

void recording_close(struct recording *recording)
{
    panel_remove(&recording->panel);
    result_close(&recording->result);
    finder_release(&recording->finder);
    subjects_close(&recording->subjects);
}

static void add_descendant(void *context, pid_t pid)
{
    struct recording *recording = context;
    if (pid != recording->panel.cleaner) /* which maps all that ompstack has read */
        subjects_add(&recording->subjects, pid, false);
}

void recording_start(struct recording *recording)
{
    finder_search(&recording->finder, add_descendant, recording);
    double duration = recording->options->duration;
    recording->started = clock_ns();
    recording->end = duration > 0 ? recording->started + options_ns(duration) : NEVER;
    recording->draw_due = recording->started + DRAWING_INTERVAL;
}

static void draw(struct recording *recording)
{
    uint64_t cpu_time = clock_cpu_ns();
    struct profile *profile =
        panel_prepare(&recording->panel) ? subjects_profile(&recording->subjects, NULL) : NULL;
    /* Making it takes time, in which the terminal may have changed hands. */
    if (profile && panel_prepare(&recording->panel))
        panel_draw(&recording->panel, profile);
    if (profile)
        profile_free(profile);
    uint64_t rest = MIN((clock_cpu_ns() - cpu_time) * DRAWING_PARTS, LONGEST_DRAWING_INTERVAL);
    recording->draw_due =
        recording->panel.terminal ? clock_ns() + MAX(rest, DRAWING_INTERVAL) : NEVER;
}

uint64_t recording_step(struct recording *recording)
{
    if (clock_ns() >= recording->finder.due)
        finder_search(&recording->finder, add_descendant, recording);
    if (clock_ns() >= recording->draw_due)
        draw(recording);
    uint64_t tick_due = subjects_tick(&recording->subjects);
    return MIN(MIN(tick_due, recording->end), MIN(recording->finder.due, recording->draw_due));
}

void recording_redraw(struct recording *recording)
{
    recording->draw_due = 0;
}

static void explain_absence(const struct recording *recording)
{
    const struct options *options = recording->options;
    size_t samples = 0;
    FOR_EACH (subject, recording->subjects.all)
        samples += subject->samples;
    uint64_t now = clock_ns();
    if (samples == 0 || recording->subjects.any_has_runtime
        || (now < recording->end && now < recording->started + BRIEF_LIFE)) {
        complain("there is no profile: the program ended, or was stopped by a signal, before a "
                 "sample of OpenMP could be taken. Give it more work, or raise --rate. If it is a "
                 "script, have it wait for what it starts.");
        return;
    }
    complain("there is no profile: no OpenMP runtime of GCC's (libgomp) was seen in %s%s or its "
             "descendants in %.1f s. Build it with gcc -fopenmp.%s If a daemon starts the ranks, "
             "as under srun, %s.",
             options->starts_program ? "" : "process ", options->operands[0],
             seconds_of(now - recording->started),
             recording->subjects.live && (options->duration > 0 || !options->starts_program)
                 ? " If it loads libgomp later, give a longer --duration."
                 : "",
             options->starts_program ? "put ompstack profile after srun"
                                     : "give the daemon's PID or their own");
}

enum status recording_finish(struct recording *recording)
{
    struct subjects *subjects = &recording->subjects;
    panel_remove(&recording->panel);
    subjects_finish(subjects);
    FOR_EACH (subject, subjects->all) {
        if (!subjects_include(subjects, subject))
            continue;
        if (!result_write(&recording->result, subjects))
            return STATUS_NO_REPORT;
        return subjects->failures ? STATUS_PARTIAL : STATUS_COMPLETE;
    }
    if (!subjects->failures)
        explain_absence(recording);
    return STATUS_NO_REPORT;
}
