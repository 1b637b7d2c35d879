"""The job's verdict on Debian's Open MPI, unprepared.  The matrix has the other scenes and MPIs."""

import json
import os
import signal
from pathlib import Path

import pytest

from harness import mpi, ompstack, wait_until
from job_cases import HANGS, Hang, assert_never_stuck, job_of, wait_for_hang

pytestmark = pytest.mark.unsanitized


@pytest.mark.parametrize("scene", ["send_send", "collectives", "hybrid", "not_polling"])
def test_a_hang(scene):
    with mpi.OPEN_MPI.play(scene) as job:
        wait_for_hang(HANGS[scene], *job.ranks)


def test_the_verdict_is_the_same_from_every_source(tmp_path):
    with mpi.OPEN_MPI.play("tag_mismatch") as job:
        right = wait_for_hang(HANGS["tag_mismatch"], *job.ranks)
        assert job_of("--children", job.pid) == right
        for pid in job.ranks:
            ompstack("--json", "-o", tmp_path / "%r.json", pid)
        assert job_of_reports(tmp_path / "1.json", tmp_path / "0.json") == right
        ompstack("--fail-on", "deadlock", *job.ranks, status=3)
        alone = ompstack(job.ranks[0]).stdout
        assert "\nIN MPI: the main thread is in MPI_Recv from rank 1, tag 7," in alone
        assert "IDLE" not in alone
        assert "Whether it is stuck depends on the other ranks" in alone

        cores = job.gcores()
        assert job_of(*cores) == job_of(*cores, mpi.OPEN_MPI.compile()) == right
        partial = ompstack(*cores, "absent", status=1)
        assert partial.stdout.startswith("DEADLOCK: rank 0 waits for a message")
        assert "absent" in partial.stderr

        Path(f"/proc/{job.ranks[0]}/coredump_filter").write_text("0x12")
        filtered = ompstack("--json", job.gcore(job.ranks[0]), cores[1], status=1).stdout
        assert json.loads(filtered)["job"]["verdict"] == "unknown"


def test_a_rank_is_not_blamed_for_its_core_being_cut(tmp_path):
    with mpi.OPEN_MPI.play("tag_mismatch") as job:
        wait_for_hang(HANGS["tag_mismatch"], *job.ranks)
        cores = job.kernel_cores()
        for share in 0.99, 0.5, 0.1:
            os.truncate(cores[1], int(cores[1].stat().st_size * share))
            result = json.loads(ompstack("--json", *cores, status=1).stdout)["job"]
            assert "took SIGQUIT; too little could be read of " in result["summary"]
            assert not result["findings"] and "crashed" not in result["summary"]

        # A signal that the others did not take, or a fault, is still its own.
        stored = json.loads(ompstack("--json", *cores, status=1).stdout)
        for change in {"signal": signal.SIGABRT}, {"fault_address": "0x0"}:
            whole, cut = stored["processes"]
            (tmp_path / "job").write_text(json.dumps(stored | {"processes": [whole, cut | change]}))
            merged = ompstack("merge", "--json", tmp_path / "job", status=(0, 1)).stdout
            assert "has crashed" in json.loads(merged)["job"]["summary"]


def job_of_reports(*paths):
    return json.loads(ompstack("merge", "--json", *paths).stdout)["job"]


def test_ranks_that_exchange_messages_are_stuck_only_while_one_is_stopped():
    with mpi.OPEN_MPI.play("pingpong") as job:
        assert_never_stuck(5, *job.ranks)
        os.kill(job.ranks[1], signal.SIGSTOP)
        wait_for_hang(Hang("process-stopped", [1], ("rank 0 is held up in MPI_Recv",), (0,)),
                      *job.ranks, verdict="stalled")


def test_the_rank_that_is_waited_for_is_named():
    with mpi.OPEN_MPI.play("waitany_busy_peer") as job:
        summary = "ranks 0 and 1 wait in MPI for rank 2, which is not known to be stuck"
        wait_until(lambda: assert_never_stuck(1, *job.ranks)[0]["summary"] == summary, summary)
