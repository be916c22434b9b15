"""Times `tosa_assay diff` on the output alone of a float network, beside one run of our model."""

from dataclasses import dataclass
from pathlib import Path

from tooling import arm
from tooling.benchmark.measure import Command, Time, medians
from tooling.benchmark.model import model_command
from tooling.benchmark.networks import Network


@dataclass(frozen=True)
class FloatResult:
    network: str
    diff_time: Time
    model_time: Time
    diff_memory: float
    model_memory: float


def measure(network: Network, programs: Path, rounds: int, scratch: Path) -> FloatResult:
    """The device is Arm's model, which must match."""
    dump = scratch / f"output-of-{network.name}"
    model_command(arm.MODEL, network.desc, dump).time()
    diff = Command([programs / "tosa_assay", "diff", network.desc, "--dump", dump, "--threads=1"])
    ours = model_command(programs / "tosa_reference_model", network.desc, scratch / "outputs")
    model = ours.plus("--threads=1")
    times = medians({"diff": diff.time, "model": model.time}, rounds)
    return FloatResult(
        network.name, times["diff"], times["model"], diff.peak_memory(), model.peak_memory()
    )
