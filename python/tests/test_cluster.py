"""`tosa_assay suite --scheduler` on a real Dask scheduler with two workers, all on loopback."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tosa_assay.programs import program_path

pytest.importorskip("distributed")

EXAMPLE = Path(__file__).parents[2] / "examples/resnet8"
PATIENCE = 120
CASES = [f"case-{number}" for number in range(8)]

# The first time that it meets case-3, it names itself and its worker, and then stalls.
BACKEND = """#!/bin/sh
cd "$(dirname "$0")"
case "$1" in *case-3/*)
  if mkdir met 2>/dev/null; then echo $$ $WORKER >naming && mv naming stalled; exec sleep 300; fi
esac
exec {model} --threads=1 "$@"
"""


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, and the workers' processes."""
    processes = []
    contact = tmp_path / "scheduler.json"

    def start(*arguments, **variables):
        command = [sys.executable, "-m", "dask", *arguments, "--host=127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address=127.0.0.1:0"]
        processes.append(subprocess.Popen(command, env=os.environ | variables))

    try:
        start("scheduler", "--port=0", f"--scheduler-file={contact}")
        wait_for(lambda: contact.exists() and contact.read_text().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        flags = ["--nthreads=1", "--no-nanny", f"--local-directory={tmp_path}"]
        for number in "01":
            start("worker", address, *flags, WORKER=number)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_killed_worker_loses_and_repeats_no_result(cluster, tmp_path):
    address, workers = cluster
    for name in CASES:
        shutil.copytree(EXAMPLE, tmp_path / "suite" / name, ignore=shutil.ignore_patterns("dump"))
    (tmp_path / "suite/case-6/model.tosa").write_bytes(b"no graph")
    backend = tmp_path / "backend"
    backend.write_text(BACKEND.format(model=shlex.quote(str(program_path("tosa_reference_model")))))
    backend.chmod(0o755)

    command = [sys.executable, "-m", "tosa_assay", "suite", "suite", f"--scheduler={address}"]
    command += ["--backend=./backend", "--journal=journal.jsonl", "--json=results.json"]
    suite = subprocess.Popen(command, cwd=tmp_path)
    try:
        wait_for((tmp_path / "stalled").exists)
        stalled, worker = map(int, (tmp_path / "stalled").read_text().split())
        workers[worker].send_signal(signal.SIGKILL)
        assert suite.wait(PATIENCE) == 1
    finally:
        suite.kill()

    results = json.loads((tmp_path / "results.json").read_text())["cases"]
    outcomes = {result["case"]: result["outcome"] for result in results}
    assert outcomes == dict.fromkeys(CASES, "passed") | {"case-6": "error"}
    journal = (tmp_path / "journal.jsonl").read_text().splitlines()
    assert sorted(json.loads(line)["case"] for line in journal) == CASES
    wait_for(lambda: not Path(f"/proc/{stalled}").exists())
