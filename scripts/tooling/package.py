"""Builds the Python package into build/python, from the objects of the ordinary build."""

import os
import subprocess
import sys
from pathlib import Path

from tooling import environment
from tooling.environment import ROOT

FOLDER = ROOT / "build/python"
_REQUIREMENTS = [environment.NANOBIND, "numpy==2.4.6", "ml_dtypes==0.7.0", environment.PYTEST]
_REQUIREMENTS += ["dask[distributed]==2026.11.0", "jsonschema==4.25.1"]


def build() -> Path:
    """Returns a Python that has the package's dependencies, and those of its tests."""
    if Path(sys.base_prefix) == Path("/usr"):
        subprocess.run([ROOT / "scripts/tooling/install-packages", "python3-dev"], check=True)
    python = environment.ensure("python", _REQUIREMENTS) / "bin/python"
    command: list[str | Path] = [ROOT / "scripts/build", "release", "python_package"]
    variables = os.environ | {"ASSAY_PYTHON": str(python)}
    subprocess.run(command, env=variables, stdout=sys.stderr, check=True)
    return python
