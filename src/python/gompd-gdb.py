"""OpenMP commands for GDB.  Load them with `source` and this file's name, then try `help omp`."""

import gdb


def _load_gompd() -> None:
    import os
    import sys

    if sys.version_info < (3, 8) or not hasattr(gdb, "with_parameter"):
        gdb.write("gompd needs GDB 12 or later, with Python 3.8 or later.\n", gdb.STDERR)
        return
    directory = os.path.join(os.path.dirname(os.path.realpath(__file__)), "python")
    if directory not in sys.path:
        sys.path.insert(0, directory)
    import gompd.gdb.commands

    gompd.gdb.commands.register()
    globals()["gompd"] = gompd
    loaded = os.path.dirname(os.path.dirname(os.path.realpath(gompd.__file__)))
    if loaded != directory:
        gdb.write(f"Another gompd is loaded already, from {loaded}, and stays in use.  To use this "
                  "one, source it earlier: in ~/.gdbinit, or with -iex.\n", gdb.STDERR)


_load_gompd()
del _load_gompd
