"""The programs that hang or only look stuck, each with its right answer."""

from finding_check import EXPLICIT, REGION_END, WORKSHARE, Case, blocked_in, functions, same_threads

CASES = []

MISMATCH = ("deadlock", {"barrier-mismatch"})
FORK = ("deadlock", {"fork-after-parallel"})
CYCLE = ("deadlock", {"wait-cycle"})
LOST_LOCK = ("deadlock", {"lock-never-released"})
LOST_EVENT = ("deadlock", {"task-never-completes"})
STALLED_ON_LOCK = ("stalled", {"lock-never-released", "outside-release"})
STRAGGLER = ("running", {"straggler"})
RUNNING = ("running", set())
IDLE = ("idle", set())


def case(source, outcome, scene=None, **options):
    """Registers a check.  Under findings/, its name is that of the scene unless one is given."""

    def register(check):
        is_whole_program = source.startswith("cases/")
        args = () if is_whole_program else (scene or check.__name__,)
        options.setdefault("any_team_size", not is_whole_program)
        CASES.append(Case(check.__name__, source, args, *outcome, check, **options))
        return check

    return register


def named(*names):
    by_name = {case.name: case for case in CASES}
    return [by_name[name] for name in names]


# Whole programs, each of which states its answer at its head.


@case("cases/barrier_skipped.c", MISMATCH)
def barrier_skipped(answer):
    assert blocked_in(EXPLICIT, *answer.members(but=[2]))
    assert blocked_in(REGION_END, answer.member(2))
    for thread in answer.members(but=[2]):
        assert thread["wait"]["site"]["function"] == "advance"
        assert thread["wait"]["site"]["line"] == answer.line("pragma omp barrier")
    team = answer.team()
    assert (team["function"], team["line"]) == ("main", answer.line("pragma omp parallel"))
    assert team["arrived"] == 3
    assert same_threads(answer.names("barrier-mismatch"), answer.members())


@case("cases/bound_to_one_cpu.c", ("running", {"shared-cpu", "oversubscribed"}))
def bound_to_one_cpu(answer):
    assert all("crunch" in functions(thread) for thread in answer.members())
    assert same_threads(answer.names("shared-cpu"), answer.members())
    assert answer["runtimes"][0]["icvs"]["place-partition-var"].count("{") == 1
    assert "one place" in answer.finding("shared-cpu")["message"]


@case("cases/critical_reentered.f90", LOST_LOCK, with_agent=CYCLE, holders_if="knows_sections")
def critical_reentered(answer):
    waiters = answer.members(but=[3])
    assert blocked_in("wait_critical", *waiters)
    assert blocked_in(REGION_END, answer.member(3))
    assert {thread["wait"]["name"] for thread in waiters} == {"critical(report)"}
    assert all("note" in functions(thread) for thread in waiters)
    assert "save_result" in functions(answer.member(1))
    assert answer.team()["function"] == "critical_reentered"
    assert not answer["notes"], "gfortran's own signal handlers are no news"
    holder = answer.member(1)["lwp"] if answer.knows_sections else None
    assert {thread["wait"]["holder"] for thread in waiters} == {holder}
    if answer.knows_sections:
        assert answer.names("wait-cycle") == [answer.member(1)]
        assert answer.member(1)["wait"]["held_from"]["function"] == "save_result"


@case("cases/detach_unfulfilled.c", LOST_EVENT, min_gcc=11)
def detach_unfulfilled(answer):
    assert blocked_in("wait_taskwait", answer.member(0))
    assert blocked_in(REGION_END, *answer.members(but=[0]))
    (detached,), (blocked,) = answer.tasks("detached"), answer.tasks("blocked")
    assert detached["parent"] == blocked["parent"] == answer.member(0)["task"]
    assert detached["line"] - answer.line("detach(filled)") in (0, 1)
    assert "depend(buffer)" in " ".join(answer.finding("task-never-completes")["evidence"])


