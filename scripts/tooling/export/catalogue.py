"""The networks by name, and the files that an export leaves."""

import json
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from tooling import arm
from tooling.export.executorch import lower
from tooling.export.network import Network, Precision
from tooling.export.onnx import write_onnx
from tooling.export.torch_networks import (
    minilm,
    mobilenet_v2,
    resnet8,
    resnet18,
    small_cnn,
    transformer,
)

INPUT_FILE = "input.npy"
OUTPUT_FILE = "output.npy"
TOLERANCE_MARGIN = 10

NETWORKS: dict[str, tuple[Callable[[], Network], Precision]] = {
    "resnet8_int8": (resnet8, Precision.INT8),
    "resnet8_fp32": (resnet8, Precision.FP32),
    "resnet18_int8": (resnet18, Precision.INT8),
    "resnet18_fp32": (resnet18, Precision.FP32),
    "mobilenet_v2_int8": (mobilenet_v2, Precision.INT8),
    "mobilenet_v2_fp32": (mobilenet_v2, Precision.FP32),
    "minilm_int8": (minilm, Precision.INT8),
    "minilm_fp32": (minilm, Precision.FP32),
    "transformer_fp32": (transformer, Precision.FP32),
    "cnn_a16w8": (small_cnn, Precision.A16W8),
}


def export(name: str, folder: Path, onnx: bool, model: Path | None) -> None:
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    build, precision = NETWORKS[name]
    network = build()
    folder.mkdir(parents=True, exist_ok=True)
    if onnx:
        if precision is Precision.A16W8:
            raise SystemExit("error: --onnx covers int8 and fp32 only")
        write_onnx(network, precision, folder / f"{name}.onnx")
        return
    case = folder / name
    write_case(*lower(network, precision), case)
    if model:
        write_expected(model.resolve(), case)
        if precision is Precision.FP32:
            write_tolerance(network, case / "expected")


def write_case(flatbuffer: bytes, graph_input: NDArray[Any], case: Path) -> None:
    from tosa.TosaGraph import TosaGraph

    block = TosaGraph.GetRootAs(flatbuffer).Regions(0).Blocks(0)
    description = {
        "tosa_file": "model.tosa",
        "ifm_name": [block.Inputs(0).decode()],
        "ifm_file": [INPUT_FILE],
        "ofm_name": [block.Outputs(0).decode()],
        "ofm_file": [OUTPUT_FILE],
    }
    case.mkdir(parents=True, exist_ok=True)
    (case / "model.tosa").write_bytes(flatbuffer)
    (case / "desc.json").write_text(json.dumps(description, indent=2) + "\n")
    np.save(case / INPUT_FILE, graph_input)


def write_expected(model: Path, case: Path) -> None:
    expected = case / "expected"
    expected.mkdir(exist_ok=True)
    command = [str(model), f"--test_desc={case / 'desc.json'}", f"--output_dir={expected}"]
    subprocess.run(command, check=True, env=arm.environment())
    (expected / "status").write_text("VALID\n")


def write_tolerance(network: Network, expected: Path) -> None:
    """Allows a multiple of the largest difference between the reference model and PyTorch."""
    from_torch = network.module(network.samples[0]).numpy()
    error = np.abs(np.load(expected / OUTPUT_FILE) - from_torch).max()
    (expected / "tolerance").write_text(f"{TOLERANCE_MARGIN * error:.1e}\n")
