"""Holds `tosa_assay check` to the verdicts of tosa_verify, above all at the edge of the bound."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray

from tooling import arm
from tooling.conformance.case import Case, Output, Problem, Result

# The bits of the largest finite value. Floats are nudged by counting along their bit patterns.
_LARGEST = {"FP32": 0x7F7FFFFF, "FP16": 0x7BFF, "BF16": 0x7F7F, "FP8E4M3": 0x7E, "FP8E5M2": 0x7B}
_LEAST_SUBNORMAL = {"FP32": 2.0**-149, "FP16": 2.0**-24, "BF16": 2.0**-133}


class Checker:
    """Asks both programs about one output of a case, and counts the verdicts compared."""

    def __init__(self, case: Case, output: Output, program: Path) -> None:
        self.case, self.output = case, output
        self.command = [str(program), "check"]
        self.passes = self.failures = 0

    def check_result(self, known_to_pass: bool) -> Iterator[Problem]:
        ours = self.output.ours
        yield from self._expect(ours, 0 if known_to_pass else self._arm_verdict(ours), "our result")

    def check_edges(self, rng: Random) -> Iterator[Problem]:
        """Moves one element up, one down, then all together, to both sides of Arm's limit."""
        judged = _judged_elements(self.output)
        if judged.size == 0:
            return
        moves = [(judged[[rng.randrange(judged.size)]], direction) for direction in (1, -1)]
        moves.append((judged, rng.choice((1, -1))))
        with tempfile.TemporaryDirectory() as scratch:
            for where, direction in moves:
                yield from self._check_edge(Path(scratch, "nudged.npy"), where, direction)

    def _check_edge(self, file: Path, where: NDArray[np.intp], direction: int) -> Iterator[Problem]:
        def nudged(steps: int) -> Result:
            _write_nudged(self.output, file, where, direction * steps)
            return replace(self.output.ours, value=file)

        bits = 8 * min(np.load(self.output.ours.value).itemsize, 4)
        inside = _last_true(lambda steps: self._arm_verdict(nudged(steps)) == 0, 1 << bits)
        for steps in (inside, inside + 1):
            result = nudged(steps)
            elements = "every element" if where.size > 1 else f"element {where[0]}"
            what = f"{elements} moved by {direction * steps} steps"
            yield from self._expect(result, self._arm_verdict(result), what)

    def _arm_verdict(self, result: Result) -> int:
        return self.case.verify([str(arm.VERIFY)], self.output.name, result)[0]

    def _expect(self, result: Result, expected: int, what: str) -> Iterator[Problem]:
        code, reason = self.case.verify(self.command, self.output.name, result)
        self.passes += expected == 0
        self.failures += expected != 0
        if code != expected:
            codes = f"check exits with {code}, tosa_verify with {expected}"
            yield Problem("check", f"{self.output.name}, {what}: {codes}. {reason}")


def _judged_elements(output: Output) -> NDArray[np.intp]:
    """All but those for which tosa_verify departs from the specification."""
    data_type = output.compliance["data_type"]
    is_judged = np.ones(np.load(output.ours.value).size, dtype=bool)
    if output.ours.scales and data_type.startswith("FP8"):
        # The draft leaves a block with a NaN scale free: see docs/block-scaling.md.
        has_scale = ~np.isnan(np.load(output.ours.scales.reference))
        is_judged = np.repeat(has_scale, is_judged.size // has_scale.size)
    elif output.compliance["mode"] == "REDUCE_PRODUCT" and output.ours.bounds:
        # See "Accuracy rules" in docs/versions.md.
        is_judged = ~(np.abs(np.load(output.ours.reference)) < _LEAST_SUBNORMAL[data_type])
    elif output.compliance["mode"] == "ABS_ERROR":
        # The tables of special values ask for these results exactly, and tosa_verify does not.
        is_judged = ~np.isin(np.abs(np.load(output.ours.reference)), (0, 0.5, 1, np.inf))
    return np.flatnonzero(is_judged)


def _last_true(holds: Callable[[int], bool], limit: int) -> int:
    """The n with holds(n) and not holds(n + 1), by doubling and bisection. holds(0) is assumed."""
    low, high = 0, 1
    while holds(high):
        if high >= limit:
            return high
        low, high = high, 4 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low


def _write_nudged(output: Output, file: Path, where: NDArray[np.intp], steps: int) -> None:
    # The header is kept as it is: NumPy would respell bf16's type, which tosa_verify then refuses.
    content = output.ours.value.read_bytes()
    values = np.load(output.ours.value).reshape(-1)
    header = content[: len(content) - values.nbytes]
    largest = _LARGEST.get(output.compliance["data_type"])
    if largest is not None:
        patterns = values.view(f"<u{values.itemsize}")
        patterns[where] = _step_floats(patterns[where], largest, steps)
    elif values.dtype.kind == "V":
        codes = values.view(np.uint8)
        codes[where] = (codes[where].astype(np.int64) + steps).astype(np.uint8)
    elif values.dtype == np.bool_:
        values[where] ^= steps != 0
    else:
        values[where] = (values[where].astype(np.int64) + steps).astype(values.dtype)
    file.write_bytes(header + values.tobytes())


def _step_floats(patterns: NDArray[np.generic], largest: int, steps: int) -> NDArray[np.int64]:
    """Steps along the number line, as far as the pattern after the largest: infinity or NaN."""
    sign = 1 << (8 * patterns.itemsize - 1)
    bits = patterns.astype(np.int64)
    if steps == 0:
        return bits
    position = np.where(bits & sign, -(bits & (sign - 1)), bits) + steps
    position = np.clip(position, -largest - 1, largest + 1)
    return np.where(position < 0, sign - position, position)
