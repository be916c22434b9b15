"""Where Arm's model departs from the specification on our cases.

Each has a row in docs/compatibility.md. The tests here have to be narrow, since whatever they
accept is no longer reported.
"""

import re
from dataclasses import dataclass

from tooling.conformance.case import Case
from tooling.generator.suites import flags_of


@dataclass(frozen=True)
class Disagreement:
    case: Case
    ours: str
    arms: str
    # What is wrong with an output, if both statuses are VALID.
    detail: str = ""


NOT_RUN = "NOT RUN"
NO_OUTPUT = "no output"
MISSES_OWN_BOUND = "outside the bounds of Arm's own precise mode too"

# A pattern for "TAG: OURS, ARM'S", with " at NONE" and "; DETAIL" where they apply, and what it
# stands for.
_ABORTS = "(ERROR|EXIT -6)"
_DEPARTURES = [
    (rf"trip:.*target: ERROR, {NOT_RUN}", "not run: Arm's model takes no target"),
    (rf".*\.size-limit: \w+, {NOT_RUN}.*", "not run: Arm's model would allocate gigabytes"),
    (r"(\w+:custom\.|corner:sample CUSTOM).*, ERROR( at NONE)?", "CUSTOM without its library"),
    (rf"(\w+:variable|corner:sample VARIABLE).*, {_ABORTS}( at NONE)?", "the VARIABLE operators"),
    (r"\w+:graph\.(variable-\w+|unwritten-variable): \w+, ERROR", "the VARIABLE operators"),
    (rf"inside:graph\.[\w-]+: VALID, VALID; {NO_OUTPUT}", "an unused tensor"),
    (r"trip:graph\.(variable-(type|redeclared)|no-producer): \w+, VALID", "an unused tensor"),
    (rf"trip:.*\.rank-limit: UNPREDICTABLE, {_ABORTS}( at NONE)?", "a rank above 6"),
    (rf"inside:.*\.rank-limit: VALID, {_ABORTS} at NONE", "a rank above 6"),
    (r"trip:.*\.list-limit: UNPREDICTABLE, VALID at NONE", "a limit of level NONE"),
    (r"trip:resize\.scale-limit: UNPREDICTABLE, ERROR at NONE", "a limit of level NONE"),
    (r"inside:cond_if\.list-limit: VALID, UNPREDICTABLE", "COND_IF's condition counts as listed"),
    (r"trip:r?fft2d\.kernel-limit: UNPREDICTABLE, VALID", "an FFT's size, when only validating"),
    (r"trip:.*\.empty-tensor: UNPREDICTABLE, EXIT -6", "a dimension below 1"),
    (r"trip:.*\.(accumulator|bias)-overflow: UNPREDICTABLE, VALID", "a sum that overflows"),
    (r"trip:(mul\.shift-\w+|cast\.nan): UNPREDICTABLE, VALID", "a REQUIRE of MUL or CAST"),
    (r"trip:intdiv\.zero-divisor: UNPREDICTABLE, EXIT -8", "INTDIV by zero"),
    (r"trip:table\.length: UNPREDICTABLE, ERROR", "a table of the wrong length"),
    (r"trip:(.*\.attributes|graph\.[\w-]+): ERROR, EXIT -6", "a broken graph aborts it"),
    (
        r"trip:(identity\.types|rescale\.(types|multiplier-type|rank)|resize\.mode): "
        r"ERROR, EXIT -(6|11)",
        "a broken graph aborts it",
    ),
    (r"inside:graph\.cycle: VALID, EXIT -6", "operators out of order"),
    (r"trip:graph\.duplicate-block: ERROR, VALID", "two blocks of one name"),
    (r"trip:const\w*\.data-length: ERROR, VALID", "a constant of the wrong length"),
    (r"trip:const_shape\.types: ERROR, VALID", "CONST_SHAPE of a tensor"),
    (r"trip:.*\.single-element: ERROR, VALID", "a zero point or shift of two elements"),
    (r"trip:(reduce_\w+|table)\.output-shape: ERROR, VALID", "an output of another shape"),
    (r"trip:.*\.nesting: ERROR, VALID( at NONE)?", "nesting past the limit"),
    (
        r"trip:(cast\.input-unsigned|const\.types|matmul\.dimension|graph\.draft-feature): "
        r"ERROR, VALID",
        "a feature of 1.1 in a 1.0 file",
    ),
    (rf"(corner|edge):\S+ R?FFT2D: VALID, VALID; {MISSES_OWN_BOUND}", "an FFT misses its bound"),
    (rf"corner:\w+ RESCALE: VALID, VALID; {MISSES_OWN_BOUND}", "INEXACT_ROUND wraps"),
    (rf"corner:\w+ RESIZE: VALID, VALID; {MISSES_OWN_BOUND}", "RESIZE takes the other neighbour"),
]


def known_departure(found: Disagreement) -> str | None:
    """The name of the departure that explains the disagreement, if one does."""
    (tag,) = found.case.desc["tag"]
    if tag.startswith(("corner:", "edge:")):
        tag += " " + found.case.desc["test_details"]["operator"]
    text = f"{tag}: {found.ours}, {found.arms}"
    if "--tosa_level=NONE" in flags_of(found.case):
        text += " at NONE"
    if found.detail:
        text += f"; {found.detail}"
    return next((name for pattern, name in _DEPARTURES if re.fullmatch(pattern, text)), None)
