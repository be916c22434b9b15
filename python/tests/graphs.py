"""Small graphs for the tests, in the JSON form of a .tosa file."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
RESNET = ROOT / "examples/resnet8"


def tensor(name, type, shape, data=None, **fields):
    if data is not None:
        fields["data"] = list(np.asarray(data).tobytes())
    return {"name": name, "type": type, "shape": list(shape), **fields}


def node(op, inputs, outputs, kind=None, **attribute):
    fields = {"attribute_type": f"{kind}Attribute", "attribute": attribute} if kind else {}
    return {"op": op, "inputs": inputs, "outputs": outputs, **fields}


def block(tensors, nodes, inputs, outputs, name="main"):
    constants = [t["name"] for t in tensors if "data" in t and not t.get("variable")]
    nodes = [node("CONST", [], [constant]) for constant in constants] + nodes
    return {
        "name": name,
        "tensors": tensors,
        "operators": nodes,
        "inputs": inputs,
        "outputs": outputs,
    }


def graph(*blocks, minor=0):
    version = {"_major": 1, "_minor": minor, "_patch": 0, "_draft": minor > 0}
    regions = [{"name": each["name"], "blocks": [each]} for each in blocks]
    return json.dumps({"version": version, "regions": regions}).encode()


def unary(op, type, shape, result_type=None, minor=0, **fields):
    """y = op(x)"""
    tensors = [tensor("x", type, shape, **fields), tensor("y", result_type or type, shape)]
    if not result_type:
        tensors[1] |= fields
    kind = "Cast" if op == "CAST" else None
    return graph(block(tensors, [node(op, ["x"], ["y"], kind)], ["x"], ["y"]), minor=minor)


def chain(type="INT32", shape=(3,), result_shape=None):
    """sum = a + b; out = sum - a"""
    tensors = [tensor(name, type, shape) for name in ("a", "b", "sum")]
    tensors.append(tensor("out", type, result_shape or shape))
    nodes = [node("ADD", ["a", "b"], ["sum"]), node("SUB", ["sum", "a"], ["out"])]
    return graph(block(tensors, nodes, ["a", "b"], ["out"]))


def remembering():
    """Gives the input of the run before, and at first 7."""
    tensors = [tensor("x", "INT8", [1]), tensor("y", "INT8", [1])]
    tensors.append(tensor("state", "INT8", [1], np.int8([7]), variable=True))
    nodes = [node("IDENTITY", ["state"], ["y"]), node("IDENTITY", ["x"], ["state"])]
    return graph(block(tensors, nodes, ["x"], ["y"]))


def counting():
    """Counts from `start` up to `limit` in a loop."""

    def numbers(*names):
        return [tensor(name, "INT32", [1]) for name in names]

    cond = block(
        [*numbers("i", "n"), tensor("go", "BOOL", [1])],
        [node("GREATER", ["n", "i"], ["go"])],
        ["i", "n"],
        ["go"],
        "cond",
    )
    body = block(
        [*numbers("i", "n", "next"), tensor("one", "INT32", [1], np.int32([1]))],
        [node("ADD", ["i", "one"], ["next"])],
        ["i", "n"],
        ["next", "n"],
        "body",
    )
    blocks = {"cond_graph": "cond", "body_graph": "body"}
    loop = node("WHILE_LOOP", ["start", "limit"], ["count", "rest"], "WhileLoop", **blocks)
    main = block(numbers("start", "limit", "count", "rest"), [loop], ["start", "limit"], ["count"])
    return graph(main, cond, body)


def squaring(size):
    """The product of a square fp32 matrix with itself."""
    tensors = [tensor(name, "FP32", [1, size, size]) for name in ("x", "y")]
    tensors.append(tensor("zero", "FP32", [1], np.float32([0])))
    return graph(block(tensors, [node("MATMUL", ["x", "x", "zero", "zero"], ["y"])], ["x"], ["y"]))


def run_python(code):
    """Runs code in an interpreter of its own, which must end well. Returns what it prints."""
    imports = "import os, signal, sys, threading\nimport numpy as np, graphs, tosa_assay\n"
    command = [sys.executable, "-c", imports + textwrap.dedent(code)]
    done = subprocess.run(
        command, cwd=Path(__file__).parent, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