@case("cases/fork_after_parallel.c", FORK)
def fork_after_parallel(answer):
    assert answer.team()["members"] == [answer["pid"], None, None, None]
    assert "count" in functions(answer.member(0))
    assert "threads 1-3" in answer.finding("fork-after-parallel")["message"]
    # The parent does not wait for its workers to be idle, and a busy machine can delay them.
    assert answer.member(0)["blocked"] and answer.member(0)["state"] in (REGION_END, "overhead")


@case("cases/healthy_idle_pool.c", IDLE)
def healthy_idle_pool(answer):
    main = answer.thread(answer["pid"])
    assert main["state"] == "work_serial" and any("sleep" in str(f) for f in functions(main))
    workers = [thread for thread in answer["threads"] if thread is not main]
    assert [(thread["state"], thread["region"]) for thread in workers] == [("idle", None)] * 3
    assert "OpenMP is not why" in answer["summary"]


@case("cases/healthy_slow_thread.c", STRAGGLER)
def healthy_slow_thread(answer):
    (late,) = answer.names("straggler")
    assert "slow_item" in functions(late)
    assert blocked_in(WORKSHARE, *answer.members(but=[late["thread_num"]]))
    loop = late["loop"]
    assert (loop["schedule"], loop["next"], loop["end"]) == ("dynamic", 16, 16)


@case("cases/lock_order.c", LOST_LOCK, with_agent=CYCLE, holders_if="knows_paired_locks")
def lock_order(answer):
    one, two = answer.member(1), answer.member(2)
    assert blocked_in("wait_lock", one, two)
    assert blocked_in(REGION_END, answer.member(0), answer.member(3))
    assert (one["wait"]["name"], two["wait"]["name"]) == ("cells[1].lock", "cells[0].lock")
    assert one["wait"]["site"]["line"] == answer.line("omp_set_lock(&from")
    if answer.knows_paired_locks:
        assert (one["wait"]["holder"], two["wait"]["holder"]) == (two["lwp"], one["lwp"])
        assert one["wait"]["held_from"]["line"] == answer.line("omp_set_lock(&to")
        assert same_threads(answer.names("wait-cycle"), [one, two])
        evidence = answer.finding("wait-cycle")["evidence"]
        assert "thread 1 waits for lock cells[1].lock in merge" in " ".join(evidence)
    else:
        assert one["wait"]["holder"] is None
        assert same_threads(answer.names("lock-never-released"), [one, two])


@case("cases/pool_per_pthread.c", ("idle", {"many-pools"}), cpus=1)
def pool_per_pthread(answer):
    owners = answer.names("many-pools")
    assert len(owners) == 6 and all("serve" in functions(thread) for thread in owners)
    assert [len(pool["idle"]) for pool in answer["pools"]] == [3] * 6
    assert len(answer["threads"]) == 25
    main = answer.thread(answer["pid"])
    assert (main["state"], main["runtime"], main["wait"]["kind"]) == ("undefined", None, "join")


@case("cases/two_libgomp_copies.c", ("running", {"multiple-runtimes"}))
def two_libgomp_copies(answer):
    (copy,) = [runtime for runtime in answer["runtimes"] if "0123abcd" in runtime["path"]]
    assert len(answer["runtimes"]) == 2
    assert {region["runtime"] for region in answer["regions"]} == {copy["id"]}
    assert [thread["thread_num"] for thread in answer.members()] == [0, 1, 2]
    assert all("body" in functions(thread) for thread in answer.members())


# Teams that cannot meet.

TEAMS = "findings/teams.c"


@case(TEAMS, MISMATCH)
def skipped_barrier(answer):
    assert blocked_in(EXPLICIT, *answer.members(but=[1]))
    assert blocked_in(REGION_END, answer.member(1))
    assert answer.team()["function"] in ("skipped_barrier", None), "never that of a caller"


@case(TEAMS, MISMATCH)
def orphaned_static_loop(answer):
    assert blocked_in(WORKSHARE, answer.member(0))
    assert answer.member(0)["wait"]["site"]["function"] == "fill"
    assert blocked_in(REGION_END, *answer.members(but=[0]))


@case(TEAMS, MISMATCH)
def orphaned_dynamic_loop(answer):
    assert blocked_in(WORKSHARE, answer.member(1))
    assert blocked_in(REGION_END, *answer.members(but=[1]))


