"""Running the tests on an ompstack that was built with ASan and UBSan: see `./dev sanitize`."""

import os

from .compiler import scratch_directory

# No test expects it.
_STATUS = 99


def _log():
    return scratch_directory() / f"sanitizer-{os.getpid()}"


def enable():
    """Reports go to files: a test may ignore ompstack's status, or not be its parent."""
    common = f"exitcode={_STATUS}:log_path={_log()}"
    os.environ["ASAN_OPTIONS"] = f"{common}:detect_leaks=1:detect_stack_use_after_return=1"
    os.environ["UBSAN_OPTIONS"] = f"{common}:print_stacktrace=1"


def take_reports():
    """What this process's descendants have reported since the last call."""
    text = ""
    for path in scratch_directory().glob(f"{_log().name}.*"):
        text += path.read_text(errors="replace")
        path.unlink()
    return text
