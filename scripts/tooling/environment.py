"""Cached virtual environments for the Python packages that the scripts need."""

import fcntl
import hashlib
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOSA_TOOLS = "tosa-tools==2026.11.0"
ONNX_RUNTIME = "onnxruntime==1.32.0"
IREE = [TOSA_TOOLS, "iree-base-compiler==3.14.0", "iree-base-runtime==3.14.0"]
PYTEST = "pytest==9.2.0"
COCOTB = "cocotb==2.1.0"
NANOBIND = "nanobind==3.1.0"
WHEEL_TOOLS = ["build==1.6.1", "auditwheel==6.8.2", "patchelf==0.19.3.0", "wheel==0.48.0"]
EXPORTERS = ["executorch[ethos-u]==1.6.0", "timm", "transformers", "scikit-image", "onnx"]
EXPORTERS += ["onnxscript", ONNX_RUNTIME]


def cache_folder() -> Path:
    """Where things that are slow to make are kept. Every clone shares it."""
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("ASSAY_CACHE_DIR") or Path(base) / "tosa-assay")


def ensure(name: str, requirements: Sequence[str]) -> Path:
    """Returns a virtual environment that holds the requirements, making it the first time."""
    key = hashlib.sha256(" ".join(requirements).encode()).hexdigest()[:8]
    folder = cache_folder() / f"{name}-{key}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not ((folder / "complete").exists() and (folder / "bin/python").exists()):
            _install(folder, requirements)
    return folder


def enter(name: str, requirements: Sequence[str]) -> None:
    """Starts the running script again inside that environment, unless it is already there."""
    folder = ensure(name, requirements)
    if Path(sys.prefix).resolve() != folder.resolve():
        python = str(folder / "bin/python")
        # NumPy's BLAS would start a thread for each core in every worker.
        os.execve(python, [python, *sys.argv], os.environ | {"OPENBLAS_NUM_THREADS": "1"})


def _install(folder: Path, requirements: Sequence[str]) -> None:
    print(f"Installing {' '.join(requirements)} into {folder}", file=sys.stderr)
    try:
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        pip = [str(folder / "bin/python"), "-m", "pip", "--disable-pip-version-check"]
        subprocess.run([*pip, "install", "--quiet", *requirements], check=True)
    except subprocess.CalledProcessError:
        sys.exit(f"error: could not make {folder}; it takes Python's venv module and PyPI")
    (folder / "complete").touch()


if __name__ == "__main__":
    # For shell scripts: the folder of the environment that has Arm's tools.
    print(ensure("arm", [TOSA_TOOLS]))
