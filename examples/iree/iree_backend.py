#!/usr/bin/env python3
"""IREE's CPU compiler behind the reference model's command line, for `tosa_assay compare`.

It needs the packages iree-base-compiler, iree-base-runtime and tosa-tools. Any other flag goes to
iree-compile. The descriptor must list inputs and outputs in the graph's order, as compare does.
"""

import argparse
import json
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

PROGRAMS = Path(sysconfig.get_path("scripts"))
TRANSLATE = Path(sysconfig.get_path("platlib")) / "tosa_tools/bin/tosa-translate"
CPU_TARGET = [
    "--iree-input-type=tosa",
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--mlir-disable-threading",
]
REJECTED = 2
SIGNAL_BASE = 128


def call(*command: str | Path) -> None:
    """Ends this program if the command fails, in a way that tells a crash from a refusal."""
    code = subprocess.run(command, check=False).returncode
    if code != 0:
        sys.exit(SIGNAL_BASE - code if code < 0 else REJECTED)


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
        call(
            PROGRAMS / "iree-run-module",
            f"--module={module}",
            "--device=local-sync",
            "--function=main",
            *(f"--input=@{folder / name}" for name in test["ifm_file"]),
            *(f"--output=@{arguments.output_dir / name}" for name in test["ofm_file"]),
        )


if __name__ == "__main__":
    main()
