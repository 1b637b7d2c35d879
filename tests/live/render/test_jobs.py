"""Several live processes in one report."""

import json
import os
import re
import subprocess
import sys

import pytest

from harness import Target, Unavailable, compile_program, ompstack, products, report, run
from harness import wait_until
from harness.text import squeezed
from scenes import SCENES, draw, place, play, play_deadlock, stored

RANKS = "render/ranks.c"


def processes(*args, status=0):
    return json.loads(ompstack("--json", *args, status=status).stdout)["processes"]


@pytest.mark.parametrize("env, rank", [
    ({}, None),
    ({"OMPI_COMM_WORLD_RANK": 3}, 3),
    ({"PMI_RANK": 0}, 0),
    ({"PMIX_RANK": 70000}, 70000),
    ({"PMI_ID": 6}, 6),
    ({"SLURM_PROCID": 5}, 5),
    ({"SLURM_PROCID": 0, "PMI_RANK": 9}, 9),
    ({"PMI_RANK": "1x", "PMIX_RANK": "", "PMI_ID": -1, "PMI_RANKS": 1, "SLURM_PROCID": 2}, 2),
    ({"PMI_RANK": 2**32}, None),
])
def test_the_rank_comes_from_the_launchers_environment(start, tmp_path, env, rank):
    launchers = {name: None for name in os.environ if name.startswith(("PMI", "OMPI", "SLURM"))}
    target = play(start, "idle", 2, {**launchers, **env})
    ompstack("--json", "-o", tmp_path / "%r", target.pid)
    (path,) = tmp_path.iterdir()
    assert path.name == str(rank).lower()
    assert json.loads(path.read_text())["processes"][0]["rank"] == rank


def test_several_pids_are_folded_and_each_is_taken_once(start):
    idle = [play(start, "idle", 3) for _ in range(3)]
    stuck = play_deadlock(start)
    pids = [target.pid for target in (*idle, stuck)]
    assert [process["pid"] for process in processes(*pids, stuck.threads()[-1])] == pids
    lines = ompstack(*pids).stdout.splitlines()
    assert lines[0] == "4 processes, in 2 states: 1 deadlock, 3 idle"
    assert lines[1].split()[:3] == ["pid", str(stuck.pid), "DEADLOCK"]


def test_a_process_that_cannot_be_read_stands_in_the_report_with_the_reason(start):
    good = play(start, "idle", 2)
    plain = start("sh", "-c", "echo READY $$; read line", env={"PMI_RANK": 1}, agent=False)
    result = ompstack("--json", plain.pid, good.pid, status=1)
    read, unread = json.loads(result.stdout)["processes"]
    assert (read["pid"], read["verdict"], read["complete"]) == (good.pid, "idle", True)
    assert [unread[key] for key in ("pid", "program", "rank", "verdict", "complete")] == [
        plain.pid, "sh", 1, "unknown", False]
    assert result.stderr == f"ompstack: {unread['warnings'][0]}\n"
    text = squeezed(ompstack(plain.pid, good.pid, status=1).stdout)
    assert "rank 1 UNKNOWN the process could not be read" in text


def test_with_no_process_read_there_is_no_report():
    ended = [subprocess.Popen(["true"]) for _ in range(2)]
    for process in ended:
        process.wait()
    result = ompstack("--json", *[process.pid for process in ended], status=2)
    assert result.stdout == "" and all(str(process.pid) in result.stderr for process in ended)


def test_children_are_found_at_any_depth_and_bystanders_left_out(start):
    """A Python parent with a shell, a zombie, and a worker that one of its threads started."""
    script = """if True:
        import subprocess, sys, threading
        subprocess.Popen(["true"])
        subprocess.Popen(["sh", "-c", '"$0" idle 2; exit', sys.argv[1]])
        threading.Thread(target=subprocess.run, args=([sys.argv[1], "idle", "3"],)).start()"""
    parent = start(sys.executable, "-c", script, compile_program(SCENES), ready=False)
    parent.wait_for_output(r"(?s)(READY \d+\n.*){2}")
    result = ompstack("--json", "--children", parent.pid)
    found = [process["pid"] for process in json.loads(result.stdout)["processes"]]
    assert found == sorted(map(int, re.findall(r"\d+", parent.output))) and result.stderr == ""


