"""Has Arm's tosa_verif_run_tests run our model."""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from tooling import arm
from tooling.conformance.case import Case


def run_arm_runner(cases: Sequence[Case], model: Path) -> dict[Case, str]:
    """Returns the message for each case that fails. Our outputs stay in the cases' folders."""
    for case in cases:
        for stale in case.folder.glob("*.tosa_tools.runner.*"):
            stale.unlink()
    with tempfile.TemporaryDirectory() as scratch:
        tests, report = Path(scratch, "tests.txt"), Path(scratch, "result.xml")
        tests.write_text("".join(f"{case.folder}\n" for case in cases))
        command = arm.runner_command(model, tests, report)
        subprocess.run(command, env=arm.environment(), stdout=subprocess.DEVNULL, check=True)
        return _read_failures(report, cases)


def _read_failures(report: Path, cases: Sequence[Case]) -> dict[Case, str]:
    """The runner exits with 0 whatever happens, so its xUnit file decides."""
    seen = set()
    failures = {}
    for entry in ElementTree.parse(report).iter("testcase"):
        case = Case(Path(entry.attrib["name"]))
        seen.add(case)
        for problem in entry:
            failures[case] = (problem.text or problem.get("message") or problem.tag).strip()
    return failures | {case: "the runner did not run it" for case in cases if case not in seen}
