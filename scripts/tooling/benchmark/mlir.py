"""Times the loading of MLIR text with large weights, beside Arm's tosa-translate."""

import random
from dataclasses import dataclass
from pathlib import Path

from tooling import arm
from tooling.benchmark.measure import Command, Time, medians

LAYERS = 125
LAYER_BYTES = 4_000_000
TYPE = f"tensor<{LAYER_BYTES // 4}xi32>"


@dataclass(frozen=True)
class MlirResult:
    form: str
    ours: Time
    arms: Time
    our_memory: float
    arms_memory: float


def write_program(path: Path, uses_blobs: bool) -> None:
    """A chain of operators, each with weights of its own: in its line, or at the file's end."""
    digits = random.Random(0).randbytes(LAYER_BYTES).hex()

    def weights(layer: int) -> str:
        return f"{layer:08x}{digits[8:]}"

    with path.open("w") as file:
        file.write(f"func.func @main(%x0: {TYPE}) -> {TYPE} {{\n")
        for i in range(LAYERS):
            values = f"dense_resource<w{i}>" if uses_blobs else f'dense<"0x{weights(i)}">'
            file.write(f'%w{i} = "tosa.const"() <{{values = {values} : {TYPE}}}> : () -> {TYPE}\n')
            file.write(f"%x{i + 1} = tosa.bitwise_xor %x{i}, %w{i} : ({TYPE}, {TYPE}) -> {TYPE}\n")
        file.write(f"return %x{LAYERS} : {TYPE}\n}}\n")
        if uses_blobs:
            file.write("{-# dialect_resources: { builtin: {\n")
            for i in range(LAYERS):
                file.write(f'{"," if i else ""}w{i}: "0x04000000{weights(i)}"\n')
            file.write("} } #-}\n")


def measure(programs: Path, rounds: int, scratch: Path) -> list[MlirResult]:
    text = scratch / "weights.mlir"
    ours = Command([programs / "tosa_assay", "inspect", text])
    arms = Command([arm.TRANSLATE, "--serialize", text, "-o", scratch / "weights.tosa"])
    results = []
    for form in ("dense", "dense_resource"):
        write_program(text, uses_blobs=form == "dense_resource")
        times = medians({"ours": ours.time, "arms": arms.time}, rounds)
        memory = ours.peak_memory(), arms.peak_memory()
        results.append(MlirResult(form, times["ours"], times["arms"], *memory))
    return results
