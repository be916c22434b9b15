"""Runs Arm's model on our cases, and has Arm's verifier judge its floats by our references."""

import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tooling import arm
from tooling.conformance.case import Case, Result
from tooling.conformance.runner import run_arm_runner
from tooling.generator import suites
from tooling.generator.departures import (
    MISSES_OWN_BOUND,
    NO_OUTPUT,
    NOT_RUN,
    Disagreement,
    known_departure,
)

AGREES = "agree"
SHOWN = 40


def check(program: Path, work: Path, flags: list[str], jobs: int) -> bool:
    """Prints a count of each outcome. Passes if the specification settles every disagreement."""
    cases = suites.generate(program, work / "cases", flags)
    outcomes: Counter[str] = Counter()
    unexplained = []
    with ThreadPoolExecutor(jobs) as pool:
        for case, found in zip(cases, pool.map(_compare, cases), strict=True):
            outcome = AGREES if found is None else known_departure(found)
            outcomes[outcome or "unexplained"] += 1
            if found and not outcome:
                unexplained.append(f"{case.folder.name}: {found.ours}, {found.arms} {found.detail}")
    print("| Outcome | Cases |\n|---|--:|")
    for outcome, count in outcomes.most_common():
        print(f"| {outcome} | {count} |")
    listing = work / "unexplained.txt"
    listing.write_text("".join(f"{line}\n" for line in unexplained))
    if unexplained:
        print(*unexplained[:SHOWN], f"All of these are in {listing}", sep="\n")
    return not unexplained


def check_runner(program: Path, work: Path, flags: list[str]) -> bool:
    """Passes if Arm's runner takes every portable case, with our model."""
    cases = suites.generate(program, work / "cases", [*flags, "--portable"])
    failures = run_arm_runner(cases, program.with_name("tosa_reference_model"))
    for case, message in list(failures.items())[:SHOWN]:
        print(f"{case.folder.name}: {message}")
    print(f"{len(cases) - len(failures)} of {len(cases)} cases pass tosa_verif_run_tests")
    return not failures


def _compare(case: Case) -> Disagreement | None:
    expected, flags = case.folder / "expected", suites.flags_of(case)
    ours = (expected / "status").read_text().strip()
    is_huge = case.desc["tag"][0].endswith(".size-limit")
    if is_huge or any(flag.startswith("--profile") for flag in flags):
        return Disagreement(case, ours, NOT_RUN)
    with tempfile.TemporaryDirectory() as scratch:
        arms = case.run(arm.MODEL, f"--output_dir={scratch}", *flags)
        if arms != ours:
            return Disagreement(case, ours, arms)
        for name, file in zip(case.desc["ofm_name"], case.desc["ofm_file"], strict=True):
            if (expected / file).exists() and (flaw := _flaw(case, name, Path(scratch, file))):
                return Disagreement(case, ours, arms, flaw)
    return None


def _flaw(case: Case, name: str, arms: Path) -> str:
    """What is wrong with one of the outputs of Arm's model, if anything is."""
    expected = case.folder / "expected"
    if not arms.exists():
        return NO_OUTPUT
    if _content(arms) == _content(expected / arms.name):
        return ""
    if not (expected / "precise" / arms.name).exists():
        return "other integers"
    reason = _why_not_compliant(case, name, arms, expected / "precise")
    if not reason:
        return ""
    own = arms.with_name("precise")
    own.mkdir(exist_ok=True)
    status = case.run(arm.MODEL, f"--output_dir={own}", "--precise_mode=1")
    if status == "VALID" and "[Verifier]" in _why_not_compliant(case, name, arms, own):
        return MISSES_OWN_BOUND
    return f"not compliant: {reason}"


def _why_not_compliant(case: Case, name: str, value: Path, references: Path) -> str:
    bounds = references / f"bounds_{value.name}"
    result = Result(value, references / value.name, bounds if bounds.exists() else None)
    code, reason = case.verify([str(arm.VERIFY)], name, result)
    return "" if code == 0 else " ".join(reason.split())[:300] or f"exit code {code}"


def _content(npy: Path) -> tuple[list[bytes], bytes]:
    """The header's words, and the elements."""
    header, _, data = npy.read_bytes()[10:].partition(b"\n")
    return header.split(), data
