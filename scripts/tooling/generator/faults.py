"""Which pairs of an operator and a fault model each generator's integer tests catch."""

import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tooling.conformance.case import Case
from tooling.generator import suites


@dataclass(frozen=True)
class Coverage:
    applying: set[str]
    caught: set[str]
    variants: int
    corners: int


def check(program: Path, work: Path, arm_tests: Path, counts: Sequence[int]) -> bool:
    """Prints two tables. Passes if the largest of our suites catches every pair."""
    theirs = suites.arm_integer_cases(arm_tests)
    results = {}
    for count in sorted(min(count, len(theirs)) for count in counts):
        flags = ["--kind=corners", f"--count={count}", *suites.INTEGER_TARGET]
        ours = suites.generate(program, work / "ours", flags)
        results[count] = [_measure(program, work, cases) for cases in (ours, theirs[:count])]
    pairs = {pair for both in results.values() for each in both for pair in each.applying}

    print(f"| Integer tests | Pairs caught, of {len(pairs)} | Variants caught | Corners |")
    print("|--:|--:|--:|--:|")
    for count, (our, arms) in results.items():
        print(
            f"| {count} | {len(our.caught)} / {len(arms.caught)} "
            f"| {our.variants} / {arms.variants} | {our.corners} / {arms.corners} |"
        )
    our, arms = results[max(results)]
    print("\nEach cell is ours / Arm's. The pairs, at the largest size:\n")
    _print_pairs(pairs, our.caught, arms.caught)
    return pairs <= our.caught


def _measure(program: Path, work: Path, cases: Sequence[Case]) -> Coverage:
    links = work / "links"
    shutil.rmtree(links, ignore_errors=True)
    links.mkdir()
    for number, case in enumerate(cases):
        (links / str(number)).symlink_to(case.folder)
    found = suites.coverage(program, links)
    caught, missed = set(found["fault_models"]["hit"]), set(found["fault_models"]["missed"])
    return Coverage(caught | missed, caught, len(found["fault_variants"]), len(found["corners"]))


def _print_pairs(pairs: set[str], ours: set[str], arms: set[str]) -> None:
    operators: dict[str, set[str]] = defaultdict(set)
    for pair in pairs:
        operator, model = pair.split()
        operators[model].add(operator)
    everything = set().union(*operators.values())

    def listed(names: set[str]) -> str:
        if len(names) * 2 <= len(everything):
            return ", ".join(sorted(names))
        rest = ", ".join(sorted(everything - names))
        return f"all {len(everything)}" + (f" but {rest}" if rest else "")

    print("| Fault model | Applies to | We miss | Arm's tests miss |\n|---|---|---|---|")
    for model, names in sorted(operators.items()):
        missed = [{op for op in names if f"{op} {model}" not in caught} for caught in (ours, arms)]
        print(f"| `{model}` | {listed(names)} | {listed(missed[0])} | {listed(missed[1])} |")
