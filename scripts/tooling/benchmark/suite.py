"""Times `tosa_assay suite` on a corpus, beside Arm's runner with Arm's model."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from tooling import arm
from tooling.benchmark.measure import BenchmarkError, Command, Time, medians

# Arm's runner takes minutes.
_MOST_ROUNDS = 3


@dataclass(frozen=True)
class SuiteResult:
    cases: int
    jobs: int
    # By what judges the values.
    ours: dict[str, Time]
    arm: Time


def measure(corpus: Path, every: int, programs: Path, rounds: int, scratch: Path) -> SuiteResult:
    """The corpus is a folder or a .tar.xz, of whose cases one in `every` is taken."""
    whole, bare, arms = (scratch / name for name in ("corpus", "bare-corpus", "arms-corpus"))
    cases = _copy_sample(corpus, every, whole)
    # Arm's runner does not read expected/. Without those values we too must compute references.
    shutil.copytree(whole, bare)
    for case in cases:
        for file in list((bare / case / "expected").rglob("*.npy")):
            file.unlink()
    jobs = len(os.sched_getaffinity(0))

    def ours(folder: Path) -> Command:
        flags = [f"--jobs={jobs}", "--threads=1", "--restart", f"--journal={scratch / 'journal'}"]
        library = f"--generator-library={arm.GENERATE_LIBRARY}"
        return Command([programs / "tosa_assay", "suite", folder, *flags, library])

    def time_arm() -> Time:
        # It leaves generated inputs and results in the cases' folders.
        shutil.rmtree(arms, ignore_errors=True)
        shutil.copytree(bare, arms)
        listing, report = scratch / "cases.txt", scratch / "result.xml"
        listing.write_text("".join(f"{arms / case}\n" for case in cases))
        time = Command([*arm.runner_command(arm.MODEL, listing, report), f"--jobs={jobs}"]).time()
        if (ran := len(ElementTree.parse(report).findall(".//testcase"))) < len(cases):
            raise BenchmarkError(f"Arm's runner reports {ran} of {len(cases)} cases")
        return time

    timers = {"The stored results": ours(whole).time, "meta.compliance": ours(bare).time}
    times = medians(timers | {"arm": time_arm}, min(rounds, _MOST_ROUNDS))
    return SuiteResult(len(cases), jobs, {name: times[name] for name in timers}, times["arm"])


def _copy_sample(corpus: Path, every: int, target: Path) -> list[Path]:
    if corpus.is_dir():
        shutil.copytree(corpus, target, copy_function=shutil.copyfile)
    else:
        target.mkdir()
        subprocess.run(["tar", "-xf", corpus, "-C", target], check=True)
    cases = sorted(file.parent.relative_to(target) for file in target.rglob("desc.json"))
    for position, case in enumerate(cases):
        if position % every != 0:
            shutil.rmtree(target / case)
    return cases[::every]
