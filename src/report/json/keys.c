/* SPDX-License-Identifier: MIT */
#include "keys.h"

#include "shapes.h"

/* Choices whose names only JSON uses.  The first is for null, and for a name that is not known. */
#define NAMES(variable, is_closed, ...)                                                            \
    static const char *const variable##_names[] = {__VA_ARGS__};                                   \
    static const char *variable##_name(unsigned value)                                             \
    {                                                                                              \
        return variable##_names[value];                                                            \
    }                                                                                              \
    static const struct key_choices variable = {variable##_name, COUNT_OF(variable##_names), 0,    \
                                                is_closed}

NAMES(sources, true, [false] = "live", [true] = "core");
NAMES(runtime_kinds, false, [false] = "other", [true] = "libgomp");
NAMES(task_kinds, true, [false] = "implicit", [true] = "explicit");
NAMES(roles, false, [ROLE_INITIAL] = "initial", [ROLE_POOL_WORKER] = "pool-worker",
      [ROLE_NESTED_WORKER] = "nested-worker");
NAMES(progresses,
      false, [PROGRESS_NONE] = "none", [PROGRESS_BUSY] = "busy", [PROGRESS_MOVED] = "moved");
NAMES(origins, false, [ORIGIN_PROGRAM] = "program", [ORIGIN_OPENMP] = "openmp",
      [ORIGIN_SYSTEM] = "system", [ORIGIN_MPI] = "mpi", [ORIGIN_PYTHON] = "python");
NAMES(suspensions, false, [SUSPENSION_SIGNAL] = "signal", [SUSPENSION_TRACER] = "tracer",
      [SUSPENSION_FREEZER] = "freezer");
NAMES(barriers, false, [BARRIER_INNER] = "inner", [BARRIER_REGION_END] = "region-end");
NAMES(holder_sources, false, [HOLDER_FROM_MEMORY] = "memory", [HOLDER_FROM_AGENT] = "agent",
      [HOLDER_FROM_CODE] = "code");
NAMES(sharings, false, [SHARING_PRIVATE] = "private", [SHARING_SHARED] = "shared");
NAMES(activities, false, [LATE_STATIC_LOOP] = "static-loop", [LATE_DYNAMIC_LOOP] = "dynamic-loop",
      [LATE_SINGLE] = "single", [LATE_SECTION] = "section", [LATE_TASK] = "task",
      [LATE_ASLEEP] = "asleep", [LATE_IO] = "io", [LATE_MPI] = "mpi", [LATE_GIL] = "gil",
      [LATE_WAIT] = "wait");
NAMES(seccomps,
      false, [SECCOMP_OFF] = "off", [SECCOMP_STRICT] = "strict", [SECCOMP_FILTER] = "filter");
NAMES(runtime_failures,
      false, [RUNTIME_FAILURE_THREAD] = "thread", [RUNTIME_FAILURE_MEMORY] = "memory");
NAMES(releases, false, [RELEASE_NOTHING] = "nothing", [RELEASE_NON_OWNER] = "non-owner",
      [RELEASE_HANDLER] = "handler", [RELEASE_THREAD] = "thread");
NAMES(comm_kinds, false, [COMM_WORLD] = "world", [COMM_SELF] = "self", [COMM_INTRA] = "intra",
      [COMM_INTER] = "inter");
NAMES(matches, false, [MATCH_NONE] = "none", [MATCH_FOUND] = "found");
NAMES(thread_levels, false, [LEVEL_SINGLE] = "single", [LEVEL_FUNNELED] = "funneled",
      [LEVEL_SERIALIZED] = "serialized", [LEVEL_MULTIPLE] = "multiple");
NAMES(phases, false, [PHASE_STARTING] = "starting", [PHASE_ACTIVE] = "active",
      [PHASE_FINALIZING] = "finalizing", [PHASE_FINALIZED] = "finalized");

