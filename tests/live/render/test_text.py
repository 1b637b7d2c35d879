"""The text that ompstack writes of real programs."""

import os
import pty
import re
import subprocess
from contextlib import suppress

import pytest

from harness import compile_program, environment, ompstack, products, report
from harness.text import squeezed
from scenes import place, play, play_deadlock

PAGE = 60  # lines


def text_of(target, *options, status=0):
    return ompstack(*options, target.pid, status=status).stdout


def rows(text):
    """The functions of the stacks, in order."""
    return re.findall(r"^ {6,}(\S+(?: \[\w+\])?)  +\S+(?:  \(.*\))?$", text, re.MULTILINE)


def test_the_verdict_comes_first_and_like_threads_are_folded(start):
    target = play_deadlock(start, 6)
    text = text_of(target)
    heading, blank, verdict, finding = text.splitlines()[:4]
    assert re.fullmatch(rf"process {target.pid} \(scenes\): libgomp \d+.*, 6 threads", heading)
    assert (blank, verdict.split(":")[0]) == ("", "DEADLOCK")
    assert finding.startswith("  [barrier-mismatch]")
    assert f"parallel region in mismatch() at {place('/* mismatch */')}, 6 threads" in text
    assert "threads 0,2-5 waiting at a barrier (5 of 6 arrived)" in squeezed(text)
    assert "thread 1 waiting at the end of the region (1 of 6 arrived)" in squeezed(text)
    assert all(len(line) <= 100 and line == line.rstrip() for line in text.splitlines())


def test_runtime_frames_are_hidden_unless_asked_for(start):
    target = play_deadlock(start)
    hidden = text_of(target)
    assert rows(hidden) == ["mismatch [parallel]", "mismatch", "main", "mismatch", "main"]
    assert "libgomp.so" not in hidden and "_omp_fn" not in hidden
    shown = text_of(target, "--runtime-frames")
    assert "libgomp.so" in shown and "GOMP_parallel" in rows(shown)


def test_a_workers_stack_goes_on_through_each_level_up_to_main(start):
    text = text_of(play(start, "nested", 8))
    assert rows(text) == ["pause", "rest", "linger", "nested [parallel]", "nested [parallel]",
                          "nested", "main"]
    assert re.search(r"linger +scenes.c:\d+  \(inlined\)", text)
    assert f"nested [parallel] {place('/* inner */')} (thread 0)" in squeezed(text)
    assert "threads 0-7 in nested regions" in squeezed(text)
    assert f"nested parallel region in nested() at {place('/* inner */')}, level 2" in text
    assert "the first of 8 similar teams, started by threads 0-7 of level 1" in text


def test_an_idle_pool_takes_one_line_and_icvs_have_names(start):
    settings = {"OMP_NUM_THREADS": "7", "OMP_SCHEDULE": "guided,3", "OMP_DYNAMIC": "false"}
    target = play(start, "idle", 9, settings)
    text = text_of(target)
    assert "\nIDLE: " in text and "\n8 idle workers, kept for the next region" in text
    assert rows(text) == ["pause", "rest", "linger", "idle", "main"]
    assert {"nthreads-var=7", "run-sched-var=guided,3", "dyn-var=false", "stacksize-var=262144",
            "wait-policy-var=passive", "thread-limit-var=unlimited"} <= set(text.split())
    assert "affinity-format-var" not in text
    assert "affinity-format-var" in text_of(target, "--full")


def test_recursion_is_summed_up_unless_all_is_asked_for(start):
    target = play(start, "recursion", 200)
    text = text_of(target)
    assert rows(text)[-4:] == ["descend", "descend", "recursion", "main"]
    assert "... 199 more frames of recursion in descend" in text
    assert rows(text_of(target, "--full")).count("descend") == 201


def test_regions_nested_by_recursion_are_summed_up(start):
    text = text_of(play(start, "serialized", 50))
    assert "level 50, 1 thread" in text and "inside 49 more regions" in text
    assert len(text.splitlines()) < PAGE


def test_many_unlike_threads_stay_short_and_are_all_counted(start):
    target = play(start, "depths", 100)
    text = text_of(target)
    assert len(re.findall(r"^  thread \d+ ", text, re.MULTILINE)) == 8
    assert "... and 92 more threads: 92 in work_parallel" in text
    assert len(text.splitlines()) < 2 * PAGE
    assert len(re.findall(r"^  thread \d+ ", text_of(target, "--full"), re.MULTILINE)) == 100


