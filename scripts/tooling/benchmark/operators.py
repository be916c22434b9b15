"""Times one large node of every operator and type row, beside Arm's model."""

import shutil
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from tooling import arm
from tooling.benchmark.measure import BenchmarkError, Command, Time, medians
from tooling.benchmark.model import check_outputs, model_command

# reference_model/tests/benchmark/operator_graph.cpp
_WRITER = "operator_graph"
# Every row is timed once. So many of the worst are then timed as often as everything else is.
_TIMED_AGAIN = 30


@dataclass(frozen=True)
class OperatorResult:
    version: str
    operator: str
    types: str
    ours: Time
    arms: Time

    @property
    def speed_up(self) -> float:
        return self.arms.cpu / self.ours.cpu


@dataclass(frozen=True)
class OperatorResults:
    # The worst first.
    timed: list[OperatorResult]
    refused_by_arm: int


def measure(programs: Path, every: int, rounds: int, scratch: Path) -> OperatorResults:
    if not (programs / _WRITER).exists():
        raise BenchmarkError(f"{programs} has no {_WRITER}; scripts/build makes it with the tests")
    listed = subprocess.check_output([programs / _WRITER], text=True).splitlines()
    rows = dict(list(enumerate(listed))[::every])
    print(f"Timing {len(rows)} type rows", file=sys.stderr)

    def time_rows(numbers: Iterable[int], turns: int) -> dict[int, OperatorResult]:
        timed = {n: _time_row(programs, n, rows[n], turns, scratch / "operator") for n in numbers}
        return {number: result for number, result in timed.items() if result}

    results = time_rows(rows, 1)
    settled: set[int] = set()
    while worst := set(sorted(results, key=lambda n: results[n].speed_up)[:_TIMED_AGAIN]) - settled:
        results |= time_rows(worst, rounds)
        settled |= worst
    timed = sorted(results.values(), key=lambda result: result.speed_up)
    return OperatorResults(timed, len(rows) - len(timed))


def _time_row(
    programs: Path, number: int, row: str, rounds: int, folder: Path
) -> OperatorResult | None:
    """Nothing if Arm's model does not run the row."""
    shutil.rmtree(folder, ignore_errors=True)
    Command([programs / _WRITER, str(number), folder]).time()
    desc = folder / "desc.json"
    ours = model_command(programs / "tosa_reference_model", desc, folder / "ours")
    ours, arms = ours.plus("--threads=1"), model_command(arm.MODEL, desc, folder / "arm")
    times = {"ours": ours.time()}
    try:
        times["arm"] = arms.time()
    except BenchmarkError:
        return None
    version, operator, types = row.split(maxsplit=2)
    # Floats may differ within their bounds, to which `scripts/check conformance` holds them.
    if all(name.startswith(("INT", "BOOL")) for name in types.split()):
        check_outputs(folder / "ours", folder / "arm")
    if rounds > 1:
        times = medians({"ours": ours.time, "arm": arms.time}, rounds)
    return OperatorResult(version, operator, types, times["ours"], times["arm"])
