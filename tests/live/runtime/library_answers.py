"""Asking libompd itself about a process or a core, with GDB as its host."""

import json

from harness import products, run

_SCRIPT = """
import dataclasses, enum, json, gompd, gompd.gdb
def plain(value):
    if dataclasses.is_dataclass(value):
        value = dataclasses.asdict(value)
    if isinstance(value, dict):
        return {{key: plain(item) for key, item in value.items()}}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    return value.name.lower() if isinstance(value, enum.Enum) else value
{prelude}
space = gompd.gdb.runtime()
print("ANSWER", json.dumps(plain({expression})))
"""


def ask(target, expression, core=None, prelude=""):
    """The value of a Python expression over `space`, with records as dictionaries."""
    script = target.directory / "question.py"
    script.write_text(_SCRIPT.format(expression=expression, prelude=prelude))
    source = (target.program, core) if core else ("-p", target.pid)
    result = run("gdb", "-nx", "-batch", *source, "-x", products.GDB_SCRIPT, "-x", script)
    _, found, answer = result.stdout.partition("ANSWER ")
    assert found, result.stdout + result.stderr
    return json.loads(answer.splitlines()[0])