@case(TEAMS, MISMATCH, env={"OMP_MAX_ACTIVE_LEVELS": 2, "OMP_NESTED": "true"})
def mismatch_in_nested_team(answer):
    assert same_threads(answer.names("barrier-mismatch"), answer.members(level=2))
    assert answer.member(0, level=2) == answer.member(1)
    assert not answer.member(0)["blocked"]


@case(TEAMS, MISMATCH, env={"OMP_CANCELLATION": "true"})
def cancelled_past_barrier(answer):
    assert answer.team()["cancelled"]
    assert "cancelled" in answer.finding("barrier-mismatch")["remedy"]


@case(TEAMS, MISMATCH)
def mismatch_beside_bystander(answer):
    (bystander,) = [thread for thread in answer["threads"] if thread["state"] == "undefined"]
    assert "sleep_on" in functions(bystander) and not bystander["blocked"]


@case(TEAMS, MISMATCH)
def barrier_in_macro(answer):
    assert blocked_in("wait_barrier", *answer.members(but=[1]))


@case(TEAMS, MISMATCH)
def single_after_barrier(answer):
    for thread in answer.members(but=[1]):
        assert thread["state"] in ("wait_barrier", WORKSHARE)
        assert thread["wait"]["site"]["function"] == "meet_then_pick"


@case(TEAMS, MISMATCH)
def mismatch_beside_other_team(answer):
    stuck = answer.names("barrier-mismatch")
    others = [thread for thread in answer["threads"] if thread not in stuck]
    assert len(stuck) == len(others) and all("pause" in str(functions(t)) for t in others)


@case(TEAMS, ("deadlock", {"missing-thread"}))
def member_exits(answer):
    assert answer.team()["members"][1] is None
    assert "thread 1," in answer.finding("missing-thread")["message"]


@case(TEAMS, ("deadlock", {"missing-thread"}))
def primary_exits(answer):
    assert answer.names("missing-thread") == [answer.member(0)]
    assert blocked_in(REGION_END, *answer.members(but=[0]))


def only_primary_is_left(answer):
    assert set(answer.team()["members"]) == {answer["pid"], None}
    assert answer.names("fork-after-parallel") == [answer.member(0)]


@case(TEAMS, FORK, forks=True)
def fork_then_same_team(answer):
    only_primary_is_left(answer)
    assert blocked_in(REGION_END, answer.member(0))
    assert answer.team()["function"] == "count"


@case(TEAMS, FORK, forks=True)
def fork_then_smaller_team(answer):
    only_primary_is_left(answer)
    assert len(answer["threads"]) == 2, "the bystander cannot help"


@case(TEAMS, FORK, forks=True)
def fork_then_larger_team(answer):
    members = answer.team()["members"]
    assert members[1] is None and all(members[-2:])


@case(TEAMS, FORK, forks=True)
def fork_inside_region(answer):
    only_primary_is_left(answer)


@case(TEAMS, FORK, forks=True)
def fork_then_end_thread(answer):
    assert answer.names("fork-after-parallel") == answer["threads"]


@case(TEAMS, FORK, forks=True)
def fork_in_worker(answer):
    assert answer.names("fork-after-parallel") == answer["threads"]


@case(TEAMS, IDLE, forks=True)
def fork_then_nothing(answer):
    assert "forked after a parallel region" in " ".join(answer["notes"])


@case(TEAMS, CYCLE)
def ordered_turn_at_barrier(answer):
    waiters = answer.members(but=[0])
    assert blocked_in("wait_ordered", *waiters)
    assert {thread["wait"]["holder"] for thread in waiters} == {answer.member(0)["lwp"]}
    assert answer.member(0) in answer.names("wait-cycle")


@case(TEAMS, CYCLE)
def doacross_without_source(answer):
    assert blocked_in("wait_ordered", answer.member(1))
    assert answer.member(1)["wait"]["kind"] == "doacross"
    assert blocked_in(REGION_END, answer.member(0))


@case(TEAMS, ("deadlock", {"blocked-forever"}))
def condition_never_signalled(answer):
    assert blocked_in("work_parallel", answer.member(1))
    assert same_threads(answer.names("blocked-forever"), answer.members())


