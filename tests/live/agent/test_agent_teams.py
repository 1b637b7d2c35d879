"""Leagues and target regions on the host: their handles, and the ICVs that describe them."""

import re
from ctypes import byref, c_int64

import pytest

from agent_client import gompd, locate, open_space
from harness import compile_program, wait_until

Generator = gompd.TeamGenerator
STOPS = ["serial", "team", "parallel", "team", "parallel", "counted", "target", "target-team",
         "target-team", "target-in-parallel", "end"]


class Tour:
    """Takes leagues.c from stop to stop."""

    def __init__(self, start, agent, env=None):
        self.target = start(compile_program("agent/leagues.c", "-O0", "-foffload=disable"),
                            agent=agent, env={"OMP_WAIT_POLICY": "passive", **(env or {})})
        self.at = 0
        self._arrive()
        self.space = open_space(self.target.pid)
        self.thread = self.space.thread(self.target.pid)

    def _arrive(self):
        def stops():
            return re.findall(r"^AT (\S+) (\d+) (\d+) (\d+)\n", self.target.output, re.MULTILINE)

        wait_until(lambda: len(stops()) > self.at, STOPS[self.at])
        self.target.wait_until_asleep()
        name, *numbers = stops()[self.at]
        assert name == STOPS[self.at]
        self.said = list(map(int, numbers))

    def go(self, name):
        """On to the next stop of that name; gives the current region and task there."""
        for _ in range(STOPS.index(name, self.at + 1) - self.at):
            self.at += 1
            self.target.send()
            self._arrive()
        return self.thread.region(), self.thread.task()

    def function(self, address):
        return locate(self.target.pid, address)[0]


def position(task):
    return [task.icv("team-num-var"), task.icv("league-size-var")]


def test_a_league_lies_within_serial_code(start):
    tour = Tour(start, agent=True)
    serial, initial = tour.thread.region(), tour.thread.task()
    league, first = tour.go("team")
    assert league != serial and league.enclosing() == serial and serial.enclosing() is None
    assert first != initial and first.generating() == initial and initial.generating() is None
    assert (first.region(), initial.region()) == (league, serial)
    assert (league.implicit_task(0), serial.implicit_task(0)) == (first, initial)
    assert [region.icv("team-generator-var") for region in (serial, league)] == [
        Generator.PROGRAM, Generator.TEAMS]
    assert (position(first), position(initial)) == ([0, 2], [0, 1])
    assert first.function() == league.info().function
    assert tour.function(first.function()).startswith("main._omp_fn")
    assert (first.info().state, initial.info().state) == (gompd.TaskState.RUNNING,
                                                          gompd.TaskState.SUSPENDED)
    assert 0 < first.frames()[0].address < initial.frames()[1].address
    for withheld in initial.function, lambda: initial.icv("thread-limit-var"):
        with pytest.raises(gompd.Unavailable):
            withheld()

    parallel, implicit = tour.go("parallel")
    assert (parallel.enclosing(), implicit.generating()) == (league, first)
    assert parallel.implicit_task(1).generating() == first

    again, second = tour.go("team")
    assert again == league and second != first and position(second) == [1, 2]
    with pytest.raises(gompd.StaleHandle):
        first.info()

    assert tour.go("counted") == (serial, initial)
    with pytest.raises(gompd.StaleHandle):
        league.info()


def test_a_target_region_starts_afresh(start):
    tour = Tour(start, agent=True)
    serial, initial = tour.thread.region(), tour.thread.task()
    region, task = tour.go("target")
    assert region != serial and task != initial and task.region() == region
    assert region.icv_string("team-generator-var") == "target"
    assert (region.enclosing(), task.generating()) == (None, None)
    with pytest.raises(gompd.Unavailable):
        initial.icv("max-active-levels-var")

    league, first = tour.go("target-team")
    outer = league.enclosing()
    assert [each.icv("team-generator-var") for each in (league, outer)] == [Generator.TEAMS,
                                                                            Generator.TARGET]
    assert outer != region and first.generating() == outer.implicit_task(0)
    assert (position(first), position(first.generating())) == ([0, 2], [0, 1])
    assert tour.go("target-team")[1] != first

    inner, _ = tour.go("target-in-parallel")
    (worker,) = (thread for thread in tour.space.threads() if thread != tour.thread)
    assert inner != serial and worker.region().enclosing() == serial
    assert tour.go("end") == (serial, initial)


@pytest.mark.parametrize("agent", [False, True])
def test_icvs_agree_with_libgomps_routines(start, agent):
    tour = Tour(start, agent)
    generators = []
    for name in STOPS[1:]:
        region, task = tour.go(name)
        assert [*position(task), task.icv("structured-thread-limit-var")] == tour.said, name
        assert (task.icv("free-agent-var"), task.icv("free-agent-thread-limit-var")) == (0, 0)
        try:
            generators.append(region.icv_string("team-generator-var"))
        except gompd.Unavailable:
            generators.append(None)
    program, target = ("program", "target") if agent else (None, None)
    assert generators == ["teams", "parallel", "teams", "parallel", program, target, "teams",
                          "teams", target, program]


def test_devices_are_withheld_until_libgomp_has_counted_them(start):
    tour = Tour(start, agent=False)
    for name in "num-devices-var", "device-num-var", "available-devices-var":
        with pytest.raises(gompd.Unavailable):
            tour.space.icv(name)
    tour.go("counted")
    count, host = map(int, tour.target.wait_for_output(r"devices (\d+), host (\d+)").groups())
    assert (tour.space.icv("num-devices-var"), tour.space.icv("device-num-var")) == (count, host)
    assert tour.space.icv_string("available-devices-var") == ",".join(map(str, range(count)))


def test_no_devices_when_offloading_is_disabled(start):
    assert Tour(start, False, {"OMP_TARGET_OFFLOAD": "disabled"}).space.icv("num-devices-var") == 0


def test_the_standards_scopes_work_too(start):
    tour = Tour(start, agent=True)

    def ask(handle, scope, name):
        value = c_int64()
        handle._call("ompd_get_icv_from_scope", scope, tour.space.icvs[name].id, byref(value))
        return value.value

    league, task = tour.go("team")
    assert ask(league, gompd.Scope.TEAMS, "team-size-var") == 1
    assert ask(task, gompd.Scope.IMPLICIT_TASK, "league-size-var") == 2
    assert ask(task, gompd.Scope.TASK, "team-generator-var") == Generator.TEAMS
    assert ask(task, gompd.Scope.TASK, "nthreads-var") == tour.thread.icv("nthreads-var")
    with pytest.raises(gompd.IncompatibleHandle):
        ask(league, gompd.Scope.TARGET, "team-size-var")
