/* SPDX-License-Identifier: MIT */
#include "suspicion.h"

#include "ompstack/common/descriptors.h"
#include "util/clock.h"
#include "util/numbers.h"

/* A probe can be torn, so it takes several that agree to call for a look. */
#define DEADLOCK_TIME (700 * NS_PER_MS)
#define STALL_TIME (10 * NS_PER_SECOND)
/* After a stop, threads take a moment to get back into their waits. */
#define LEAST_SETTLING_TIME (300 * NS_PER_MS)
#define MOST_SETTLING_TIME (3 * NS_PER_SECOND)

enum { DOUBLING_LIMIT = 10 };

static uint64_t doubled(uint64_t time, unsigned count)
{
    return time << MIN(count, DOUBLING_LIMIT);
}

static bool is_stall(enum report_release release)
{
    return release == RELEASE_HANDLER || release == RELEASE_THREAD;
}

static uint64_t time_to_end(const struct suspicion *suspicion, const struct options *options,
                            enum report_release release)
{
    uint64_t patience = MAX(options_ns(options->patience), DEADLOCK_TIME);
    if (release == RELEASE_NOTHING)
        return suspicion->since + DEADLOCK_TIME;
    if (release == RELEASE_NON_OWNER
        || (is_stall(release) && options_fail_on(options, VERDICT_STALLED)))
        return suspicion->quiet_since + patience;
    return NEVER;
}

/* A job that stalls in every step must not fill its log, so each report doubles the time. */
static uint64_t time_to_report(const struct suspicion *suspicion, enum report_release release)
{
    if (release == RELEASE_NON_OWNER && suspicion->reported != RELEASE_NON_OWNER)
        return suspicion->quiet_since + doubled(DEADLOCK_TIME, suspicion->stalls_reported);
    if (is_stall(release) && suspicion->reported == RELEASE_NOT_NEEDED)
        return suspicion->quiet_since + doubled(STALL_TIME, suspicion->stalls_reported);
    return NEVER;
}

static uint64_t time_to_act(const struct suspicion *suspicion, const struct options *options,
                            enum report_release release)
{
    return MIN(time_to_end(suspicion, options, release), time_to_report(suspicion, release));
}

/* A probe has no frames, and may take a deadlock for a stall, so a stall gets one early look. */
static uint64_t time_to_look(const struct suspicion *suspicion, const struct options *options)
{
    enum report_release release = suspicion->probe.release;
    uint64_t early = MIN(doubled(DEADLOCK_TIME, suspicion->looks_in_vain), STALL_TIME);
    return MIN(time_to_act(suspicion, options, release),
               release == RELEASE_NOT_NEEDED ? NEVER : suspicion->since + early);
}

void suspicion_restart(struct suspicion *suspicion, const struct options *options, uint64_t now)
{
    suspicion->since = suspicion->quiet_since = now;
    suspicion->refutations = 0;
    suspicion->next_look = time_to_look(suspicion, options);
}

void suspicion_note_probe(struct suspicion *suspicion, const struct options *options,
                          struct probe probe, uint64_t now)
{
    struct probe before = suspicion->probe;
    bool is_same = probe.waits == before.waits && before.release != RELEASE_NOT_NEEDED;
    if (suspicion->is_settling) {
        bool is_astir = probe.release == RELEASE_NOT_NEEDED || probe.release == RELEASE_THREAD;
        if (!is_same && is_astir && now < suspicion->looked + MOST_SETTLING_TIME)
            return;
        suspicion->is_settling = is_same && now < suspicion->looked + LEAST_SETTLING_TIME;
    } else if (probe.wakeups != before.wakeups && probe.release == before.release) {
        suspicion->quiet_since = now;
        if (suspicion->looked > suspicion->since)
            suspicion->next_look = time_to_act(suspicion, options, probe.release);
    }
    suspicion->probe = probe;
    if (!is_same) {
        suspicion->reported = RELEASE_NOT_NEEDED;
        suspicion_restart(suspicion, options, now);
    } else if (probe.release != before.release) {
        suspicion->next_look = MAX(time_to_look(suspicion, options), now + DEADLOCK_TIME);
    }
}

bool suspicion_exists(const struct suspicion *suspicion)
{
    return suspicion->probe.release != RELEASE_NOT_NEEDED;
}

bool suspicion_needs_look(const struct suspicion *suspicion, uint64_t now)
{
    return suspicion_exists(suspicion) && now >= suspicion->next_look && !suspicion->is_settling;
}

bool suspicion_seems_final(const struct suspicion *suspicion, const struct options *options,
                           uint64_t now)
{
    return now >= time_to_end(suspicion, options, suspicion->probe.release);
}

enum suspicion_action suspicion_note_look(struct suspicion *suspicion,
                                          const struct options *options,
                                          enum report_release release, uint64_t now)
{
    if (now >= time_to_end(suspicion, options, release))
        return SUSPICION_END;
    bool is_reported = now >= time_to_report(suspicion, release);
    if (is_reported) {
        suspicion->reported = release;
        suspicion->stalls_reported++;
    }
    suspicion->looks_in_vain++;
    suspicion->looked = now;
    suspicion->is_settling = true;
    suspicion->next_look = time_to_act(suspicion, options, release);
    /* A look stops the process, so each that contradicts the probe doubles the wait. */
    if (release != suspicion->probe.release) {
        uint64_t retry = now + doubled(DEADLOCK_TIME, ++suspicion->refutations);
        uint64_t due = time_to_act(suspicion, options, suspicion->probe.release);
        suspicion->next_look = MIN(suspicion->next_look, MAX(due, retry));
    }
    return is_reported ? SUSPICION_REPORT : SUSPICION_WAIT;
}