# Locks.

LOCKS = "findings/locks.c"


def hold_each_others(answer, array, holders_known):
    for me in (0, 1):
        wait = answer.member(me)["wait"]
        assert wait["name"] == f"{array}[{1 - me}]"
        assert wait["holder"] == (answer.member(1 - me)["lwp"] if holders_known else None)


@case(LOCKS, LOST_LOCK, with_agent=CYCLE)
def crossed_locks(answer):
    hold_each_others(answer, "locks", answer.has_agent)


@case(LOCKS, STALLED_ON_LOCK, with_agent=CYCLE)
def crossed_locks_beside_bystander(answer):
    hold_each_others(answer, "locks", answer.has_agent)


@case(LOCKS, CYCLE)
def crossed_nest_locks(answer):
    hold_each_others(answer, "nests", True)


@case(LOCKS, CYCLE)
def nest_lock_in_child_task(answer):
    assert answer.names("wait-cycle") == [answer.member(0)]
    assert answer.member(0)["wait"]["holder"] == answer.member(0)["lwp"]


@case(LOCKS, LOST_LOCK, with_agent=CYCLE, holders_if="knows_sections")
def critical_within_itself(answer):
    assert blocked_in("wait_critical", answer.member(1))
    assert answer.member(1)["wait"]["name"] == "critical(log)"


@case(LOCKS, LOST_LOCK, with_agent=CYCLE, holders_if="knows_sections")
def barrier_in_critical(answer):
    (inside,) = [thread for thread in answer.members() if thread["state"] == EXPLICIT]
    outside = answer.members(but=[inside["thread_num"]])
    assert blocked_in("wait_critical", *outside)
    assert {thread["wait"]["name"] for thread in outside} == {"critical"}


@case(LOCKS, CYCLE)
def mutex_across_barrier(answer):
    wait = answer.member(1)["wait"]
    assert (wait["kind"], wait["name"]) == ("mutex", "mutexes[0]")
    assert wait["holder"] == answer.member(0)["lwp"]
    assert same_threads(answer.names("wait-cycle"), [answer.member(0), answer.member(1)])


@case(LOCKS, CYCLE)
def crossed_mutexes_outside_openmp(answer):
    first, second = answer.names("wait-cycle")
    assert (first["wait"]["holder"], second["wait"]["holder"]) == (second["lwp"], first["lwp"])
    assert answer["signal"] or "OpenMP is not why" in " ".join(answer["notes"])


@case(LOCKS, LOST_LOCK, with_agent=CYCLE)
def lock_across_taskwait(answer):
    assert blocked_in("wait_taskwait", answer.member(0))
    (child,) = [thread for thread in answer.members() if thread["state"] == "wait_lock"]
    assert answer.member(0)["wait"]["awaits"] == [child["lwp"]]


@case(LOCKS, LOST_LOCK, with_agent=CYCLE)
def lock_across_taskgroup(answer):
    assert blocked_in("wait_taskgroup", answer.member(0))
    (child,) = (thread for thread in answer.members() if thread["state"] == "wait_lock")
    assert child in answer.names("wait-cycle" if answer.has_agent else "lock-never-released")
    assert child["wait"]["holder"] == (answer.member(0)["lwp"] if answer.has_agent else None)


@case(LOCKS, LOST_LOCK)
def uninitialised_lock(answer):
    assert blocked_in("wait_lock", *answer.members())
    assert {(thread["wait"]["name"], thread["wait"]["holder"])
            for thread in answer.members()} == {("account.guard", None)}
    assert "never initialised" in answer.finding("lock-never-released")["remedy"]


@case(LOCKS, LOST_LOCK)
def lock_left_by_idle_worker(answer):
    (main,) = answer.names("lock-never-released")
    assert main["lwp"] == answer["pid"]
    if answer.has_agent:
        assert answer.thread(main["wait"]["holder"])["state"] == "idle"


@case(LOCKS, LOST_LOCK)
def main_joins_hung_thread(answer):
    wait = answer.thread(answer["pid"])["wait"]
    assert (wait["kind"], wait["holder"]) == ("join", answer.member(0)["lwp"])