/* An enumeration without negative values is an unsigned int, so these functions fit. */
static const struct key_choices wait_kinds = {.name = wait_kind_name, .count = WAIT_KIND_COUNT};
static const struct key_choices finding_kinds = {.name = finding_name, .count = FINDING_KIND_COUNT};
static const struct key_choices states = {.name = state_name, .count = STATE_COUNT};
static const struct key_choices task_states = {.name = task_state_name, .count = TASK_STATE_COUNT};
static const struct key_choices schedules = {.name = schedule_name, .count = SCHEDULE_COUNT};
static const struct key_choices verdicts = {
    .name = report_verdict_name, .count = VERDICT_COUNT, .other = VERDICT_UNKNOWN, .closed = true};

/* clang-format off */
#define MODEL struct report_frame
const struct key_shape keys_frame = SHAPE(
    SAME(pc, ADDRESS),
    SAME(offset, ADDRESS, .facts = 1),
    SAME(function, STRING),
    SAME(file, STRING),
    SAME(line, NONZERO),
    SAME(module, STRING),
    SAME(runtime, BOOL),
    SAME(origin, CHOICE, .choices = &origins),
    SAME(inlined, BOOL),
    SAME(tail_call, BOOL),
    KEY("signal_frame", is_signal_frame, BOOL, .facts = 1),
    SAME(signal, NONZERO, .facts = 1),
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
    SAME(examined, BOOL, .facts = 1),
    SAME(damaged, BOOL, .facts = 1),
    SAME(places, STRING, .facts = 1),
    SAME(description, STRING),
    ITEMS(icvs, ICVS));
#undef MODEL

