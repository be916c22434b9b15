"""A pytest plugin for scripts/check executorch-tests: each test ends once with each model.

Nearly all of a test's time goes into lowering. So the process forks at the test's first call of
the model: the child finishes the test with Arm's, and then the parent with ours.
"""

import collections
import importlib
import itertools
import os
import pickle
import random
import signal
import sys
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any

import pytest

from tosa_assay import reference_model

_SECONDS_FOR_ARM = 300


@dataclass
class Ending:
    outcome: str = "aborted"
    reason: str = ""
    # For each call, the name of its status and the type and bytes of each output.
    calls: list[tuple[str, list[tuple[str, bytes]]]] = field(default_factory=list)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--both-models", type=int, metavar="N")


@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(BothModels(config.getoption("both_models")))


class BothModels:
    def __init__(self, wanted: int) -> None:
        self.wanted = wanted
        self.compared: dict[str, tuple[Ending, Ending]] = {}
        self.without_calls: collections.Counter[str] = collections.Counter()
        self.own = Ending()
        self.arms: Ending | None = None
        self.pipe_to_parent: int | None = None
        self.model = reference_model.run
        vars(reference_model)["run"] = self.run

    def run(self, *arguments: Any, **keywords: Any) -> Any:
        if self.arms is None and self.pipe_to_parent is None:
            self.fork()
        outputs, status = self.model(*arguments, **keywords)
        self.own.calls.append((status.name, [(o.dtype.str, o.tobytes()) for o in outputs]))
        return outputs, status

    def fork(self) -> None:
        reading, writing = os.pipe()
        if child := os.fork():
            os.close(writing)
            with os.fdopen(reading, "rb") as pipe:
                message = pipe.read()
            os.waitpid(child, 0)
            self.arms = pickle.loads(message) if message else Ending()
            return
        self.pipe_to_parent = writing
        signal.alarm(_SECONDS_FOR_ARM)
        for name in [name for name in sys.modules if name.startswith("tosa_reference_model")]:
            del sys.modules[name]
        arms = importlib.import_module("tosa_reference_model")
        self.model = arms.run
        vars(reference_model)["GraphStatus"] = arms.GraphStatus
        sys.modules["tosa_reference_model"] = reference_model

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """The files take turns, so that a small sample covers many operators."""
        by_file = collections.defaultdict(list)
        for item in items:
            if "_tosa" in item.name.partition("[")[0]:
                by_file[item.path].append(item)
        for path, tests in by_file.items():
            random.Random(path.name).shuffle(tests)
        turns = itertools.zip_longest(*by_file.values())
        items[:] = [item for turn in turns for item in turn if item is not None]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.when != "call":
            return
        self.own.outcome = "xfailed" if hasattr(report, "wasxfail") else report.outcome
        if report.failed:
            self.own.reason = f"{report.longreprtext[-300:]}\n{report.capstderr[-1000:]}"
        if self.pipe_to_parent is not None:
            with os.fdopen(self.pipe_to_parent, "wb") as pipe:
                pickle.dump(self.own, pipe)
            os._exit(0)
        if self.arms is None:
            self.without_calls[self.own.outcome] += 1
        else:
            self.compared[item.nodeid] = (self.own, self.arms)
        self.own, self.arms = Ending(), None
        if len(self.compared) >= self.wanted:
            item.session.shouldstop = "enough tests have called the model"

    def differences(self) -> dict[str, tuple[Ending, Ending]]:
        pairs = self.compared.items()
        return {test: (ours, arms) for test, (ours, arms) in pairs if ours.outcome != arms.outcome}

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        session.exitstatus = int(len(self.compared) < self.wanted or bool(self.differences()))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        say = terminalreporter.write_line
        for test, (ours, arms) in self.compared.items():
            statuses = [[status for status, _ in ending.calls] for ending in (ours, arms)]
            if ours.outcome != arms.outcome or statuses[0] != statuses[1]:
                say(f"{test}\n  ours: {ours.outcome} {statuses[0]} {ours.reason}")
                say(f"  Arm's: {arms.outcome} {statuses[1]} {arms.reason}")
        files = {test.partition("::")[0] for test in self.compared}
        outcomes = collections.Counter(ours.outcome for ours, _ in self.compared.values())
        unequal = [test for test, (ours, arms) in self.compared.items() if ours.calls != arms.calls]
        say(f"Other bits than Arm's in {len(unequal)} tests: {' '.join(unequal)}")
        say(f"Without a call of the model, and not counted: {dict(self.without_calls)}")
        say(f"{len(self.compared)} tests from {len(files)} files called it: {dict(outcomes)}")
        say(f"{len(self.differences())} of them end otherwise with Arm's model")
