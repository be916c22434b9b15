"""Finds, unpacks or exports the networks to time."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tooling import environment
from tooling.benchmark.measure import BenchmarkError
from tooling.environment import ROOT

DEFAULT = (
    "resnet18_int8",
    "minilm_int8",
    "mobilenet_v2_int8",
    "mobilenet_v2_fp32",
    "transformer_fp32",
)
FLOATS = ("resnet8_fp32", "mobilenet_v2_fp32", "transformer_fp32")
LANGUAGE = (
    "smollm2_prefill_int8",
    "smollm2_decode_int8",
    "smollm2_prefill_bf16",
    "smollm2_decode_bf16",
)
_WITH_ONNX = ("resnet18_int8", "minilm_int8", "mobilenet_v2_int8", "transformer_fp32")


@dataclass(frozen=True)
class Network:
    name: str
    desc: Path
    # The same network for ONNX Runtime. Its input lies beside it, as .npy.
    onnx: Path | None


def folder_of(given: Path | None, names: list[str]) -> Path:
    """The given folder, or else ../shared/networks, or else one to export the networks to."""
    shared = ROOT.parent / "shared/networks"
    if given or shared.is_dir():
        return (given or shared).resolve()
    exported = environment.cache_folder() / "networks"
    export_missing(names, exported)
    return exported


def find(names: list[str], folder: Path, scratch: Path) -> list[Network]:
    """A network is NAME/desc.json and NAME.onnx at any depth, loose or in .tar.xz archives."""
    for archive in folder.rglob("*.tar.xz"):
        if archive.name.removesuffix(".tar.xz") in names or archive.parent.name == "onnx":
            subprocess.run(["tar", "-xf", archive, "-C", scratch], check=True)

    def first(pattern: str) -> Path | None:
        return next((file for root in (folder, scratch) for file in root.rglob(pattern)), None)

    networks = []
    for name in names:
        desc = first(f"{name}/desc.json")
        if desc is None:
            raise BenchmarkError(f"{folder} has neither {name}/desc.json nor {name}.tar.xz")
        networks.append(Network(name, desc, first(f"{name}.onnx")))
    return networks


def exporter_command(module: str, *arguments: str) -> list[str]:
    """Runs a module beside PyTorch, if it is started in scripts/."""
    python = environment.ensure("export", environment.EXPORTERS) / "bin/python"
    return [str(python), "-m", module, *arguments]


def export_missing(names: list[str], folder: Path) -> None:
    def export(name: str, *flags: str) -> None:
        command = exporter_command("tooling.export", name, str(folder), *flags)
        subprocess.run(command, cwd=ROOT / "scripts", check=True)

    for name in names:
        if not (folder / name / "desc.json").exists():
            print(f"Exporting {name} into {folder}", file=sys.stderr)
            export(name)
        if name in _WITH_ONNX and not (folder / f"{name}.onnx").exists():
            export(name, "--onnx")
