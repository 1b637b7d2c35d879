/* SPDX-License-Identifier: MIT */
#include "reader.h"

#include "frames.h"
#include "gil.h"
#include "locks.h"
#include "placing.h"
#include "threading.h"

struct python_session {
    uint64_t files_hash; /* of the files among which `python` was looked for */
    struct cpython python;
    ompd_addr_t active; /* threading._active */
    gils_t gils;
    struct code_cache codes;

    /* From `copy` to `describe`. */
    python_states_t states;
    lock_waits_t lock_waits;
    bool lists_are_sound;
    size_t unsound_states;
};

void python_prepare(struct session *session, bool for_probe)
{
    bool is_new = !session->python;
    if (is_new)
        session->python = allocate(1, sizeof *session->python);
    struct python_session *own = session->python;
    if (is_new || own->files_hash != session->files_hash || own->python.refusal) {
        cpython_find(&own->python, session);
        own->files_hash = session->files_hash;
        own->active = 0;
    }
    if (!own->python.runtime || own->python.refusal)
        return;
    gils_prepare(&own->python, &own->gils);
    if (!for_probe && !own->active)
        own->active = threading_find_active(&own->python);
}

void python_release(struct session *session)
{
    if (session->python) {
        gils_clear(&session->python->gils);
        code_cache_clear(&session->python->codes);
    }
    free(session->python);
    session->python = NULL;
}

static void copy(const struct snapshot *snapshot)
{
    struct python_session *own = snapshot->session->python;
    const struct cpython *python = &own->python;
    struct report *report = snapshot->report;
    if (!python->runtime)
        return;
    report->python = report_alloc(report, 1, sizeof *report->python);
    report->python->version = python->version[0] ? report_copy(report, python->version) : NULL;
    report->python->free_threaded = python->is_free_threaded;
    if (python->refusal)
        return;
    own->lists_are_sound = states_list(python, snapshot, &own->states);
    /* Read now, so that the host keeps it for `describe`. */
    cpython_word(python, python->runtime, python->at.runtime_finalizing);
    gils_copy(python, snapshot, &own->states, &own->gils);
    if (snapshot->is_probe)
        return;
    own->unsound_states = frames_copy(python, snapshot, &own->states, &own->codes);
    if (snapshot->is_tick)
        return;
    threading_copy_names(python, snapshot, &own->states, own->active);
    lock_waits_copy(python, snapshot, &own->states, &own->gils, own->active, &own->lock_waits);
}

/* None makes the report partial: all that it says of OpenMP stands. */
static void explain_gaps(struct report *report, const struct python_session *own)
{
    const char *sentence = NULL;
    const char *version = report->python->version;
    if (own->python.refusal)
        sentence = report_format(report, "The frames of %sPython%s%s are not shown, because %s.",
                                 report->python->free_threaded ? "free-threaded " : "",
                                 version ? " " : "", version ? version : "", own->python.refusal);
    else if (!own->lists_are_sound || own->unsound_states)
        sentence = "Some Python frames are not shown, because they were being changed or are "
                   "damaged. If the process runs, try again.";
    report_append(report, &report->warnings, sentence);
}

static void describe(const struct snapshot *snapshot)
{
    struct python_session *own = snapshot->session->python;
    const struct cpython *python = &own->python;
    if (!python->runtime)
        return;
    if (!python->refusal) {
        placing_assemble(python, snapshot, &own->states);
        gils_describe(python, snapshot, &own->states, &own->gils);
        lock_waits_describe(python, snapshot, &own->lock_waits);
    }
    explain_gaps(snapshot->report, own);
    states_clear(&own->states);
    free(own->lock_waits.items);
    own->lock_waits = (lock_waits_t){0};
}

bool python_still_waits(const struct snapshot *snapshot, const struct seen_thread *thread)
{
    const struct python_session *own = snapshot->session->python;
    return gil_is_unchanged(&own->python, &own->gils, thread->wait.address);
}

const struct inspect_reader python_reader = {.copy = copy, .describe = describe};
