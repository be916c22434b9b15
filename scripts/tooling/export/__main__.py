"""Exports a test network to TOSA, through ExecuTorch, or to ONNX.

It writes OUT_DIR/NAME/{desc.json,model.tosa,input*.npy}, or with --onnx, OUT_DIR/NAME.{onnx,npy}.
The first run installs PyTorch and ExecuTorch, several GB, into a cached virtual environment.
Pretrained weights are loaded by model name; all others come from a fixed seed.
"""

import argparse
from pathlib import Path

from tooling.export.catalogue import NETWORKS, export


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", metavar="NAME", help="such as resnet18_int8 or transformer_fp32")
    parser.add_argument("out_dir", type=Path, metavar="OUT_DIR")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--model", type=Path, metavar="PATH", help="a model to fill expected/ with")
    mode.add_argument("--onnx", action="store_true", help="write ONNX instead of TOSA")
    arguments = parser.parse_args()

    if arguments.name not in NETWORKS:
        parser.error(f"NAME must be one of {', '.join(NETWORKS)}")
    export(arguments.name, arguments.out_dir, arguments.onnx, arguments.model)


if __name__ == "__main__":
    main()
