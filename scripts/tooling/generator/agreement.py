"""Runs Arm's model on our cases, and has Arm's verifier judge its floats by our references."""

import shlex
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tooling import arm
from tooling.conformance.case import Case, Result
from tooling.generator import suites
from tooling.generator.departures import Disagreement, known_departure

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


def _compare(case: Case) -> Disagreement | None:
    expected, flags_file = case.folder / "expected", case.folder / "flags"
    ours = (expected / "status").read_text().strip()
    flags = shlex.split(flags_file.read_text()) if flags_file.exists() else []
    if any(flag.startswith("--profile") for flag in flags):
        return Disagreement(case, ours, "NOT RUN")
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
        return "no output"
    if _content(arms) == _content(expected / arms.name):
        return ""
    reference, bounds = expected / "precise" / arms.name, expected / f"precise/bounds_{arms.name}"
    if not reference.exists():
        return "other integers"
    result = Result(arms, reference, bounds if bounds.exists() else None)
    code, reason = case.verify([str(arm.VERIFY)], name, result)
    return "" if code == 0 else "not compliant: " + " ".join(reason.split())[:300]


def _content(npy: Path) -> tuple[list[bytes], bytes]:
    """The header's words, and the elements."""
    header, _, data = npy.read_bytes()[10:].partition(b"\n")
    return header.split(), data
