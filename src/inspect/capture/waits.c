/* SPDX-License-Identifier: MIT */
#include "waits.h"

#include <inttypes.h>
#include <string.h>

#include "directive.h"
#include "inspect/snapshot/runtimes.h"
#include "util/text.h"

static enum thread_state state_from(ompd_word_t state)
{
    switch (state) {
#define STATE(id, name, is_wait)                                                                   \
    case ompt_state_##name:                                                                        \
        return STATE_##id;
#include "report/states.def"
#undef STATE
    default:
        return STATE_UNKNOWN;
    }
}

enum wait_kind wait_kind_from(ompd_word_t kind)
{
    static const enum wait_kind kinds[] = {[gompd_wait_foreign] = WAIT_FUTEX,
                                           [gompd_wait_barrier] = WAIT_BARRIER,
                                           [gompd_wait_team_change] = WAIT_TEAM_CHANGE,
                                           [gompd_wait_taskwait] = WAIT_TASKWAIT,
                                           [gompd_wait_dependences] = WAIT_DEPENDENCES,
                                           [gompd_wait_taskgroup] = WAIT_TASKGROUP,
                                           [gompd_wait_event] = WAIT_EVENT,
                                           [gompd_wait_ordered] = WAIT_ORDERED,
                                           [gompd_wait_doacross] = WAIT_DOACROSS,
                                           [gompd_wait_critical] = WAIT_CRITICAL,
                                           [gompd_wait_atomic] = WAIT_ATOMIC,
                                           [gompd_wait_lock] = WAIT_LOCK,
                                           [gompd_wait_nest_lock] = WAIT_NEST_LOCK,
                                           [gompd_wait_internal] = WAIT_INTERNAL};
    return (uint64_t)kind < COUNT_OF(kinds) ? kinds[kind] : WAIT_UNKNOWN;
}

static enum barrier_place barrier_from(const gompd_wait_info_t *wait)
{
    if (wait->kind != gompd_wait_barrier || wait->barrier == gompd_barrier_unknown
        || wait->barrier == GOMPD_UNKNOWN)
        return BARRIER_UNKNOWN;
    return wait->barrier == gompd_barrier_region_end ? BARRIER_REGION_END : BARRIER_INNER;
}

/* `known` holds the answers by call site. */
static enum thread_state refine_barrier(const struct snapshot *snapshot, struct map *known,
                                        const struct report_frame *call)
{
    if (!call)
        return STATE_WAIT_BARRIER;
    if (!map_get(known, call->pc)) {
        const struct loaded_file *file = file_at(snapshot->session, call->pc);
        map_put_index(known, call->pc,
                      directive_classify_barrier(call, file ? file->modified_ns : 0));
    }
    return (enum thread_state)map_get_index(known, call->pc);
}

static enum thread_state state_of(const struct snapshot *snapshot, struct map *barriers,
                                  const struct seen_thread *thread)
{
    if (thread->wait.kind == gompd_wait_barrier && thread->wait.barrier == gompd_barrier_call)
        return refine_barrier(snapshot, barriers, reported_thread(snapshot, thread)->wait->site);
    if (seen_in_openmp_wait(thread))
        return state_from(thread->wait.state);
    if (thread->runtime >= 0)
        return state_from(thread->state);
    return report_may_miss_openmp(snapshot->report) ? STATE_UNKNOWN : STATE_UNDEFINED;
}

struct report_wait *waits_make(const struct snapshot *snapshot, struct symbolizer *symbolizer,
                               const gompd_wait_info_t *info)
{
    if (wait_kind_from(info->kind) == WAIT_UNKNOWN)
        return NULL;
    struct report_wait *wait = report_alloc(snapshot->report, 1, sizeof *wait);
    *wait = (struct report_wait){.kind = wait_kind_from(info->kind),
                                 .address = info->address,
                                 .held_from = symbolizer_call(symbolizer, info->held_from),
                                 .site = symbolizer_call(symbolizer, info->call_site),
                                 .barrier = barrier_from(info),
                                 .sharing = SHARING_PRIVATE,
                                 .spinning = info->spinning == 1,
                                 .timed = info->timed == 1};
    snapshot_set_holder(snapshot, wait, info->holder);
    return wait;
}

