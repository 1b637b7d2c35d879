/* SPDX-License-Identifier: MIT */
#include "json.h"

#include "report/json/shapes.h"
#include "report/json/write.h"

static const struct key_choices wait_kinds = {.name = wait_kind_name, .count = WAIT_KIND_COUNT};
static const struct key_choices finding_kinds = {.name = finding_name, .count = FINDING_KIND_COUNT};

/* clang-format off */
#define MODEL struct profile_split
static const struct key_shape split = SHAPE(
    KEY("work", of[ACTIVITY_WORK], REAL),
    KEY("barrier", of[ACTIVITY_BARRIER], REAL),
    KEY("lock", of[ACTIVITY_LOCK], REAL),
    KEY("scheduling", of[ACTIVITY_SCHEDULING], REAL),
    KEY("idle", of[ACTIVITY_IDLE], REAL),
    KEY("unknown", of[ACTIVITY_UNKNOWN], REAL),
    SAME(mpi, REAL),
    SAME(asleep, REAL),
    SAME(spinning, REAL));
#undef MODEL

#define MODEL struct profile_line
static const struct key_shape line = SHAPE(
    SAME(function, STRING),
    SAME(file, STRING),
    SAME(line, NONZERO),
    SAME(call, STRING),
    SAME(share, REAL));
#undef MODEL

#define MODEL struct profile_lock
static const struct key_shape lock = SHAPE(
    SAME(kind, CHOICE, .choices = &wait_kinds),
    SAME(name, STRING),
    SAME(site, FLAT, .shape = &line));
#undef MODEL

#define MODEL struct profile_member
static const struct key_shape member = SHAPE(
    SAME(number, COUNT),
    SAME(work, REAL),
    SAME(late, REAL));
#undef MODEL

#define MODEL struct profile_gain
static const struct key_shape gain = SHAPE(
    SAME(barrier, REAL),
    SAME(lock, REAL),
    SAME(scheduling, REAL),
    SAME(all, REAL));
#undef MODEL

#define MODEL struct profile_row
static const struct key_shape row = SHAPE(
    SAME(function, STRING),
    SAME(file, STRING),
    SAME(line, NONZERO),
    SAME(wall, REAL),
    SAME(split, FLAT, .shape = &split),
    SAME(withheld, STRING),
    SAME(samples, COUNT),
    SAME(wall_error, REAL),
    SAME(error, INSIDE, .shape = &split),
    SAME(outlined, STRING),
    SAME(nested_in, STRING),
    SAME(team_size, COUNT),
    SAME(schedule, STRING),
    SAME(balance, REAL),
    SAME(late_thread, COUNT),
    SAME(gain, INSIDE, .shape = &gain),
    ITEMS(members, RECORDS, .shape = &member),
    ITEMS(locks, RECORDS, .shape = &lock),
    ITEMS(barriers, RECORDS, .shape = &line),
    ITEMS(lines, RECORDS, .shape = &line));
#undef MODEL

#define MODEL struct profile_table
static const struct key_shape table = SHAPE(
    SAME(samples, COUNT),
    SAME(effective_samples, REAL),
    SAME(seconds, REAL),
    SAME(thread_seconds, REAL),
    KEY("most_threads", threads, COUNT),
    SAME(error, REAL),
    KEY("total", split, INSIDE, .shape = &split),
    SAME(serial, REAL),
    SAME(serial_gain, REAL),
    SAME(speedup_limit, REAL),
    KEY("regions", rows.items, RECORDS, .companion = AT(rows.count), .shape = &row));
#undef MODEL

#define MODEL struct profile_thread
static const struct key_shape thread = SHAPE(
    SAME(lwp, NONZERO),
    SAME(number, COUNT),
    SAME(seconds, REAL),
    SAME(split, FLAT, .shape = &split));
#undef MODEL

#define MODEL struct profile_cpu
static const struct key_shape cpu = SHAPE(
    SAME(allowed, COUNT),
    SAME(used, REAL),
    SAME(wanted, REAL),
    SAME(others, REAL),
    SAME(crowded, REAL),
    SAME(quota, REAL),
    SAME(throttled, REAL));
#undef MODEL

#define MODEL struct profile_process
static const struct key_shape process = SHAPE(
    SAME(pid, COUNT),
    SAME(rank, COUNT),
    SAME(program, STRING),
    SAME(cpu, INSIDE, .shape = &cpu),
    SAME(table, FLAT, .shape = &table),
    ITEMS(threads, RECORDS, .shape = &thread));
#undef MODEL

#define MODEL struct profile_finding
static const struct key_shape finding = SHAPE(
    KEY("kind", finding.kind, CHOICE, .choices = &finding_kinds),
    SAME(function, STRING),
    SAME(file, STRING),
    SAME(line, NONZERO),
    KEY("message", finding.message, STRING),
    KEY("evidence", finding.evidence.items, STRINGS, .companion = AT(finding.evidence.count)),
    KEY("remedy", finding.remedy, STRING));
#undef MODEL

#define MODEL struct profile
static const struct key_shape document = SHAPE(
    SAME(table, FLAT, .shape = &table),
    ITEMS(findings, RECORDS, .shape = &finding),
    ITEMS(notes, STRINGS),
    SAME(process_balance, REAL),
    ITEMS(processes, RECORDS, .shape = &process));
#undef MODEL
/* clang-format on */

void json_profile(FILE *stream, const struct profile *profile)
{
    json_document(stream, "profile", &document, profile);
}
