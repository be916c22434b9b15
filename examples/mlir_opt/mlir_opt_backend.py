#!/usr/bin/env python3
"""A pipeline of mlir-opt behind the reference model's command line, for `compare` and `suite`.

The graph goes through the passes, and our model runs what comes out. So a failure is a pass that
changed the graph's meaning, refused it or crashed. The passes must leave the TOSA dialect.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

REJECTED = 2
SIGNAL_BASE = 128


def call(*command: str | Path) -> None:
    """Ends this program if the command fails, with its exit code or that of its signal."""
    code = subprocess.run(command, check=False).returncode
    if code != 0:
        sys.exit(SIGNAL_BASE - code if code < 0 else code)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--passes", required=True, help="such as '--canonicalize --cse'")
    parser.add_argument("--mlir-opt", default="mlir-opt", help="such as mlir-opt-22")
    parser.add_argument("--tosa-assay", default="tosa_assay", help="if it is not on the PATH")
    parser.add_argument("--test_desc", type=Path, required=True)
    # The rest are for the model: --output_dir, and the flags of a suite's case.
    arguments, model_flags = parser.parse_known_args()
    test = json.loads(arguments.test_desc.read_bytes())
    graph = arguments.test_desc.parent / test["tosa_file"]

    with tempfile.TemporaryDirectory() as work:
        before, after = Path(work, "before.mlir"), Path(work, "after.mlir")
        call(arguments.tosa_assay, "convert", graph, before)
        call(arguments.mlir_opt, before, *shlex.split(arguments.passes), "-o", after)
        run = [f"--test_desc={arguments.test_desc}", f"--tosa_file={after}", *model_flags]
        call(arguments.tosa_assay, "run", *run)


if __name__ == "__main__":
    main()
