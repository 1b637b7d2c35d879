"""Offers gompd's commands in every GDB session, and loads them only in one that needs them.

Link to this file from GDB's system directory of start-up files, such as /etc/gdb/gdbinit.d.
"""

import gdb


def _offer_gompd() -> None:
    import os
    import sys

    script = os.path.join(os.path.dirname(os.path.realpath(__file__)), "gompd-gdb.py")

    def is_loaded() -> bool:
        return "gompd.gdb.commands" in sys.modules

    class Placeholder(gdb.Command):
        """Debug an OpenMP program with gompd.
The commands are loaded along with libgomp, or by their first use.  Type "omp" to list them."""

        def __init__(self, name: str, category: int) -> None:
            super().__init__(name, category, gdb.COMPLETE_NONE)
            self.name = name

        def invoke(self, argument: str, from_tty: bool) -> None:
            self.dont_repeat()
            try:
                gdb.execute(f"source {script}")  # which replaces every placeholder
                if is_loaded():
                    gdb.execute(f"{self.name} {argument}", from_tty)
            except gdb.error as error:
                raise gdb.GdbError(str(error)) from None

    def load_with_libgomp(event: "gdb.NewObjFileEvent") -> None:
        try:
            name = os.path.basename(event.new_objfile.filename or "")
        except UnicodeError:
            return
        # A Python wheel's copy has a name like libgomp-a34b3233.so.1.
        if name.startswith(("libgomp.", "libgomp-")) and not is_loaded():
            gdb.execute(f"source {script}")

    if not is_loaded():
        Placeholder("omp", gdb.COMMAND_RUNNING)
        Placeholder("info omp", gdb.COMMAND_STATUS)
        Placeholder("set omp", gdb.COMMAND_RUNNING)
        Placeholder("show omp", gdb.COMMAND_RUNNING)
        gdb.events.new_objfile.connect(load_with_libgomp)


_offer_gompd()
del _offer_gompd
