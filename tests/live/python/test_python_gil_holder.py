"""Where the GIL's holder cannot be told, none is named."""

from python_scenes import ENV, SYSTEM_PYTHON, is_in, places, play, waiting_for

from harness import compile_program, report, wait_for_report


def test_a_state_that_another_thread_has_made(start):
    script = ("import ctypes, os, sys; lender = ctypes.CDLL(sys.argv[1]); "
              "print('READY', os.getpid(), flush=True); lender.lend_states()")
    library = compile_program("python/lender.c", "-shared", "-fPIC", name="lender.so")
    target = start(SYSTEM_PYTHON, "-S", "-c", script, library, env=ENV)

    def has_settled(process):
        assert process["verdict"] in ("running", "idle")
        return (waiting_for(process, "gil") and waiting_for(process, "barrier")
                and any(is_in(thread, "pause") for thread in process["threads"]))

    process = wait_for_report(target.pid, has_settled)
    assert process["python"]["gil_holder"] is None
    assert places(process["threads"][0]) == [("<module>", 1)]


def test_a_turn_that_ends_during_a_look_without_a_stop(start):
    """The thread that was just seen to wait may be the holder by the time that the GIL is read."""
    target = play(start, SYSTEM_PYTHON, "gil_contention")
    for _ in range(15):
        for thread in waiting_for(report(target.pid, "--no-stop"), "gil"):
            assert thread["wait"]["holder"] != thread["lwp"]
