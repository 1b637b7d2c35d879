"""The programs in tests/programs/oracle, and environments to run them in."""

import os
from dataclasses import dataclass

from harness import compile_program


@dataclass(frozen=True)
class Scene:
    name: str
    source: str
    since: int = 7  # the oldest libgomp that runs it

    def build(self, *flags, compiler=None, **options):
        """Takes what compile_program() takes.  `compiler` also compiles the recorder."""
        recorder = compile_program("oracle/record.c", "-c", "-fPIC", compiler=compiler,
                                   name="record.o", traceable=False)
        return compile_program(f"oracle/{self.source}", recorder, *flags, "-ldl",
                               compiler=compiler, **options)

    @staticmethod
    def environment(settings=None):
        """libgomp's own display of its settings is part of the truth."""
        return {"OMP_DISPLAY_ENV": "verbose", **(settings or {})}


SCENES = {scene.name: scene for scene in [
    *(Scene(name, "scenes.c") for name in (
        "nested", "serialized", "untouched", "serial", "idle", "idle-beside-region",
        "idle-after-free", "reused", "pthreads", "tasks", "undeferred", "target",
        "inherited", "changed-environment")),
    *(Scene(name, "scenes_5.c", since=9) for name in (
        "reduction-task", "reduction-region", "teams", "setters")),
    Scene("c++", "scene.cc"),
    Scene("fortran", "scene.f90"),
]}

_FIRST, _LAST = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))

# For the scene "inherited".  Some are malformed, and some mean nothing to an older libgomp.
SETTINGS = {
    "lists": dict(OMP_NUM_THREADS=" 4, +3 ,2,5", OMP_PROC_BIND="Spread, close,MASTER,spread",
                  OMP_PLACES=f"{{{_FIRST}}},{{{_LAST}}},{{{_FIRST},{_LAST}}},{{{_LAST}}}"),
    "scalars": dict(OMP_DYNAMIC="true", OMP_SCHEDULE="guided,7", OMP_STACKSIZE=" 3 m ",
                    OMP_CANCELLATION="TRUE", OMP_MAX_TASK_PRIORITY=12, OMP_DEFAULT_DEVICE=2,
                    OMP_THREAD_LIMIT=33, OMP_MAX_ACTIVE_LEVELS=4, OMP_WAIT_POLICY="passive"),
    "newer": dict(OMP_SCHEDULE="monotonic:dynamic,2", OMP_AFFINITY_FORMAT="%n " * 200,
                  OMP_DISPLAY_AFFINITY="true", OMP_ALLOCATOR="omp_low_lat_mem_alloc",
                  OMP_TARGET_OFFLOAD="disabled", OMP_NUM_TEAMS=5, OMP_TEAMS_THREAD_LIMIT=6,
                  OMP_PROC_BIND="primary,close,spread"),
    "gnu": dict(GOMP_STACKSIZE=900, GOMP_SPINCOUNT="2k", OMP_WAIT_POLICY="Active",
                GOMP_CPU_AFFINITY=f"{_LAST} {_FIRST}", OMP_SCHEDULE="static", OMP_NESTED="true"),
    "no-spinning": dict(GOMP_SPINCOUNT=0, OMP_WAIT_POLICY="active", OMP_PLACES="threads",
                        OMP_SCHEDULE="nonmonotonic:static,4", OMP_STACKSIZE="1000000B"),
    "malformed": dict(OMP_NUM_THREADS="3,0", OMP_PROC_BIND="true,close", OMP_STACKSIZE="2MB",
                      GOMP_STACKSIZE="1g", OMP_WAIT_POLICY="actively", GOMP_SPINCOUNT="1x",
                      OMP_DISPLAY_AFFINITY="trueish", OMP_TARGET_OFFLOAD="off"),
    "edges": dict(OMP_NUM_THREADS="3,2,", OMP_STACKSIZE="k", GOMP_STACKSIZE="512",
                  GOMP_SPINCOUNT="infinite", OMP_PROC_BIND="false", OMP_PLACES="cores",
                  OMP_SCHEDULE="auto", OMP_THREAD_LIMIT=2147483647),
    "all-devices": dict(OMP_NUM_THREADS_ALL="5,4,3,2", OMP_STACKSIZE_ALL="5M",
                        OMP_WAIT_POLICY_ALL="active", OMP_PROC_BIND_DEV="close,close",
                        OMP_STACKSIZE_DEV_0="7M"),
}
