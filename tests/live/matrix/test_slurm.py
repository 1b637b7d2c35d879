"""`ompstack --slurm` against a real Slurm."""

import json

import pytest

from cluster import Cluster
from harness import compile_program, ompstack, products, wait_until
from harness.commands import fetched
from harness.mpi import MPICH_4

ON_BOTH_NODES = ("--nodes=2", "--ntasks=2")
PASSIVE = {"OMP_WAIT_POLICY": "passive"}


@pytest.fixture(scope="module")
def running_cluster():
    with Cluster() as cluster:
        yield cluster


@pytest.fixture
def cluster(running_cluster):
    yield running_cluster
    running_cluster.run("scancel", "--signal=KILL", "--full", "--state=RUNNING")
    running_cluster.run("scancel", "--partition=all")


def look(cluster, job, *options, **more):
    return cluster.run(products.OMPSTACK, "--slurm", job, *options, **more)


def processes(result):
    return json.loads(result.stdout)["processes"]


def lock_order():
    return compile_program("cases/lock_order.c")


def test_ranks_that_mpirun_has_started(cluster):
    launcher = fetched("mpich-4", "bin/mpiexec.hydra")
    job = cluster.submit(f"{launcher} -iface lo {MPICH_4.compile()} recv_cycle", "--nodes=2",
                         "--ntasks=3", env=MPICH_4.launch_env(), ready=1)
    document = json.loads(look(cluster, job, "--json").stdout)
    assert [(process["rank"], process["host"]) for process in document["processes"]] == [
        (0, "n1"), (1, "n1"), (2, "n2")]
    assert document["job"]["findings"][0]["kind"] == "mpi-wait-cycle"


def test_two_steps_are_two_jobs(cluster):
    step = (f"srun --overlap --mpi=pmi2 {products.OMPSTACK} run -- {MPICH_4.compile()} "
            "tag_mismatch")
    job = cluster.submit(f"{step} & {step}", *ON_BOTH_NODES, env=MPICH_4.launch_env(), ready=2)
    # These would be taken for options of squeue and srun.
    foreign = {"SLURM_JOB_ID": 999, "SLURM_NTASKS": 64, "SQUEUE_USERS": "nobody"}
    result = look(cluster, job, "--json", "--fail-on", "deadlock", env=foreign, status=3)
    assert sorted((process["mpi"]["job"], process["rank"]) for process in processes(result)) == [
        (f"{job}.{step}", rank) for step in (0, 1) for rank in (0, 1)]
    assert cluster.run("squeue", "-hj", job, "-o%T").stdout == "RUNNING\n"


def test_an_array(cluster):
    job = cluster.submit(lock_order(), "--array=1-2", env=PASSIVE, ready=2)
    assert len(processes(look(cluster, job, "--json"))) == 2
    assert len(processes(look(cluster, f"{job}_1", "--json"))) == 1


def test_a_node_that_does_not_answer(cluster):
    job = cluster.submit(f"srun {lock_order()}", *ON_BOTH_NODES, env=PASSIVE, ready=2)
    cluster.signal_daemon("n2", "STOP")
    try:
        timeouts = iter((2, 4, 8, 16))  # the other node needs longer on a busy machine
        result = wait_until(lambda: (result := look(cluster, job, "--json", "--timeout",
                                                    next(timeouts), status=(1, 2))).stdout
                            and result)
    finally:
        cluster.signal_daemon("n2", "CONT")
    assert result.returncode == 1 and "node n2 did not answer" in result.stderr
    assert [process["host"] for process in processes(result)] == ["n1"]


def test_jobs_that_cannot_be_looked_at(cluster):
    def complaint(job, *prefix):
        result = cluster.run(*prefix, products.OMPSTACK, "--slurm", job, status=2)
        assert result.stdout == ""
        return result.stderr

    assert "Slurm knows no job 4321" in complaint(4321)
    held = cluster.submit("true", "--hold")
    assert f"job {held} is pending (JobHeldUser)" in complaint(held).replace("Admin", "User")
    plain = cluster.submit("echo READY; sleep 300", ready=1)
    assert f"no process of job {plain} has OpenMP or MPI loaded" in complaint(plain)
    others = cluster.submit("true", "--hold", "--uid=nobody")
    assert f"job {others} belongs to nobody" in complaint(others)


def test_without_slurm(tmp_path):
    result = ompstack("--slurm", 1, env={"PATH": tmp_path}, status=2)
    assert "cannot find Slurm's squeue" in result.stderr


@pytest.mark.parametrize("arguments", [("x",), ("1_",), ("1,2",), ("-1",), (1, 2)], ids=str)
def test_bad_usage(arguments):
    assert "--slurm takes" in ompstack("--slurm", *arguments, status=64).stderr
