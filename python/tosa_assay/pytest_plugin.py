"""`pytest --tosa-assay`: tests that import `tosa_reference_model` get ours.

ExecuTorch's tests also pass without any model, so a run in which no call arrives fails.
"""

import functools
from collections.abc import Generator
from typing import Any

import pytest

_CALLS = "tosa_assay_calls"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--tosa-assay",
        action="store_true",
        help="use tosa-assay in place of Arm's module tosa_reference_model",
    )


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    # This comes before any conftest.py, which may import the module.
    if getattr(early_config.known_args_namespace, "tosa_assay", False):
        early_config.pluginmanager.register(_CallCounter(), _CALLS)


def pytest_configure(config: pytest.Config) -> None:
    # The hook above misses a plugin that a conftest.py has named.
    if config.getoption("tosa_assay") and not config.pluginmanager.has_plugin(_CALLS):
        config.pluginmanager.register(_CallCounter(), _CALLS)


class _CallCounter:
    """Each count travels in its test's report, and so also arrives from pytest-xdist's workers."""

    def __init__(self) -> None:
        from tosa_assay import reference_model

        self._unreported = 0
        self._calls = 0
        self._tests: set[str] = set()
        self._patch = pytest.MonkeyPatch()
        run = reference_model.run

        @functools.wraps(run)
        def counted(*arguments: Any, **keywords: Any) -> Any:
            self._unreported += 1
            return run(*arguments, **keywords)

        self._patch.setattr(reference_model, "run", counted)
        reference_model.install()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        report = (yield).get_result()
        setattr(report, _CALLS, self._unreported)
        self._unreported = 0

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if calls := getattr(report, _CALLS, 0):
            self._calls += calls
            self._tests.add(report.nodeid)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        # A worker of pytest-xdist sees only its share of the calls.
        is_whole_run = not (
            session.config.option.collectonly or hasattr(session.config, "workerinput")
        )
        if is_whole_run and self._calls == 0 and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        line = f"tosa-assay: {self._calls} calls from {len(self._tests)} tests"
        if self._calls == 0:
            line += ", so nothing was checked against the model"
        terminalreporter.write_line(line, red=self._calls == 0)

    def pytest_unconfigure(self) -> None:
        self._patch.undo()
