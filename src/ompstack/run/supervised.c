/* SPDX-License-Identifier: MIT */
#include "supervised.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "inspect/inspect.h"
#include "ompstack/common/complain.h"
#include "ompstack/common/family.h"
#include "util/vector.h"

enum {
    /* A look stops the process, so each that finds no deadlock doubles the wait for the next. */
    FIRST_PATIENCE = 4,
    MOST_PATIENCE = 256,
    /* A process cannot be read for a moment while it starts or ends. */
    FAILURES_TO_COMPLAIN = 10
};

void wards_release(struct wards *wards)
{
    FOR_EACH (ward, wards->all) {
        if (ward->watch)
            watch_close(ward->watch);
    }
    free(wards->all.items);
}

struct ward *wards_find(struct wards *wards, pid_t pid)
{
    FOR_EACH (ward, wards->all) {
        if (ward->pid == pid)
            return ward;
    }
    return NULL;
}

void wards_update(struct wards *wards)
{
    struct family family = {0};
    if (!family_add(&family, getpid()) || !family_add_descendants(&family)) {
        family_release(&family);
        return;
    }
    struct wards old = *wards;
    *wards = (struct wards){.options = old.options, .program = old.program};
    for (size_t i = 0; i < family.count; i++) {
        pid_t pid = family.members[i].pid;
        if (pid == getpid())
            continue;
        struct ward *known = wards_find(&old, pid);
        VECTOR_ADD(wards->all,
                   known ? *known : (struct ward){.pid = pid, .patience = FIRST_PATIENCE});
        if (known)
            known->watch = NULL;
    }
    family_release(&family);
    wards_release(&old);
}

static bool open_watch(const struct wards *wards, struct ward *ward, struct failure *failure)
{
    if (!ward->watch)
        ward->watch = watch_open(ward->pid, wards->options, failure);
    return ward->watch;
}

static struct report *look(const struct wards *wards, struct ward *ward, uint64_t flags,
                           struct failure *failure)
{
    if (wards->options->no_stop && !ward->crashed) /* a crash is read only in a stop */
        flags |= INSPECT_NO_STOP;
    return open_watch(wards, ward, failure) ? watch_look(ward->watch, flags, failure) : NULL;
}

bool wards_uses_openmp(struct wards *wards, struct ward *ward)
{
    struct failure failure;
    bool suspect;
    return open_watch(wards, ward, &failure) && watch_probe(ward->watch, &suspect, &failure);
}

static void complain_of_blindness(const struct ward *ward, const struct failure *failure)
{
    complain("a deadlock in process %d would go unnoticed: %s", ward->pid, failure->message);
}

static struct report *examine(const struct wards *wards, struct ward *ward)
{
    struct failure failure;
    bool suspect = false;
    if (open_watch(wards, ward, &failure) && watch_probe(ward->watch, &suspect, &failure))
        ward->failures = 0;
    else if (failure.kind == FAILURE_OTHER && ++ward->failures == FAILURES_TO_COMPLAIN)
        complain_of_blindness(ward, &failure);

    ward->suspicions = suspect ? ward->suspicions + 1 : 0;
    if (!suspect)
        ward->patience = FIRST_PATIENCE;
    if (ward->suspicions < ward->patience)
        return NULL;

    struct report *report = look(wards, ward, 0, &failure);
    if (report && report->release == RELEASE_NOTHING)
        return report;
    if (report)
        report_free(report);
    else if (failure.kind == FAILURE_OTHER && ward->patience == FIRST_PATIENCE)
        complain_of_blindness(ward, &failure);
    ward->suspicions = 0;
    ward->patience = MIN(ward->patience * 2, MOST_PATIENCE);
    return NULL;
}

struct report *wards_find_deadlock(struct wards *wards)
{
    wards_update(wards);
    FOR_EACH (ward, wards->all) {
        struct report *report = ward->crashed ? NULL : examine(wards, ward);
        if (report)
            return report;
    }
    return NULL;
}

void wards_rehearse(struct wards *wards)
{
    FOR_EACH (ward, wards->all) {
        struct failure failure;
        struct report *report = look(wards, ward, INSPECT_NO_STOP, &failure);
        if (report)
            report_free(report);
    }
}

/* Whether there was anything to say. */
static bool report_ward(const struct wards *wards, struct ward *ward, uint64_t flags,
                        struct output *output)
{
    struct failure failure;
    struct report *report = look(wards, ward, flags, &failure);
    if (report) {
        output_add(output, report);
        report_free(report);
    } else if (failure.kind == FAILURE_OTHER) {
        complain("%s", failure.message);
        output_note_missing(output);
    }
    return report || failure.kind == FAILURE_OTHER;
}

void wards_report(struct wards *wards, const struct report *known, struct output *output)
{
    wards_update(wards);
    bool reported = known;
    if (known)
        output_add(output, known);
    uint64_t flags = wards->options->force ? INSPECT_ANY_PROCESS : 0;
    FOR_EACH (ward, wards->all) {
        if (!known || known->pid != ward->pid)
            reported |= report_ward(wards, ward, flags, output);
    }
    struct ward *program = wards_find(wards, wards->program);
    if (!reported && program)
        report_ward(wards, program, INSPECT_ANY_PROCESS, output);
}

struct report *wards_look_at_crash(struct wards *wards, struct ward *ward,
                                   const struct notice *notice)
{
    struct failure failure;
    struct report *report = NULL;
    if (open_watch(wards, ward, &failure)) {
        watch_set_crash(ward->watch, notice->lwp, notice->signal,
                        notice->has_fault_address ? &notice->fault_address : NULL, notice->context);
        bool any = ward->pid == wards->program || wards->options->force;
        report = look(wards, ward, any ? INSPECT_ANY_PROCESS : 0, &failure);
    }
    if (!report && failure.kind == FAILURE_OTHER)
        complain("%s", failure.message);
    return report;
}

void wards_signal(struct wards *wards, int signal)
{
    wards_update(wards);
    FOR_EACH (ward, wards->all) {
        kill(ward->pid, signal);
    }
}
