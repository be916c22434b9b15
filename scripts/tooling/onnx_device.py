"""ONNX Runtime as a device: it runs a translation of an fp32 TOSA network, and fuses it at will.

Only the operators of the example networks are translated.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from tooling.benchmark.graphs import EditableNetwork

_OPSET, _IR_VERSION = 18, 9
_UNARY = {"EXP": "Exp", "ERF": "Erf", "RECIPROCAL": "Reciprocal"}
_BINARY = {"ADD": "Add", "SUB": "Sub", "MUL": "Mul", "MATMUL": "MatMul", "RESHAPE": "Reshape"}
_REDUCTIONS = {"REDUCE_SUM": "ReduceSum", "REDUCE_MAX": "ReduceMax"}


def run(desc_file: Path, scratch: Path) -> NDArray[Any]:
    """The one output of a test that has one input."""
    network = EditableNetwork(desc_file, scratch)
    (input_name,), (input_file,) = network.desc["ifm_name"], network.desc["ifm_file"]
    value = np.load(input_file)
    translation = _Translation(network)
    graph = helper.make_graph(
        translation.nodes,
        "main",
        [helper.make_tensor_value_info(input_name, TensorProto.FLOAT, value.shape)],
        [helper.make_tensor_value_info(network.desc["ofm_name"][0], TensorProto.FLOAT, None)],
        [numpy_helper.from_array(array, name) for name, array in translation.used_constants()],
    )
    model = helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION
    )
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return np.asarray(session.run(None, {input_name: value})[0])


class _Translation:
    def __init__(self, network: EditableNetwork) -> None:
        schema, block = network.schema, network.block
        self.nodes: list[NodeProto] = []
        self.constants = {s.name.decode(): s.data.view(np.int64) for s in block.shapes}
        for tensor in block.tensors:
            if tensor.type == schema.DType.FP32 and tensor.data is not None and len(tensor.data):
                values = tensor.data.view(np.float32)[: np.prod(tensor.shape)]
                self.constants[tensor.name.decode()] = values.reshape(tensor.shape)
        names = {number: name for name, number in vars(schema.Op).items() if name.isupper()}
        for operator in block.operators:
            if not names[operator.op].startswith("CONST"):
                inputs = [name.decode() for name in operator.inputs]
                self._translate(names[operator.op], inputs, operator.attribute)
                self.nodes[-1].output[0] = operator.outputs[0].decode()

    def used_constants(self) -> list[tuple[str, NDArray[Any]]]:
        used = {name for node in self.nodes for name in node.input}
        return [item for item in self.constants.items() if item[0] in used]

    def _translate(self, op: str, inputs: list[str], at: Any) -> None:
        x = inputs[0]
        if op in _UNARY:
            self._add(_UNARY[op], [x])
        elif op in _BINARY:
            self._add(_BINARY[op], inputs[:2])
        elif op in _REDUCTIONS:
            self._add(_REDUCTIONS[op], [x, self._constant(np.array([at.axis], np.int64))])
        elif op == "RSQRT":
            self._add("Reciprocal", [self._add("Sqrt", [x])])
        elif op == "CLAMP":
            limits = [limit[:4].view(np.float32).reshape(()) for limit in (at.minVal, at.maxVal)]
            self._add("Clip", [x, *map(self._constant, limits)])
        elif op == "TRANSPOSE":
            self._add("Transpose", [x], perm=at.perms.tolist())
        elif op == "SLICE":
            ends = self.constants[inputs[1]] + self.constants[inputs[2]]
            self._add("Slice", [x, inputs[1], self._constant(ends)])
        elif op == "AVG_POOL2D":
            self._windowed("AveragePool", [x], at, kernel_shape=at.kernel.tolist())
        elif op in ("CONV2D", "DEPTHWISE_CONV2D"):
            weights, group = self.constants[inputs[1]], 1
            if op == "DEPTHWISE_CONV2D":
                group = weights.shape[2]
                weights = weights.reshape(*weights.shape[:2], -1, 1).transpose(2, 0, 1, 3)
            operands = [x, self._constant(weights.transpose(0, 3, 1, 2)), inputs[2]]
            self._windowed("Conv", operands, at, dilations=at.dilation.tolist(), group=group)
        else:
            raise NotImplementedError(f"{op} has no translation to ONNX")

    def _windowed(self, op: str, inputs: list[str], at: Any, **attributes: Any) -> None:
        """ONNX puts channels before rows, and lists all pads before the axes first."""
        top, bottom, left, right = at.pad.tolist()
        operands = [self._add("Transpose", inputs[:1], perm=[0, 3, 1, 2]), *inputs[1:]]
        attributes |= {"pads": [top, left, bottom, right], "strides": at.stride.tolist()}
        self._add("Transpose", [self._add(op, operands, **attributes)], perm=[0, 2, 3, 1])

    def _add(self, op: str, inputs: Sequence[str], **attributes: Any) -> str:
        name = f"onnx/result{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], **attributes))
        return name

    def _constant(self, value: NDArray[Any]) -> str:
        name = f"onnx/constant{len(self.constants)}"
        self.constants[name] = value
        return name
