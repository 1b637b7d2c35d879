/* SPDX-License-Identifier: MIT */
#include "icvs.h"

#include <string.h>

#include "util/text.h"

enum { MAX_ICVS = 128 };

/* The ones that a program can set, or that change with the nesting level. */
static const char *const varying[] = {"nthreads-var",          "dyn-var",  "run-sched-var",
                                      "max-active-levels-var", "bind-var", "thread-limit-var",
                                      "default-device-var",    "nest-var"};

/* Their integer forms say less than their text. */
static const char *const textual[] = {"place-partition-var", "def-sched-var", "def-allocator-var"};

struct scopes {
    ompd_address_space_handle_t *process;
    ompd_thread_handle_t *thread;
    ompd_task_handle_t *task;
};

static void scopes_open(struct scopes *scopes, const struct snapshot *snapshot,
                        report_index_t runtime, gompd_lwp_t lwp)
{
    *scopes = (struct scopes){.process = snapshot->session->runtimes.items[runtime].handle};
    if (lwp
        && ompd_get_thread_handle(scopes->process, OMPD_THREAD_ID_LWP, sizeof lwp, &lwp,
                                  &scopes->thread)
               == ompd_rc_ok)
        ompd_get_curr_task_handle(scopes->thread, &scopes->task);
}

static void scopes_close(struct scopes *scopes)
{
    if (scopes->task)
        ompd_rel_task_handle(scopes->task);
    if (scopes->thread)
        ompd_rel_thread_handle(scopes->thread);
}

static void *handle_for(const struct scopes *scopes, ompd_scope_t scope)
{
    switch (scope) {
    case ompd_scope_address_space:
        return scopes->process;
    case ompd_scope_thread:
        return scopes->thread;
    case ompd_scope_task:
        return scopes->task;
    default:
        return NULL;
    }
}

/* Adds it to `icvs`, unless it cannot be read or its value is `usual`. */
static void read_icv(struct report *report, const struct scopes *scopes, const struct icv_key *icv,
                     const struct report_icv *usual, report_icvs_t *icvs)
{
    void *handle = handle_for(scopes, icv->scope);
    const char *text;
    if (!handle || ompd_get_icv_string_from_scope(handle, icv->scope, icv->id, &text) != ompd_rc_ok)
        return;
    if (!usual || !same_text(usual->text, text)) {
        struct report_icv value = {.name = icv->name, .text = report_copy(report, text)};
        value.is_number =
            !text_is_among(icv->name, textual, COUNT_OF(textual))
            && ompd_get_icv_from_scope(handle, icv->scope, icv->id, &value.number) == ompd_rc_ok;
        LIST_ADD(&report->arena, *icvs, value);
    }
    free((char *)text);
}

/* An ICV that is no setting says where a thread is, which the report shows elsewhere. */
static bool is_setting(const struct icv_key *icv)
{
    if (starts_with(icv->name, "ompd-"))
        return false;
    return icv->scope == ompd_scope_address_space
           || text_is_among(icv->name, varying, COUNT_OF(varying))
           || strcmp(icv->name, "place-partition-var") == 0;
}

static const struct seen_thread *first_initial_thread(const struct snapshot *snapshot,
                                                      report_index_t runtime)
{
    FOR_EACH (thread, snapshot->threads)
        if (thread->runtime == runtime && thread->info.role == gompd_role_initial)
            return thread;
    return NULL;
}

static void capture_runtime(struct snapshot *snapshot, report_index_t runtime)
{
    struct report *report = snapshot->report;
    report_icvs_t *icvs = &report->runtimes.items[runtime].icvs;
    const struct seen_thread *initial = first_initial_thread(snapshot, runtime);
    struct scopes scopes;
    scopes_open(&scopes, snapshot, runtime,
                initial ? initial->inner_lwp : snapshot->runtimes[runtime].bystander);

    struct icv_key icv = {.id = ompd_icv_undefined};
    const char *name;
    for (int more = 1;
         more && icvs->count < MAX_ICVS
         && ompd_enumerate_icvs(scopes.process, icv.id, &icv.id, &name, &icv.scope, &more)
                == ompd_rc_ok;) {
        icv.name = report_copy(report, name);
        free((char *)name);
        if (!is_setting(&icv) || (snapshot->is_probe && !same_text(icv.name, "cancel-var")))
            continue;
        read_icv(report, &scopes, &icv, NULL, icvs);
        if (text_is_among(icv.name, varying, COUNT_OF(varying)))
            VECTOR_ADD(snapshot->runtimes[runtime].task_icvs, icv);
    }
    scopes_close(&scopes);
}

static void capture_thread(struct snapshot *snapshot, const struct seen_thread *thread)
{
    struct report *report = snapshot->report;
    const report_icvs_t *usual = &report->runtimes.items[thread->runtime].icvs;

    struct scopes scopes;
    scopes_open(&scopes, snapshot, thread->runtime, thread->inner_lwp);
    FOR_EACH (icv, snapshot->runtimes[thread->runtime].task_icvs)
        read_icv(report, &scopes, icv, icv_find(usual, icv->name),
                 &reported_thread(snapshot, thread)->icvs);
    scopes_close(&scopes);
}

static void capture_places(struct snapshot *snapshot, report_index_t runtime)
{
    static const char prefix[] = "OMP_PLACES=";
    bool is_bound = false;
    FOR_EACH (thread, snapshot->threads)
        is_bound |= thread->runtime == runtime && thread->info.place >= 0;
    const char *const *variables;
    if (!is_bound
        || ompd_get_display_control_vars(snapshot->session->runtimes.items[runtime].handle,
                                         &variables)
               != ompd_rc_ok)
        return;
    for (size_t i = 0; variables[i]; i++)
        if (starts_with(variables[i], prefix))
            snapshot->report->runtimes.items[runtime].places =
                report_copy(snapshot->report, variables[i] + strlen(prefix));
    ompd_rel_display_control_vars(&variables);
}

void icvs_capture_runtimes(struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->session->runtimes.count; i++)
        if (snapshot->session->runtimes.items[i].handle) {
            capture_runtime(snapshot, (report_index_t)i);
            capture_places(snapshot, (report_index_t)i);
        }
}

void icvs_recheck_runtimes(struct snapshot *snapshot)
{
    for (report_index_t i = 0; (size_t)i < snapshot->session->runtimes.count; i++) {
        const struct seen_thread *initial = first_initial_thread(snapshot, i);
        if (initial && initial->info.abandoned_regions > 0) {
            snapshot->report->runtimes.items[i].icvs.count = 0;
            snapshot->runtimes[i].task_icvs.count = 0;
            capture_runtime(snapshot, i);
        }
    }
}

void icvs_capture_threads(struct snapshot *snapshot)
{
    FOR_EACH (thread, snapshot->threads)
        if (thread->region >= 0)
            capture_thread(snapshot, thread);
}

ompd_icv_id_t icvs_find_id(ompd_address_space_handle_t *handle, const char *name)
{
    ompd_icv_id_t id = ompd_icv_undefined;
    const char *found;
    ompd_scope_t scope;
    for (int more = 1;
         more && ompd_enumerate_icvs(handle, id, &id, &found, &scope, &more) == ompd_rc_ok;) {
        bool is_wanted = same_text(found, name);
        free((char *)found);
        if (is_wanted)
            return id;
    }
    return ompd_icv_undefined;
}
