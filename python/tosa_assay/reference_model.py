"""The interface of Arm's Python module `tosa_reference_model`."""

import contextlib
import enum
import functools
import json
import math
import operator
import os
import re
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from tosa_assay import _core
from tosa_assay._arrays import plain_array, shape_for
from tosa_assay._types import DTYPES, FOREIGN_TYPES, FULL_RANGE_TYPES, Array, require_in_range

__all__ = ["GraphStatus", "ThreadingPolicy", "install", "run"]


class GraphStatus(enum.Enum):
    TOSA_VALID = 0
    TOSA_UNPREDICTABLE = 1
    TOSA_ERROR = 2

    def __index__(self) -> int:
        return self.value


class ThreadingPolicy(enum.Enum):
    AUTOMATIC = 0
    INHERIT = 1


_STATUSES = tuple(GraphStatus)
_VERBOSITIES = ("NONE", "INFO", "IFACE", "LOW", "MED", "HIGH")
_DEBUG_MODES = ("CONFIG", "GT", "OP", "ALL")
_STDERR = 2
# Arm's module returns what NumPy has no type for as plain bytes.
_OUTPUT_DTYPES = DTYPES | {name: np.dtype(f"V{DTYPES[name].itemsize}") for name in FOREIGN_TYPES}


def install() -> None:
    """Makes `import tosa_reference_model` give this module, which switches ExecuTorch over."""
    this = sys.modules[__name__]
    # Arm's package holds a module of its own name, which some callers import.
    vars(this)["tosa_reference_model"] = this
    sys.modules["tosa_reference_model"] = this
    sys.modules["tosa_reference_model.tosa_reference_model"] = this


def run(
    tosa_binary: bytes | bytearray | memoryview | str,
    inputs: Sequence[Array],
    *,
    inst_id: int = 0,
    debug_filename: str | None = None,
    is_unbuffered: bool = False,
    debug_mode: str | None = None,
    verbosity: str = "NONE",
    dump_intermediates: int = 0,
    initialize_variable_tensor_from_numpy: int = 0,
    fp_format: str = "0.5",
    precise_mode: int = 0,
    bounds_mode: bool = False,
    tosa_level: str = "NONE",
    threading_policy: ThreadingPolicy = ThreadingPolicy.AUTOMATIC,
) -> tuple[list[Array], GraphStatus]:
    """Evaluates the content of a .tosa file, and returns its outputs and its status.

    Inputs go by position, and are taken as raw bytes: only their size is checked. A graph that is
    unreadable or illegal whatever its inputs raises a ValueError, and so do wrong inputs. The
    reasons for any status but TOSA_VALID are printed on standard error.

    `inst_id`, `is_unbuffered`, `verbosity`, `initialize_variable_tensor_from_numpy` and
    `threading_policy` have no effect.
    """
    options = _options(tosa_level, operator.index(precise_mode) != 0, bool(bounds_mode))
    if verbosity not in _VERBOSITIES and str(verbosity).upper() not in _VERBOSITIES:
        raise ValueError(f"verbosity must be one of {', '.join(_VERBOSITIES)}")
    model = _load(tosa_binary, options)
    static_failures = model.diagnostics()
    if static_failures is not None:
        _refuse_if_illegal(*static_failures[1:])
    tensors = _raw_inputs(inputs, model.inputs())

    try:
        if debug_mode or dump_intermediates or debug_filename:
            logging = (debug_filename, debug_mode, bool(dump_intermediates), fp_format)
            failures, outputs, _ = _run_with_log(model, tensors, *logging)
        else:
            failures, outputs, _ = model.run(tensors, ())
    except _core.CannotRun as error:
        if static_failures is None:
            raise ValueError(str(error)) from None
        failures, outputs = static_failures, []
    if failures is None:
        return [_raw_output(output) for output in outputs], GraphStatus.TOSA_VALID

    status = _STATUSES[failures[0]]
    _explain(f"{failures[2]}Graph result: {status.name.removeprefix('TOSA_')}.")
    # As the outputs go by position, there are all or none.
    return [_raw_output(output) for output in outputs] if all(outputs) else [], status


