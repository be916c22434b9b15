"""The network that the engine runs: four convolutions with random weights, as a TOSA test."""

import json
import random
import struct
from pathlib import Path
from typing import Any

SIDE, CHANNELS, LAYERS = 8, 16, 4
# A sum of 144 products comes back to about the range of int8.
MULTIPLIER, SHIFT = 1_500_000_000, 40

_random = random.Random(1)
INPUT = _random.randbytes(SIDE * SIDE * CHANNELS)
WEIGHTS = [_random.randbytes(CHANNELS * 3 * 3 * CHANNELS) for _ in range(LAYERS)]


def graph() -> dict[str, Any]:
    """The graph in the JSON form of a .tosa file."""
    shape = [1, SIDE, SIDE, CHANNELS]
    tensors: list[dict[str, Any]] = [{"name": "input", "type": "INT8", "shape": shape}]
    operators: list[dict[str, Any]] = []

    def constant(name: str, kind: str, dims: list[int], data: bytes) -> str:
        tensors.append({"name": name, "type": kind, "shape": dims, "data": list(data)})
        operators.append({"op": "CONST", "outputs": [name]})
        return name

    def operator(op: str, inputs: list[str], name: str, kind: str, **attributes: object) -> str:
        tensors.append({"name": name, "type": kind, "shape": shape})
        form = {"attribute_type": f"{op.capitalize()}Attribute", "attribute": attributes}
        operators.append({"op": op, **form, "inputs": inputs, "outputs": [name]})
        return name

    zero8, zero32 = (
        constant("zero8", "INT8", [1], bytes(1)),
        constant("zero32", "INT32", [1], bytes(4)),
    )
    multiplier = constant("multiplier", "INT32", [1], struct.pack("<i", MULTIPLIER))
    shift = constant("shift", "INT8", [1], bytes([SHIFT]))
    last = "input"
    for number, data in enumerate(WEIGHTS, 1):
        weights = constant(f"weights{number}", "INT8", [CHANNELS, 3, 3, CHANNELS], data)
        window = {"pad": [1, 1, 1, 1], "stride": [1, 1], "dilation": [1, 1]}
        operands = [last, weights, zero32, zero8, zero8]
        sums = operator("CONV2D", operands, f"sums{number}", "INT32", acc_type="INT32", **window)
        operands = [sums, multiplier, shift, zero32, zero8]
        last = operator(
            "RESCALE",
            operands,
            f"layer{number}",
            "INT8",
            scale32=True,
            rounding_mode="SINGLE_ROUND",
        )
    block = {"name": "main", "tensors": tensors, "operators": operators}
    return {
        "version": {"_major": 1, "_minor": 0, "_patch": 0, "_draft": False},
        "regions": [{"name": "main", "blocks": [block | {"inputs": ["input"], "outputs": [last]}]}],
    }


def write_test(folder: Path) -> None:
    """Writes desc.json, the graph and its input."""
    header = f"{{'descr': '|i1', 'fortran_order': False, 'shape': (1, {SIDE}, {SIDE}, {CHANNELS})}}"
    descriptor = {
        "tosa_file": "model.json",
        "ifm_name": ["input"],
        "ifm_file": ["input.npy"],
        "ofm_name": [f"layer{LAYERS}"],
        "ofm_file": ["output.npy"],
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.json").write_text(json.dumps(graph()))
    (folder / "desc.json").write_text(json.dumps(descriptor, indent=2) + "\n")
    (folder / "input.npy").write_bytes(b"\x93NUMPY\1\0\x76\0" + f"{header:117}\n".encode() + INPUT)
