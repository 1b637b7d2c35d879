"""Stripped code is given so that addr2line finds it after the job has gone."""

import json
import re

import pytest

from harness import compile_program, ompstack, products, run, wait_for_report

SOURCE = "findings/faults.c"


@pytest.mark.parametrize("link", ["-pie", "-no-pie"])
def test_offsets_lead_to_the_source(start, tmp_path, link):
    program, stripped = compile_program(SOURCE, "-O0", link), tmp_path / "stripped"
    run("strip", "-o", stripped, program)
    reports = []
    for rank in range(2):
        with start(stripped, "sleeps", env={"OMP_WAIT_POLICY": "passive"}) as target:
            process = wait_for_report(target.pid, lambda process: [
                "usleep" in [frame["function"] for frame in thread["frames"]] or thread["blocked"]
                for thread in process["threads"]] == [True, True])
        reports.append({**process, "rank": rank})

    modules = {module["path"]: module for module in process["modules"]}
    frames = [frame for thread in process["threads"] for frame in thread["frames"]]
    assert all(int(frame["pc"], 16) - int(frame["offset"], 16)
               == int(modules[frame["module"]]["bias"], 16) for frame in frames)
    build_id = modules[str(stripped)]["build_id"]
    assert f"Build ID: {build_id}\n" in run("readelf", "-n", program).stdout

    text = ompstack("merge", "-", input=json.dumps({"format": 1, "processes": reports})).stdout
    assert "2 processes, in 1 state" in text
    region = re.search(r"^parallel region at stripped\+(0x\w+)", text, re.MULTILINE)[1]
    calls = [hex(int(offset, 16) - 1) for offset in re.findall(r"(?m)^ +stripped\+(0x\w+)", text)]
    found = run("addr2line", "-f", "-e", program, region, *calls).stdout
    body, place, *callers = found.splitlines()
    lines = (products.PROGRAMS / SOURCE).read_text().splitlines()
    assert body == "sleeps._omp_fn.0" and {"await", "sleeps", "main"} <= set(callers)
    assert lines[int(re.search(r":(\d+)", place)[1]) - 1].startswith("#pragma omp parallel")
