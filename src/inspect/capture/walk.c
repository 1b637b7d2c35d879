/* SPDX-License-Identifier: MIT */
#include "walk.h"

void walk_runtimes(struct snapshot *snapshot, void (*step)(struct walk *walk))
{
    for (size_t i = 0; i < snapshot->session->runtimes.count; i++) {
        struct walk walk = {.snapshot = snapshot,
                            .runtime = (report_index_t)i,
                            .handle = snapshot->session->runtimes.items[i].handle,
                            .seen = &snapshot->runtimes[i]};
        if (walk.handle)
            step(&walk);
    }
}

bool walk_succeeded(const struct walk *walk, enum part part, ompd_rc_t rc)
{
    static const char *const names[] = {[PART_THREADS] = "threads",
                                        [PART_POOLS] = "thread pools",
                                        [PART_REGIONS] = "regions",
                                        [PART_MEMBERS] = "team members",
                                        [PART_TASKS] = "tasks"};
    struct report *report = walk->snapshot->report;
    if (rc == ompd_rc_ok)
        return true;
    if (rc == ompd_rc_nomem)
        must_have(NULL); /* as if our own allocation had failed: it does not return */
    if (!(walk->seen->warned & BIT(part)))
        report_warn(report,
                    report_format(report,
                                  "Some %s of %s are left out: their records are %s, missing or "
                                  "beyond a limit.",
                                  names[part],
                                  walk->snapshot->session->runtimes.items[walk->runtime].path,
                                  report->torn ? "changing, damaged" : "damaged"));
    walk->seen->warned |= BIT(part);
    report->runtimes.items[walk->runtime].damaged |= part == PART_THREADS || part == PART_REGIONS;
    return false;
}