void waits_assemble(struct snapshot *snapshot, struct symbolizer *symbolizer)
{
    struct map barriers = {0};
    FOR_EACH (thread, snapshot->threads) {
        struct report_thread *reported = reported_thread(snapshot, thread);
        reported->wait = waits_make(snapshot, symbolizer, &thread->wait);
        reported->state = state_of(snapshot, &barriers, thread);
        reported->blocked =
            thread->wait.blocked == 1 && (reported->wait || thread->wait.kind == gompd_wait_dock);
        reported->wait_unknown =
            !thread->has_wait && !thread->not_stopped && !snapshot->report->torn;
    }
    map_clear(&barriers, NULL);
}

/* The unnamed section's lock is libgomp's own; a named one's is in the program. */
static void describe_critical(const struct snapshot *snapshot, struct symbolizer *symbolizer,
                              struct report_wait *wait)
{
    const struct loaded_file *file = file_at(snapshot->session, wait->address);
    const char *name = symbolizer_critical(symbolizer, wait->address);
    if (name) {
        wait->name = report_format(snapshot->report, "critical(%s)", name);
        wait->description = report_format(snapshot->report, "for %s", wait->name);
    } else if ((file && file->origin == ORIGIN_OPENMP)
               || symbolizer_variable(symbolizer, wait->address)) {
        wait->name = "critical";
        wait->description = "for the unnamed critical section";
    }
}

void waits_describe_one(const struct snapshot *snapshot, struct symbolizer *symbolizer,
                        struct report_wait *wait)
{
    struct report *report = snapshot->report;
    if (wait->description) /* a reader has said more */
        return;
    wait->description = wait_kind_words(wait->kind);
    if (wait->kind == WAIT_CRITICAL) {
        describe_critical(snapshot, symbolizer, wait);
    } else if (wait_kind_has(wait->kind, IS_VARIABLE)) {
        wait->name = symbolizer_variable(symbolizer, wait->address);
        wait->description =
            wait->name ? report_format(report, "%s %s", wait->description, wait->name)
                       : report_format(report, "%s %#" PRIx64, wait->description, wait->address);
    }
}

/* Only for a team's members: naming what every idle pool sleeps on would slow every look. */
static void name_object(struct report *report, struct symbolizer *symbolizer,
                        struct report_wait *wait)
{
    static const char guard[] = "guard variable for "; /* as the demangler has it */
    wait->name = symbolizer_variable(symbolizer, wait->address);
    if (starts_with(wait->name, guard)) {
        wait->name += strlen(guard);
        wait->description = report_format(report, "for the initializer of static %s", wait->name);
    } else if (wait->name) {
        wait->description = report_format(report, "%s (%s)", wait->description, wait->name);
    }
}

void waits_describe(struct snapshot *snapshot, struct symbolizer *symbolizer)
{
    FOR_EACH (thread, snapshot->report->threads) {
        struct report_wait *wait = thread->wait;
        if (!wait || wait->description) /* a reader has said more than its kind does */
            continue;
        waits_describe_one(snapshot, symbolizer, wait);
        if (thread_wait_has(thread, IS_OBJECT) && !wait->name
            && thread_in_team(snapshot->report, thread))
            name_object(snapshot->report, symbolizer, wait);
        if (wait->kind == WAIT_BARRIER && thread->state == STATE_WAIT_BARRIER_IMPLICIT_PARALLEL)
            wait->description = "at the end of the region";
        if (wait->kind == WAIT_BARRIER && thread->state == STATE_WAIT_BARRIER_IMPLICIT_WORKSHARE)
            wait->description = "at the end of a worksharing construct";
    }
}
