"""Tries an installed package, through Python and through its programs: try_package.py [--licences]

It runs on each wheel, and needs only NumPy. With --licences, the wheel must also hold the licence
of each library that thirdparty/ can provide.
"""

import re
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import numpy as np

import tosa_assay

ROOT = Path(__file__).resolve().parents[2]
TEST = ROOT / "examples/resnet8"
EXPECTED = TEST / "expected/output.npy"


def try_module() -> None:
    assert tosa_assay.__file__.startswith(sys.prefix)
    model = tosa_assay.Model(TEST)
    assert np.array_equal(model.run(model.read_inputs())[0], np.load(EXPECTED))
    assert len(tosa_assay.diff(model, model.read_inputs(), TEST / "dump").origins) == 2


def try_programs() -> None:
    script = Path(sys.prefix, "bin/tosa_assay")
    model = subprocess.check_output([script, "--model-path"], text=True).strip()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([model, TEST, f"--output_dir={folder}"], check=True)
        assert Path(folder, "output.npy").read_bytes() == EXPECTED.read_bytes()
    diff = subprocess.run([script, "diff", TEST, "--dump", TEST / "dump"], stdout=subprocess.PIPE)
    assert diff.returncode == 1
    assert diff.stdout.startswith(b"MISMATCH  2 origins")


def check_licences() -> None:
    libraries = re.findall(r"assay_fetch\((\w+)", (ROOT / "thirdparty/CMakeLists.txt").read_text())
    assert libraries
    needed = {*libraries, "nanobind", "robin_map"} - {"doctest"}
    files = metadata.files("tosa-assay") or []
    held = {file.parent.name for file in files if file.parent.parent.name == "licenses"}
    assert needed <= held, f"the wheel lacks the licences of {sorted(needed - held)}"


if __name__ == "__main__":
    try_module()
    try_programs()
    if "--licences" in sys.argv:
        check_licences()
