"""Disagreements in which the specification shows Arm's tools to be wrong.

Each has a row in docs/compatibility.md. A test here has to be narrow, since whatever it accepts
is no longer reported.
"""

from tooling.conformance.case import Case, Problem


def known_departure(case: Case, problem: Problem) -> str | None:
    """The name of the departure that explains the problem, if one does."""
    return None
