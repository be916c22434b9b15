"""Disagreements with Arm's tools that the specification explains.

Each has a row in docs/compatibility.md. The tests here have to be narrow, since whatever they
accept is no longer reported.
"""

import re

import numpy as np

from tooling.conformance.arm_side import arm_status
from tooling.conformance.case import Case, Problem, Verdict

# The smallest normal and the largest finite value.
_NORMAL_RANGE = {
    "FP16": (2.0**-14, 65504.0),
    "BF16": (2.0**-126, 2.0**128),
    "FP32": (2.0**-126, 2.0**128),
}


def known_departure(case: Case, ours: Verdict, problem: Problem) -> str | None:
    """The name of the departure that explains the problem, if one does."""
    if problem.kind not in ("runner", "status"):
        return None
    statuses = (ours.status, arm_status(case))
    if statuses == ("UNPREDICTABLE", "ERROR"):
        if _has_rank_above_6(case) and all(rule.endswith(".rank-limit") for rule in ours.rules):
            return "a rank above the level's limit is called an ERROR"
        if ours.rules == {"resize.scale-limit", "resize.scale-numerator"}:
            return "a RESIZE scale above the level's limit is called an ERROR"
    if statuses == ("ERROR", "VALID") and _moves_booleans(case, ours):
        return "GATHER and SCATTER of BOOL are accepted in 1.0"
    if statuses == ("ERROR", "ERROR") and _reshapes_to_broadcast_shape(case, ours):
        return "a test of ASSERT_EQUAL_SHAPE has a faulty RESHAPE"
    if statuses == ("VALID", "VALID") and _partial_product_leaves_range(case):
        return "REDUCE_PRODUCT as the pseudocode has it misses its own bound"
    return None


def _has_rank_above_6(case: Case) -> bool:
    return re.search(r"_ERRORIF_WrongRank_\d+(x\d+){6,}_", case.folder.name) is not None


def _moves_booleans(case: Case, ours: Verdict) -> bool:
    is_boolean = case.desc["test_details"]["output_types"] == ["BOOL"]
    return is_boolean and ours.rules in ({"gather.types"}, {"scatter.types"})


def _reshapes_to_broadcast_shape(case: Case, ours: Verdict) -> bool:
    is_broadcast = re.fullmatch(r"assert_equal_shape_.*_bcast1", case.folder.name) is not None
    return is_broadcast and ours.rules == {"reshape.output-shape"}


def _partial_product_leaves_range(case: Case) -> bool:
    """Whether both models give the same product, which underflows or overflows on the way."""
    axis = re.match(r"reduce_product_.*_axis(\d+)", case.folder.name)
    if not (axis and case.desc["ifm_file"]):
        return False
    (output,) = case.outputs
    if output.ours.value.read_bytes() != output.arms.value.read_bytes():
        return False
    factors = np.load(case.folder / case.desc["ifm_file"][0])
    if output.compliance["data_type"] == "BF16":
        factors = (factors.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    partial = np.abs(np.cumprod(factors.astype(np.float64), axis=int(axis[1])))
    smallest, largest = _NORMAL_RANGE[output.compliance["data_type"]]
    return bool(((partial > 0) & (partial < smallest) | (partial > largest)).any())
