"""Altered copies of a network, to make the dumps that `diff` is timed on."""

import copy
import importlib
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np

from tooling import arm

# Positions among the operands of CONV2D.
_BIAS, _INPUT_ZERO_POINT = 2, 3


class EditableNetwork:
    """A graph of one block, as the objects that flatc generates from Arm's schema."""

    def __init__(self, desc_file: Path, scratch: Path) -> None:
        self.schema = _python_schema(scratch)
        self.desc = json.loads(desc_file.read_text())
        self.desc["ifm_file"] = [str(desc_file.parent / name) for name in self.desc["ifm_file"]]
        content = (desc_file.parent / self.desc["tosa_file"]).read_bytes()
        self.graph = self.schema.TosaGraphT.InitFromPackedBuf(content)
        self.block = self.graph.regions[0].blocks[0]

    def save(self, folder: Path) -> Path:
        """Writes the graph and a desc.json, and returns the path of that."""
        folder.mkdir(parents=True)
        builder = flatbuffers.Builder()
        builder.Finish(self.graph.Pack(builder), file_identifier=b"TOSA")
        (folder / "model.tosa").write_bytes(builder.Output())
        (folder / "desc.json").write_text(json.dumps(self.desc | {"tosa_file": "model.tosa"}))
        return folder / "desc.json"

    def plant_faults(self) -> dict[str, str]:
        """Breaks an early, a middle and a late operator. Returns the cause for each origin."""
        convolutions = self._operators(self.schema.Op.CONV2D)
        early, middle, late = (convolutions[len(convolutions) * n // 4] for n in (1, 2, 3))
        self._zero_operand(early, _BIAS)
        self._zero_operand(middle, _INPUT_ZERO_POINT)
        rescale = next(
            o for o in self._operators(self.schema.Op.RESCALE) if late.outputs[0] in o.inputs
        )
        rescale.attribute.roundingMode = self.schema.RoundingMode.DOUBLE_ROUND
        return {
            early.outputs[0].decode(): "bias-dropped",
            middle.outputs[0].decode(): "zero-point-ignored",
            rescale.outputs[0].decode(): "rounding-mode",
        }

    def repeat(self, times: int) -> None:
        """Runs the network that many times over, on the same input and constants."""
        constant = (self.schema.Op.CONST, self.schema.Op.CONST_SHAPE)
        operators = [o for o in self.block.operators if o.op not in constant]
        computed = {name for operator in operators for name in operator.outputs}
        tensors = [tensor for tensor in self.block.tensors if tensor.name in computed]
        outputs = list(self.block.outputs)
        for number in range(1, times):
            names = {name: b"%s_copy%d" % (name, number) for name in computed}
            for tensor in map(copy.copy, tensors):
                tensor.name = names[tensor.name]
                self.block.tensors.append(tensor)
            for operator in map(copy.copy, operators):
                operator.inputs = [names.get(name, name) for name in operator.inputs]
                operator.outputs = [names[name] for name in operator.outputs]
                self.block.operators.append(operator)
            self.block.outputs += [names[name] for name in outputs]
        self.desc["ofm_name"] = [name.decode() for name in self.block.outputs]
        self.desc["ofm_file"] = [f"output-{n}.npy" for n in range(len(self.block.outputs))]

    def _operators(self, op: int) -> list[Any]:
        return [operator for operator in self.block.operators if operator.op == op]

    def _zero_operand(self, operator: Any, position: int) -> None:
        """Gives the operator its own constant, all zeros: others may share the original."""
        original = operator.inputs[position]
        tensor = copy.copy(next(t for t in self.block.tensors if t.name == original))
        producer = copy.copy(next(o for o in self.block.operators if original in o.outputs))
        tensor.name, tensor.data = original + b"_zeroed", np.zeros_like(tensor.data)
        operator.inputs[position] = tensor.name
        producer.outputs = [tensor.name]
        self.block.tensors.append(tensor)
        self.block.operators.insert(0, producer)


def _python_schema(scratch: Path) -> Any:
    folder = scratch / "schema"
    if not folder.exists():
        flags = ["--python", "--gen-object-api", "--gen-onefile", "--no-warnings"]
        subprocess.run([arm.FLATC, *flags, "-o", folder, arm.SCHEMA], check=True)
        sys.path.append(str(folder))
    return importlib.import_module("tosa_generated")
