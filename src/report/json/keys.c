/* SPDX-License-Identifier: MIT */
#include "keys.h"

static const char *source_name(unsigned is_core)
{
    return is_core ? "core" : "live";
}

static const char *runtime_kind_name(unsigned is_libgomp)
{
    return is_libgomp ? "libgomp" : "other";
}

static const char *task_kind_name(unsigned is_explicit)
{
    return is_explicit ? "explicit" : "implicit";
}

static const char *task_state_name(unsigned state)
{
    return state < TASK_UNKNOWN ? report_task_state_name(state) : NULL;
}

static const char *finding_name(unsigned kind)
{
    return kind < FINDING_KIND_COUNT ? report_finding_name(kind) : "other";
}

static const char *verdict_name(unsigned verdict)
{
    return report_verdict_name(verdict);
}

static const char *role_name(unsigned role)
{
    return report_role_name(role);
}

static const char *progress_name(unsigned progress)
{
    return report_progress_name(progress);
}

static const struct key_choices sources = {.name = source_name, .count = 2, .closed = true};
static const struct key_choices runtime_kinds = {.name = runtime_kind_name, .count = 2};
static const struct key_choices task_kinds = {.name = task_kind_name, .count = 2, .closed = true};
static const struct key_choices task_states = {
    .name = task_state_name, .count = TASK_UNKNOWN, .other = TASK_UNKNOWN};
static const struct key_choices finding_kinds = {
    .name = finding_name, .count = FINDING_KIND_COUNT, .other = FINDING_KIND_COUNT};
static const struct key_choices verdicts = {
    .name = verdict_name, .count = VERDICT_COUNT, .other = VERDICT_UNKNOWN, .closed = true};
static const struct key_choices roles = {.name = role_name, .count = ROLE_NESTED_WORKER + 1};
static const struct key_choices progresses = {.name = progress_name, .count = PROGRESS_MOVED + 1};

/* These describe members of the struct that MODEL names at the point of use. */
#define AT(member) offsetof(MODEL, member)
#define KEY(key, member, how, ...)                                                                 \
    {                                                                                              \
        .name = (key), .offset = AT(member), .size = sizeof(__typeof__(((MODEL *)0)->member)),     \
        .type = KEY_##how, __VA_ARGS__                                                             \
    }
#define SAME(member, how, ...) KEY(#member, member, how, __VA_ARGS__)
/* A struct of `items` and `count`. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define ITEMS(member, how) KEY(#member, member.items, how, .companion = AT(member.count))
#define DERIVED(key, how)                                                                          \
    {                                                                                              \
        .name = (key), .type = KEY_##how                                                           \
    }

/* clang-format off */
#define SHAPE(...) {sizeof(MODEL), (const struct key[]){__VA_ARGS__, {0}}}

#define MODEL struct report_frame
const struct key_shape keys_frame = SHAPE(
    SAME(pc, ADDRESS),
    SAME(function, STRING),
    SAME(file, STRING),
    SAME(line, NONZERO),
    SAME(module, STRING),
    SAME(runtime, BOOL),
    SAME(inlined, BOOL),
    SAME(tail_call, BOOL),
    SAME(owner, STRING),
    SAME(construct, STRING));

static const struct key_shape task_body = SHAPE(
    KEY("function", owner, OWNER),
    SAME(file, STRING),
    SAME(line, NONZERO),
    KEY("outlined", function, STRING),
    KEY("entry", pc, ADDRESS));
#undef MODEL

#define MODEL struct report_runtime
static const struct key_shape runtime = SHAPE(
    DERIVED("id", ID),
    SAME(path, STRING),
    KEY("kind", is_libgomp, CHOICE, .choices = &runtime_kinds),
    SAME(gcc_major, COUNT),
    SAME(agent, BOOL),
    SAME(description, STRING),
    ITEMS(icvs, ICVS));
#undef MODEL

#define MODEL struct report_pool
static const struct key_shape pool = SHAPE(
    DERIVED("id", ID),
    SAME(runtime, REFERENCE, .shape = &runtime),
    SAME(owner, NONZERO),
    SAME(workers, COUNT),
    ITEMS(idle, LWPS));
#undef MODEL

#define MODEL struct report_region
static const struct key_shape region = SHAPE(
    DERIVED("id", ID),
    SAME(runtime, REFERENCE, .shape = &runtime),
    SAME(parent, REFERENCE, .shape = &region),
    SAME(level, COUNT),
    SAME(team_size, COUNT),
    ITEMS(members, LWPS),
    SAME(arrived, COUNT),
    SAME(function, STRING),
    SAME(file, STRING),
    SAME(line, NONZERO),
    SAME(handle, ADDRESS),
    SAME(requested_size, COUNT),
    SAME(arrived_inner, COUNT),
    SAME(arrived_end, COUNT),
    SAME(in_transition, BOOL),
    SAME(cancelled, BOOL),
    SAME(primary, NONZERO),
    SAME(start_frame, COUNT),
    SAME(body, FRAME),
    SAME(call_site, FRAME));