@functools.cache
def _options(level: str, is_precise: bool, is_bounds: bool) -> _core.Options:
    if level not in _core.Level.__members__:
        raise ValueError("tosa_level must be NONE or EIGHTK")
    options = _core.Options()
    options.level = _core.Level[level]
    if is_precise or is_bounds:
        options.mode = _core.Mode.BOUNDS if is_bounds else _core.Mode.PRECISE
    return options


def _load(content: bytes | bytearray | memoryview | str, options: _core.Options) -> _core.Model:
    if not isinstance(content, bytes):
        content = content.encode() if isinstance(content, str) else bytes(memoryview(content))
    try:
        return _core.Model(content, options, "")
    except _core.CannotRun as error:
        _explain(str(error))
        raise ValueError(f"Invalid TOSA graph: {error}") from None


def _refuse_if_illegal(report: str, text: str) -> None:
    for diagnostic in json.loads(report):
        if diagnostic["status"] == "ERROR":
            _explain(text.rstrip())
            raise ValueError(f"Invalid TOSA graph: {diagnostic['rule']}: {diagnostic['message']}")


def _raw_inputs(arrays: Sequence[Array], declared: "list[_core._Declared]") -> list[_core.Tensor]:
    try:
        if len(arrays) != len(declared):
            raise ValueError(f"The graph has {len(declared)}, but {len(arrays)} were given")
        return [_raw_input(array, *each) for array, each in zip(arrays, declared, strict=True)]
    except ValueError as error:
        raise ValueError(f"Invalid inputs. {error}") from None


def _raw_input(array: Any, name: str, type_name: str, declared: list[int] | None) -> _core.Tensor:
    is_ready = type(array) is np.ndarray and array.dtype is DTYPES[type_name]
    if is_ready and type_name in FULL_RANGE_TYPES and [*array.shape] == declared:
        return _core.Tensor.borrow(type_name, array.shape, np.ascontiguousarray(array))
    if not isinstance(array, np.ndarray | np.generic) or array.dtype.hasobject:
        raise TypeError(f"inputs are NumPy arrays of numbers, and {name!r} is given none")
    array, dtype = plain_array(array), DTYPES[type_name]
    shape = shape_for(array, declared)
    if array.nbytes != (size := math.prod(shape) * dtype.itemsize):
        raise ValueError(f"{name!r} is {type_name} {shape}, of {size} bytes, not {array.nbytes}")
    if type_name == "BOOL":
        array = array.reshape(-1).view(np.uint8) != 0
    elif array.dtype != dtype or array.shape != shape:
        array = array.reshape(-1).view(np.uint8).view(dtype).reshape(shape)
    require_in_range(array, name, type_name)
    return _core.Tensor.borrow(type_name, shape, array)


def _raw_output(tensor: _core.Tensor) -> Array:
    # Before Python 3.12, NumPy's stubs list the kinds of buffer by name.
    buffer: Any = tensor
    # A copy, so that the model's memory is freed with this call.
    return np.ndarray(tensor.shape, _OUTPUT_DTYPES[tensor.storage], buffer).copy()


def _run_with_log(
    model: _core.Model,
    inputs: list[_core.Tensor],
    file: str | None,
    debug_mode: str | None,
    with_values: bool,
    fp_format: str,
) -> "_core._Outcome":
    modes = set(re.split(r"[\s,]+", debug_mode.upper())) if debug_mode else set()
    if not modes <= set(_DEBUG_MODES):
        raise ValueError(f"debug_mode must be one of {', '.join(_DEBUG_MODES)}")
    with contextlib.ExitStack() as stack:
        log = _STDERR
        if file:
            _core.claim_log(file)
            log = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
            stack.callback(os.close, log)
        if with_values or modes - {"CONFIG"}:
            return model.run_with_log(inputs, log, with_values, fp_format)
        return model.run(inputs, ())


def _explain(text: str) -> None:
    if sys.stderr is not None:
        print(text, file=sys.stderr, flush=True)
