#!/usr/bin/env python3
"""IREE's CPU compiler behind the reference model's command line, for `tosa_assay compare`.

It needs the packages iree-base-compiler, iree-base-runtime and tosa-tools. Any other flag goes to
iree-compile. The descriptor must list inputs and outputs in the graph's order, as compare does.
"""

import argparse
import json
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np

PROGRAMS = Path(sysconfig.get_path("scripts"))
TRANSLATE = Path(sysconfig.get_path("platlib")) / "tosa_tools/bin/tosa-translate"
CPU_TARGET = [
    "--iree-input-type=tosa",
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--mlir-disable-threading",
]
# IREE reads and writes no .npy file of the types that NumPy lacks, so all tensors go as raw bytes.
NUMPY_TYPES = {
    **{"i1": "?", "i8": "i1", "i16": "<i2", "i32": "<i4", "i64": "<i8"},
    **{"f16": "<f2", "f32": "<f4", "bf16": "V2", "f8E4M3FN": "V1", "f8E5M2": "u1"},
}
REJECTED = 2
SIGNAL_BASE = 128


def call(*command: str | Path) -> None:
    """Ends this program if the command fails, in a way that tells a crash from a refusal."""
    code = subprocess.run(command, check=False).returncode
    if code != 0:
        sys.exit(SIGNAL_BASE - code if code < 0 else REJECTED)


def signature_of(source: Path) -> list[tuple[str, str]]:
    """The dimensions and element type of each input and then each output, such as "2x3x", "f32"."""
    with source.open() as lines:
        line = next(line for line in lines if "func.func @main(" in line)
    tensors = re.findall(r"tensor<((?:\d+x)*)(\w+)>", re.sub(r'"[^"]*"', "", line))
    for _, element in tensors:
        if element not in NUMPY_TYPES:
            print(f"IREE takes and gives no tensors of {element}", file=sys.stderr)
            sys.exit(REJECTED)
    return tensors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--test_desc", type=Path, required=True)
    parser.add_argument("--output_dir", type=Path, required=True)
    arguments, compiler_flags = parser.parse_known_args()
    test = json.loads(arguments.test_desc.read_bytes())
    folder = arguments.test_desc.parent

    with tempfile.TemporaryDirectory(dir=arguments.output_dir) as work:
        source, module = Path(work, "model.mlir"), Path(work, "model.vmfb")
        call(TRANSLATE, "--deserialize", folder / test["tosa_file"], "-o", source)
        call(PROGRAMS / "iree-compile", source, *CPU_TARGET, *compiler_flags, "-o", module)
        tensors = signature_of(source)
        inputs, outputs = tensors[: len(test["ifm_file"])], tensors[len(test["ifm_file"]) :]
        flags = [f"--module={module}", "--device=local-sync", "--function=main"]
        for k, (dims, element) in enumerate(inputs):
            np.load(folder / test["ifm_file"][k]).tofile(f"{work}/input-{k}.bin")
            flags.append(f"--input={dims}{element}=@{work}/input-{k}.bin")
        flags += [f"--output=@{work}/output-{k}.bin" for k in range(len(outputs))]
        call(PROGRAMS / "iree-run-module", *flags)
        for k, (dims, element) in enumerate(outputs):
            values = np.fromfile(f"{work}/output-{k}.bin", NUMPY_TYPES[element])
            with (arguments.output_dir / test["ofm_file"][k]).open("wb") as file:
                np.save(file, values.reshape([int(dim) for dim in dims.split("x")[:-1]]))


if __name__ == "__main__":
    main()