#undef MODEL

#define MODEL struct report_task
static const struct key_shape task = SHAPE(
    DERIVED("id", ID),
    SAME(region, REFERENCE, .shape = &region),
    SAME(parent, REFERENCE, .shape = &task),
    KEY("kind", is_explicit, CHOICE, .choices = &task_kinds),
    SAME(state, CHOICE, .choices = &task_states),
    SAME(thread, NONZERO),
    SAME(body, BODY, .shape = &task_body),
    SAME(handle, ADDRESS),
    SAME(priority, COUNT),
    SAME(children, COUNT),
    SAME(undeferred, BOOL),
    KEY("final", is_final, BOOL),
    SAME(created_at, FRAME));
#undef MODEL

#define MODEL struct report_dependence
static const struct key_shape dependence = SHAPE(
    SAME(task, REFERENCE, .shape = &task),
    SAME(predecessor, REFERENCE, .shape = &task),
    SAME(address, ADDRESS),
    SAME(name, STRING),
    KEY("in", is_in, BOOL));
#undef MODEL

#define MODEL struct report_wait
static const struct key_shape waiting = SHAPE(
    SAME(address, ADDRESS),
    SAME(name, STRING),
    SAME(holder, NONZERO),
    SAME(kind, STRING),
    SAME(description, STRING),
    SAME(spinning, BOOL),
    SAME(timed, BOOL),
    ITEMS(awaits, LWPS),
    SAME(site, FRAME),
    SAME(held_from, FRAME));
#undef MODEL

#define MODEL struct report_loop
static const struct key_shape loop = SHAPE(
    SAME(schedule, STRING),
    SAME(chunk, COUNT),
    SAME(ordered, BOOL),
    SAME(first, BOUND, .companion = AT(has_first)),
    SAME(next, BOUND, .companion = AT(has_next)),
    SAME(end, BOUND),
    SAME(step, STEP),
    SAME(doacross, BOOL),
    KEY("unsigned", is_unsigned, BOOL),
    SAME(site, FRAME));
#undef MODEL

#define MODEL struct report_thread
static const struct key_shape thread = SHAPE(
    SAME(lwp, NONZERO),
    SAME(name, STRING),
    SAME(runtime, REFERENCE, .shape = &runtime),
    SAME(region, REFERENCE, .shape = &region),
    SAME(thread_num, COUNT),
    SAME(task, REFERENCE, .shape = &task),
    SAME(state, STRING),
    SAME(blocked, BOOL),
    SAME(wait, OBJECT, .shape = &waiting),
    SAME(loop, OBJECT, .shape = &loop),
    SAME(cpus, CPUS, .companion = AT(cpu_count)),
    SAME(role, CHOICE, .choices = &roles),
    SAME(pool, REFERENCE, .shape = &pool),
    DERIVED("mpi_call", MPI_CALL),
    SAME(unread, BOOL),
    SAME(progress, CHOICE, .choices = &progresses),
    SAME(cpu_ms, COUNT),
    ITEMS(icvs, ICVS),
    SAME(frames_cut, BOOL),
    SAME(frames, FRAMES, .companion = AT(frame_count)));
#undef MODEL

#define MODEL struct report_finding
static const struct key_shape finding = SHAPE(
    SAME(kind, CHOICE, .choices = &finding_kinds),
    ITEMS(threads, LWPS),
    SAME(message, STRING),
    ITEMS(evidence, STRINGS),
    SAME(remedy, STRING));
#undef MODEL

#define MODEL struct report
const struct key_shape keys_process = SHAPE(
    SAME(pid, COUNT),
    SAME(program, STRING),
    SAME(host, STRING),
    SAME(rank, COUNT),
    KEY("source", is_core, CHOICE, .choices = &sources),
    SAME(complete, BOOL),
    SAME(torn, BOOL),
    ITEMS(warnings, STRINGS),
    SAME(time, TIME),
    SAME(pause_ms, MILLISECONDS),
    SAME(samples, COUNT),
    SAME(sampled_ms, MILLISECONDS),
    SAME(signal, NONZERO),
    SAME(signal_thread, NONZERO),
    SAME(fault_address, ADDRESS, .companion = AT(has_fault_address)),
    SAME(verdict, CHOICE, .choices = &verdicts),
    SAME(summary, STRING),
    ITEMS(notes, STRINGS),
    SAME(findings, LIST, .shape = &finding, .companion = AT(finding_count)),
    SAME(runtimes, LIST, .shape = &runtime, .companion = AT(runtime_count)),
    SAME(pools, LIST, .shape = &pool, .companion = AT(pool_count)),
    SAME(threads, LIST, .shape = &thread, .companion = AT(thread_count)),
    SAME(regions, LIST, .shape = &region, .companion = AT(region_count)),
    SAME(tasks, LIST, .shape = &task, .companion = AT(task_count)),
    SAME(dependences, LIST, .shape = &dependence, .companion = AT(dependence_count)));
#undef MODEL
/* clang-format on */
