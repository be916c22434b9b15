"""Times a network in PyTorch on one thread, for a benchmark that runs in another environment.

Usage: python -m tooling.export.timing NAME FILE.npy

It saves the first output there, and prints an empty line. Each line of its input is then a number
of runs, which it answers with the mean wall and CPU time of one, in milliseconds.
"""

import sys

import numpy as np
import torch

from tooling.benchmark.measure import time_call
from tooling.export.catalogue import load


def main() -> None:
    name, file = sys.argv[1:]
    network, precision = load(name)
    module, inputs = network.module, network.samples[0]
    if precision.is_quantised:
        # PyTorch only simulates the graph that ExecuTorch quantises. This has real int8 products.
        module = torch.ao.quantization.quantize_dynamic(module, {torch.nn.Linear}, torch.qint8)
    with torch.inference_mode():
        np.save(file, module(*inputs)[0].float().numpy())
        time_call(lambda: module(*inputs), 2)
        print(flush=True)
        for line in sys.stdin:
            time = time_call(lambda: module(*inputs), int(line))
            print(time.wall, time.cpu, flush=True)


if __name__ == "__main__":
    main()
