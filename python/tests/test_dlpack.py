import ctypes

import graphs
import ml_dtypes
import numpy as np
import pytest

from tosa_assay import Model, diff


class DLTensor(ctypes.Structure):
    """As dlpack.h lays it out."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
    )


def tensor_in(capsule):
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    pointer_of = signature(("PyCapsule_GetPointer", ctypes.pythonapi))
    return DLTensor.from_address(pointer_of(capsule, b"dltensor"))


class Foreign:
    """Another library's tensor, which has nothing but DLPack."""

    def __init__(self, array, code=None):
        self.array, self.code = array, code

    def __dlpack_device__(self):
        return (1, 0)

    def __dlpack__(self, **_):
        capsule = self.array.__dlpack__()
        if self.code is not None:
            tensor_in(capsule).code = self.code
        return capsule


def test_a_strided_bf16_tensor_goes_in():
    model = Model(graphs.unary("ABS", "BF16", [2, 2]))
    # These are -1, 2, -3 and 4, and DLPack's code for bfloat is 4.
    x = Foreign(np.uint16([[0xBF80, 0x4000], [0xC040, 0x4080]]).T, code=4)
    assert model(x).astype(float).tolist() == [[1, 3], [2, 4]]
    assert diff(model, x, model(x))
    assert not diff(model, x, x)


def test_numpys_own_types_go_in():
    assert Model(graphs.unary("ABS", "INT32", [2]))(Foreign(np.int32([-1, 2]))).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("type", "dtype", "code", "bits"),
    [("BF16", ml_dtypes.bfloat16, 4, 16), ("FP8E4M3", ml_dtypes.float8_e4m3fn, 10, 8)],
)
def test_a_result_goes_out_without_a_copy(type, dtype, code, bits):
    output = Model(graphs.unary("IDENTITY", type, [2]))(np.array([1, 2], dtype))
    capsule = output.__dlpack__()
    tensor = tensor_in(capsule)
    assert (tensor.code, tensor.bits, tensor.data) == (code, bits, output.ctypes.data)
