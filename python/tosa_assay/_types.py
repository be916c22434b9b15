"""TOSA's element types as NumPy's."""

from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]

BLOCK_SIZE = 32
_BLOCK_SCALED = "BS32_FP8UE8M0_"

_NUMPY_TYPES: dict[str, Any] = {
    "BOOL": np.bool_,
    "INT4": np.int8,
    "INT8": np.int8,
    "INT16": np.int16,
    "INT32": np.int32,
    "INT48": np.int64,
    "INT64": np.int64,
    "SHAPE": np.int64,
    "UINT8": np.uint8,
    "UINT16": np.uint16,
    "MXINT8": np.int8,
    "FP16": np.float16,
    "FP32": np.float32,
    "FP64": np.float64,
}
FOREIGN_TYPES: dict[str, Any] = {
    "BF16": ml_dtypes.bfloat16,
    "FP8E4M3": ml_dtypes.float8_e4m3fn,
    "FP8E5M2": ml_dtypes.float8_e5m2,
    "FP8UE8M0": ml_dtypes.float8_e8m0fnu,
    "FP6E2M3": ml_dtypes.float6_e2m3fn,
    "FP6E3M2": ml_dtypes.float6_e3m2fn,
    "FP4E2M1": ml_dtypes.float4_e2m1fn,
}
DTYPES: dict[str, DType] = {
    name: np.dtype(kind) for name, kind in (_NUMPY_TYPES | FOREIGN_TYPES).items()
}
FLOAT_TYPES = {DTYPES[name]: name for name in ("FP16", "FP32", "FP64", *FOREIGN_TYPES)}


def scaled_dtype(value: DType, scale: DType = DTYPES["FP8UE8M0"]) -> DType:
    """As in the model, each element of a block-scaled tensor carries its block's scale."""
    return np.dtype([("value", value), ("scale", scale)])


for _name in ("FP8E4M3", "FP8E5M2", "FP6E2M3", "FP6E3M2", "FP4E2M1", "MXINT8"):
    DTYPES[_BLOCK_SCALED + _name] = scaled_dtype(DTYPES[_name])
DTYPES["SCALED_FP64"] = scaled_dtype(DTYPES["FP64"], DTYPES["FP64"])

# Types that have fewer values than their storage: how to read that, and the values' range.
_RANGES: dict[str, tuple[Any, int, int]] = {
    "BOOL": (np.uint8, 0, 1),
    "INT4": (np.int8, -7, 7),
    "INT48": (np.int64, -(2**47), 2**47 - 1),
    "FP4E2M1": (np.uint8, 0, 15),
    "FP6E2M3": (np.uint8, 0, 63),
    "FP6E3M2": (np.uint8, 0, 63),
}


FULL_RANGE_TYPES = {
    name for name, dtype in DTYPES.items() if name not in _RANGES and dtype.names is None
}
"""Those in which every bit pattern is a value."""


def is_scaled(dtype: DType) -> bool:
    return dtype.names == ("value", "scale")


def is_raw(dtype: DType) -> bool:
    """Whether it is NumPy's type of plain bytes. Those of ml_dtypes have the same `kind`."""
    return dtype.type is np.void and dtype.fields is None


def is_foreign(dtype: DType) -> bool:
    return dtype.type.__module__ == "ml_dtypes"


def require_in_range(array: Array, name: str, type_name: str) -> None:
    """Refuses bit patterns that the type lacks, since the kernels count on never meeting them."""
    if type_name in _RANGES and array.size > 0:
        storage, lowest, highest = _RANGES[type_name]
        stored = array.view(storage)
        for extreme in (int(stored.min()), int(stored.max())):
            if not lowest <= extreme <= highest:
                raise ValueError(f"{name!r} is {type_name}, which cannot hold {extreme}")
    elif type_name.startswith(_BLOCK_SCALED):
        values, _ = split_scaled(array.view(DTYPES[type_name]), name)
        require_in_range(values, name, type_name.removeprefix(_BLOCK_SCALED))


def block_scaled(values: Array, scales: Array) -> Array:
    """One array of a block-scaled type, whose elements have the fields "value" and "scale".

    `scales` holds a float8_e8m0fnu, or its bits, for every 32 values along the last axis.
    """
    values, scales = np.asarray(values), np.asarray(scales)
    if scales.dtype != DTYPES["FP8UE8M0"] and scales.dtype not in (np.uint8, np.dtype("V1")):
        raise TypeError(f"scales are float8_e8m0fnu or uint8, not {scales.dtype}")
    if scaled_dtype(values.dtype) not in DTYPES.values():
        raise TypeError(f"no block-scaled type has values of {values.dtype}")
    if scales.ndim == 0 or values.shape != (*scales.shape[:-1], scales.shape[-1] * BLOCK_SIZE):
        raise ValueError(f"scales of shape {scales.shape} do not suit values of {values.shape}")
    joined = np.empty(values.shape, scaled_dtype(values.dtype))
    joined["value"] = values
    joined["scale"] = np.repeat(scales.view(DTYPES["FP8UE8M0"]), BLOCK_SIZE, axis=-1)
    return joined


def split_scaled(array: Array, name: str) -> tuple[Array, Array]:
    """The values, and one scale for each block."""
    if array.ndim == 0 or array.shape[-1] % BLOCK_SIZE != 0:
        raise ValueError(f"the last axis of {name!r} is no multiple of {BLOCK_SIZE}")
    scales = array["scale"][..., ::BLOCK_SIZE]
    if np.repeat(scales, BLOCK_SIZE, axis=-1).tobytes() != array["scale"].tobytes():
        raise ValueError(f"a block of {name!r} has several scales")
    return array["value"], scales
