"""The whole-process times as a bar chart."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from tooling.benchmark.model import ModelResult

_BARS = (
    ("arm", "Arm's model", "#8c959f"),
    ("onnx first", "ONNX Runtime, session and first run", "#d4a72c"),
    ("ours", "tosa-assay", "#0969da"),
)
_BAR_HEIGHT = 0.27


def write_chart(results: Sequence[ModelResult], file: Path) -> None:
    figure = Figure(figsize=(8, 1.2 + 0.7 * len(results)), layout="constrained")
    axes = figure.subplots()
    for offset, (key, label, colour) in enumerate(_BARS, start=-1):
        rows = [row for row, result in enumerate(results) if key in result.times]
        if rows:
            places = [row + offset * _BAR_HEIGHT for row in rows]
            times = [results[row].times[key].wall for row in rows]
            bars = axes.barh(places, times, _BAR_HEIGHT, label=label, color=colour)
            axes.bar_label(bars, fmt="%.1f", padding=3, fontsize=8)
    axes.set_yticks(range(len(results)), [result.network for result in results])
    axes.invert_yaxis()
    axes.margins(x=0.08)
    axes.set_xlabel("One inference from a cold start, on one thread: wall time in ms")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(_BARS), frameon=False)
    # Text stays text, and the same figures give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "benchmark"}):
        figure.savefig(file, metadata={"Date": None})
