"""A simulation for Debian's GROMACS that never ends: a box of water."""

from pathlib import Path

from .commands import run

TOPOLOGY = """#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spce.itp"
[ system ]
water
[ molecules ]
"""
SETTINGS = """integrator = md
dt = 0.001
nsteps = -1
coulombtype = PME
tcoupl = v-rescale
tc-grps = System
tau-t = 0.1
ref-t = 300
"""


def prepare_water(directory):
    """Gives the input file for `mdrun -s`."""
    Path(directory, "topol.top").write_text(TOPOLOGY)
    Path(directory, "grompp.mdp").write_text(SETTINGS)
    run("gmx", "solvate", "-cs", "-box", 4, "-p", "topol.top", "-o", "conf.gro", cwd=directory)
    run("gmx", "grompp", cwd=directory)
    return Path(directory, "topol.tpr")
