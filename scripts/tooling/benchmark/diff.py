"""Times `tosa_assay diff` on full dumps of one network: clean, faulty, and ten times as long."""

import json
from dataclasses import dataclass
from pathlib import Path

from tooling import arm
from tooling.benchmark.graphs import EditableNetwork
from tooling.benchmark.measure import BenchmarkError, Command, Time, medians
from tooling.benchmark.model import model_command
from tooling.benchmark.networks import Network

NETWORK = "resnet18_int8"


@dataclass(frozen=True)
class DiffResult:
    dump: str
    dump_megabytes: float
    time: Time
    memory: float
    # Arm's model, only running the network once.
    arm_time: Time


def measure(network: Network, programs: Path, rounds: int, scratch: Path) -> list[DiffResult]:
    faulty, long = EditableNetwork(network.desc, scratch), EditableNetwork(network.desc, scratch)
    faults = faulty.plant_faults()
    long.repeat(10)
    long_desc = long.save(scratch / "long")
    # For each dump: the graph to judge by, the graph that the "device" runs, and the faults.
    plans = {
        "clean": (network.desc, network.desc, {}),
        "three faults": (network.desc, faulty.save(scratch / "faulty"), faults),
        "clean, ten times as long": (long_desc, long_desc, {}),
    }

    commands, sizes = {}, {}
    for number, (name, (desc, device_desc, expected)) in enumerate(plans.items()):
        dump = scratch / f"dump-{number}"
        dump.mkdir()
        device = model_command(programs / "tosa_reference_model", device_desc, scratch / "outputs")
        device.plus(f"--dump_tensors={dump}").time()
        sizes[name] = sum(file.stat().st_size for file in dump.iterdir()) / 1e6
        words: list[str | Path] = [
            programs / "tosa_assay",
            "diff",
            desc,
            "--dump",
            dump,
            "--threads=1",
        ]
        commands[name] = Command(words, exit_code=1 if expected else 0)
        _check_origins(commands[name], expected, scratch / "findings.json")

    arms = model_command(arm.MODEL, network.desc, scratch / "outputs")
    times = medians({name: c.time for name, c in commands.items()} | {"arm": arms.time}, rounds)
    return [
        DiffResult(name, sizes[name], times[name], command.peak_memory(), times["arm"])
        for name, command in commands.items()
    ]


def _check_origins(diff: Command, expected: dict[str, str], report: Path) -> None:
    diff.plus("--json", str(report)).time()
    origins = json.loads(report.read_text())["origins"]
    found = {origin["tensor"]: origin["cause"] for origin in origins}
    if found != expected:
        raise BenchmarkError(f"diff found {found}, but the planted faults are {expected}")
