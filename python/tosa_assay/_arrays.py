"""Between NumPy's arrays and the model's tensors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from tosa_assay import _core
from tosa_assay._dlpack import exportable, import_tensor, is_foreign_tensor
from tosa_assay._types import (
    DTYPES,
    FLOAT_TYPES,
    FOREIGN_TYPES,
    Array,
    DType,
    is_foreign,
    is_raw,
    is_scaled,
    require_in_range,
)

Arrays: TypeAlias = Mapping[str, ArrayLike] | Sequence[ArrayLike] | ArrayLike
"""By name, as a list or tuple by position, or one array alone."""


@dataclass(frozen=True)
class TensorInfo:
    """A tensor as its graph declares it."""

    name: str
    type: str
    """TOSA's name, such as "INT48"."""
    shape: tuple[int, ...] | None
    """A size of -1 is left to the inputs, and with None so is the rank."""

    @property
    def dtype(self) -> DType | None:
        """That of its arrays. None if a broken graph gives it no type."""
        return DTYPES.get(self.type)


def infos_of(declared: "Sequence[_core._Declared]") -> tuple[TensorInfo, ...]:
    return tuple(
        TensorInfo(name, type_name, None if shape is None else tuple(shape))
        for name, type_name, shape in declared
    )


def encode_name(name: str) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f"a tensor's name is a str, not {name!r}")
    return name.encode(errors="surrogateescape")


def to_array(tensor: _core.Tensor) -> Array:
    """Without a copy."""
    # Before Python 3.12, NumPy's stubs list the kinds of buffer by name.
    buffer: Any = tensor
    return exportable(np.ndarray(tensor.shape, DTYPES[tensor.storage], buffer))


def to_tensor(value: ArrayLike, info: TensorInfo) -> _core.Tensor:
    """Borrows the elements if they need no change. No conversion may change a value."""
    array = _with_type(value, info)
    shape = shape_for(array, info.shape)
    if array.shape != shape and _without_ones(array.shape) != _without_ones(shape):
        raise ValueError(f"{info.name!r} has shape {info.shape}, but the array has {array.shape}")
    require_in_range(array, info.name, info.type)
    return _core.Tensor.borrow(info.type, shape, array)


def shape_for(array: Array, declared: Sequence[int] | None) -> tuple[int, ...]:
    """The declared shape, with the array's sizes where that has none."""
    if declared is None:
        return tuple(array.shape)
    if array.ndim != len(declared) or -1 not in declared:
        return tuple(declared)
    pairs = zip(declared, array.shape, strict=True)
    return tuple(given if size == -1 else size for size, given in pairs)


def to_tensors(values: Arrays, infos: Sequence[TensorInfo], role: str) -> list[_core.Tensor]:
    return [to_tensor(*pair) for pair in zip(in_order(values, infos, role), infos, strict=True)]


def in_order(values: Arrays, infos: Sequence[TensorInfo], role: str) -> Sequence[Any]:
    """One value for each of the graph's inputs or outputs, which `role` names."""
    names = [info.name for info in infos]
    if isinstance(values, Mapping):
        if values.keys() != set(names):
            raise ValueError(f"the graph's {role}s are {names}, but {list(values)} were given")
        return [values[name] for name in names]
    listed = values if isinstance(values, list | tuple) else [values]
    if len(listed) != len(names):
        raise ValueError(f"the graph's {role}s are {names}, but {len(listed)} arrays were given")
    return listed


def plain_array(value: ArrayLike) -> Array:
    """Row-major, in this machine's byte order."""
    if type(value) is not np.ndarray:
        if isinstance(value, np.ma.MaskedArray) and value.mask.any():
            raise TypeError("a masked array has elements without a value")
        if is_foreign_tensor(value):
            value = import_tensor(value)
    array = np.asarray(value, order="C")
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def _with_type(value: ArrayLike, info: TensorInfo) -> Array:
    array, dtype = plain_array(value), DTYPES[info.type]
    if array.dtype == dtype:
        return array
    takes_bits = info.type in FOREIGN_TYPES or dtype.kind == "i"
    holds_bits = array.dtype.kind == "u" or is_raw(array.dtype)
    is_array = hasattr(value, "dtype") or is_foreign_tensor(value)
    if is_array and takes_bits and holds_bits and array.itemsize == dtype.itemsize:
        return array.view(dtype)
    if is_scaled(dtype) or not (array.dtype.kind in "biuf" or is_foreign(array.dtype)):
        raise TypeError(f"{info.name!r} is {info.type}, but the array holds {array.dtype}")

    with np.errstate(all="ignore"):
        # A long double holds every value of all these types, so that nothing can wrap back.
        exact = _widened(array)
        converted = (exact.astype(np.float64) if dtype in FLOAT_TYPES else exact).astype(dtype)
        after = _widened(converted)
    is_kept = (after == exact) | (np.isnan(after) & np.isnan(exact))
    # Python's own numbers have no width to keep: 0.1 means the nearest value of the type.
    if not is_array and dtype in FLOAT_TYPES:
        is_kept |= np.isfinite(after) & np.isfinite(exact)
    if not is_kept.all():
        raise ValueError(
            f"{info.name!r} is {info.type}, which cannot hold {array[~is_kept][0]} of the "
            f"{array.dtype} array; convert it with astype() if that is meant"
        )
    return np.asarray(converted)


def _widened(array: Array) -> Array:
    return (array.astype(np.float64) if is_foreign(array.dtype) else array).astype(np.longdouble)


def _without_ones(shape: Sequence[int]) -> list[int]:
    return [size for size in shape if size != 1]
