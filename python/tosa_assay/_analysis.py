"""Finding where a device or a backend departs from the model."""

import math
import os
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from tosa_assay import _core
from tosa_assay._arrays import (
    Arrays,
    encode_name,
    in_order,
    infos_of,
    plain_array,
    to_array,
    to_tensors,
)
from tosa_assay._findings import Findings
from tosa_assay._model import Model, PathLike, Result, Variables, strings, whole_number
from tosa_assay._types import FLOAT_TYPES, Array, is_foreign, is_raw, is_scaled, split_scaled

Source: TypeAlias = Model | PathLike | bytes
Dump: TypeAlias = Arrays | Result | PathLike
Backend: TypeAlias = Callable[[bytes, list[Array]], Any]

_KEPT_LOG = 16 << 10


def diff(
    model: Source,
    inputs: Arrays,
    dump: Dump | Sequence[Dump],
    *,
    variables: Variables | None = None,
    only_dumped: bool = False,
    allow: str | Iterable[str] = (),
    waivers: PathLike | None = None,
    debug_info: PathLike | None = None,
    causes: bool = True,
    reproducers: PathLike | None = None,
    save_errata: PathLike | None = None,
    map: PathLike | None = None,
    save_map: PathLike | None = None,
    trust_flags: bool = False,
    **storage: str | int | bool,
) -> Findings:
    """Finds every operator at which a device's tensors go wrong, and why.

    `dump` is a dict of arrays by tensor name, the outputs by position, or the path of a dump. A
    list of dicts or paths stands for several runs of the device. The keywords are the flags of
    `tosa_assay diff`, and `storage` takes those for the dump's form, such as `layout="nchw"`.

    `variables` is the state before the step. By default it is the one that a `Result` started
    from, and otherwise the graph's first values.
    """
    model = _loaded(model)
    request = _core.DiffRequest()
    _set_judging(request, model, allow, waivers, debug_info, causes, reproducers)
    request.save_errata = save_errata or ""
    request.only_dumped = bool(only_dumped)
    request.trust_flags = bool(trust_flags)
    request.set_map(map or "")
    request.save_map = save_map or ""
    for flag, value in storage.items():
        text = str(value).lower() if isinstance(value, bool) else str(value)
        if not request.set_dump_option(flag, text):
            raise TypeError(f"diff() got an unexpected keyword argument {flag!r}")
    runs = _runs_of(dump)
    for number, run in enumerate(runs, 1):
        _add_dump(request, model, run, "arrays" if len(runs) == 1 else f"arrays {number}")
    if variables is None:
        variables = next((run.variables_before for run in runs if isinstance(run, Result)), None)
    state = _state_for(model, variables)
    return Findings(*_core.diff(request, model._core, _inputs_for(model, inputs), state))


