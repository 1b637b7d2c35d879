"""Hangs in the C library's own waits, with their right answers on any glibc."""

from finding_check import Case, functions, same_threads

LIBC = "findings/libc_waits.c"
INHERITANCE = "findings/inheritance.c"
CASES = {}


def case(verdict, *findings, source=LIBC):
    def register(check):
        name = check.__name__
        CASES[name] = Case(name, source, (name,), verdict, set(findings), check,
                           env={"OMP_WAIT_POLICY": "passive"})
        return check

    return register


def waits(answer, *keys):
    return [tuple(thread["wait"][key] for key in keys) for thread in answer.members()]


def signals(thread):
    return [frame["signal"] for frame in thread["frames"] if frame["signal_frame"]]


@case("deadlock", "wait-cycle")
def one_of_each(answer):
    holder = answer.member(0)["lwp"]
    assert waits(answer, "kind", "name", "holder")[1:] == [
        ("rwlock", "table", holder), ("rwlock", "table", holder), ("once", "prepared", holder),
        ("stdio", "stdout", holder), ("semaphore", "tokens", None),
        ("pthread-barrier", "everybody", None), ("condition", "filled", None)]
    assert answer.member(1)["wait"]["address"] == answer.member(2)["wait"]["address"]


@case("deadlock", "wait-cycle", source=INHERITANCE)
def inheriting_ring(answer):
    zero, one = answer.members()
    assert waits(answer, "name", "holder") == [("mutexes[1]", one["lwp"]),
                                               ("mutexes[0]", zero["lwp"])]


@case("deadlock", "wait-cycle", source=INHERITANCE)
def both_refused(answer):
    inheriting_ring(answer)


@case("deadlock", "wait-cycle", source=INHERITANCE)
def inheriting_twice(answer):
    assert waits(answer, "name", "holder")[1] == ("mutexes[0]", answer.member(1)["lwp"])


@case("deadlock", "blocked-in-handler")
def mutex_in_handler(answer):
    assert answer.names("blocked-in-handler") == [answer.member(1)]
    assert len(signals(answer.member(1))) == 1 and not signals(answer.member(0))
    evidence = " ".join(answer.finding("blocked-in-handler")["evidence"])
    assert f"called in update at libc_waits.c:{answer.line('raise(number)')}" in evidence


@case("deadlock", "blocked-in-handler")
def nested_handlers(answer):
    assert len(signals(answer.member(1))) == 2


@case("deadlock", "blocked-in-handler")
def lock_in_handler(answer):
    assert waits(answer, "kind", "holder")[1] == ("lock", answer.member(1)["lwp"])


@case("stalled", "blocked-in-handler", "outside-release")
def malloc_in_handler(answer):
    (main,) = answer.names("blocked-in-handler")
    assert main["wait"]["kind"] == "allocator" and {"allocate", "churn"} <= set(functions(main))
    assert answer["release"] == "thread"


@case("deadlock", "wait-cycle")
def region_in_constructor(answer):
    assert waits(answer, "kind", "holder")[1] == ("loader", answer["pid"])
    assert same_threads(answer.names("wait-cycle"), answer.members())


@case("running")
def handler_waits_for_member(answer):
    assert signals(answer.member(1)) and answer.member(1)["wait"]["holder"] == answer["pid"]


@case("deadlock", "lock-never-released")
def lock_beside_helper(answer):
    assert [thread["helper"] for thread in answer["threads"]] == [None, "OpenBLAS", None]
    assert answer["release"] == "nothing"
