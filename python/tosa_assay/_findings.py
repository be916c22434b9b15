"""What `diff` and `compare` have found."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tosa_assay import _core, _html
from tosa_assay._diagnostics import Status, diagnostics_of
from tosa_assay._model import PathLike

_REPORTS = ("text", "json", "html", "junit", "overlay")


@dataclass(frozen=True)
class Origin:
    """A tensor at which a fault starts."""

    tensor: str
    operator: str
    cause: str
    """The fault model that reproduces the device's tensor, or "unknown"."""
    description: str
    wrong_elements: int
    waived: bool
    details: Mapping[str, Any] = field(repr=False, compare=False)
    """Its whole entry in the JSON report."""


@dataclass(frozen=True)
class Grounds:
    """What the state of a dumped tensor rests on."""

    basis: str
    """One of "exact", "bound", "trials" and "limit"."""
    legal_sqnr: tuple[float, float] | None
    """The decibels of the furthest and of the nearest trial, if trials were made."""
    device_sqnr: float | None
    hidden_error: float | None
    """The largest error that would not have been blamed, as a share of the values."""


class Findings:
    """True if the device matches. It prints as `tosa_assay diff` does."""

    def __init__(self, findings: _core.Findings, files_read: Sequence[PathLike]) -> None:
        self._files_read = files_read
        self._render: Callable[[str], str] = lambda kind: getattr(findings, kind)()
        self._read_report()

    def _read_report(self) -> None:
        self.report: dict[str, Any] = json.loads(self._render("json"))
        """Everything, as schema/findings.schema.json describes it."""
        self.verdict: str = self.report["verdict"]
        """One of "match", "mismatch", "inconclusive" and "invalid-test"."""
        self.status = Status[self.report["status"]]
        self.diagnostics = diagnostics_of(self.report["diagnostics"])
        self.origins = tuple(map(_origin_of, self.report["origins"]))
        self.states: dict[str, str] = {t["name"]: t["state"] for t in self.report["tensors"]}
        """By tensor: clean, origin, inherited, undecidable or unobserved."""
        self.grounds = {
            t["name"]: _grounds_of(t["grounds"]) for t in self.report["tensors"] if "grounds" in t
        }
        """By dumped tensor."""
        self.placements: list[dict[str, Any]] = [
            placement for dump in self.report["dumps"] for placement in dump["placements"]
        ]
        """Where the tensors lie that no file's name gave, each with its evidence."""

    def save(
        self,
        *,
        html: PathLike = "",
        json: PathLike = "",
        junit: PathLike = "",
        overlay: PathLike = "",
    ) -> None:
        """Writes those reports: all of them, or none. No file that was read is replaced."""
        paths = {"html": html, "json": json, "junit": junit, "overlay": overlay}
        texts = [(path, self._render(kind)) for kind, path in paths.items() if path]
        _core.write_files(texts, self._files_read)

    def __getstate__(self) -> tuple[dict[str, str], Sequence[PathLike]]:
        return {kind: self._render(kind) for kind in _REPORTS}, self._files_read

    def __setstate__(self, state: tuple[dict[str, str], Sequence[PathLike]]) -> None:
        reports, self._files_read = state
        self._render = reports.__getitem__
        self._read_report()

    def __bool__(self) -> bool:
        return self.verdict == "match"

    def __repr__(self) -> str:
        causes = "".join(f", {origin.cause} at {origin.tensor!r}" for origin in self.origins)
        return f"<Findings {self.verdict}{causes}>"

    def __str__(self) -> str:
        return self._render("text").rstrip()

    def _repr_html_(self) -> str:
        return _html.framed(self._render("html"))


def _grounds_of(entry: dict[str, Any]) -> Grounds:
    def figure(key: str) -> float | None:
        # JSON has null for an infinity.
        return math.inf if entry.get(key, 0) is None else entry.get(key)

    band = entry.get("legal_sqnr_db")
    return Grounds(
        basis=entry["basis"],
        legal_sqnr=None if band is None else (band[0], band[1]),
        device_sqnr=figure("device_sqnr_db"),
        hidden_error=figure("hidden_error"),
    )


def _origin_of(entry: dict[str, Any]) -> Origin:
    return Origin(
        tensor=entry["tensor"],
        operator=entry["operator"],
        cause=entry["cause"],
        description=entry["explanation"]["description"],
        wrong_elements=entry["wrong_elements"],
        waived=entry["waived"],
        details=entry,
    )
