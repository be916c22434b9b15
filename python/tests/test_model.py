import itertools
import pickle
import shutil
import tracemalloc

import graphs
import numpy as np
import pytest
from graphs import RESNET, block, graph, node, tensor

from tosa_assay import CannotRun, InvalidGraph, Model, Status, TensorInfo

A, B = np.int32([1, 2, 3]), np.int32([10, 20, 30])


@pytest.mark.parametrize("name", [".", "desc.json", "model.tosa"])
def test_a_network_gives_its_expected_output(name):
    model = Model(RESNET / name)
    result = model.run(model.read_inputs())
    np.testing.assert_array_equal(result[0], np.load(RESNET / "expected/output.npy"), strict=True)


def test_inputs_go_by_position_or_by_name():
    model = Model(graphs.chain())
    assert model.inputs == (TensorInfo("a", "INT32", (3,)), TensorInfo("b", "INT32", (3,)))
    for output in (model(A, B), model(b=B, a=A), model(A, b=B), model.run({"b": B, "a": A})["out"]):
        assert output.tolist() == [10, 20, 30]
    with pytest.raises(TypeError, match="both by position and by name"):
        model(A, a=A)


@pytest.mark.parametrize("inputs", [[A], [A, B, B], {"a": A}, {"a": A, "b": B, "c": B}, A, None])
def test_wrong_inputs_are_refused(inputs):
    with pytest.raises(ValueError, match=r"inputs are \['a', 'b'\]"):
        Model(graphs.chain()).run(inputs)


def test_any_tensor_can_be_kept():
    model = Model(graphs.chain())
    assert model.run([A, B], keep="sum")["sum"].tolist() == [11, 22, 33]
    assert list(model.run([A, B], keep=True).tensors) == ["a", "b", "sum", "out"]
    with pytest.raises(KeyError, match="was not kept"):
        model.run([A, B])["sum"]
    with pytest.raises(KeyError, match="no tensor 'smu'"):
        model.run([A, B], keep=["smu"])


def test_tensors_in_a_loop_are_kept_by_their_paths():
    model = Model(graphs.counting())
    result = model.run([[5], [9]], keep="count.body.2/next")
    assert {name: int(value[0]) for name, value in result.tensors.items()} == {
        "count.body.2/next": 8,
        "count": 9,
    }
    with pytest.raises(KeyError, match="reached no tensor"):
        model.run([[5], [6]], keep="count.body.2/next")


def test_an_overflow_raises_and_is_described():
    model, inputs = Model(graphs.chain()), [[0, 0, 2**31 - 1], [0, 0, 1]]
    with pytest.raises(InvalidGraph, match=r"UNPREDICTABLE\s+add.overflow") as raised:
        model.run(inputs)
    failure = pickle.loads(pickle.dumps(raised.value)).result.diagnostics[0]
    assert (failure.check, failure.node, failure.outputs) == ("REQUIRE", 0, ("sum",))
    assert (failure.element, failure.failing_elements) == ((2,), 1)
    assert model.run(inputs, keep="sum", check=False)["sum"][2] == -(2**31)
    assert model.run([A, B]).diagnostics == ()


def test_a_graph_in_error_loads_and_gives_what_it_can():
    model = Model(graphs.chain(result_shape=[4]))
    assert (model.status, model.diagnostics[0].operator) == (Status.ERROR, "SUB")
    result = model.run([A, B], keep="sum", check=False)
    assert (result.status, list(result.tensors)) == (Status.ERROR, ["sum"])
    with pytest.raises(KeyError, match="has no value"):
        result[0]


@pytest.mark.parametrize("content", [graph(), graph(block([], [], ["lost"], ["lost"]))])
def test_a_broken_structure_is_an_error(content):
    with pytest.raises(InvalidGraph, match="ERROR"):
        Model(content).run([A] * content.count(b'"inputs": ["lost"]'), keep=True)