@case(LOCKS, STALLED_ON_LOCK, with_agent=("stalled", {"wait-cycle", "outside-release"}),
      ends_when_told=True)
def lock_unset_by_outsider(answer):
    (outsider,) = answer.names("outside-release")
    assert "hand_over" in functions(outsider)


@case(LOCKS, LOST_LOCK, with_agent=CYCLE)
def lock_unset_by_handler(answer):
    if answer["source"] == "live":
        assert "handlers are installed (SIGUSR1)" in " ".join(answer["notes"])
    assert blocked_in("wait_lock", answer.member(0))


@case(LOCKS, RUNNING)
def lock_held_by_slow_member(answer):
    (holder,) = [thread for thread in answer.members() if not thread["blocked"]]
    assert blocked_in("wait_lock", *answer.members(but=[holder["thread_num"]]))


@case(LOCKS, STRAGGLER)
def member_waits_for_other_process(answer):
    assert answer.names("straggler") == [answer.member(1)]
    assert blocked_in(REGION_END, *answer.members(but=[1])) and answer.member(1)["blocked"]


@case(LOCKS, STRAGGLER)
def member_waits_with_time_limit(answer):
    assert blocked_in(REGION_END, *answer.members(but=[1]))
    assert any("lock" in str(function) for function in functions(answer.member(1)))
    assert not answer.member(1)["blocked"]


@case(LOCKS, IDLE)
def serial_code_waits_for_semaphore(answer):
    assert "only a signal" in " ".join(answer["notes"])


# Mutexes whose futexes other processes could share, and signal handlers.

POSIX = "findings/posix_waits.c"


def mutex_held_at_barrier(scene, name, checks_owner):
    def check(answer):
        wait = answer.member(1)["wait"]
        assert (wait["kind"], wait["name"], wait["checks_owner"]) == ("mutex", name, checks_owner)
        assert wait["holder"] == answer.member(0)["lwp"]
        assert same_threads(answer.names("wait-cycle"), [answer.member(0), answer.member(1)])

    check.__name__ = scene
    case(POSIX, CYCLE)(check)


mutex_held_at_barrier("robust_mutex_across_barrier", "table_mutex", checks_owner=True)
mutex_held_at_barrier("robust_mutex_on_heap_across_barrier", "*mutex", checks_owner=True)
mutex_held_at_barrier("inheriting_mutex_across_barrier", "table_mutex", checks_owner=True)
mutex_held_at_barrier("shared_mutex_across_barrier", "*mutex", checks_owner=False)


@case(POSIX, STRAGGLER)
def mutex_held_by_other_process(answer):
    assert answer.names("straggler") == [answer.member(1)]
    assert answer.member(1)["blocked"] and answer.member(1)["wait"]["holder"] is None
    assert blocked_in(REGION_END, *answer.members(but=[1]))


@case(POSIX, ("deadlock", {"blocked-forever"}))
def condition_with_handler(answer):
    assert answer.member(1)["wait"]["kind"] == "condition"
    assert answer["release"] == "nothing" and not answer["notes"]


@case(POSIX, MISMATCH)
def mismatch_beside_semaphore_with_handler(answer):
    assert same_threads(answer.names("barrier-mismatch"), answer.members())
    assert answer["release"] == "nothing" and not answer["notes"]


# Detached tasks.


def event_case(outcome, **options):
    return case("findings/events.c", outcome, min_gcc=11, **options)


def waits_for_transfer(answer, state, kind):
    assert blocked_in(state, answer.member(0)) and answer.member(0)["wait"]["kind"] == kind
    assert [task["function"] for task in answer.tasks("detached")] == ["start_transfer"]


@event_case(LOST_EVENT)
def event_lost_at_taskwait(answer):
    waits_for_transfer(answer, "wait_taskwait", "taskwait")


@event_case(LOST_EVENT)
def event_lost_at_taskgroup(answer):
    waits_for_transfer(answer, "wait_taskgroup", "taskgroup")


@event_case(LOST_EVENT)
def event_lost_at_dependence(answer):
    waits_for_transfer(answer, "wait_taskwait", "dependences")


