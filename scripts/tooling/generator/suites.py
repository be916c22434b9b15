"""Our suites and those of Arm's generator, as lists of cases."""

import itertools
import json
import random
import shlex
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tooling.conformance.case import Case

INTEGER_TARGET = ["--profile=PRO-INT", "--extensions=INT16,INT4,DOUBLEROUND,INEXACTROUND,DYNAMIC"]


def generate(program: Path, out: Path, flags: Sequence[str]) -> list[Case]:
    """Makes a suite afresh. Its cases come in the order in which they were made."""
    shutil.rmtree(out, ignore_errors=True)
    command = [str(program), "generate", f"--out={out}", *flags]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    lines = (out / "MANIFEST.tsv").read_text().splitlines()[1:]
    return [Case(out / line.split("\t")[0]) for line in lines]


def coverage(program: Path, suite: Path, flags: Sequence[str] = ()) -> dict[str, Any]:
    """The report of `generate --coverage`, which must have measured every case."""
    file = suite.with_suffix(".json")
    command = [str(program), "generate", f"--coverage={suite}", f"--json={file}", *flags]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    report = dict(json.loads(file.read_text()))
    if report["not_measured"]:
        raise SystemExit(f"error: {report['not_measured'][0]}")
    return report


def is_valid(case: Case) -> bool:
    return (case.folder / "expected/status").read_text().strip() == "VALID"


def flags_of(case: Case) -> list[str]:
    file = case.folder / "flags"
    return shlex.split(file.read_text()) if file.exists() else []


def operator_of(case: Case) -> str:
    return str(case.desc["test_details"]["operator"])


def arm_integer_cases(folder: Path) -> list[Case]:
    """The VALID tests without floats that the conformance check made there. The operators take
    turns, as they do in our suites, so that any first part of the list is a fair suite."""
    by_operator: dict[str, list[Case]] = defaultdict(list)
    for descriptor in sorted(folder.glob("*/*/*/*/desc.json")):
        case = Case(descriptor.parent)
        if _is_integer(case) and case.expected_status == "VALID":
            by_operator[operator_of(case)].append(case)
    if not by_operator:
        raise SystemExit(
            f"error: {folder} has no tests; run scripts/check conformance --stage prepare"
        )
    for cases in by_operator.values():
        random.Random(1).shuffle(cases)
    return [case for turn in itertools.zip_longest(*by_operator.values()) for case in turn if case]


def _is_integer(case: Case) -> bool:
    operands = case.desc.get("meta", {}).get("data_gen", {}).get("tensors", {}).values()
    types = [*case.desc["test_details"]["output_types"], *(each["data_type"] for each in operands)]
    return not any(name.startswith(("FP", "BF")) for name in types)
