"""What `Model.prove` has found."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from tosa_assay import _core, _html
from tosa_assay._diagnostics import diagnostics_of
from tosa_assay._types import Array


class Proof:
    """True if the graph is VALID for every input. It prints as `tosa_assay prove` does."""

    def __init__(
        self,
        reports: Mapping[str, str],
        witness: dict[str, Array] | None,
        variables: dict[str, Array],
        files_read: Sequence[os.PathLike[str]],
    ) -> None:
        self._files_read = files_read
        self._reports = reports
        self.report: dict[str, Any] = json.loads(reports["json"])
        """Everything, as schema/proof.schema.json describes it."""
        self.verdict: str = self.report["verdict"]
        """One of "proved", "refuted", "error" and "inconclusive"."""
        self.diagnostics = diagnostics_of(self.report["diagnostics"])
        """What validation found. No input is VALID if there are any."""
        self.checks: list[dict[str, Any]] = self.report["checks"]
        self.layers: list[dict[str, Any]] = self.report["layers"]
        self.witness = witness
        """By name, inputs that fail a check. None if none were found."""
        self.witness_variables = variables
        """For `Model.reset`, if the failure takes the variables that earlier runs leave."""

    def save(self, *, html: str | os.PathLike[str] = "", json: str | os.PathLike[str] = "") -> None:
        """Writes those reports: all of them, or none. No file that was read is replaced."""
        paths = {"html": html, "json": json}
        texts = [(path, self._reports[kind]) for kind, path in paths.items() if path]
        _core.write_files(texts, self._files_read)

    def __bool__(self) -> bool:
        return self.verdict == "proved"

    def __repr__(self) -> str:
        return f"<Proof {self.verdict}, of {len(self.checks)} checks>"

    def __str__(self) -> str:
        return self._reports["text"].rstrip()

    def _repr_html_(self) -> str:
        return _html.framed(self._reports["html"])
