/* Each thread's state and wait, in words.
   SPDX-License-Identifier: MIT */
#include "diagnose/graph/graph.h"
#include "directive.h"
#include "inspect/frames/symbolizer.h"

#include <inttypes.h>
#include <string.h>

static const char *state_name(ompd_word_t state)
{
#define STATE(name)                                                                                \
    {                                                                                              \
        ompt_state_##name, #name                                                                   \
    }
    static const struct {
        ompd_word_t state;
        const char *name;
    } names[] = {STATE(work_serial),
                 STATE(work_parallel),
                 STATE(work_reduction),
                 STATE(wait_barrier),
                 STATE(wait_barrier_implicit_parallel),
                 STATE(wait_barrier_implicit_workshare),
                 STATE(wait_barrier_implicit),
                 STATE(wait_barrier_explicit),
                 STATE(wait_barrier_implementation),
                 STATE(wait_barrier_teams),
                 STATE(wait_taskwait),
                 STATE(wait_taskgroup),
                 STATE(wait_mutex),
                 STATE(wait_lock),
                 STATE(wait_critical),
                 STATE(wait_atomic),
                 STATE(wait_ordered),
                 STATE(wait_target),
                 STATE(wait_target_map),
                 STATE(wait_target_update),
                 STATE(idle),
                 STATE(overhead),
                 STATE(undefined)};
#undef STATE
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].state == state)
            return names[i].name;
    return NULL;
}

static ompd_word_t refine_barrier(snapshot_t *snapshot, table_t *known, ompd_addr_t call_site)
{
    int32_t source = table_get(known, call_site);
    if (source < 0) {
        const struct report_frame *call = places_call(snapshot->places, call_site);
        source = (int32_t)(call ? directive_classify_barrier(call) : barrier_source_unknown);
        snapshot_put(snapshot, known, call_site, (size_t)source);
    }
    if (source == barrier_source_directive)
        return ompt_state_wait_barrier_explicit;
    return source == barrier_source_workshare ? ompt_state_wait_barrier_implicit_workshare
                                              : ompt_state_wait_barrier;
}

static ompd_word_t state_of(snapshot_t *snapshot, table_t *barriers, const thread_t *thread)
{
    const gompd_wait_info_t *wait = &thread->wait;
    if (wait->kind == gompd_wait_barrier && wait->barrier == gompd_barrier_call)
        return refine_barrier(snapshot, barriers, wait->call_site);
    if (thread_in_openmp_wait(thread))
        return wait->state;
    if (thread->runtime >= 0)
        return thread->state;
    return snapshot_may_miss_openmp(snapshot) ? GOMPD_UNKNOWN : ompt_state_undefined;
}

static const char *barrier_description(ompd_word_t state)
{
    switch (state) {
    case ompt_state_wait_barrier_implicit_parallel:
        return "at the end of the region";
    case ompt_state_wait_barrier_implicit_workshare:
        return "at the end of a worksharing construct";
    default:
        return "at a barrier";
    }
}

typedef struct wording {
    const char *kind;
    const char *description; /* for a lock, its name follows */
} wording_t;

static wording_t wording_of(const thread_t *thread)
{
    static const wording_t outside[] = {
        [foreign_other] = {"futex", "outside OpenMP, on a futex"},
        [foreign_mutex] = {"mutex", "for pthread mutex"},
        [foreign_join] = {"join", "for another thread to end"},
        [foreign_libc] = {"futex", "outside OpenMP, for a lock"},
    };
    static const wording_t inside[] = {
        [gompd_wait_barrier] = {"barrier", NULL},
        [gompd_wait_team_change] = {"team-change", "for its team to form or disband"},
        [gompd_wait_taskwait] = {"taskwait", "in taskwait"},
        [gompd_wait_dependences] = {"dependences", "for task dependences"},
        [gompd_wait_taskgroup] = {"taskgroup", "at the end of a taskgroup"},
        [gompd_wait_event] = {"event", "for a detached task's event"},
        [gompd_wait_ordered] = {"ordered", "for a turn in an ordered loop"},
        [gompd_wait_doacross] = {"doacross", "for an earlier iteration of a doacross loop"},
        [gompd_wait_critical] = {"critical", "for a critical section"},
        [gompd_wait_atomic] = {"atomic", "for the lock behind atomic updates"},
        [gompd_wait_lock] = {"lock", "for lock"},
        [gompd_wait_nest_lock] = {"nest-lock", "for nest lock"},
        [gompd_wait_internal] = {"internal", "for one of libgomp's own locks"},
    };
    ompd_word_t kind = thread->wait.kind;
    if (kind == gompd_wait_foreign)
        return outside[thread->foreign];
    return (uint64_t)kind < COUNT_OF(inside) ? inside[kind] : (wording_t){0};
}

static void name_object(snapshot_t *snapshot, const thread_t *thread, struct report_wait *wait)
{
    struct report *report = snapshot->report;
    wait->name = places_variable(snapshot->places, wait->address);
    if (thread->wait.kind != gompd_wait_critical) {
        wait->description =
            wait->name ? report_format(report, "%s %s", wait->description, wait->name)
                       : report_format(report, "%s %#" PRIx64, wait->description, wait->address);
        return;
    }
    /* The unnamed section's lock is libgomp's own; a named one's is in the program. */
    const module_t *module = module_at(snapshot->session, wait->address);
    if (wait->name && strncmp(wait->name, "critical(", strlen("critical(")) == 0) {
        wait->description = report_format(report, "for %s", wait->name);
    } else if (wait->name || (module && module->is_runtime)) {
        wait->name = "critical";
        wait->description = "for the unnamed critical section";
    }
}

static const struct report_wait *make_wait(snapshot_t *snapshot, const thread_t *thread,
                                           ompd_word_t state)
{
    const gompd_wait_info_t *info = &thread->wait;
    wording_t wording = wording_of(thread);
    struct report_wait *wait =
        wording.kind ? report_alloc(snapshot->report, 1, sizeof *wait) : NULL;
    if (!wait)
        return NULL;
    *wait = (struct report_wait){.kind = wording.kind,
                                 .description = wording.description,
                                 .address = info->address,
                                 .holder = snapshot_lwp(snapshot, info->holder),
                                 .held_from = places_call(snapshot->places, info->held_from),
                                 .site = places_call(snapshot->places, info->call_site),
                                 .spinning = info->spinning == 1,
                                 .timed = info->timed == 1};
    if (info->kind == gompd_wait_barrier)
        wait->description = barrier_description(state);
    if (wait_is_for_lock(thread) && info->kind != gompd_wait_atomic)
        name_object(snapshot, thread, wait);
    return wait;
}

void waits_assemble(snapshot_t *snapshot)
{
    table_t barriers = {0};
    FOR_EACH (thread, snapshot->threads) {
        struct report_thread *shown = thread_report(snapshot, thread);
        foreign_classify(snapshot, thread);
        thread->state = state_of(snapshot, &barriers, thread);
        shown->state = state_name(thread->state);
        shown->wait = make_wait(snapshot, thread, thread->state);
    }
    table_free(&barriers);
}