def test_many_like_threads_take_no_more_room_than_a_few(start):
    text = text_of(play_deadlock(start, 600))
    assert "threads 0,2-599 waiting at a barrier (599 of 600 arrived)" in squeezed(text)
    assert len(text.splitlines()) < PAGE


@pytest.mark.parametrize("scene, agent, progress", [
    ("loop", False, "chunk 5: 485 iterations not handed out yet; libgomp's next index is 130"),
    ("loop", True, "chunk 5: 15 of 500 iterations handed out (3%); libgomp's next index is 130"),
    ("huge-loop", True,
     f"3 of 50 iterations handed out (6%); libgomp's next index is {2**64 - 148}"),
])
def test_a_loops_progress(start, scene, agent, progress):
    assert progress in squeezed(text_of(play(start, scene, 3, agent=agent)))


def test_a_long_list_of_tasks_is_summed_up(start):
    text = squeezed(text_of(play(start, "tasks", 20000)))
    assert re.search(r"1 running task in tasks\(\) at scenes.c:\d+, on thread 1 ", text)
    assert "20000 blocked tasks in tasks() at scenes.c:" in text
    assert re.search(r"waits for task \d+ in tasks\(\) at \S+ through depend\(cells", text)
    assert "tasks [task]" in text and len(text) < 2000


def test_a_lock_is_named_with_its_holder(start):
    target = play(start, "lock", 4, agent=True)
    (holder,) = [thread for thread in report(target.pid)["threads"] if not thread["wait"]]
    assert f"waiting for lock gate, held by thread {holder['thread_num']}, taken in lock()" \
        in squeezed(text_of(target))


def test_samples_say_who_made_progress(start):
    text = text_of(play(start, "lock", 3), "--samples", 2, "--interval", 0.01)
    assert re.search(r"2 samples in \d+ ms: 3 threads made no progress", text)
    assert squeezed(text).count("; no progress") == 2


def test_members_lost_in_a_fork_are_listed(start):
    target = start(compile_program("cases/fork_after_parallel.c"))
    target.wait_until_asleep()
    assert "threads 1-3 missing: only in the parent process" in squeezed(text_of(target))


def test_a_function_that_left_by_a_tail_call_is_marked(start):
    target = start(compile_program("cases/healthy_slow_thread.c"))
    target.wait_until_asleep()
    assert re.search(r"slow_item +\S+  \(tail call\)", text_of(target))


def test_a_fortran_stack_ends_at_the_main_program(start):
    target = start(compile_program("cases/critical_reentered.f90", "-O0"))
    target.wait_until_asleep()
    functions = rows(text_of(target))
    assert functions[0] == "note" and functions[-1] == "critical_reentered"


def test_an_icv_that_one_thread_has_changed_is_shown_with_it(start):
    text = text_of(play(start, "names", 2, {"OMP_NUM_THREADS": 3}))
    assert re.search(r"^  thread 1 .*\n    ICVs: nthreads-var=5\n", text, re.MULTILINE)
    assert text.count("nthreads-var=") == 2 and "\nICVs: nthreads-var=3 " in text


def test_a_threads_name_cannot_command_the_terminal(start):
    target = play(start, "names", 2)
    assert r'"\x1b[2J"\\xff\x0aé&lt;"' in text_of(target)
    names = {thread["name"] for thread in report(target.pid)["threads"]}
    assert names == {"scenes", '\x1b[2J"\\\\xff\né&lt;'}


def on_a_terminal(*args, env):
    ours, its = pty.openpty()
    argv = [str(word) for word in (products.OMPSTACK, *args)]
    with subprocess.Popen(argv, stdout=its, env=environment({"TERM": "xterm", **env})):
        os.close(its)
        output = b""
        with suppress(OSError):  # how a terminal says that its other end is closed
            while chunk := os.read(ours, 4096):
                output += chunk
    os.close(ours)
    return output.decode().replace("\r\n", "\n")


def test_colour_is_for_a_terminal_only_and_changes_no_word(start):
    target = play_deadlock(start)
    plain = text_of(target)
    coloured = on_a_terminal(target.pid, env={"NO_COLOR": None})
    assert "\x1b" not in plain and "\x1b[1;31mDEADLOCK\x1b[0m" in coloured
    assert re.sub(r"\x1b\[[\d;]+m", "", coloured) == plain
    assert on_a_terminal(target.pid, env={"NO_COLOR": "1"}) == plain
