"""Runs a suite's cases on a Dask cluster, for `tosa_assay suite --scheduler ADDRESS`.

That program chooses the cases, keeps the journal and writes the reports. It starts

    python -m tosa_assay.cluster ADDRESS CASES_PER_TASK ARGUMENTS...

lists the cases on standard input, each ending in a NUL, and reads a line for each result. A task
hands some of them, and the suite's own arguments, to the `tosa_assay` of its worker.
"""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tosa_assay.programs import program_path

_CANNOT_RUN = 3


def _run_task(cases: bytes, arguments: Sequence[str], folder: Path) -> bytes:
    """On a worker: the lines of these cases' results."""
    command = [str(program_path("tosa_assay")), "suite", "--serve", *arguments]
    done = subprocess.run(command, input=cases, cwd=folder, capture_output=True, check=False)
    if done.returncode != 0:
        reason = done.stderr.decode(errors="replace").strip()
        raise RuntimeError(reason or f"tosa_assay exited with code {done.returncode}")
    return done.stdout


def _split(listing: bytes, size: int) -> list[bytes]:
    cases = [case + b"\0" for case in listing.split(b"\0")[:-1]]
    return [b"".join(cases[first : first + size]) for first in range(0, len(cases), size)]


def _relay(client: Any, tasks: Sequence[bytes], arguments: Sequence[str]) -> None:
    """Dask itself gives the tasks of a worker that dies to another."""
    from distributed import as_completed

    if not client.nthreads():
        print("note: the cluster has no worker yet", file=sys.stderr)
    futures = client.map(_run_task, tasks, arguments=arguments, folder=Path.cwd(), pure=False)
    reasons = set()
    for future in as_completed(futures):
        try:
            lines = future.result()
        except Exception as error:  # Whatever one task meets, the others go on.
            if (reason := str(error)) not in reasons:
                print(f"note: a task gave no results: {reason}", file=sys.stderr)
                reasons.add(reason)
        else:
            sys.stdout.buffer.write(lines)
            sys.stdout.buffer.flush()
        future.release()


def _main(address: str, cases_per_task: str, *arguments: str) -> int:
    try:
        from distributed import Client
    except ImportError:
        print("--scheduler needs Dask: pip install 'tosa-assay[dask]'", file=sys.stderr)
        return _CANNOT_RUN
    tasks = _split(sys.stdin.buffer.read(), int(cases_per_task))
    try:
        with Client(address) as client:
            _relay(client, tasks, arguments)
    except (OSError, ValueError) as error:
        print(f"the scheduler {address}: {error}", file=sys.stderr)
        return _CANNOT_RUN
    except KeyboardInterrupt:
        return _CANNOT_RUN
    return 0


if __name__ == "__main__":
    sys.exit(_main(*sys.argv[1:]))