def test_the_level_and_the_target_are_applied():
    deep = graphs.unary("ABS", "FP32", [1] * 7)
    assert Model(deep).status is Status.UNPREDICTABLE
    assert Model(deep, level="none").status is Status.VALID
    assert Model(deep, level="none", profiles="PRO-INT").status is Status.ERROR


def test_limits_are_no_verdict():
    with pytest.raises(CannotRun, match="limit of 3 iterations"):
        Model(graphs.counting(), max_loop_iterations=3)([0], [9])
    with pytest.raises(CannotRun, match="not enough memory"):
        Model(graphs.chain(), max_memory=4)(A, B)


@pytest.mark.parametrize(
    ("keywords", "error"),
    [
        ({"level": "4K"}, ValueError),
        ({"kernels": None}, ValueError),
        ({"threads": -1}, ValueError),
        ({"threads": 1.5}, TypeError),
        ({"max_memory": 2**64}, ValueError),
        ({"profiles": [1]}, TypeError),
        ({"profiles": "PRO-QUANTUM"}, CannotRun),
        ({"tosa_version": "9"}, CannotRun),
        ({"custom_op_library": "/no/such.so"}, CannotRun),
    ],
)
def test_bad_keywords_raise(keywords, error):
    with pytest.raises(error):
        Model(graphs.chain(), **keywords)


