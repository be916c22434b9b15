"""Runs the network on the engine with cocotb and Icarus Verilog: python simulate.py FOLDER

The folder gets the test, and two waveforms: sound.vcd, and faulty.vcd with the strobe bug in the
third layer. The testbench checks nothing itself, and knows no tensor's name.
"""

import os
import sys
from pathlib import Path
from typing import Any

import cocotb
import network
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge
from cocotb_tools.runner import get_results, get_runner

WORD_BYTES = 16
# Word addresses. The feature maps take turns in two buffers, and all weights share one.
BUFFERS, WEIGHT_BUFFER = (0x000, 0x040), 0x100
FAULTY_LAYER = 3


async def load(engine: Any, address: int, data: bytes) -> None:
    for word, start in enumerate(range(0, len(data), WORD_BYTES)):
        engine.host_write.value = 1
        engine.host_address.value = address + word
        engine.host_data.value = int.from_bytes(data[start : start + WORD_BYTES], "little")
        await FallingEdge(engine.clk)
    engine.host_write.value = 0


@cocotb.test()
async def run_network(engine: Any) -> None:
    engine.start.value = 0
    engine.host_write.value = 0
    engine.weight_base.value = WEIGHT_BUFFER
    engine.multiplier.value = network.MULTIPLIER
    engine.shift.value = network.SHIFT
    Clock(engine.clk, 10, "ns").start()
    await FallingEdge(engine.clk)
    await load(engine, BUFFERS[0], network.INPUT)
    for layer, weights in enumerate(network.WEIGHTS, 1):
        await load(engine, WEIGHT_BUFFER, weights)
        engine.input_base.value = BUFFERS[(layer - 1) % 2]
        engine.output_base.value = BUFFERS[layer % 2]
        engine.strobe_bug.value = "bug" in cocotb.plusargs and layer == FAULTY_LAYER
        engine.start.value = 1
        await FallingEdge(engine.clk)
        engine.start.value = 0
        await FallingEdge(engine.busy)
        await FallingEdge(engine.clk)


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    network.write_test(folder)
    # The runner turns Icarus's waveforms off, and the last flag wins.
    os.environ["SIM_CMD_SUFFIX"] = "-vcd"
    runner = get_runner("icarus")
    source = Path(__file__).resolve().with_name("engine.sv")
    runner.build(
        sources=[source],
        hdl_toplevel="engine",
        build_dir=folder / "icarus",
        timescale=("1ns", "1ns"),
        always=True,
    )
    for name, flags in {"sound": [], "faulty": ["+bug"]}.items():
        plusargs = [f"+waveform={folder / name}.vcd", *flags]
        _, failures = get_results(runner.test("simulate", "engine", plusargs=plusargs))
        if failures:
            sys.exit(f"error: the {name} simulation failed")


if __name__ == "__main__":
    main()
