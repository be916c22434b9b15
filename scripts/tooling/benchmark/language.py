"""Times a language model's prefill and decode step, beside PyTorch and Arm's model."""

import contextlib
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tooling import arm, environment
from tooling.benchmark import networks, python
from tooling.benchmark.measure import BenchmarkError, Time, Timer, medians, time_call
from tooling.benchmark.model import check_outputs, model_command

# It has 14 G products, which take Arm's model too long to repeat.
_TOO_SLOW_FOR_ARM = "smollm2_prefill_bf16"
_WARM_RUNS = {"prefill": 3, "decode": 10}
# Each operator rounds to bf16, where PyTorch keeps fp32 within a softmax or a SiLU. The root mean
# square of the differences may be this share of the logits' standard deviation.
_LOGIT_TOLERANCE = 0.15


@dataclass(frozen=True)
class LanguageResult:
    """The times are "ours", "ours warm" and "torch warm". "arm" may be missing. A decode step also
    has "read": one pass over as many bytes as its graph and inputs take."""

    network: str
    times: dict[str, Time]
    megabytes: float
    memory: float


def measure(programs: Path, rounds: int, scratch: Path) -> list[LanguageResult]:
    folder = environment.cache_folder() / "networks"
    networks.export_missing(list(networks.LANGUAGE), folder)
    return [_measure(folder / name, programs, rounds, scratch / name) for name in networks.LANGUAGE]


def _measure(case: Path, programs: Path, rounds: int, scratch: Path) -> LanguageResult:
    print(f"Timing {case.name}", file=sys.stderr)
    _, step, precision = case.name.split("_")
    desc, runs = case / "desc.json", _WARM_RUNS[step]
    ours = model_command(programs / "tosa_reference_model", desc, scratch / "ours")
    ours = ours.plus("--threads=1")
    memory = ours.peak_memory()
    timers: dict[str, Timer] = {"ours": ours.time}
    # A process with so much memory varies by more than a run takes, so no difference of two serves.
    timers["ours warm"] = python.warm_timer(desc, runs)
    if case.name != _TOO_SLOW_FOR_ARM:
        timers["arm"] = model_command(arm.MODEL, desc, scratch / "arm").time
    size = sum(file.stat().st_size for file in (case / "model.tosa", *case.glob("input*.npy")))
    if step == "decode":
        timers["read"] = _read_timer(size, runs)

    logits = scratch / "logits.npy"
    with _pytorch(case.name, logits, runs) as timers["torch warm"]:
        if precision == "int8":
            timers["arm"]()
            check_outputs(scratch / "ours", scratch / "arm")
        else:
            _check_logits(scratch / "ours", logits)
        return LanguageResult(case.name, medians(timers, rounds), size / 1e6, memory)


def _read_timer(size: int, runs: int) -> Timer:
    """The faster of two vector loops, in which memory sets the pace."""
    halves = np.ones((2, size // 8), np.float32)
    loops = (halves.view(np.int32).max, lambda: halves[0] @ halves[1])
    return lambda: min((time_call(loop, runs) for loop in loops), key=lambda time: time.wall)


@contextlib.contextmanager
def _pytorch(name: str, output: Path, runs: int) -> Iterator[Timer]:
    command = networks.exporter_command("tooling.export.timing", name, str(output))
    pipe, folder = subprocess.PIPE, environment.ROOT / "scripts"
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=folder) as process:

        def answer() -> list[float]:
            assert process.stdout is not None
            if not (line := process.stdout.readline()):
                raise BenchmarkError(f"PyTorch could not run {name}")
            return [float(word) for word in line.split()]

        def timer() -> Time:
            print(runs, file=process.stdin, flush=True)
            return Time(*answer())

        answer()
        yield timer


def _check_logits(our_folder: Path, torch_file: Path) -> None:
    theirs = np.load(torch_file)
    # ExecuTorch puts the outputs in an order of its own. No other has rows as long.
    our_file = max(our_folder.glob("output-*.npy"), key=lambda file: np.load(file).shape[-1])
    # A bf16 is the upper half of an fp32.
    ours = (np.load(our_file).view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    limit = _LOGIT_TOLERANCE * theirs.std()
    if ours.shape != theirs.shape or not np.sqrt(np.mean((ours - theirs) ** 2)) <= limit:
        raise BenchmarkError(f"{our_file} differs from PyTorch's logits")
