import graphs
import ml_dtypes
import numpy as np
import pytest

from tosa_assay import Model, block_scaled, compare, diff, reference_model


def identity(type, shape=(2,), **keywords):
    return Model(graphs.unary("IDENTITY", type, shape, **keywords))


@pytest.mark.parametrize(
    ("type", "array"),
    [
        ("BOOL", np.array([True, False])),
        ("INT4", np.int8([-7, 7])),
        ("INT16", np.int16([-32768, 32767])),
        ("INT48", np.int64([-(2**47), 2**47 - 1])),
        ("FP16", np.float16([65504, -0.0])),
        ("BF16", np.array([1.5, np.inf], ml_dtypes.bfloat16)),
        ("FP8E4M3", np.array([448, -0.5], ml_dtypes.float8_e4m3fn)),
        ("FP8E5M2", np.array([57344, -0.5], ml_dtypes.float8_e5m2)),
    ],
)
def test_each_type_keeps_its_dtype_and_bits(type, array):
    model = identity(type)
    output = model(array)
    assert (output.dtype, output.tobytes()) == (array.dtype, array.tobytes())
    assert diff(model, array, output)


@pytest.mark.parametrize(
    ("type", "dtype"),
    [
        ("BF16", ml_dtypes.bfloat16),
        ("FP8E4M3", ml_dtypes.float8_e4m3fn),
        ("FP8E5M2", ml_dtypes.float8_e5m2),
    ],
)
def test_every_bit_pattern_means_what_ml_dtypes_says(type, dtype):
    size = np.dtype(dtype).itemsize
    bits = np.arange(256**size, dtype=f"u{size}")
    model = Model(graphs.unary("CAST", type, bits.shape, "FP32"))
    for given in (bits, bits.view(dtype), bits.view(f"V{size}")):
        np.testing.assert_array_equal(model(given), bits.view(dtype).astype(np.float32))


@pytest.mark.parametrize(
    ("type", "given", "expected"),
    [
        ("INT8", np.int64([-128, 127]), [-128, 127]),
        ("INT8", np.uint8([255, 1]), [-1, 1]),
        ("INT4", np.array([-7, 7], ml_dtypes.int4), [-7, 7]),
        ("INT32", np.array([1, 258], ">i4"), [1, 258]),
        ("INT32", np.arange(4, dtype=np.int32)[::-2], [3, 1]),
        ("INT32", np.frombuffer(b"\0\1\0\0\0\2\0\0\0", np.int32, offset=1), [1, 2]),
        ("INT32", np.int32([[1], [2]]), [1, 2]),
        ("BOOL", np.int32([0, 1]), [False, True]),
        ("FP32", np.float64([0.5, np.nan]), [0.5, np.nan]),
        ("FP32", [0.1, 2], np.float32([0.1, 2])),
        ("BF16", np.int16([3, -2]), [3, -2]),
    ],
)
def test_inputs_are_converted(type, given, expected):
    np.testing.assert_array_equal(identity(type)(given).astype(np.float64), expected)


@pytest.mark.parametrize(
    ("type", "given", "error"),
    [
        ("INT8", np.int32([128, 0]), ValueError),
        ("INT8", [0.5, 0], ValueError),
        ("INT8", np.uint64([2**64 - 1, 0]), ValueError),
        ("INT32", np.float32([np.nan, 0]), ValueError),
        ("INT4", np.int8([8, 0]), ValueError),
        ("INT4", np.int8([-8, 0]), ValueError),
        ("INT48", np.int64([2**47, 0]), ValueError),
        ("BOOL", np.int8([2, 0]), ValueError),
        ("BOOL", np.uint8([2, 0]).view(np.bool_), ValueError),
        ("FP32", np.float64([0.1, 0]), ValueError),
        ("FP32", np.int32([2**24 + 1, 0]), ValueError),
        ("FP16", [1e6, 0], ValueError),
        ("FP32", np.float32([1, 2, 3]), ValueError),
        ("FP32", np.complex64([1, 2]), TypeError),
        ("FP32", ["1", "2"], TypeError),
        ("INT32", [None, 1], TypeError),
        ("INT32", np.ma.array([1, 2], np.int32, mask=[0, 1]), TypeError),
    ],
)
def test_what_would_change_a_value_is_refused(type, given, error):
    with pytest.raises(error):
        identity(type)(given)


def test_the_order_in_memory_does_not_matter_but_the_shape_does():
    x = np.arange(6, dtype=np.int8).reshape(2, 3)
    np.testing.assert_array_equal(identity("INT8", [2, 3])(np.asfortranarray(x)), x)
    with pytest.raises(ValueError, match=r"has shape \(2, 3\)"):
        identity("INT8", [2, 3])(x.T)


def test_a_scalar_has_rank_0():
    np.testing.assert_array_equal(identity("INT32", [])(5), np.int32(5), strict=True)


def test_precise_mode_gives_float64():
    inputs = [np.float32([1] * 3), np.float32([2**-30] * 3)]
    assert Model(graphs.chain("FP32"))(*inputs).tolist() == [0] * 3
    output = Model(graphs.chain("FP32"), precise=True)(*inputs)
    np.testing.assert_array_equal(output, np.float64([2**-30] * 3), strict=True)


def test_int64_of_the_draft():
    x = np.int64([-(2**63), 2**63 - 1])
    np.testing.assert_array_equal(identity("INT64", minor=1)(x), x, strict=True)


SCALED = {"minor": 1, "scale_type": "FP8UE8M0", "block_shape": "BLOCK_SHAPE_32"}


def test_block_scaled_values_are_multiplied_by_their_scales():
    values = np.resize(np.array([-6, 0.5, 1.5], ml_dtypes.float4_e2m1fn), 64)
    x = block_scaled(values, np.array([4, 0.25], ml_dtypes.float8_e8m0fnu))
    output = Model(graphs.unary("CAST", "FP4E2M1", [64], "FP32", **SCALED))(x)
    np.testing.assert_array_equal(output, values.astype(np.float32) * np.repeat([4, 0.25], 32))

    model = identity("FP4E2M1", [64], **SCALED)
    assert model(x).tobytes() == x.tobytes()
    assert diff(model, x, x)
    assert not diff(model, x, block_scaled(values, np.uint8([129, 126])))


def test_a_block_has_one_scale():
    values = np.zeros(32, ml_dtypes.float8_e4m3fn)
    x = block_scaled(values, np.uint8([127]))
    x["scale"][5] = 2
    with pytest.raises(ValueError, match="several scales"):
        identity("FP8E4M3", [32], **SCALED)(x)
    with pytest.raises(ValueError, match="do not suit"):
        block_scaled(values, np.uint8([127, 127]))


@pytest.mark.parametrize("fields", [{}, {"is_unranked": True}])
def test_dynamic_shapes_follow_each_input(fields):
    content = graphs.unary("ABS", "INT32", [] if fields else [-1, 2], minor=1, **fields)
    model = Model(content)
    assert model.inputs[0].shape == (None if fields else (-1, 2))
    for rows in (3, 5):
        x = np.full((rows, 2), -4, np.int32)
        assert model.run(x, keep=True)["y"].tolist() == [[4, 4]] * rows
        assert reference_model.run(content, [x])[0][0].tolist() == [[4, 4]] * rows
        assert diff(model, x, -x)
        assert compare(model, x, reference_model.run)
