"""Starting the shapes of runtime/large.c."""

from harness import Target, compile_program


def start_large(shape, size, agent=False, prefix=()):
    """The target, once it is stuck.  `prefix` is a command that runs it."""
    program = compile_program("runtime/large.c", "-fPIE", "-pie")
    target = Target("prlimit", "--stack=268435456", *prefix, program, shape, size, agent=agent,
                    env={"OMP_STACKSIZE": "64K", "OMP_WAIT_POLICY": "passive",
                         "MALLOC_ARENA_MAX": 4})
    try:
        if shape != "doacross":
            target.wait_until_asleep()
    except BaseException:
        target.close()
        raise
    return target