def test_children_includes_a_parent_that_uses_openmp(start):
    target = start(compile_program("cases/fork_after_parallel.c"))
    target.wait_until_asleep()
    verdicts = {process["pid"]: process["verdict"]
                for process in processes("--children", target.process.pid)}
    assert verdicts == {target.process.pid: "idle", target.pid: "deadlock"}


def test_a_family_without_openmp_is_refused(start):
    parent = start("sh", "-c", "sleep 300 & echo READY $$; wait", agent=False)
    result = ompstack("--children", parent.pid, status=2)
    assert f"none of the 2 processes from {parent.pid} down has an OpenMP runtime" in result.stderr


def test_ompstack_leaves_itself_out():
    script = '"$0" --children $$; echo "status $?"'
    result = run("sh", "-c", script, products.OMPSTACK)
    assert result.stdout == "status 2\n" and result.stderr.count("ompstack:") == 1


def mpirun(*command):
    """Four ranks that talk over shared memory, and to mpirun over loopback."""
    program = compile_program(RANKS, compiler="mpicc")
    if "Open MPI" not in run("mpirun", "--version").stdout:
        raise Unavailable("mpirun is not Open MPI's")
    settings = {"btl": "self,vader", "pml": "ob1", "oob_tcp_if_include": "lo",
                "btl_vader_backing_directory": ".", "orte_tmpdir_base": ".",
                "mpi_yield_when_idle": 1, "odls_base_sigkill_timeout": 3}
    env = {f"OMPI_MCA_{name}": value for name, value in settings.items()}
    env.update(OMPI_ALLOW_RUN_AS_ROOT=1, OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1)
    return Target("mpirun", "--oversubscribe", "--bind-to", "none", "-np", 4, *command, program,
                  env=env, ready=False, agent=False)


def is_settled(job):
    return [(process["rank"], process["verdict"], process["threads"][0]["mpi_call"])
            for process in job] == [(0, "idle", "MPI_Barrier"), (1, "idle", "MPI_Barrier"),
                                    (2, "deadlock", None), (3, "idle", "MPI_Barrier")]


def assert_singles_out_rank_2(text):
    verdict, table = text.split("\n\n")[:2]
    assert squeezed(verdict).startswith("DEADLOCK: rank 2 is deadlocked: the threads of one team")
    assert "ranks 0, 1 and 3 are held up in MPI_Barrier" in squeezed(verdict)
    assert [squeezed(line) for line in table.splitlines()] == [
        "4 processes, in 2 states: 1 deadlock, 3 in MPI",
        "rank 2 DEADLOCK the threads of one team wait at different barriers",
        f"ranks 0,1,3 IN MPI in MPI_Barrier, called from main at {place('stuck here', RANKS)}"]


def test_the_stuck_rank_under_mpirun():
    with mpirun() as job:
        job.wait_for_output(r"(?s)(rank \d is .*){4}")
        wait_until(lambda: is_settled(processes("--children", job.pid)), "the job to hang")
        assert_singles_out_rank_2(ompstack("--children", job.pid).stdout)
        assert report(job.wait_for_output(r"rank 2 is (\d+)")[1])["rank"] == 2


def test_the_stuck_rank_through_run_and_merge():
    """Rank 2's ompstack ends it, whereupon mpirun terminates the others, which report in turn."""
    with mpirun(products.OMPSTACK, "run", "-o", "report.%r.json", "--json", "--") as job:
        assert job.wait() == 124
        reports = sorted(job.directory.glob("report.*.json"))
        assert [path.name for path in reports] == [f"report.{rank}.json" for rank in range(4)]
        assert is_settled(json.loads(ompstack("merge", "--json", *reports).stdout)["processes"])
        assert_singles_out_rank_2(ompstack("merge", *reports).stdout)


def test_ranks_that_repeat_are_listed_once():
    """A forked child has its parent's rank."""
    processes = [stored("lock_order", rank=rank, pid=1000 + 4 * rank + child)
                 for rank in range(96, 112) for child in range(4)]
    text = squeezed(draw(*processes))
    assert "64 processes" in text and "ranks 96-111 " in text
    assert "not in this report" not in text
    text = squeezed(draw(*(stored("lock_order", rank=100, pid=pid) for pid in range(1000, 1064))))
    assert "rank 100 DEADLOCK" in text and "64 similar processes" in text
