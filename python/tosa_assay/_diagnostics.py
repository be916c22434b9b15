"""The specification's verdict on a graph, and the reasons for it."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


class Status(enum.Enum):
    """The values are the exit codes of `tosa_reference_model`."""

    VALID = 0
    UNPREDICTABLE = 1
    ERROR = 2


@dataclass(frozen=True)
class Diagnostic:
    """One failed check."""

    rule: str
    """Its id, such as "conv2d.output-height"."""
    status: Status
    check: str
    """ERROR_IF, SUBGRAPH_ERROR_IF, LEVEL_CHECK or REQUIRE."""
    message: str
    values: Mapping[str, Any]
    """What the check compared, by name."""
    block: str
    node: int | None
    """The operator's position in its block."""
    operator: str | None
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    location: str | None
    element: tuple[int, ...] | None
    """For a REQUIRE on elements, the coordinates of the first that fails."""
    failing_elements: int
    occurrences: int
    """Above 1 in a loop, where the rest describes the first time."""
    source: str | None = None
    """For MLIR text, its "file:line:column"."""

    def __str__(self) -> str:
        place = "" if self.node is None else f" at node {self.node} ({self.operator})"
        source = "" if self.source is None else f"{self.source}: "
        return f"{source}{self.status.name} {self.rule}{place}: {self.message}"


def diagnostics_of(entries: list[dict[str, Any]]) -> tuple[Diagnostic, ...]:
    """From the "diagnostics" of a JSON report."""
    return tuple(
        Diagnostic(
            rule=entry["rule"],
            status=Status[entry["status"]],
            check=entry["check"],
            message=entry["message"],
            values=entry["values"],
            block=entry["block"],
            node=entry.get("node"),
            operator=entry.get("operator"),
            inputs=tuple(entry.get("inputs", ())),
            outputs=tuple(entry.get("outputs", ())),
            location=entry.get("location"),
            element=tuple(entry["element"]) if "element" in entry else None,
            failing_elements=entry.get("failing_elements", 0),
            occurrences=entry["occurrences"],
            source="{file}:{line}:{column}".format_map(entry["source"])
            if "source" in entry
            else None,
        )
        for entry in entries
    )