def compare(
    model: Source,
    inputs: Arrays | None = None,
    backend: Backend | None = None,
    *,
    graph: Source | None = None,
    variables: Variables | None = None,
    mode: str = "intermediate",
    runs: int = 1,
    seed: int = 0,
    ranges: Mapping[str, tuple[float, float]] | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    tolerance: str = "spec",
    threshold: float | None = None,
    reference: Backend | None = None,
    allow: str | Iterable[str] = (),
    waivers: PathLike | None = None,
    debug_info: PathLike | None = None,
    causes: bool = True,
    reproducers: PathLike | None = None,
    save_errata: PathLike | None = None,
) -> Findings:
    """Runs a backend on parts of the graph, and finds every operator at which it goes wrong.

    `backend(graph, inputs)` gets the content of a .tosa file and a list of arrays. It returns the
    outputs by position or by name, or `(outputs, status)` as Arm's `run` does. An exception that it
    raises becomes an origin. In place of a backend, `graph` is a second graph that should compute
    the same.

    If `inputs` is None, they are drawn at random. `ranges` gives inputs, by name, their lowest and
    highest value, and `shapes` the shapes that the graph leaves open. The other keywords are the
    flags of `tosa_assay compare`, and `variables` is the state before the step.
    """
    if (backend is None) == (graph is None):
        raise TypeError("compare() takes either a backend or a graph")
    if graph is not None and reference is not None:
        raise TypeError("a reference needs a backend, and not a graph")
    model = _loaded(model)
    request = _core.CompareRequest()
    _set_judging(request, model, allow, waivers, debug_info, causes, reproducers)
    request.save_errata = save_errata or ""
    request.set_mode(mode)
    request.runs = whole_number("runs", runs, 1, 2**31 - 1)
    request.seed = whole_number("seed", seed, 0, 2**64 - 1)
    _set_rule(request, tolerance, threshold)
    tensors = None if inputs is None else _inputs_for(model, inputs)
    for name, (low, high) in (ranges or {}).items():
        request.add_range(encode_name(f"{name}={low}:{high}"))
    for name, shape in (shapes or {}).items():
        request.add_shape(encode_name(f"{name}={','.join(str(size) for size in shape)}"))
    state = _state_for(model, variables)
    if backend is None:
        assert graph is not None
        other = _loaded(graph)
        # This refuses a state that the second graph cannot start from.
        _state_for(other, variables)
        other_name = other.path or Path(os.devnull, "second graph")
        found = _core.compare_graphs(request, model._core, tensors, state, other._core, other_name)
    else:
        trusted = None if reference is None else _Backend(reference)
        found = _core.compare(request, model._core, tensors, state, _Backend(backend), trusted)
    return Findings(*found)


def assert_matches(
    model: Source, inputs: Arrays, actual: Dump | Sequence[Dump] | Backend, **keywords: Any
) -> Findings:
    """Raises an AssertionError that holds the report, unless the verdict is a match.

    `actual` and the keywords go to `diff`, or to `compare` if it is a function. An array whose name
    the graph lacks fails too, so that a misspelling cannot pass.
    """
    __tracebackhide__ = True
    model = _loaded(model)
    if callable(actual):
        findings = compare(model, inputs, actual, **keywords)
    else:
        findings = diff(model, inputs, actual, **keywords)
    if not findings:
        raise AssertionError(str(findings))
    if not callable(actual):
        for run, seen in zip(_runs_of(actual), findings.report["dumps"], strict=True):
            if seen["unmatched_files"] and not _is_path(run):
                raise AssertionError(f"the graph has no tensor for {seen['unmatched_files']}")
    return findings


class _Backend:
    """A user's function, as the extension module calls it."""

    def __init__(self, function: Backend) -> None:
        if not callable(function):
            raise TypeError(f"a backend is a function, not {function!r}")
        self._function = function
        self.name = _printable(getattr(function, "__qualname__", type(function).__name__))

    def __call__(
        self, graph: bytes, inputs: list[_core.Tensor], outputs: "list[_core._Declared]"
    ) -> list[_core.Tensor] | _core.BackendFailure:
        kinds = _core.FailureKind
        try:
            answer = self._function(graph, [to_array(tensor) for tensor in inputs])
        except Exception as error:
            kind = kinds.TIMEOUT if isinstance(error, TimeoutError) else kinds.CRASH
            return _failure(kind, f"the backend raised {error!r}", traceback.format_exc())

        if isinstance(answer, Result):
            answer = (answer.tensors, answer.status)
        if isinstance(answer, tuple) and len(answer) == 2 and _is_status(answer[1]):
            answer, status = answer
            if status.value != 0:
                return _failure(kinds.REJECTED, f"the backend calls the graph {status.name}")
        infos = infos_of(outputs)
        if isinstance(answer, Mapping):
            answer = {info.name: answer[info.name] for info in infos if info.name in answer}
        try:
            return to_tensors(answer, infos, "output")
        except (TypeError, ValueError) as error:
            return _failure(kinds.BAD_OUTPUT, str(error))


def _is_status(value: object) -> bool:
    # Arm's GraphStatus is no enum.Enum.
    return type(value).__name__ in ("GraphStatus", "Status")


