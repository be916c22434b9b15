import graphs
import ml_dtypes
import numpy as np
import pytest
from graphs import RESNET

from tosa_assay.reference_model import GraphStatus, ThreadingPolicy, run

A, B = np.int32([1, 2, 3]), np.int32([10, 20, 30])


def test_the_call_that_executorch_makes(capfd):
    (output,), status = run(
        (RESNET / "model.tosa").read_bytes(),
        [np.load(RESNET / "input.npy")],
        verbosity="MED",
        initialize_variable_tensor_from_numpy=True,
        debug_mode=None,
    )
    assert (status, status.name, int(status)) == (GraphStatus.TOSA_VALID, "TOSA_VALID", 0)
    np.testing.assert_array_equal(output, np.load(RESNET / "expected/output.npy"), strict=True)
    assert output.flags.writeable
    assert capfd.readouterr() == ("", "")


def test_all_of_arms_keywords_are_taken():
    keywords = {"inst_id": 1, "is_unbuffered": True, "fp_format": "0.3", "verbosity": "low"}
    keywords |= {"tosa_level": "EIGHTK", "threading_policy": ThreadingPolicy.INHERIT}
    assert run(bytearray(graphs.chain()), (A, B), **keywords)[0][0].tolist() == [10, 20, 30]


@pytest.mark.parametrize(
    ("type", "dtype"), [("BF16", ml_dtypes.bfloat16), ("FP8E5M2", ml_dtypes.float8_e5m2)]
)
def test_types_that_numpy_lacks_go_as_bytes(type, dtype):
    x = np.array([1.5, -2], dtype)
    for given in (x, x.view(f"u{x.itemsize}"), x.view(np.uint8)):
        (output,), _ = run(graphs.unary("IDENTITY", type, [2]), [given])
        assert (output.dtype, output.tobytes()) == (np.dtype(f"V{x.itemsize}"), x.tobytes())


def test_only_the_size_of_an_input_counts():
    x = np.asfortranarray(np.arange(250, 256, dtype=np.uint8).reshape(3, 2))
    (output,), _ = run(graphs.unary("IDENTITY", "INT8", [2, 3]), [x])
    assert output.tolist() == [[-6, -5, -4], [-3, -2, -1]]
    (output,), _ = run(graphs.unary("LOGICAL_NOT", "BOOL", [2]), [np.uint8([0, 2])])
    assert output.tolist() == [True, False]


def test_int48_goes_as_int64():
    content = graphs.unary("IDENTITY", "INT48", [1])
    assert run(content, [np.int64([-(2**47)])])[0][0].tolist() == [-(2**47)]
    with pytest.raises(ValueError, match="Invalid inputs"):
        run(content, [np.int64([2**47])])


def test_variables_start_afresh_in_each_call():
    for _ in range(4):
        outputs, _ = run(
            graphs.remembering(), [np.int8([1])], initialize_variable_tensor_from_numpy=True
        )
        assert outputs[0] == 7


def test_a_failed_require_gives_outputs_and_its_reason(capsys):
    (output,), status = run(graphs.chain(), [np.int32([2**31 - 1] * 3), B])
    assert (status, output.tolist()) == (GraphStatus.TOSA_UNPREDICTABLE, [10, 20, 30])
    assert "add.overflow" in capsys.readouterr().err


def test_the_level_is_none_by_default():
    content, x = graphs.unary("ABS", "INT32", [1] * 7), [np.int32([1])]
    assert run(content, x)[1] == GraphStatus.TOSA_VALID
    assert run(content, x, tosa_level="EIGHTK")[1] == GraphStatus.TOSA_UNPREDICTABLE


@pytest.mark.parametrize(
    "content",
    [b"", "text", (RESNET / "model.tosa").read_bytes()[:999], graphs.chain(result_shape=[4])],
    ids=["empty", "text", "cut", "illegal"],
)
def test_a_bad_graph_raises_and_is_explained(content, capsys):
    with pytest.raises(ValueError, match=r"^Invalid TOSA graph"):
        run(content, [A, B])
    assert capsys.readouterr().err


@pytest.mark.parametrize(
    ("inputs", "keywords", "error"),
    [
        ([A], {}, ValueError),
        ([A, B[:2]], {}, ValueError),
        ([A, np.int64(B)], {}, ValueError),
        ([A, [1, 2, 3]], {}, TypeError),
        ([A, np.array([None])], {}, TypeError),
        (None, {}, TypeError),
        ([A, B], {"tosa_level": "8k"}, ValueError),
        ([A, B], {"verbosity": "LOUD"}, ValueError),
        ([A, B], {"debug_mode": "EVERYTHING"}, ValueError),
        ([A, B], {"dump_intermediates": 1, "fp_format": "%n"}, ValueError),
        ([A, B], {"debug_filename": "/no/such/log"}, FileNotFoundError),
        ([A, B], {"precise_mode": "yes"}, TypeError),
    ],
)
def test_bad_arguments_raise(inputs, keywords, error):
    with pytest.raises(error):
        run(graphs.chain(), inputs, **keywords)


def test_precise_mode_gives_float64():
    outputs, _ = run(graphs.chain("FP32"), [np.float32(A), np.float32(B) * 2**-40], precise_mode=1)
    np.testing.assert_array_equal(outputs[0], B * 2.0**-40, strict=True)


def test_logs_go_to_standard_error_or_a_file(tmp_path, capfd):
    run(graphs.chain(), [A, B], debug_mode="ALL")
    assert "Node type: SUB" in capfd.readouterr().err
    run(graphs.chain(), [A, B], dump_intermediates=1, debug_filename=str(tmp_path / "log"))
    assert "[ 11  22  33 ]" in (tmp_path / "log").read_text()
    assert capfd.readouterr().err == ""


def test_install_answers_both_of_arms_imports():
    code = """
        tosa_assay.reference_model.install()
        import tosa_reference_model
        from tosa_reference_model.tosa_reference_model import run
        print(tosa_reference_model.run is run is tosa_assay.reference_model.run)
    """
    assert graphs.run_python(code) == "True"


def test_the_pytest_option_switches_and_counts(tmp_path):
    (tmp_path / "conftest.py").write_text("import tosa_reference_model")
    (tmp_path / "test_some.py").write_text(
        "import numpy, tosa_reference_model\n"
        "def test_idle(): pass\n"
        "def test_busy():\n"
        "    for _ in range(2):\n"
        f"        tosa_reference_model.run({graphs.chain()!r}, [numpy.int32([1, 2, 3])] * 2)\n"
    )
    code = f"""
        import pytest
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        sys.exit(pytest.main(["-p", "tosa_assay.pytest_plugin", "--tosa-assay", {str(tmp_path)!r}]))
    """
    assert "tosa-assay: 2 calls from 1 tests" in graphs.run_python(code)


def test_the_pytest_option_fails_if_no_call_arrives(tmp_path):
    (tmp_path / "test_some.py").write_text("def test_idle(): pass\n")
    code = f"""
        import pytest
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        status = pytest.main(["-p", "tosa_assay.pytest_plugin", "--tosa-assay", {str(tmp_path)!r}])
        print("status", int(status))
    """
    assert graphs.run_python(code).endswith("status 1")
