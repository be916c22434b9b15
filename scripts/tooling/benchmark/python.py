"""Times the Python package: a call of `run` on one operator, and a loaded network."""

import functools
import itertools
import sys
from pathlib import Path
from typing import Any

import numpy as np
from tosa_tools import tosa_reference_model as arm_module
from tosa_tools import tosa_serializer as ts

from tooling import package
from tooling.benchmark.measure import BenchmarkError, Time, Timer, medians, time_call

_CALLS = 1000
_SHAPE = [1, 4, 4, 8]


def warm_timer(desc: Path, runs: int) -> Timer:
    _find_package()
    import tosa_assay

    model = tosa_assay.Model(desc, threads=1)
    run = functools.partial(model.run, model.read_inputs())
    # The second run still prepares weights for later ones.
    time_call(run, 3)
    return functools.partial(time_call, run, runs)


def one_operator(rounds: int) -> dict[str, Time]:
    """The call that ExecuTorch makes, on an ADD: "ours" and "arm", each "repeated" and "new"."""
    _find_package()
    from tosa_assay import reference_model

    graphs = [_add_graph(f"sum{number}") for number in range(_CALLS)]
    timers: dict[str, Timer] = {}
    for name, module in {"ours": reference_model, "arm": arm_module}.items():
        timers[f"{name} repeated"] = _call_timer(module, graphs[:1])
        timers[f"{name} new"] = _call_timer(module, graphs)
    return medians(timers, rounds)


def _call_timer(module: Any, graphs: list[bytes]) -> Timer:
    x = np.arange(np.prod(_SHAPE), dtype=np.int32).reshape(_SHAPE)
    turns = itertools.cycle(graphs)

    def call() -> Any:
        return module.run(
            next(turns), [x, x], verbosity="MED", initialize_variable_tensor_from_numpy=True
        )

    if not np.array_equal(call()[0][0], 2 * x):
        raise BenchmarkError(f"{module.__name__} adds wrongly")
    return functools.partial(time_call, call, _CALLS)


@functools.cache
def _find_package() -> None:
    package.build()
    sys.path.append(str(package.FOLDER))


def _add_graph(result: str) -> bytes:
    """Arm's own serializer writes it, so that their module has no other version to warn of."""
    graph = ts.TosaSerializer("")
    block = graph.currRegion.currBasicBlock
    for name in ("a", "b", result):
        block.addTensor(name, _SHAPE, ts.DType.INT32)
    block.addInput("a")
    block.addInput("b")
    block.addOutput(result)
    attribute = ts.TosaSerializerAttribute()
    attribute.AddAttribute()
    graph.addOperator(ts.Op.ADD, ["a", "b"], [result], attribute)
    return bytes(graph.serialize())
