"""A stand-in for a float accelerator. It runs network.mlir, and dumps tensors as raw fp32.

It adds each dot product as a tree, so its last bits differ from the model's. That is legal.
"""

import argparse
import json
from array import array
from collections.abc import Sequence
from pathlib import Path

DEPTH = 64
FP32_FRACTION_BITS = 23


def read_npy(path: Path) -> Sequence[float]:
    # The header ends with the file's first line break after its 10 fixed bytes.
    data = path.read_bytes()
    return array("f", data[data.index(b"\n", 10) + 1 :])


def truncate(values: Sequence[float], fraction_bits: int) -> Sequence[float]:
    dropped = FP32_FRACTION_BITS - fraction_bits
    words = array("I", array("f", values).tobytes())
    return array("f", array("I", [word >> dropped << dropped for word in words]).tobytes())


def dot(row: Sequence[float], column: Sequence[float]) -> float:
    # Storing a value in such an array rounds it to fp32.
    terms = array("f", [a * b for a, b in zip(row, column, strict=True)])
    while len(terms) > 1:
        terms = array("f", [a + b for a, b in zip(terms[::2], terms[1::2], strict=True)])
    return terms[0]


def matmul(left: Sequence[float], right: Sequence[float], fraction_bits: int) -> list[float]:
    left, right = truncate(left, fraction_bits), truncate(right, fraction_bits)
    width = len(right) // DEPTH
    rows = [left[start : start + DEPTH] for start in range(0, len(left), DEPTH)]
    return [dot(row, right[column::width]) for row in rows for column in range(width)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", type=Path, help="the folder of desc.json")
    parser.add_argument("dump", type=Path, help="the folder to write")
    parser.add_argument("--every-layer", action="store_true", help="dump more than the output")
    parser.add_argument("--bug", action="store_true", help="cut the first layer's factors short")
    arguments = parser.parse_args()

    files = json.loads((arguments.test / "desc.json").read_bytes())["ifm_file"]
    x, w1, w2 = (read_npy(arguments.test / file) for file in files)
    dense1 = matmul(x, w1, 10 if arguments.bug else FP32_FRACTION_BITS)
    relu = [max(value, 0.0) for value in dense1]
    tensors = {"dense2": matmul(relu, w2, FP32_FRACTION_BITS)}
    if arguments.every_layer:
        tensors |= {"dense1": dense1, "relu": relu}

    arguments.dump.mkdir(parents=True, exist_ok=True)
    for name, values in tensors.items():
        (arguments.dump / f"{name}.bin").write_bytes(array("f", values))


if __name__ == "__main__":
    main()
