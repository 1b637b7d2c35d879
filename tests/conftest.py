"""pytest's side of the harness.  Being here, it also puts tests/ on the module path."""

import os
from contextlib import ExitStack

import pytest

from harness import Target, Unavailable, products, sanitizers
from harness.compiler import scratch_directory


def pytest_addoption(parser):
    parser.addoption("--libgomp", metavar="DIR", help="run targets on the libgomp.so.1 in DIR")
    parser.addoption("--agent", action="store_true", help="preload the agent into targets")


def pytest_configure(config):
    scratch_directory()
    if products.SANITIZED:
        sanitizers.enable()
    if config.getoption("--libgomp"):
        os.environ["GOMPD_TEST_LIBGOMP"] = os.path.abspath(config.getoption("--libgomp"))
    if config.getoption("--agent"):
        os.environ["GOMPD_TEST_AGENT"] = "1"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    """Skips a test that this machine cannot run, except in CI, where nothing may be skipped."""
    result = (yield).get_result()
    if os.environ.get("CI") == "true":
        if result.skipped and not hasattr(result, "wasxfail"):
            result.outcome = "failed"
            result.longrepr = f"CI skips nothing: {result.longrepr[2]}"
    elif call.excinfo and call.excinfo.errisinstance(Unavailable):
        result.outcome = "skipped"
        result.longrepr = (str(item.fspath), item.location[1] + 1, str(call.excinfo.value))


@pytest.fixture(autouse=True)
def no_sanitizer_report():
    yield
    if products.SANITIZED and (reports := sanitizers.take_reports()):
        pytest.fail(reports, pytrace=False)


def _starter():
    with ExitStack() as targets:
        yield lambda *args, **options: targets.enter_context(Target(*args, **options))


@pytest.fixture
def start():
    """Like Target(); what it starts is closed when the test ends."""
    yield from _starter()


@pytest.fixture(scope="module")
def start_for_module():
    """Like `start`, for a fixture that a module's tests share."""
    yield from _starter()
