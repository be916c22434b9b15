"""Times `tosa_assay diff` on captures that name no tensor: memory images and waveforms."""

import json
import random
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tooling.benchmark.graphs import EditableNetwork
from tooling.benchmark.measure import BenchmarkError, Command, Time, medians
from tooling.benchmark.networks import Network

NETWORK = "resnet18_int8"
WORD = 16
PORT = "--port=clock=clk,valid=valid,address=address,data=data,strobe=strobe"
VCD_HEADER = """$timescale 1ns $end
$scope module tb $end
$var wire 1 ! clk $end
$var wire 1 " valid $end
$var wire 32 # address [31:0] $end
$var wire 128 $ data [127:0] $end
$var wire 16 % strobe [15:0] $end
$upscope $end
$enddefinitions $end
#0
0!
1"
b1111111111111111 %
"""
# What one write takes in the waveform, about.
VCD_BYTES_PER_WRITE = 184


@dataclass(frozen=True)
class CaptureResult:
    capture: str
    megabytes: float
    layers_found: int
    time: Time
    memory: float
    # `wc -l` on the same file.
    plain_pass: Time


def measure(network: Network, programs: Path, rounds: int, scratch: Path) -> list[CaptureResult]:
    faulty = EditableNetwork(network.desc, scratch)
    faults = faulty.plant_faults()
    right = _layers(network.desc, programs, scratch / "right")
    wrong = _layers(faulty.save(scratch / "faulty-device"), programs, scratch / "wrong")
    # A layer of which no run is right is looked for only at aligned addresses in so large an image.
    aligned = partial(write_image, wrong, 64 << 20, alignment=64)
    plans: list[tuple[str, str, Callable[[Path], None], int]] = [
        ("image", "sram.bin", partial(write_image, right, 64 << 20), 0),
        ("image, aligned, three faults", "sram.bin", aligned, len(faults)),
        ("image, ten times as large", "sram.bin", partial(write_image, right, 640 << 20), 0),
        ("VCD, a tenth as large", "wave.vcd", partial(write_vcd, right, 10**8), 0),
        ("VCD", "wave.vcd", partial(write_vcd, right, 10**9), 0),
        ("VCD, three faults", "wave.vcd", partial(write_vcd, wrong, 10**9), len(faults)),
    ]
    results = []
    for name, file_name, write, origins in plans:
        capture, report = scratch / file_name, scratch / "findings.json"
        write(capture)
        flags = ["--threads=1", "--no-causes", *([PORT] if capture.suffix == ".vcd" else [])]
        words: list[str | Path] = [programs / "tosa_assay", "diff", network.desc, "--dump", capture]
        diff = Command(words, exit_code=1 if origins else 0).plus(*flags)
        diff.plus("--json", str(report)).time()
        findings = json.loads(report.read_text())
        found = len(findings["dumps"][0]["placements"])
        if len(findings["origins"]) != origins or found != len(right):
            raise BenchmarkError(
                f"{name}: diff found {found} of {len(right)} layers, "
                f"and {len(findings['origins'])} of {origins} faults"
            )
        plain = Command([shutil.which("wc") or "wc", "-l", capture])
        times = medians({"diff": diff.time, "plain": plain.time}, min(rounds, 3))
        size = capture.stat().st_size / 1e6
        results.append(
            CaptureResult(name, size, found, times["diff"], diff.peak_memory(), times["plain"])
        )
        capture.unlink()
    return results


def _layers(desc: Path, programs: Path, folder: Path) -> list[bytes]:
    """What a device stores: each int8 result that is no mere step to another with its bytes."""
    assay = programs / "tosa_assay"
    Command([assay, "export", desc, "--out", folder, "--format=raw"]).time()
    report = folder.with_suffix(".json")
    Command([assay, "diff", desc, "--dump", folder, "--json", report]).time()
    tensors = json.loads(report.read_text())["tensors"]
    clamped = {at for t in tensors if t["operator"] in ("CLAMP", "RESHAPE") for at in t["inputs"]}
    stored = [
        (folder / f"{tensor['name']}.bin").read_bytes()
        for at, tensor in enumerate(tensors)
        if tensor["type"] == "INT8" and tensor["inputs"] and at not in clamped
    ]
    return list(dict.fromkeys(stored))


def write_image(layers: list[bytes], size: int, path: Path, alignment: int = 1) -> None:
    """The layers in any order, with random bytes between them."""
    chance = random.Random(1)
    gap = (size - sum(map(len, layers))) // (len(layers) + 1)
    with path.open("wb") as file:
        for layer in chance.sample(layers, len(layers)):
            start = (file.tell() + gap - chance.randrange(WORD)) // alignment * alignment
            file.write(chance.randbytes(start - file.tell()) + layer)
        file.write(chance.randbytes(size - file.tell()))


def write_vcd(layers: list[bytes], size: int, path: Path) -> None:
    """The layers take turns in four buffers. Other traffic between them fills the file."""
    chance = random.Random(1)
    traffic = max(0, size // VCD_BYTES_PER_WRITE * WORD - sum(map(len, layers))) // len(layers)

    def transfers() -> Iterator[tuple[int, bytes]]:
        for number, layer in enumerate(layers):
            yield 0x1000000, chance.randbytes(traffic // WORD * WORD)
            yield 0x100000 * (number % 4), layer

    time = 0
    with path.open("w") as file:
        file.write(VCD_HEADER)
        for address, data in transfers():
            for start in range(0, len(data), WORD):
                word = int.from_bytes(data[start : start + WORD], "little")
                file.write(
                    f"b{address + start:b} #\nb{word:b} $\n#{time + 5}\n1!\n#{time + 10}\n0!\n"
                )
                time += 10
