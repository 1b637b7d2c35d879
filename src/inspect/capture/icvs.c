/* Each runtime's ICVs, and those in which a thread differs.
   SPDX-License-Identifier: MIT */
#include "inspect/snapshot/snapshot.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_ICVS = 128 };

/* The ones that a program can set, or that change with the nesting level. */
static const char *const varying[] = {"nthreads-var",          "dyn-var",  "run-sched-var",
                                      "max-active-levels-var", "bind-var", "thread-limit-var",
                                      "default-device-var"};

/* Their integer forms say less than their text. */
static const char *const textual[] = {"place-partition-var", "def-sched-var", "def-allocator-var"};

static bool is_among(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

typedef struct scopes {
    ompd_address_space_handle_t *process;
    ompd_thread_handle_t *thread;
    ompd_task_handle_t *task;
} scopes_t;

static void scopes_open(scopes_t *scopes, const snapshot_t *snapshot, report_index_t runtime,
                        gompd_lwp_t lwp)
{
    *scopes = (scopes_t){.process = snapshot->session->runtimes.items[runtime].handle};
    if (lwp
        && ompd_get_thread_handle(scopes->process, OMPD_THREAD_ID_LWP, sizeof lwp, &lwp,
                                  &scopes->thread)
               == ompd_rc_ok)
        ompd_get_curr_task_handle(scopes->thread, &scopes->task);
}

static void scopes_close(scopes_t *scopes)
{
    if (scopes->task)
        ompd_rel_task_handle(scopes->task);
    if (scopes->thread)
        ompd_rel_thread_handle(scopes->thread);
}

static void *handle_for(const scopes_t *scopes, ompd_scope_t scope)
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

/* False if the ICV cannot be read, or if its value is `usual`. */
static bool read_icv(struct report *report, const scopes_t *scopes, const icv_t *icv,
                     const struct report_icv *usual, struct report_icv *value)
{
    void *handle = handle_for(scopes, icv->scope);
    const char *text;
    if (!handle || ompd_get_icv_string_from_scope(handle, icv->scope, icv->id, &text) != ompd_rc_ok)
        return false;
    bool differs = !usual || strcmp(usual->text, text) != 0;
    if (differs) {
        *value = (struct report_icv){.name = icv->name, .text = report_copy(report, text)};
        value->is_number =
            !is_among(icv->name, textual, COUNT_OF(textual))
            && ompd_get_icv_from_scope(handle, icv->scope, icv->id, &value->number) == ompd_rc_ok;
    }
    free((char *)text);
    return differs && value->text;
}

static const struct report_icv *find_in(const struct report_icvs *icvs, const char *name)
{
    FOR_EACH (icv, *icvs)
        if (strcmp(icv->name, name) == 0)
            return icv;
    return NULL;
}

static void keep(struct report *report, struct report_icvs *icvs, const struct report_icv *values,
                 size_t count)
{
    icvs->items = count ? report_alloc(report, count, sizeof *values) : NULL;
    if (!icvs->items)
        return;
    memcpy(icvs->items, values, count * sizeof *values);
    icvs->count = count;
}

/* The others say where a thread is, which the report shows elsewhere. */
static bool is_setting(const icv_t *icv)
{
    if (strncmp(icv->name, "ompd-", strlen("ompd-")) == 0)
        return false;
    return icv->scope == ompd_scope_address_space || is_among(icv->name, varying, COUNT_OF(varying))
           || strcmp(icv->name, "place-partition-var") == 0;
}

static gompd_lwp_t first_initial_thread(const snapshot_t *snapshot, report_index_t runtime)
{
    FOR_EACH (thread, snapshot->threads)
        if (thread->runtime == runtime && thread->info.role == gompd_role_initial)
            return thread->inner_lwp;
    return snapshot->views[runtime].bystander;
}

static void capture_runtime(snapshot_t *snapshot, report_index_t runtime)
{
    struct report *report = snapshot->report;
    struct report_icv values[MAX_ICVS];
    size_t count = 0;
    scopes_t scopes;
    scopes_open(&scopes, snapshot, runtime, first_initial_thread(snapshot, runtime));

    icv_t icv = {.id = ompd_icv_undefined};
    const char *name;
    for (int more = 1;
         more && count < MAX_ICVS
         && ompd_enumerate_icvs(scopes.process, icv.id, &icv.id, &name, &icv.scope, &more)
                == ompd_rc_ok;) {
        icv.name = report_copy(report, name);
        free((char *)name);
        if (!icv.name || !is_setting(&icv))
            continue;
        count += read_icv(report, &scopes, &icv, NULL, &values[count]);
        icv_t *slot = is_among(icv.name, varying, COUNT_OF(varying))
                          ? SNAPSHOT_ADD(snapshot, snapshot->views[runtime].task_icvs)
                          : NULL;
        if (slot)
            *slot = icv;
    }
    scopes_close(&scopes);
    keep(report, &report->runtimes[runtime].icvs, values, count);
}

static void capture_thread(snapshot_t *snapshot, const thread_t *thread)
{
    struct report *report = snapshot->report;
    const struct report_icvs *usual = &report->runtimes[thread->runtime].icvs;
    struct report_icv values[COUNT_OF(varying)];
    size_t count = 0;
    scopes_t scopes;
    scopes_open(&scopes, snapshot, thread->runtime, thread->inner_lwp);
    FOR_EACH (icv, snapshot->views[thread->runtime].task_icvs)
        if (count < COUNT_OF(values))
            count += read_icv(report, &scopes, icv, find_in(usual, icv->name), &values[count]);
    scopes_close(&scopes);
    keep(report, &thread_report(snapshot, thread)->icvs, values, count);
}

static void capture_places(snapshot_t *snapshot, report_index_t runtime)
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
        if (strncmp(variables[i], prefix, strlen(prefix)) == 0)
            snapshot->views[runtime].places =
                report_copy(snapshot->report, variables[i] + strlen(prefix));
    ompd_rel_display_control_vars(&variables);
}

void icvs_capture_runtimes(snapshot_t *snapshot)
{
    for (size_t i = 0; i < snapshot->session->runtimes.count; i++)
        if (snapshot->session->runtimes.items[i].handle) {
            capture_runtime(snapshot, (report_index_t)i);
            capture_places(snapshot, (report_index_t)i);
        }
}

void icvs_capture_threads(snapshot_t *snapshot)
{
    FOR_EACH (thread, snapshot->threads)
        if (thread->region >= 0)
            capture_thread(snapshot, thread);
}

const struct report_icv *icvs_find(const snapshot_t *snapshot, report_index_t runtime,
                                   const thread_t *thread, const char *name)
{
    const struct report_icv *own =
        thread ? find_in(&thread_report(snapshot, thread)->icvs, name) : NULL;
    return own ? own : find_in(&snapshot->report->runtimes[runtime].icvs, name);
}