def test_bad_files_raise(tmp_path):
    with pytest.raises(FileNotFoundError):
        Model(tmp_path / "missing.tosa")
    content = (RESNET / "model.tosa").read_bytes()
    for length in (0, 7, 100, len(content) // 2):
        (tmp_path / "cut.tosa").write_bytes(content[:length])
        with pytest.raises(CannotRun, match=r"cut\.tosa: "):
            Model(tmp_path / "cut.tosa")


def test_a_loaded_model_needs_its_file_no_more(tmp_path):
    model = Model(shutil.copy(RESNET / "model.tosa", tmp_path))
    (tmp_path / "model.tosa").write_bytes(b"")
    output = model(np.load(RESNET / "input.npy"))
    np.testing.assert_array_equal(output, np.load(RESNET / "expected/output.npy"))


@pytest.mark.parametrize("size", [4, 1 << 15])
def test_results_share_no_memory(size):
    tensors = [tensor(name, "INT32", [size]) for name in ("x", "same", "twice", "again")]
    tensors.append(tensor("ones", "INT32", [size], np.ones(size, np.int32)))
    nodes = [node("IDENTITY", ["x"], ["same"]), node("ADD", ["x", "x"], ["twice"])]
    nodes.append(node("IDENTITY", ["twice"], ["again"]))
    model = Model(graph(block(tensors, nodes, ["x"], ["same", "twice", "again", "ones"])))
    x = np.full(size, 3, np.int32)
    first = model(x)
    for one, other in itertools.combinations([x, *first], 2):
        assert not np.shares_memory(one, other)
    for output in first:
        output[:] = -1
    second = model(x)
    del model
    assert [set(output.tolist()) for output in second] == [{3}, {6}, {6}, {1}]
    assert all((output == -1).all() for output in first)


def test_numpy_copies_no_input_or_output():
    x = np.ones(1 << 20, np.float32)
    x.flags.writeable = False
    model = Model(graphs.unary("ABS", "FP32", x.shape))
    tracemalloc.start()
    model(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes // 10


def test_the_status_has_the_requires_that_constants_decide():
    tensors = [tensor(name, "INT32", [1]) for name in ("x", "y")]
    tensors.append(tensor("zero", "INT32", [1], np.int32([0])))
    nodes = [node("INTDIV", ["x", "zero"], ["y"])]
    model = Model(graph(block(tensors, nodes, ["x"], ["y"])))
    assert model.status is Status.UNPREDICTABLE
    assert [diagnostic.outputs for diagnostic in model.diagnostics] == [("y",)]


def test_a_result_keeps_the_large_state_that_it_started_from():
    shape = [1 << 17]
    tensors = [tensor(name, "INT8", shape) for name in ("x", "y")]
    tensors.append(tensor("state", "INT8", shape, np.zeros(shape, np.int8), variable=True))
    nodes = [
        node("BITWISE_XOR", ["state", "x"], ["y"]),
        node("IDENTITY", ["y"], ["state"]),
    ]
    model = Model(graph(block(tensors, nodes, ["x"], ["y"])))
    results = [model.run(np.full(shape, bit, np.int8)) for bit in (1, 2, 4)]
    model.variables["state"][:] = 0
    assert set(model.variables["state"]) == {7}
    del model
    results.append(pickle.loads(pickle.dumps(results[2])))
    assert [set(result.variables_before["state"]) for result in results] == [{0}, {1}, {3}, {3}]


def test_variables_carry_over_and_keep_their_own_copy():
    model, x = Model(graphs.remembering()), np.int8([1])
    assert model(x) == 7
    x[0] = 2
    assert (model.variables, model(x)) == ({"state": 1}, 1)
    model.reset({"state": [5]})
    assert model(x) == 5
    model.reset()
    assert model(x) == 7
    with pytest.raises(KeyError, match="no variable 'x'"):
        model.reset({"x": [5]})


def test_a_name_need_not_be_utf8():
    content = (RESNET / "model.tosa").read_bytes()
    model = Model(content.replace(b"tosa_clamp_default_1\0", b"tosa_clamp_default_\xff\0"))
    name = "tosa_clamp_default_\udcff"
    result = model.run(np.load(RESNET / "input.npy"), keep=name)
    assert result[name].shape == model.tensors[name].shape
    assert b"tosa_clamp_default_?" in result._repr_html_().encode()


def test_html_keeps_names_as_text():
    model = Model(graphs.chain().replace(b'"out"', b'"<script>"'))
    for shown in (model, model.run([[2**31 - 1] * 3, B], check=False)):
        assert "&lt;script&gt;" in shown._repr_html_()
        assert "<script>" not in shown._repr_html_()


def test_a_pickled_model_keeps_its_options_and_state():
    model = Model(graphs.remembering(), max_memory=1 << 20)
    model([1])
    copy = pickle.loads(pickle.dumps(model))
    assert [copy([2]).tolist(), copy([3]).tolist(), model([4]).tolist()] == [[1], [2], [1]]
    precise = pickle.loads(pickle.dumps(Model(graphs.unary("ABS", "FP32", [3]), precise=True)))
    assert precise(A).dtype == np.float64
    assert pickle.loads(pickle.dumps(Model(RESNET))).read_inputs()


def test_operators_are_listed():
    loop = Model(graphs.counting()).operators[0]
    assert (loop.op, loop.block, loop.inputs) == ("WHILE_LOOP", "main", ("start", "limit"))
    assert loop.attributes == {"cond_graph": "cond", "body_graph": "body"}
    convolution = next(node for node in Model(RESNET).operators if node.op == "CONV2D")
    assert convolution.attributes["stride"] == [1, 1]


def test_mlir_text_is_a_graph(tmp_path):
    path = tmp_path / "two.mlir"
    path.write_text(
        "func.func @legal(%x: tensor<?xi32>) -> tensor<?xi32> {\n"
        "  %y = tosa.abs %x : (tensor<?xi32>) -> tensor<?xi32>\n"
        "  return %y : tensor<?xi32>\n"
        "}\n"
        "func.func @illegal(%x: tensor<2xi32>) {\n"
        "  %y = tosa.tanh %x : (tensor<2xi32>) -> tensor<2xi32>\n"
        "  return\n"
        "}\n"
    )
    model = Model(path, function="legal")
    assert model(np.array([-3, 4], np.int32)).tolist() == [3, 4]
    assert Model(path, function=2).diagnostics[0].source == f"{path}:6:8"
    with pytest.raises(CannotRun, match="several functions"):
        Model(path.read_bytes())
