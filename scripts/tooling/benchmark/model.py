"""Times one network on our model, on Arm's and on ONNX Runtime."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from tooling import arm
from tooling.benchmark import python
from tooling.benchmark.measure import (
    BenchmarkError,
    Command,
    Time,
    Timer,
    medians,
    on_one_core,
    time_call,
)
from tooling.benchmark.networks import Network

_WARM_RUNS = 20
# Float sums may be added in another order: the share of the largest output that they may differ by.
_FLOAT_TOLERANCE = 1e-4


@dataclass(frozen=True)
class ModelResult:
    """Times by the names of `_timers`, and peak memory in MB for "ours" and "arm"."""

    network: str
    times: dict[str, Time]
    memory: dict[str, float]


def measure(
    network: Network, programs: Path, parts: set[str], rounds: int, scratch: Path
) -> ModelResult:
    our_folder, arm_folder = scratch / network.name / "ours", scratch / network.name / "arm"
    ours = model_command(programs / "tosa_reference_model", network.desc, our_folder)
    arms = model_command(arm.MODEL, network.desc, arm_folder)

    # These first runs also warm the file cache.
    memory = {"ours": ours.plus("--threads=1").peak_memory(), "arm": arms.peak_memory()}
    is_float = check_outputs(our_folder, arm_folder)
    if "precise" in parts and is_float:
        for command in (ours, arms):
            command.plus("--precise_mode=1").time()
        check_outputs(our_folder, arm_folder)
    else:
        parts = parts - {"precise"}
    return ModelResult(network.name, medians(_timers(network, ours, arms, parts), rounds), memory)


def model_command(model: Path, desc: Path, output_folder: Path) -> Command:
    output_folder.mkdir(parents=True, exist_ok=True)
    return Command([model, f"--test_desc={desc}", f"--output_dir={output_folder}"])


def _timers(network: Network, ours: Command, arms: Command, parts: set[str]) -> dict[str, Timer]:
    one_thread, two_threads = ours.plus("--threads=1"), ours.plus("--threads=2")
    timers: dict[str, Timer] = {"ours": one_thread.time, "arm": arms.time}
    if parts & {"onnx", "threads", "python"}:
        timers["ours warm"] = functools.partial(_warm_run, one_thread)
    if "python" in parts:
        timers["python warm"] = python.warm_timer(network.desc, _WARM_RUNS)
    if "onnx" in parts and network.onnx:
        timers |= _onnx_timers(network.onnx)
    if "precise" in parts:
        timers["ours precise"] = one_thread.plus("--precise_mode=1").time
        timers["arm precise"] = arms.plus("--precise_mode=1").time
    timers = {name: on_one_core(timer) for name, timer in timers.items()}
    if "threads" in parts:
        timers["two threads"] = two_threads.time
        timers["two threads warm"] = functools.partial(_warm_run, two_threads)
    return timers


def _warm_run(command: Command) -> Time:
    """What one more evaluation of the loaded graph adds to the time of the process."""
    # The second run still prepares weights for later ones. And a virtual machine is slow to touch
    # memory that has been idle, so one process goes first, and is not counted.
    _, few, many = (command.plus(f"--repeat={count}").time() for count in (3, 3, 3 + _WARM_RUNS))
    return Time((many.wall - few.wall) / _WARM_RUNS, (many.cpu - few.cpu) / _WARM_RUNS)


def _onnx_timers(file: Path) -> dict[str, Timer]:
    feed = {"input": np.load(file.with_suffix(".npy"))}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    sessions: list[Any] = []

    def create_and_run() -> None:
        sessions.append(onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"]))
        sessions[0].run(None, feed)

    def first_run() -> Time:
        sessions.clear()
        return time_call(create_and_run)

    def warm_run() -> Time:
        # The second run still plans memory. Ours gets as many before it is timed.
        time_call(lambda: sessions[0].run(None, feed), 2)
        return time_call(lambda: sessions[0].run(None, feed), _WARM_RUNS)

    first_run()
    return {"onnx first": first_run, "onnx warm": warm_run}


def check_outputs(our_folder: Path, arm_folder: Path) -> bool:
    """Raises unless the outputs agree. Returns whether any of them is a float."""
    files = sorted(arm_folder.glob("*.npy"))
    if not files:
        raise BenchmarkError(f"Arm's model wrote nothing into {arm_folder}")
    any_float = False
    for file in files:
        ours, arms = np.load(our_folder / file.name), np.load(file)
        agree = (ours.dtype, ours.shape) == (arms.dtype, arms.shape)
        if agree and arms.dtype.kind == "f":
            any_float = True
            limit = _FLOAT_TOLERANCE * np.abs(arms[np.isfinite(arms)]).max(initial=0)
            agree = np.allclose(ours, arms, rtol=0, atol=limit, equal_nan=True)
        elif agree:
            agree = np.array_equal(ours, arms)
        if not agree:
            raise BenchmarkError(f"{our_folder / file.name} differs from the output of Arm's model")
    return any_float
