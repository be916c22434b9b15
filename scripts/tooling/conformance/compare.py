"""Compares our status, outputs, precise references and bounds with those of Arm's model."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from tooling import arm
from tooling.conformance.arm_side import arm_status
from tooling.conformance.case import Case, Output, Problem, Result

# Two fp64 evaluations may differ by this much: 8,192 times less than one step of fp32.
_PRECISE_TOLERANCE = 2.0**-36
# At the very ends of fp64, far outside every TOSA type, math libraries overflow and underflow at
# slightly different points.
_TINY, _HUGE = 2.0**-1000, 2.0**1000
_FLOAT_TYPES = ("FP", "BF16", "MXINT8")


def compare(case: Case, our_status: str) -> Iterator[Problem]:
    if our_status != arm_status(case):
        yield Problem("status", f"ours is {our_status}, Arm's is {arm_status(case)}")
    elif our_status == "VALID":
        for output in case.outputs:
            try:
                yield from _compare_output(case, output)
            except OSError as error:
                yield Problem("files", str(error))


def _compare_output(case: Case, output: Output) -> Iterator[Problem]:
    ours, arms = output.ours, output.arms
    if _content(ours) != _content(arms):
        if _allows_a_range(output):
            code, reason = case.verify([str(arm.VERIFY)], output.name, _with_values(arms, ours))
            if code != 0:
                yield Problem("value", f"{output.name}: against Arm's reference: {reason}")
        else:
            difference = _difference(ours.value, arms.value) or "the .npy headers differ"
            yield Problem("value", f"{output.name}: {difference}")
    if not output.compliance:
        return
    # In a sum, what cancels leaves an error in proportion to the terms, which the bounds measure.
    terms = arms.bounds if output.compliance["mode"] == "DOT_PRODUCT" else None
    if difference := _difference(ours.reference, arms.reference, terms):
        yield Problem("reference", f"{output.name}: {difference}")
    scales = ours.scales and arms.scales and (ours.scales.reference, arms.scales.reference)
    if scales and (difference := _difference(*scales)):
        yield Problem("reference", f"{output.name}'s scales: {difference}")
    if ours.bounds and arms.bounds and (difference := _difference(ours.bounds, arms.bounds)):
        yield Problem("bounds", f"{output.name}: {difference}")


def _content(result: Result) -> bytes:
    return result.value.read_bytes() + (_content(result.scales) if result.scales else b"")


def _with_values(reference: Result, values: Result) -> Result:
    scales = reference.scales and values.scales and _with_values(reference.scales, values.scales)
    return replace(reference, value=values.value, scales=scales)


def _allows_a_range(output: Output) -> bool:
    is_float = output.compliance.get("data_type", "").startswith(_FLOAT_TYPES)
    return is_float or output.compliance.get("mode") == "RESCALE_INEXACT"


def _difference(our_file: Path, arm_file: Path, scale_file: Path | None = None) -> str:
    """Says how two files differ, or nothing. Only fp64 data has any tolerance."""
    ours, arms = np.load(our_file), np.load(arm_file)
    if (ours.dtype, ours.shape) != (arms.dtype, arms.shape):
        return f"ours is {ours.dtype}{list(ours.shape)}, Arm's is {arms.dtype}{list(arms.shape)}"
    same = ours == arms
    if ours.dtype == np.float64:
        scale = np.abs(np.load(scale_file) if scale_file else arms)
        with np.errstate(invalid="ignore", over="ignore"):
            close = np.abs(ours - arms) <= _PRECISE_TOLERANCE * scale + _TINY
        same = same | (close & np.isfinite(ours) & np.isfinite(arms))
        same = same | (np.clip(ours, -_HUGE, _HUGE) == np.clip(arms, -_HUGE, _HUGE))
        same = same | (np.isnan(ours) & np.isnan(arms))
    wrong = np.flatnonzero(~same)
    if wrong.size == 0:
        return ""
    first = wrong[0]
    values = f"ours is {ours.flat[first]}, Arm's is {arms.flat[first]}"
    return f"{wrong.size} of {ours.size} elements differ; at {first}, {values}"
