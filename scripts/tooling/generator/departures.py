"""Where Arm's model departs from the specification on our cases.

Each has a row in docs/compatibility.md. The tests here have to be narrow, since whatever they
accept is no longer reported.
"""

import re
from dataclasses import dataclass

from tooling.conformance.case import Case


@dataclass(frozen=True)
class Disagreement:
    case: Case
    ours: str
    arms: str
    # What is wrong with an output, if both statuses are VALID.
    detail: str = ""


# A pattern for "TAG: OURS, ARM'S", and what it stands for.
_DEPARTURES = [
    (r"trip:.*target: ERROR, NOT RUN", "not run: Arm's model takes no target"),
    (r"(\w+:custom\.|corner:sample CUSTOM).*, ERROR", "CUSTOM without its library"),
    (r"(\w+:variable|corner:sample VARIABLE).*, (ERROR|EXIT -6)", "the VARIABLE operators"),
    (r"trip:.*\.rank-limit: UNPREDICTABLE, (ERROR|EXIT -6)", "a rank above 6"),
    (r"inside:.*\.rank-limit: VALID, (ERROR|EXIT -6) at NONE", "a rank above 6"),
    (r"trip:.*\.size-limit: UNPREDICTABLE, (VALID|ERROR)", "a tensor past the level's size"),
    (r"trip:.*\.empty-tensor: UNPREDICTABLE, EXIT -6", "a dimension below 1"),
    (r"trip:.*\.(accumulator|bias)-overflow: UNPREDICTABLE, VALID", "a sum that overflows"),
    (r"trip:(mul\.shift-\w+|cast\.nan): UNPREDICTABLE, VALID", "a REQUIRE of MUL or CAST"),
    (r"trip:(.*\.attributes|graph\.[\w-]+): ERROR, EXIT -6", "a broken graph aborts it"),
    (r"inside:graph\.cycle: VALID, EXIT -6", "operators out of order"),
    (r"trip:const\w*\.data-length: ERROR, VALID", "a constant of the wrong length"),
    (r"trip:(reduce_\w+|table)\.output-shape: ERROR, VALID", "an output of another shape"),
    (r"trip:.*\.nesting: ERROR, VALID", "nesting past the limit"),
    (r"trip:identity\.types: ERROR, EXIT -11", "IDENTITY to another type"),
    (r"trip:cast\.input-unsigned: ERROR, VALID", "a feature of 1.1 in a 1.0 file"),
]


def known_departure(found: Disagreement) -> str | None:
    """The name of the departure that explains the disagreement, if one does."""
    (tag,) = found.case.desc["tag"]
    if tag == "corner:sample":
        tag += " " + found.case.desc["test_details"]["operator"]
    flags = found.case.folder / "flags"
    is_at_none = tag.startswith("inside") and flags.exists() and "NONE" in flags.read_text()
    text = f"{tag}: {found.ours}, {found.arms}" + (" at NONE" if is_at_none else "")
    matches = (name for pattern, name in _DEPARTURES if re.match(pattern, text))
    return None if found.detail else next(matches, None)