#define MODEL struct report_pool
static const struct key_shape pool = SHAPE(
    DERIVED("id", ID),
    SAME(runtime, REFERENCE, .shape = &runtime),
    SAME(owner, NONZERO),
    SAME(workers, COUNT),
    SAME(exited, COUNT, .facts = 1),
    SAME(lost_in_fork, COUNT, .facts = 1),
    SAME(cause_in_doubt, BOOL, .facts = 1),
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
    SAME(settled, BOOL, .facts = 1),
    SAME(abandoned, BOOL, .facts = 1),
    SAME(active_level, COUNT, .facts = 1),
    ITEMS(exited, NUMBERS, .facts = 1),
    ITEMS(lost_in_fork, NUMBERS, .facts = 1),
    SAME(queued_tasks, COUNT, .facts = 1),
    SAME(detached_tasks, COUNT, .facts = 1),
    SAME(awaits_tasks, BOOL, .facts = 1),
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
    SAME(taskgroup, ADDRESS, .facts = 1),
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

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define ENVELOPE(at, ...) \
    KEY("peer", at.peer, WILDCARD, __VA_ARGS__), \
    KEY("local_peer", at.local_peer, WILDCARD, __VA_ARGS__), \
    KEY("tag", at.tag, WILDCARD, __VA_ARGS__), \
    KEY("communicator", at.communicator, COMM_NAME, __VA_ARGS__), \
    KEY("communicator_id", at.communicator, COMMUNICATOR, __VA_ARGS__)
#define OF_MPI(member, how) KEY(#member, mpi.member, how, .mpi_only = true)
/* NOLINTEND(bugprone-macro-parentheses) */

#define MODEL struct mpi_run
static const struct key_shape run = SHAPE(
    SAME(first, COUNT),
    SAME(count, COUNT),
    SAME(stride, STRIDE));
#undef MODEL

#define MODEL struct mpi_communicator
static const struct key_shape communicator = SHAPE(
    DERIVED("id", ID),
    SAME(name, STRING),
    SAME(handle, ADDRESS),
    SAME(kind, CHOICE, .choices = &comm_kinds),
    SAME(context, COUNT),
    SAME(collectives, COUNT),
    ITEMS(members, RECORDS, .shape = &run),
    ITEMS(remote_members, RECORDS, .shape = &run));
#undef MODEL

#define MODEL struct mpi_request
static const struct key_shape request = SHAPE(
    ENVELOPE(envelope, .facts = 0),
    SAME(handle, ADDRESS),
    SAME(call, STRING),
    SAME(thread, NONZERO),
    SAME(match, CHOICE, .choices = &matches),
    SAME(bytes, COUNT),
    SAME(sequence, COUNT),
    SAME(internal, BOOL),
    SAME(synchronous, BOOL),
    SAME(persistent, BOOL),
    SAME(probe, BOOL));
#undef MODEL

#define MODEL struct mpi_channel
static const struct key_shape channel = SHAPE(
    KEY("communicator_id", communicator, COMMUNICATOR),
    SAME(peer, COUNT),
    SAME(tag, COUNT),
    SAME(sent, COUNT),
    SAME(arrived, COUNT),
    SAME(received, COUNT));
#undef MODEL

#define MODEL struct report_mpi
static const struct key_shape mpi = SHAPE(
    SAME(library, STRING),
    SAME(job, STRING),
    SAME(rank, COUNT),
    SAME(size, COUNT),
    SAME(thread_level, CHOICE, .choices = &thread_levels),
    SAME(phase, CHOICE, .choices = &phases),
    SAME(recorded, BOOL),
    SAME(was_changing, BOOL),
    SAME(calls, COUNT),
    SAME(unchanged_ms, MILLISECONDS),
    SAME(moved, BOOL),
    SAME(watched_until_ms, COUNT),
    ITEMS(communicators, RECORDS, .shape = &communicator, .known = AT(has_communicators)),
    ITEMS(sends, RECORDS, .shape = &request, .known = AT(has_sends)),
    ITEMS(receives, RECORDS, .shape = &request, .known = AT(has_receives)),
    ITEMS(unexpected, RECORDS, .shape = &request, .known = AT(has_unexpected)),
    ITEMS(collectives, RECORDS, .shape = &request, .known = AT(has_collectives)),
    ITEMS(channels, RECORDS, .shape = &channel, .known = AT(has_channels)));
#undef MODEL

#define MODEL struct report_wait
static const struct key_shape waiting = SHAPE(
    SAME(address, ADDRESS),
    SAME(name, STRING),
    SAME(holder, NONZERO),
    SAME(kind, CHOICE, .choices = &wait_kinds),
    SAME(description, STRING),
    SAME(spinning, BOOL),
    SAME(timed, BOOL),
    SAME(barrier, CHOICE, .choices = &barriers, .facts = 1),
    SAME(sharing, CHOICE, .choices = &sharings, .facts = 1),
    SAME(holder_source, CHOICE, .choices = &holder_sources, .facts = 1),
    SAME(absent_holder, NONZERO, .facts = 1),
    SAME(checks_owner, BOOL, .facts = 1),
    SAME(readers, NONZERO, .facts = 1),
    OF_MPI(call, STRING),
    ENVELOPE(mpi.envelope, .mpi_only = true),
    OF_MPI(root, COUNT),
    OF_MPI(sequence, COUNT),
    OF_MPI(requests_known, BOOL),
    OF_MPI(polling, BOOL),
    OF_MPI(lasted_ms, MILLISECONDS),
    ITEMS(awaits, LWPS),
    SAME(site, FRAME),
    SAME(held_from_caller, FRAME, .facts = 1),
    SAME(held_from, FRAME));
#undef MODEL

#define MODEL struct report_lock
static const struct key_shape lock = SHAPE(
    SAME(kind, CHOICE, .choices = &wait_kinds),
    SAME(description, STRING),
    SAME(address, ADDRESS),
    SAME(name, STRING),
    SAME(holder, NONZERO),
    SAME(holder_source, CHOICE, .choices = &holder_sources, .facts = 1),
    SAME(depth, COUNT),
    SAME(held_from, FRAME));
#undef MODEL

#define MODEL struct report_set_lock
static const struct key_shape set_lock = SHAPE(
    SAME(kind, CHOICE, .choices = &wait_kinds),
    SAME(address, ADDRESS),
    SAME(site, FRAME));
#undef MODEL

#define MODEL struct report_loop
static const struct key_shape loop = SHAPE(
    SAME(schedule, CHOICE, .choices = &schedules),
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

#define MODEL struct report_stack
static const struct key_shape stack = SHAPE(
    SAME(start, ADDRESS),
    SAME(end, ADDRESS),
    SAME(pointer, ADDRESS),
    SAME(overrun, FRAME),
    SAME(victim, NONZERO));
#undef MODEL

#define MODEL struct report_suspension
static const struct key_shape suspension = SHAPE(
    SAME(kind, CHOICE, .choices = &suspensions),
    SAME(signal, NONZERO),
    SAME(tracer, NONZERO),
    SAME(cgroup, STRING));
#undef MODEL

#define MODEL struct python_frame
static const struct key_shape python_frame = SHAPE(
    KEY("function", place.function, STRING),
    KEY("file", place.file, STRING),
    KEY("line", place.line, NONZERO),
    KEY("frame", runner, COUNT));
#undef MODEL

#define MODEL struct report_python
static const struct key_shape python = SHAPE(
    SAME(version, STRING),
    SAME(free_threaded, BOOL),
    SAME(gil_holder, NONZERO));
#undef MODEL

#define MODEL struct report_lateness
static const struct key_shape lateness = SHAPE(
    SAME(activity, CHOICE, .choices = &activities),
    SAME(lasted_ms, COUNT),
    SAME(queued_ms, COUNT),
    SAME(samples, COUNT),
    SAME(function, STRING),
    SAME(file, STRING),
    SAME(line, NONZERO));
#undef MODEL

#define MODEL struct report_spinning
static const struct key_shape spinning = SHAPE(
    SAME(lasted_ms, COUNT),
    SAME(cpu_ms, COUNT),
    SAME(samples, COUNT));
#undef MODEL

#define MODEL struct report_thread_load
static const struct key_shape thread_load = SHAPE(
    SAME(lwp, NONZERO),
    SAME(ready, COUNT),
    SAME(cpu_ms, COUNT));
#undef MODEL

#define MODEL struct report_load
static const struct key_shape load = SHAPE(
    SAME(started_ms, COUNT),
    SAME(lasted_ms, COUNT),
    SAME(checks, COUNT),
    SAME(cpu_periods, COUNT),
    SAME(cpu_throttled_periods, COUNT),
    ITEMS(threads, RECORDS, .shape = &thread_load));
#undef MODEL

#define MODEL struct report_contention
static const struct key_shape contention = SHAPE(
    SAME(kind, CHOICE, .choices = &wait_kinds),
    SAME(description, STRING),
    SAME(call, STRING),
    SAME(function, STRING),
    SAME(file, STRING),
    SAME(line, NONZERO),
    SAME(checks, COUNT),
    SAME(checks_waiting, COUNT),
    SAME(handovers, COUNT),
    SAME(waiters, COUNT),
    SAME(members, COUNT),
    ITEMS(threads, LWPS));
#undef MODEL

#define MODEL struct report_thread
static const struct key_shape thread = SHAPE(
    SAME(lwp, NONZERO),
    SAME(name, STRING),
    SAME(runtime, REFERENCE, .shape = &runtime),
    SAME(region, REFERENCE, .shape = &region),
    SAME(thread_num, COUNT),
    SAME(task, REFERENCE, .shape = &task),
    SAME(state, CHOICE, .choices = &states),
    SAME(blocked, BOOL),
    SAME(wait, OBJECT, .shape = &waiting),
    SAME(loop, OBJECT, .shape = &loop),
    ITEMS(cpus, CPUS),
    SAME(role, CHOICE, .choices = &roles),
    SAME(helper, STRING, .facts = 1),
    SAME(calls_back, BOOL, .facts = 1),
    SAME(pool, REFERENCE, .shape = &pool),
    DERIVED("mpi_call", MPI_CALL),
    DERIVED("top_frame", TOP_FRAME),
    SAME(unread, BOOL),
    SAME(wait_unknown, BOOL, .facts = 1),
    SAME(woke, BOOL, .facts = 1),
    SAME(on_cpu, BOOL, .facts = 1),
    SAME(in_handler, BOOL, .facts = 1),
    SAME(in_unloaded_code, BOOL, .facts = 1),
    SAME(place, COUNT, .facts = 1),
    SAME(stack, OBJECT, .shape = &stack, .facts = 1),
    SAME(abandoned_regions, COUNT, .facts = 1),
    SAME(stays_in_loop, FRAME, .facts = 1),
    SAME(loop_has_no_exit, BOOL, .facts = 1),
    SAME(progress, CHOICE, .choices = &progresses),
    SAME(cpu_ms, COUNT),
    SAME(lateness, OBJECT, .shape = &lateness, .facts = 1),
    SAME(spinning, OBJECT, .shape = &spinning, .facts = 1),
    ITEMS(icvs, ICVS),
    ITEMS(set_locks, RECORDS, .shape = &set_lock, .facts = 1),
    SAME(python_name, STRING, .facts = 1),
    {.name = "top_python_frame", .type = KEY_TOP_PYTHON, .facts = 1},
    SAME(python_frames_cut, BOOL, .facts = 1),
    ITEMS(python_frames, RECORDS, .shape = &python_frame, .facts = 1),
    SAME(frames_cut, BOOL),
    ITEMS(frames, FRAMES));
#undef MODEL

#define MODEL struct report_module
static const struct key_shape module = SHAPE(
    SAME(path, STRING),
    SAME(build_id, STRING),
    SAME(start, ADDRESS),
    SAME(bias, ADDRESS, .companion = AT(has_bias)));
#undef MODEL

#define MODEL struct report_runtime_error
static const struct key_shape runtime_error = SHAPE(
    SAME(thread, NONZERO),
    SAME(failure, CHOICE, .choices = &runtime_failures),
    SAME(message, STRING),
    SAME(error, NONZERO),
    SAME(bytes, COUNT),
    SAME(threads_made, COUNT),
    SAME(worker_stack, COUNT));
#undef MODEL

#define MODEL struct report_crash
static const struct key_shape crash = SHAPE(
    SAME(frame, COUNT),
    SAME(abort_message, STRING),
    SAME(private_clauses, STRING),
    SAME(runtime_error, OBJECT, .shape = &runtime_error));
#undef MODEL

#define MODEL struct report_limits
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define RESOURCE(name) KEY(#name, name.limit, COUNT), KEY(#name "_used", name.used, COUNT)
static const struct key_shape limits = SHAPE(
    RESOURCE(address_space),
    RESOURCE(data),
    RESOURCE(user_threads),
    SAME(cpu_seconds, COUNT),
    SAME(file_size, COUNT),
    RESOURCE(mappings),
    SAME(seccomp, CHOICE, .choices = &seccomps),
    RESOURCE(cgroup_threads),
    RESOURCE(cgroup_memory),
    SAME(oom_kills, COUNT),
    SAME(cpu_quota_us, COUNT),
    SAME(cpu_period_us, COUNT),
    SAME(cpu_periods, COUNT),
    SAME(cpu_throttled_periods, COUNT),
    SAME(cpu_throttled_ms, COUNT));
#undef MODEL

#define MODEL struct report_finding
static const struct key_shape finding = SHAPE(
    SAME(kind, CHOICE, .choices = &finding_kinds),
    ITEMS(threads, LWPS),
    SAME(message, STRING),
    ITEMS(evidence, STRINGS),
    SAME(remedy, STRING));
#undef MODEL

#define MODEL struct report_descendant
static const struct key_shape descendant = SHAPE(
    SAME(pid, COUNT),
    SAME(program, STRING),
    SAME(has_openmp, BOOL),
    SAME(seems_stuck, BOOL));
#undef MODEL

#define MODEL struct job_finding
static const struct key_shape job_finding = SHAPE(
    KEY("kind", finding.kind, CHOICE, .choices = &finding_kinds),
    ITEMS(ranks, NUMBERS),
    ITEMS(waiting_ranks, NUMBERS),
    KEY("threads", finding.threads.items, LWPS, .companion = AT(finding.threads.count)),
    KEY("message", finding.message, STRING),
    KEY("evidence", finding.evidence.items, STRINGS, .companion = AT(finding.evidence.count)),
    KEY("remedy", finding.remedy, STRING));
#undef MODEL

#define MODEL struct job_report
const struct key_shape keys_job = SHAPE(
    SAME(verdict, CHOICE, .choices = &verdicts),
    SAME(summary, STRING),
    ITEMS(notes, STRINGS),
    ITEMS(findings, RECORDS, .shape = &job_finding));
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
    SAME(facts, NONZERO, .facts = 1),
    SAME(unconfirmed, BOOL, .facts = 1),
    SAME(threads_missing, BOOL, .facts = 1),
    ITEMS(warnings, STRINGS),
    SAME(time, TIME),
    SAME(pause_ms, MILLISECONDS),
    SAME(samples, COUNT),
    SAME(sampled_ms, MILLISECONDS),
    SAME(active_samples, NONZERO, .facts = 1),
    SAME(last_active_sample, NONZERO, .facts = 1),
    SAME(watched, BOOL, .facts = 1),
    SAME(load, OBJECT, .shape = &load, .facts = 1),
    SAME(shared_load, OBJECT, .shape = &load, .facts = 1),
    ITEMS(contention, RECORDS, .shape = &contention, .facts = 1),
    SAME(signal, NONZERO),
    SAME(signal_thread, NONZERO),
    SAME(exit_thread, NONZERO, .facts = 1),
    SAME(exit_call, STRING, .facts = 1),
    SAME(exit_status, NONZERO, .facts = 1),
    SAME(fault_address, ADDRESS, .companion = AT(has_fault_address)),
    SAME(handlers, ADDRESS, .companion = AT(has_handlers), .facts = 1),
    SAME(stack_limit, COUNT, .facts = 1),
    SAME(crash, OBJECT, .shape = &crash, .facts = 1),
    SAME(limits, OBJECT, .shape = &limits, .facts = 1),
    SAME(python, OBJECT, .shape = &python, .facts = 1),
    SAME(suspension, OBJECT, .shape = &suspension, .facts = 1),
    SAME(verdict, CHOICE, .choices = &verdicts),
    SAME(release, CHOICE, .choices = &releases, .facts = 1),
    SAME(summary, STRING),
    ITEMS(notes, STRINGS),
    ITEMS(findings, LIST, .shape = &finding),
    ITEMS(modules, RECORDS, .shape = &module, .facts = 1),
    ITEMS(runtimes, LIST, .shape = &runtime),
    ITEMS(pools, LIST, .shape = &pool),
    ITEMS(threads, LIST, .shape = &thread),
    ITEMS(regions, LIST, .shape = &region),
    SAME(all_locks, BOOL, .facts = 1),
    ITEMS(locks, LIST, .shape = &lock, .facts = 1),
    SAME(mpi, OBJECT, .shape = &mpi, .facts = 1),
    ITEMS(descendants, RECORDS, .shape = &descendant, .facts = 1),
    ITEMS(tasks, LIST, .shape = &task),
    ITEMS(dependences, LIST, .shape = &dependence));
#undef MODEL
/* clang-format on */