@event_case(LOST_EVENT)
def event_lost_at_barrier(answer):
    waits_for_transfer(answer, REGION_END, "barrier")


@event_case(LOST_EVENT)
def event_lost_in_serial_code(answer):
    (main,) = answer.names("task-never-completes")
    assert main["wait"]["kind"] == "event"


@event_case(("stalled", {"task-never-completes", "outside-release"}))
def event_fulfilled_by_outsider(answer):
    (outsider,) = answer.names("outside-release")
    assert "fulfil" in functions(outsider)


# Slow, not stuck.

SLOW = "findings/slow.c"


@case(SLOW, STRAGGLER)
def late_for_barrier(answer):
    assert answer.names("straggler") == [answer.member(1)]
    assert blocked_in(EXPLICIT, *answer.members(but=[1]))
    assert "dawdle" in answer.finding("straggler")["evidence"][0]


@case(SLOW, STRAGGLER, ends_when_told=True, any_team_size=False)
def different_barrier_calls(answer):
    assert answer.member(0)["blocked"] and answer.member(1)["blocked"]
    assert answer.names("straggler") == [answer.member(2)]


@case(SLOW, STRAGGLER, env={"OMP_CANCELLATION": "true"}, ends_when_told=True,
      any_team_size=False)
def cancel_still_to_come(answer):
    assert answer.member(0)["blocked"] and answer.member(0)["state"] != REGION_END
    assert blocked_in(REGION_END, answer.member(1))
    assert answer.names("straggler") == [answer.member(2)]


@case(SLOW, MISMATCH, scene="cancel_still_to_come", any_team_size=False)
def cancel_disabled(answer):
    assert not answer.member(2)["blocked"]


@case(SLOW, RUNNING)
def slow_ordered_turn(answer):
    assert blocked_in("wait_ordered", *answer.members(but=[0]))
    assert answer.member(1)["loop"]["ordered"]


@case(SLOW, RUNNING)
def slow_doacross_source(answer):
    assert blocked_in("wait_ordered", answer.member(1))


def serialized_by(icv, **env):
    def check(answer):
        assert same_threads(answer.names("serialized-region"), answer["threads"])
        assert len(answer["threads"]) == 2
        message = answer.finding("serialized-region")["message"]
        line = answer.line("void nested_region(", "omp parallel", "omp parallel")
        assert icv in message and f"slow.c:{line}" in message

    check.__name__ = "serialized_by_" + icv.replace("-", "_")
    case(SLOW, ("running", {"serialized-region"}), scene="nested_region", env=env, min_gcc=11,
         any_team_size=False)(check)


serialized_by("max-active-levels-var")
serialized_by("thread-limit-var", OMP_MAX_ACTIVE_LEVELS=2, OMP_THREAD_LIMIT=2)
serialized_by("nthreads-var", OMP_NUM_THREADS="2,1")


@case(SLOW, RUNNING, env={"OMP_MAX_ACTIVE_LEVELS": 2, "OMP_NESTED": "true"})
def nested_region_of_one(answer):
    assert [region["team_size"] for region in answer["regions"] if region["level"] == 2] == [1, 1]


@case(SLOW, RUNNING, any_team_size=False)
def members_in_target_regions(answer):
    assert [thread["state"] for thread in answer.members()] == ["work_parallel"] * 2 + [REGION_END]
    assert answer.team()["parent"] is not None


@case(SLOW, RUNNING, any_team_size=False)
def one_works_one_sleeps(answer):
    assert "compute" in functions(answer.member(0)) and "pause" in str(functions(answer.member(1)))


@case(SLOW, ("running", {"shared-cpu", "oversubscribed"}), in_core=False)
def crowd_one_cpu(answer):
    assert same_threads(answer.names("shared-cpu"), answer.members())
    assert "4 threads are working, on 1 CPU" in answer.finding("oversubscribed")["message"]


@case(SLOW, IDLE)
def two_pools(answer):
    assert len(answer["pools"]) == 2 and not answer["findings"]
    assert all("dawdle" in functions(answer.thread(pool["owner"])) for pool in answer["pools"])


HANGING = [case for case in CASES if case.verdict in ("deadlock", "stalled")]
