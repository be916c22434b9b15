"""The networks by name, and the files that an export leaves."""

import json
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from tooling import arm
from tooling.export.executorch import lower
from tooling.export.language import decode, prefill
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

TOLERANCE_MARGIN = 10
# Of the language model. The time to quantise and lower it grows quickly with its depth.
INT8_LAYERS = 4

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
    "smollm2_prefill_int8": (partial(prefill, torch.float32, INT8_LAYERS), Precision.INT8),
    "smollm2_decode_int8": (partial(decode, torch.float32, INT8_LAYERS), Precision.INT8),
    "smollm2_prefill_bf16": (partial(prefill, torch.bfloat16), Precision.BF16),
    "smollm2_decode_bf16": (partial(decode, torch.bfloat16), Precision.BF16),
}


def load(name: str) -> tuple[Network, Precision]:
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    build, precision = NETWORKS[name]
    return build(), precision


def export(name: str, folder: Path, onnx: bool, model: Path | None) -> None:
    network, precision = load(name)
    folder.mkdir(parents=True, exist_ok=True)
    if onnx:
        if precision not in (Precision.INT8, Precision.FP32) or len(network.samples[0]) > 1:
            raise SystemExit("error: --onnx covers only int8 and fp32 networks with one input")
        write_onnx(network, precision, folder / f"{name}.onnx")
        return
    case = folder / name
    write_case(*lower(network, precision), case)
    if model:
        write_expected(model.resolve(), case)
        if precision is Precision.FP32:
            write_tolerance(network, case / "expected")


def write_case(flatbuffer: bytes, inputs: list[NDArray[Any]], case: Path) -> None:
    from tosa.TosaGraph import TosaGraph

    block = TosaGraph.GetRootAs(flatbuffer).Regions(0).Blocks(0)
    input_files = file_names("input", len(inputs))
    description = {
        "tosa_file": "model.tosa",
        "ifm_name": [block.Inputs(n).decode() for n in range(block.InputsLength())],
        "ifm_file": input_files,
        "ofm_name": [block.Outputs(n).decode() for n in range(block.OutputsLength())],
        "ofm_file": file_names("output", block.OutputsLength()),
    }
    case.mkdir(parents=True, exist_ok=True)
    (case / "model.tosa").write_bytes(flatbuffer)
    for file, values in zip(input_files, inputs, strict=True):
        np.save(case / file, values)
    # This comes last, since it tells the benchmark that the export is complete.
    (case / "desc.json").write_text(json.dumps(description, indent=2) + "\n")


def file_names(stem: str, count: int) -> list[str]:
    return [f"{stem}.npy"] if count == 1 else [f"{stem}-{n}.npy" for n in range(count)]


def write_expected(model: Path, case: Path) -> None:
    expected = case / "expected"
    expected.mkdir(exist_ok=True)
    command = [str(model), f"--test_desc={case / 'desc.json'}", f"--output_dir={expected}"]
    subprocess.run(command, check=True, env=arm.environment())
    (expected / "status").write_text("VALID\n")


def write_tolerance(network: Network, expected: Path) -> None:
    """Allows a multiple of the largest difference between the reference model and PyTorch."""
    from_torch = network.module(*network.samples[0]).numpy()
    error = np.abs(np.load(expected / "output.npy") - from_torch).max()
    (expected / "tolerance").write_text(f"{TOLERANCE_MARGIN * error:.1e}\n")
