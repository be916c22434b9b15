"""Times `tosa_assay prove` beside one run of Arm's model."""

import json
from dataclasses import dataclass
from pathlib import Path

from tooling import arm
from tooling.benchmark.measure import Command, Time, medians
from tooling.benchmark.model import model_command
from tooling.benchmark.networks import Network


@dataclass(frozen=True)
class ProveResult:
    network: str
    checks: int
    time: Time
    # Arm's model, running the network on one input.
    arm_time: Time


def measure(network: Network, programs: Path, rounds: int, scratch: Path) -> ProveResult:
    """A network that is not proved exits with another code than 0, and so is an error."""
    ours = Command([programs / "tosa_assay", "prove", network.desc, "--threads=1"])
    report = scratch / "proof.json"
    ours.plus("--json", str(report)).time()
    arms = model_command(arm.MODEL, network.desc, scratch / "outputs")
    times = medians({"ours": ours.time, "arm": arms.time}, rounds)
    checks = len(json.loads(report.read_text())["checks"])
    return ProveResult(network.name, checks, times["ours"], times["arm"])