def _failure(kind: _core.FailureKind, message: str, log: str = "") -> _core.BackendFailure:
    return _core.BackendFailure(kind, _printable(message), _printable(log[-_KEPT_LOG:]))


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _loaded(model: Source) -> Model:
    return model if isinstance(model, Model) else Model(model)


def _inputs_for(model: Model, inputs: Arrays) -> Sequence[_core.Tensor | None]:
    # Such a graph is in error whatever its inputs are.
    if any(info.dtype is None for info in model.inputs):
        return [None] * len(model.inputs)
    return to_tensors(inputs, model.inputs, "input")


def _state_for(model: Model, variables: Variables | None) -> list[tuple[bytes, _core.Tensor]]:
    state = model._state_of(variables or {})
    return [(encode_name(name), value) for name, value in state.items() if value is not None]


def _set_judging(
    request: _core.Request,
    model: Model,
    allow: str | Iterable[str],
    waivers: PathLike | None,
    debug_info: PathLike | None,
    causes: bool,
    reproducers: PathLike | None,
) -> None:
    # Nothing can lie beside this name, so that no stranger's debug.json is read.
    request.test = model.path or Path(os.devnull, "graph")
    request.limits = strings(allow)
    request.waivers = waivers or ""
    request.errata = model.errata or ""
    request.debug_info = debug_info or ""
    request.find_causes = bool(causes)
    request.reproducers = reproducers or ""


def _set_rule(request: _core.CompareRequest, tolerance: str, threshold: float | None) -> None:
    if tolerance not in ("spec", "bits"):
        raise ValueError(f"tolerance is {tolerance!r}, but can be 'spec' or 'bits'")
    if tolerance == "bits":
        request.use_bit_rule()
    if threshold is None:
        return
    if tolerance == "bits":
        raise ValueError("threshold and tolerance='bits' are two rules: choose one")
    if not 0 <= threshold < math.inf:
        raise ValueError("threshold must be a number from 0 up")
    request.use_threshold(float(threshold))


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _runs_of(dump: Any) -> Sequence[Any]:
    is_list = isinstance(dump, list | tuple) and len(dump) > 0
    is_several = is_list and all(isinstance(run, Mapping | Result) or _is_path(run) for run in dump)
    return list(dump) if is_several else [dump]


def _add_dump(request: _core.DiffRequest, model: Model, run: Any, label: str) -> None:
    if _is_path(run):
        request.add_dump(run)
        return
    arrays = run.tensors if isinstance(run, Result) else run
    if not isinstance(arrays, Mapping):
        names = (info.name for info in model.outputs)
        arrays = dict(zip(names, in_order(arrays, model.outputs, "output"), strict=True))
    if not arrays:
        raise ValueError("the dump is empty")
    request.add_dump(label)
    for name, value in arrays.items():
        _add_array(request, name, value)


def _add_array(request: _core.DiffRequest, name: str, value: ArrayLike) -> None:
    """The array keeps its own type and shape: the dump's options say how those are read."""
    array = plain_array(value)
    dtype = array.dtype
    if is_scaled(dtype):
        values, scales = split_scaled(array, name)
        _add_array(request, name, values)
        _add_array(request, f"{name}_scale", scales)
        return
    # In a dump, an array of a type narrower than a byte would be a packed one.
    if is_foreign(dtype) and (dtype not in FLOAT_TYPES or FLOAT_TYPES[dtype][:3] in ("FP4", "FP6")):
        array = array.astype(np.int8 if "int" in dtype.name else np.float32)
    holds_bits = dtype.kind in "bu" or (is_raw(dtype) and dtype.itemsize in (1, 2, 4, 8))
    if array.dtype in FLOAT_TYPES:
        type_name = FLOAT_TYPES[array.dtype]
    elif holds_bits or array.dtype.kind == "i":
        type_name = f"INT{8 * array.itemsize}"
    else:
        raise TypeError(f"{name!r} holds {dtype}, which no tensor does")
    tensor = _core.Tensor.borrow(type_name, array.shape, array)
    request.add_array(encode_name(name), tensor, holds_bits, dtype.name)
