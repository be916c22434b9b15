"""A golden model for TOSA, and a way to find why a device disagrees with it."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tosa_assay import reference_model
    from tosa_assay._analysis import assert_matches, compare, diff
    from tosa_assay._arrays import TensorInfo
    from tosa_assay._core import CannotRun
    from tosa_assay._diagnostics import Diagnostic, Status
    from tosa_assay._findings import Findings, Grounds, Origin
    from tosa_assay._model import InvalidGraph, Model, Operator, Result
    from tosa_assay._proof import Proof
    from tosa_assay._types import block_scaled

    __version__: str

__all__ = [
    "CannotRun",
    "Diagnostic",
    "Findings",
    "Grounds",
    "InvalidGraph",
    "Model",
    "Operator",
    "Origin",
    "Proof",
    "Result",
    "Status",
    "TensorInfo",
    "assert_matches",
    "block_scaled",
    "compare",
    "diff",
    "reference_model",
]

if not TYPE_CHECKING:
    # Names are imported on first use: the `tosa_assay` script and every start of pytest import this
    # package, and would otherwise wait for NumPy.
    _HOMES = {
        "CannotRun": "_core",
        "block_scaled": "_types",
        "Proof": "_proof",
        "TensorInfo": "_arrays",
        **dict.fromkeys(["Diagnostic", "Status"], "_diagnostics"),
        **dict.fromkeys(["InvalidGraph", "Model", "Operator", "Result"], "_model"),
        **dict.fromkeys(["Findings", "Grounds", "Origin"], "_findings"),
        **dict.fromkeys(["assert_matches", "compare", "diff"], "_analysis"),
    }

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return importlib.import_module("tosa_assay._core").VERSION
        if name == "reference_model":
            return importlib.import_module("tosa_assay.reference_model")
        if name in _HOMES:
            home = importlib.import_module(f"tosa_assay.{_HOMES[name]}")
            return globals().setdefault(name, getattr(home, name))
        raise AttributeError(f"module 'tosa_assay' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
