"""Takes one operator's tests through every stage, keeping what need not be done again."""

import json
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from random import Random

from tooling.conformance.arm_side import run_arm_model
from tooling.conformance.case import Case, Problem, Verdict, find_cases
from tooling.conformance.checker import Checker
from tooling.conformance.compare import compare
from tooling.conformance.departures import known_departure
from tooling.conformance.generate import generate
from tooling.conformance.runner import run_arm_runner


@dataclass(frozen=True)
class Options:
    folder: Path
    version: str
    programs: Path
    seed: int
    count: int
    nudges: int
    stage: str
    filter: str
    only_failed: bool


@dataclass
class Record:
    """What was found for one case. It is stored as JSON, so that a later run can carry on."""

    expected_status: str
    runner_passed: bool = False
    problems: list[str] = field(default_factory=list)
    departure: str = ""
    checked_passes: int = 0
    checked_failures: int = 0


def run_operator(operator: str, options: Options) -> dict[str, Record]:
    """Returns the record of each chosen case, by its path from the work folder."""
    folder = options.folder / operator
    cases = [case for case in _prepare(operator, options) if re.search(options.filter, case.name)]
    if options.stage == "prepare":
        return {}

    records_file = folder / "records.json"
    stored = json.loads(records_file.read_text()) if records_file.exists() else {}
    records = {name: Record(**fields) for name, fields in stored.items()}
    to_run = cases
    if options.only_failed:
        to_run = [c for c in cases if c.name not in records or records[c.name].problems]
    if to_run:
        records |= _run_model(to_run, options)
        if options.stage == "check":
            _run_checker(to_run, _nudge_sample(cases, options), records, options)
        records_file.write_text(json.dumps({name: asdict(r) for name, r in records.items()}))
    return {case.name: records[case.name] for case in cases}


def _prepare(operator: str, options: Options) -> list[Case]:
    folder = options.folder / operator
    if not (folder / "generated").exists():
        shutil.rmtree(folder, ignore_errors=True)
        generate(operator, options.version, folder, options.seed, options.count)
        (folder / "generated").touch()
    cases = find_cases(folder)
    for case in cases:
        run_arm_model(case)
    return cases


def _run_model(cases: Sequence[Case], options: Options) -> dict[str, Record]:
    model = options.programs / "tosa_reference_model"
    failures = run_arm_runner(cases, model)
    records = {}
    for case in cases:
        record = records[case.name] = Record(case.expected_status, case not in failures)
        # The runner does not report the status, and only a pass implies it.
        ours = case.verdict(model) if case in failures else Verdict(case.expected_status)
        problems = [Problem("runner", failures[case])] if case in failures else []
        for problem in (*problems, *compare(case, ours.status)):
            if departure := known_departure(case, ours, problem):
                record.departure = departure
            else:
                record.problems.append(str(problem))
    return records


def _nudge_sample(cases: Sequence[Case], options: Options) -> set[Case]:
    """A few cases for each compliance mode, type and kind of data that the operator has."""
    groups = defaultdict(list)
    for case in cases:
        for rule in case.compliance.values():
            data = case.desc["meta"].get("data_gen", {}).get("tensors", {}).values()
            generators = frozenset(tensor["generator"] for tensor in data)
            groups[rule["mode"], rule["data_type"], generators].append(case)
    rng = Random(options.seed)
    return {c for g in groups.values() for c in rng.sample(g, min(options.nudges, len(g)))}


def _run_checker(
    cases: Sequence[Case], nudged: set[Case], records: dict[str, Record], options: Options
) -> None:
    for case in cases:
        record = records[case.name]
        for output in case.outputs:
            if not (output.compliance and output.ours.value.exists()):
                continue
            checker = Checker(case, output, options.programs / "tosa_assay")
            problems = list(checker.check_result(record.runner_passed))
            if case in nudged and record.runner_passed:
                problems += checker.check_edges(Random(case.name))
            record.problems += map(str, problems)
            record.checked_passes += checker.passes
            record.checked_failures += checker.failures


def summarize(records: Sequence[Record]) -> Iterator[str]:
    valid = sum(record.expected_status == "VALID" for record in records)
    yield f"{len(records)} tests: {valid} valid and {len(records) - valid} ERROR_IF"
    yield f"{sum(record.runner_passed for record in records)} pass tosa_verif_run_tests"
    for name, count in Counter(r.departure for r in records if r.departure).most_common():
        yield f"{count} do not, for a known reason: {name}"
    passes = sum(record.checked_passes for record in records)
    failures = sum(record.checked_failures for record in records)
    yield f"check was compared with tosa_verify on {passes} compliant results and {failures} others"
    failed = sum(bool(record.problems) for record in records)
    yield f"{len(records) - failed} passed, {failed} failed"
