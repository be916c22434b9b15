"""The two programs that come with the package."""

import os
import sys
from pathlib import Path
from typing import Literal, NoReturn


def program_path(name: Literal["tosa_assay", "tosa_reference_model"]) -> Path:
    """Where that program is. Neither is on the PATH itself."""
    # An editable install has the sources in one folder, and what was built in another.
    paths = [Path(folder, "bin", name) for folder in sys.modules["tosa_assay"].__path__]
    for path in paths:
        if path.is_file():
            return path
    raise FileNotFoundError(f"{paths[0]} is missing: install tosa-assay again")


def main() -> NoReturn:
    """Becomes the program `tosa_assay`."""
    try:
        program = program_path("tosa_assay")
        os.environ.setdefault("TOSA_ASSAY_PYTHON", sys.executable)
        os.execv(program, [str(program), *sys.argv[1:]])
    except OSError as error:
        print(f"tosa_assay: {error}", file=sys.stderr)
        sys.exit(3)
