"""Where Arm's programs are, inside an environment that has tosa-tools."""

import os
import sysconfig
from pathlib import Path

PACKAGE = Path(sysconfig.get_path("platlib")) / "tosa_tools"
MODEL = PACKAGE / "bin/tosa_reference_model"
VERIFY = PACKAGE / "bin/tosa_verify"
TRANSLATE = PACKAGE / "bin/tosa-translate"
FLATC = PACKAGE / "bin/flatc"
SCHEMA = PACKAGE / "bin/tosa.fbs"
GENERATE_LIBRARY = PACKAGE / "tosa_reference_model/libtosa_reference_generate_lib.so"
RUNNER = Path(sysconfig.get_path("scripts")) / "tosa_verif_run_tests"


def environment() -> dict[str, str]:
    """One thread, and no PATH: on an error Arm's model starts gdb if it can find it."""
    return os.environ | {"PATH": os.devnull, "OMP_NUM_THREADS": "1"}


def runner_command(model: Path, test_list: Path, report: Path) -> list[str]:
    """Arm's runner on the folders that a file lists. The report is in xUnit's form."""
    command = [str(RUNNER), f"--test-list={test_list}", f"--xunit-file={report}"]
    command += [f"--ref-model-path={model}", f"--verify-path={VERIFY}"]
    command += [f"--schema-path={SCHEMA}", f"--flatc-path={FLATC}"]
    return [*command, f"--generate-lib-path={GENERATE_LIBRARY}"]
