"""Tensors of PyTorch and other libraries, in and out without a copy."""

from typing import Any

import numpy as np

from tosa_assay import _core
from tosa_assay._types import DTYPES, Array

_CPU = 1
_UNSIGNED = 1
# DLPack's type codes for what NumPy's own DLPack support refuses.
_CODES = {
    DTYPES["BF16"]: 4,
    DTYPES["FP8E4M3"]: 10,
    DTYPES["FP8E5M2"]: 12,
    DTYPES["FP8UE8M0"]: 14,
}
_DTYPES = {(code, 8 * dtype.itemsize): dtype for dtype, code in _CODES.items()}


class DLPackArray(np.ndarray[Any, Any]):
    """An array that `torch.from_dlpack` takes even if it holds bf16 or fp8."""

    def __dlpack__(self, /, **keywords: Any) -> Any:
        if self.dtype not in _CODES:
            return super().__dlpack__(**keywords)
        bits = np.asarray(self).view(f"u{self.itemsize}")
        return _core.with_dlpack_code(bits, _CODES[self.dtype]).__dlpack__(**keywords)


def exportable(array: Array) -> Array:
    return array.view(DLPackArray) if array.dtype in _CODES else array


def is_foreign_tensor(value: Any) -> bool:
    """Whether it is another library's tensor in this machine's memory."""
    is_tensor = not isinstance(value, np.ndarray) and hasattr(value, "__dlpack_device__")
    return is_tensor and value.__dlpack_device__()[0] == _CPU


def import_tensor(value: Any) -> Array:
    # PyTorch refuses to export a tensor whose gradient it tracks.
    if getattr(value, "requires_grad", False):
        value = value.detach()
    dtype = _DTYPES.get(_core.dlpack_type(value))
    if dtype is None:
        return np.from_dlpack(value)
    return np.from_dlpack(_core.with_dlpack_code(value, _UNSIGNED)).view(dtype)
