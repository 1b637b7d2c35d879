"""Debian's Slurm with two nodes, on loopback in namespaces of their own."""

import os
import re
import signal
from contextlib import suppress
from pathlib import Path

from harness import Target, Unavailable, run, wait_until
from harness.commands import fetched

NODES = ("n1", "n2")

CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
KillWait=1
PluginDir={plugins}
MailProg=/bin/true
StateSaveLocation={directory}
SlurmctldPidFile={directory}/controller.pid
SlurmctldLogFile={directory}/controller.log
SlurmdSpoolDir={directory}/%n
SlurmdPidFile={directory}/%n.pid
SlurmdLogFile={directory}/%n.log
TmpFS={directory}
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=17001 CPUs=8
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=17002 CPUs=8
PartitionName=all Nodes=ALL Default=YES
"""

# Slurm's look-ups fail unless there is an address besides 127.0.0.1.
START = """
set -e
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo
mount -t tmpfs none /dev/shm
echo READY 1
read -r configured
slurmctld-wlm -D -i &
for node in n1 n2; do slurmd-wlm -D -N $node -d "$(command -v slurmstepd-wlm)" & done
wait
"""


class Cluster(Target):
    """Closing it ends its PID namespace, and so every daemon and job."""

    def __init__(self):
        if os.geteuid() != 0 or run("unshare", "--net", "--pid", "--fork", "true",
                                    status=None).returncode:
            raise Unavailable("Slurm's daemons need root, and the right to make namespaces")
        root = fetched("slurm", "usr")
        (plugins,) = root.glob("lib/*/slurm-wlm")
        self.env = {"PATH": f"{root}/bin:{root}/sbin:{os.environ['PATH']}:/usr/sbin:/sbin",
                    "LD_LIBRARY_PATH": plugins}
        super().__init__("unshare", "--net", "--uts", "--ipc", "--pid", "--fork", "--kill-child",
                         "--mount-proc", "sh", "-c", 'export SLURM_CONF="$PWD/slurm.conf"' + START,
                         env=self.env, agent=False)
        try:
            own = self.process.pid
            self.pid = int(Path(f"/proc/{own}/task/{own}/children").read_text())
            self.env["SLURM_CONF"] = self.directory / "slurm.conf"
            self.env["SLURM_CONF"].write_text(
                CONFIGURATION.format(plugins=plugins, directory=self.directory))
            self.send()
            # A client that finds no controller waits for a whole second.
            self.wait_for_output("Running as primary controller")
            wait_until(lambda: self.run("sinfo", "-hNo%t").stdout.split() == ["idle"] * len(NODES),
                       "the nodes to come up")
        except BaseException:
            self.close()
            raise

    def close(self):
        with suppress(ProcessLookupError):
            os.kill(self.process.pid, signal.SIGKILL)
        super().close()

    def run(self, *argv, env=None, **options):
        """Like run(), on the login node."""
        return run("nsenter", "--target", self.pid, "--net", "--uts", "--ipc", "--pid", "--mount",
                   f"--wd={self.directory}", *argv, env={**self.env, **(env or {})}, **options)

    def submit(self, script, *options, env=None, ready=0):
        """Gives the job's id, once it has printed READY that many times."""
        job = self.run("sbatch", "--parsable", "--output=%A.out", "--open-mode=append", *options,
                       "--wrap", script, env=env).stdout.strip()
        try:
            wait_until(lambda: len(re.findall("(?m)^ *READY", self.output_of(job))) >= ready,
                       f"job {job} to be ready")
        except TimeoutError as error:
            raise TimeoutError(f"{error}:\n{self.output_of(job)}\n{self.output}") from None
        return job

    def output_of(self, job):
        path = self.directory / f"{job}.out"
        return path.read_text() if path.exists() else ""

    def signal_daemon(self, node, name):
        self.run("sh", "-c", f"kill -{name} $(cat {node}.pid)")
