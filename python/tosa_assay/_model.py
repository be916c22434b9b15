"""Loading a graph once, and running it many times."""

import contextlib
import enum
import functools
import json
import operator
import os
import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from tosa_assay import _core, _html
from tosa_assay._arrays import (
    Arrays,
    TensorInfo,
    encode_name,
    infos_of,
    to_array,
    to_tensor,
    to_tensors,
)
from tosa_assay._diagnostics import Diagnostic, Status, diagnostics_of
from tosa_assay._proof import Proof
from tosa_assay._types import Array

PathLike: TypeAlias = str | os.PathLike[str]
Variables: TypeAlias = Mapping[str, ArrayLike | None]
_Choice = TypeVar("_Choice", bound=enum.Enum)
_MAX_THREADS = 1024
_LARGEST = 2**63 - 1


class _Snapshot(Mapping[str, Array | None]):
    """A model's variables at one moment. Each is copied only when it is first read."""

    def __init__(self, model: _core.Model) -> None:
        # A variable's first value lies in the model's file.
        self._model = model
        self._tensors = {name: value for (name, _, _), value in model.variables()}
        self._arrays: dict[str, Array] = {}

    def __getitem__(self, name: str) -> Array | None:
        if name not in self._arrays and self._tensors[name]:
            self._arrays[name] = to_array(self._tensors[name].copy())
        return self._arrays.get(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._tensors)

    def __len__(self) -> int:
        return len(self._tensors)

    def __repr__(self) -> str:
        return repr(dict(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """One run. `result[0]` is an output; `result["name"]` is an output or a tensor that was kept.

    The arrays are the caller's own: none shares memory with another, an input or the model.
    """

    status: Status
    diagnostics: tuple[Diagnostic, ...]
    tensors: Mapping[str, Array]
    """By name: all that were kept, in the order of evaluation, and the outputs."""
    output_names: tuple[str, ...]
    _explanation: str = field(default="")
    variables_before: Mapping[str, Array | None] = field(default_factory=dict)
    """The state that this run started from, which `diff` needs to judge the same step."""

    @property
    def outputs(self) -> list[Array]:
        """In the graph's order. Raises a KeyError if one depends on an operator in error."""
        return [self[name] for name in self.output_names]

    def __getitem__(self, key: int | str) -> Array:
        name = key if isinstance(key, str) else self.output_names[key]
        if name in self.tensors:
            return self.tensors[name]
        if name in self.output_names:
            raise KeyError(f"{name!r} has no value, as the graph is {self.status.name}")
        raise KeyError(f"{name!r} is no output, and was not kept")

    def __contains__(self, name: str) -> bool:
        return name in self.tensors

    def __iter__(self) -> Iterator[Array]:
        return iter(self.outputs)

    def __repr__(self) -> str:
        return f"<Result {self.status.name}, with {len(self.tensors)} tensors>"

    def __str__(self) -> str:
        return f"the graph is {self.status.name}\n{self._explanation}".rstrip()

    def _repr_html_(self) -> str:
        rows = (
            (name, array.dtype, array.shape, _preview(array))
            for name, array in self.tensors.items()
        )
        tensors = _html.table(["Tensor", "dtype", "Shape", "Values"], rows)
        return _html.heading(self.status.name) + _diagnostics_table(self.diagnostics) + tensors


@dataclass(frozen=True)
class Operator:
    """One node of a graph. Tensors are given by name."""

    op: str
    """TOSA's name, such as "CONV2D"."""
    block: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: Mapping[str, Any]


class InvalidGraph(Exception):
    """The graph is ERROR or UNPREDICTABLE on these inputs. `result` says why."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result


class Model:
    """A loaded and validated graph. Several threads may run it at once.

    `source` is a graph's file or its content, as .tosa, JSON, MLIR text or .pte, or the desc.json
    or folder of a test. The keywords stand for the flags of `tosa_reference_model`. A graph that is
    not VALID loads too: `status` and `diagnostics` hold what can be found without inputs.
    """

    def __init__(
        self,
        source: PathLike | bytes | bytearray | memoryview,
        *,
        level: str | None = None,
        precise: bool = False,
        kernels: str = "auto",
        threads: int = 0,
        profiles: str | Iterable[str] = (),
        extensions: str | Iterable[str] = (),
        tosa_version: str | None = None,
        function: str | int | None = None,
        custom_op_library: PathLike | None = None,
        terminate_early: bool = False,
        max_memory: int | None = None,
        max_loop_iterations: int | None = None,
        errata: PathLike | None = None,
    ) -> None:
        profiles, extensions = strings(profiles), strings(extensions)
        errata = None if errata is None else Path(errata).absolute()
        # A pickled model is loaded again with these.
        self._keywords = {name: value for name, value in locals().items() if name in _KEYWORDS}
        options = _core.Options()
        if level is not None:
            level = "EIGHTK" if level in ("8K", "8k") else level
            options.level = _choice(_core.Level, "level", level)
        options.mode = _core.Mode.PRECISE if precise else _core.Mode.NORMAL
        options.kernels = _choice(_core.KernelSet, "kernels", kernels)
        options.threads = whole_number("threads", threads, 0, _MAX_THREADS)
        options.profiles, options.extensions = profiles, extensions
        options.tosa_version = tosa_version or ""
        options.function = "" if function is None else str(function)
        options.custom_op_library = os.fspath(custom_op_library or "")
        options.terminate_early = bool(terminate_early)
        if max_memory is not None:
            options.max_memory = whole_number("max_memory", max_memory, 1)
        if max_loop_iterations is not None:
            options.max_loop_iterations = whole_number(
                "max_loop_iterations", max_loop_iterations, 0
            )

        self._test: Path | None = None
        self.path: Path | None = None
        """The graph's file, if it came from one."""
        if isinstance(source, bytes | bytearray | memoryview):
            self._content = bytes(source)
            self._core = _core.Model(self._content, options, "")
        else:
            self._test = Path(source).absolute()
            self.path = _core.locate_graph(self._test)
            self._content, self._core = _load(self.path, options)

        self.errata = errata
        """The file that says what the model computes in place of the specification, if any."""
        if errata is not None:
            for sentence in self._core.set_errata(errata):
                warnings.warn(f"{errata}: {sentence}", stacklevel=2)

        self.inputs = infos_of(self._core.inputs())
        self.outputs = infos_of(self._core.outputs())
        self._output_names = tuple(output.name for output in self.outputs)
        self._has_variables = bool(self._core.variables())
        self._lock = threading.RLock() if self._has_variables else contextlib.nullcontext()

    @property
    def status(self) -> Status:
        """The verdict without inputs, as `tosa_assay inspect` gives it."""
        return self._unevaluated.status

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """The reasons for `status`."""
        return self._unevaluated.diagnostics

    @functools.cached_property
    def _unevaluated(self) -> Result:
        return self._result(self._core.diagnostics_without_inputs(), {}, {})

    @functools.cached_property
    def tensors(self) -> Mapping[str, TensorInfo]:
        """All that the entry block declares, by name."""
        return {info.name: info for info in infos_of(self._core.tensors())}

    @functools.cached_property
    def operators(self) -> tuple[Operator, ...]:
        """Those of every block, in the order of the file."""
        return tuple(Operator(*fields) for fields in self._core.operators())

    def run(
        self, inputs: Arrays = (), *, keep: bool | str | Iterable[str] = False, check: bool = True
    ) -> Result:
        """Evaluates the graph. `inputs` is a dict by name, a list by position, or a single array.

        `keep` names further tensors for the result, and True stands for all but the constants.
        Unless the graph is VALID this raises InvalidGraph, or with `check=False` returns what
        could be computed.
        """
        names = None if keep is True else [] if keep is False else strings(keep)
        for name in names or ():
            if name not in self.tensors and "/" not in name:
                raise KeyError(f"the graph has no tensor {name!r}")
        result = self._evaluate(inputs, names)
        if result.status is not Status.VALID:
            if check:
                raise InvalidGraph(result)
        elif missing := [name for name in names or () if name not in result]:
            raise KeyError(f"the run reached no tensor {missing[0]!r}")
        return result

    def __call__(self, /, *inputs: ArrayLike, **named: ArrayLike) -> Any:
        """The graph as a function: its output, or a tuple of them if it has several."""
        by_position = dict(zip((info.name for info in self.inputs), inputs, strict=False))
        if named and (len(inputs) > len(self.inputs) or by_position.keys() & named.keys()):
            raise TypeError("an input is given both by position and by name")
        outputs = self.run(by_position | named if named else inputs).outputs
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def prove(
        self,
        ranges: Mapping[str, tuple[float, float]] | None = None,
        *,
        timeout: float = 30,
        accumulator_bits: int | None = None,
    ) -> Proof:
        """Classifies the graph for all inputs at once, as `tosa_assay prove` does.

        `ranges` gives inputs, by name, their lowest and highest value. The others span their type.
        Variables start from the graph's first values, and this model's own are left as they are.
        """
        given = ranges or {}
        ends = [(encode_name(name), str(low), str(high)) for name, (low, high) in given.items()]
        bits = 0
        if accumulator_bits is not None:
            bits = whole_number("accumulator_bits", accumulator_bits, 1, 64)
        reports, inputs, variables = _core.prove(self._core, self.path or "", ends, timeout, bits)
        witness = None
        if inputs is not None:
            arrays = self._arrays({i.name: x for i, x in zip(self.inputs, inputs, strict=True)})
            witness = {i.name: arrays[i.name].reshape(i.shape or ()) for i in self.inputs}
        state = {name: to_array(value) for name, value in variables.items()}
        return Proof(reports, witness, state, [self.path] if self.path else [])

    def read_inputs(self, test: PathLike | None = None) -> dict[str, Array]:
        """Those that a desc.json lists: by default, the one that the model was loaded through."""
        test = test or self._test
        if test is None:
            raise ValueError("the model came from no file, so name a desc.json")
        tensors = zip(self.inputs, self._core.read_inputs(Path(test)), strict=True)
        return self._arrays({info.name: tensor for info, tensor in tensors})

    @property
    def variables(self) -> dict[str, Array | None]:
        """Copies of their values, which carry over from run to run. None before a first write."""
        with self._lock:
            return dict(_Snapshot(self._core))

    def reset(self, variables: Variables | None = None) -> None:
        """Gives variables those values, and the others their first values from the graph."""
        with self._lock:
            self._core.reset_variables(list(self._state_of(variables or {}).values()))

    def _state_of(self, given: Variables) -> dict[str, _core.Tensor | None]:
        """An entry for every variable. None stands for its first value in the graph."""
        with self._lock:
            infos = infos_of([declared for declared, _ in self._core.variables()])
        if unknown := given.keys() - {info.name for info in infos}:
            raise KeyError(f"the graph has no variable {unknown.pop()!r}")
        values = ((info, given.get(info.name)) for info in infos)
        return {info.name: None if v is None else to_tensor(v, info) for info, v in values}

    def __getstate__(self) -> tuple[Any, ...]:
        return self._content, self._keywords, self._test, self.path, self.variables

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        content, keywords, test, path, variables = state
        Model.__init__(self, content, **keywords)
        self._test, self.path = test, path
        self.reset(variables)

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{info.name!r}: {info.type} {_shown(info.shape)}" for info in infos)
            for infos in (self.inputs, self.outputs)
        )
        return f"<Model ({inputs}) -> ({outputs}), {self.status.name}>"

    def _repr_html_(self) -> str:
        roles = {"input": self.inputs, "output": self.outputs}
        rows = (
            (role, t.name, t.type, _shown(t.shape)) for role, infos in roles.items() for t in infos
        )
        title = _html.heading(f"{self.path.name if self.path else 'Graph'}: {self.status.name}")
        tensors = _html.table(["", "Tensor", "Type", "Shape"], rows)
        return title + _diagnostics_table(self.diagnostics) + tensors

    def _evaluate(self, inputs: Arrays, keep: list[str] | None) -> Result:
        if any(info.dtype is None for info in self.inputs) and self.status is not Status.VALID:
            return self._unevaluated
        tensors = to_tensors(inputs, self.inputs, "input")
        names = None if keep is None else [encode_name(name) for name in keep]
        try:
            with self._lock:
                before = _Snapshot(self._core) if self._has_variables else {}
                failures, outputs, kept = self._core.run(tensors, names)
        except _core.CannotRun:
            # Once a check has failed, a limit no longer keeps the graph from its verdict.
            if self.status is Status.VALID:
                raise
            return self._unevaluated
        kept.update(zip(self._output_names, outputs, strict=True))
        return self._result(failures, self._arrays(kept), before)

    def _arrays(self, tensors: Mapping[str, _core.Tensor]) -> dict[str, Array]:
        arrays = {name: to_array(tensor) for name, tensor in tensors.items() if tensor}
        for name in self._unsigned & arrays.keys():
            arrays[name] = arrays[name].view(self.tensors[name].dtype)
        return arrays

    @functools.cached_property
    def _unsigned(self) -> set[str]:
        return {name for name, info in self.tensors.items() if info.type.startswith("UINT")}

    def _result(
        self,
        failures: tuple[int, str, str] | None,
        tensors: dict[str, Array],
        before: Mapping[str, Array | None],
    ) -> Result:
        if failures is None:
            return Result(Status.VALID, (), tensors, self._output_names, "", before)
        status, report, text = failures
        diagnostics = diagnostics_of(json.loads(report))
        return Result(Status(status), diagnostics, tensors, self._output_names, text, before)


_KEYWORDS = frozenset(Model.__init__.__kwdefaults__ or ())


def strings(values: str | Iterable[str]) -> list[str]:
    listed = [values] if isinstance(values, str) else list(values)
    if not all(isinstance(value, str) for value in listed):
        raise TypeError(f"expected a str or several, not {values!r}")
    return listed


def whole_number(keyword: str, value: int, lowest: int, highest: int = _LARGEST) -> int:
    if not lowest <= operator.index(value) <= highest:
        raise ValueError(f"{keyword} is {value}, but must be from {lowest} to {highest}")
    return operator.index(value)


def _choice(choices: type[_Choice], keyword: str, word: str) -> _Choice:
    if not isinstance(word, str) or word.upper() not in choices.__members__:
        raise ValueError(f"{keyword} is {word!r}, but can be {', '.join(choices.__members__)}")
    return choices[word.upper()]


def _load(path: Path, options: _core.Options) -> tuple[bytes, _core.Model]:
    if path.exists() and not path.is_file():
        raise _core.CannotRun(f"{path}: this is no regular file")
    # Read, not mapped: exporting the graph again must not change a model that is loaded.
    content = path.read_bytes()
    return content, _core.Model(content, options, path)


def _diagnostics_table(diagnostics: Iterable[Diagnostic]) -> str:
    rows = ((d.status.name, d.rule, ", ".join(d.outputs), d.message) for d in diagnostics)
    return _html.table(["Status", "Rule", "At", "Reason"], rows)


def _shown(shape: tuple[int, ...] | None) -> str:
    return "[...]" if shape is None else str(list(shape))


def _preview(array: Array) -> str:
    return np.array2string(array.reshape(-1), threshold=8, precision=5)
