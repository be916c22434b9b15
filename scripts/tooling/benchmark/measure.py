"""Time and peak memory of whole processes."""

import os
import shlex
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tooling import arm


class BenchmarkError(Exception):
    """A program failed or gave a wrong result, so its time means nothing."""


@dataclass(frozen=True)
class Time:
    """In milliseconds. CPU time is user plus system time, over all threads."""

    wall: float
    cpu: float


Timer = Callable[[], Time]


@dataclass(frozen=True)
class Command:
    words: Sequence[str | Path]
    exit_code: int = 0

    def plus(self, *flags: str) -> "Command":
        return Command([*self.words, *flags], self.exit_code)

    def time(self) -> Time:
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            words = [str(word) for word in self.words]
            redirects = [(os.POSIX_SPAWN_DUP2, log.fileno(), stream) for stream in (1, 2)]
            environment = arm.environment()
            start = time.perf_counter()
            process = os.posix_spawn(words[0], words, environment, file_actions=redirects)
            _, status, usage = os.wait4(process, 0)
            wall = time.perf_counter() - start
            if (code := os.waitstatus_to_exitcode(status)) != self.exit_code:
                log.seek(0)
                raise BenchmarkError(f"{shlex.join(words)} exited with {code}:\n{log.read()}")
        return Time(1000 * wall, 1000 * (usage.ru_utime + usage.ru_stime))

    def peak_memory(self) -> float:
        """The peak resident size in MB."""
        # A process that Python starts inherits Python's own peak, so GNU time stands between.
        with tempfile.NamedTemporaryFile("r") as report:
            gnu_time = ["/usr/bin/time", "--quiet", "--format=%M", f"--output={report.name}"]
            Command([*gnu_time, *self.words], self.exit_code).time()
            return int(report.read()) * 1024 / 1e6


def time_call(function: Callable[[], object], calls: int = 1) -> Time:
    """The mean time of a function in this process."""
    wall, cpu = time.perf_counter(), time.process_time()
    for _ in range(calls):
        function()
    scale = 1000 / calls
    return Time(scale * (time.perf_counter() - wall), scale * (time.process_time() - cpu))


def on_one_core(timer: Timer) -> Timer:
    """A new process otherwise starts on an idle core, which is slow for its first milliseconds."""

    def pinned() -> Time:
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {max(cores)})
        try:
            return timer()
        finally:
            os.sched_setaffinity(0, cores)

    return pinned


def medians(timers: dict[str, Timer], rounds: int) -> dict[str, Time]:
    """The timers take turns, so that other load on the machine falls on them alike."""
    samples = [{name: timer() for name, timer in timers.items()} for _ in range(rounds)]
    return {
        name: Time(
            statistics.median(sample[name].wall for sample in samples),
            statistics.median(sample[name].cpu for sample in samples),
        )
        for name in timers
    }


def processor() -> str:
    """The CPU's name, its cores, and those of its features that decide which kernels run."""
    lines = subprocess.check_output(["lscpu"], text=True, env=os.environ | {"LC_ALL": "C"})
    facts = dict(line.split(":", 1) for line in lines.splitlines() if ":" in line)
    flags = facts.get("Flags", "").split()
    features = [name for name in ("avx2", "avx512_vnni", "asimddp") if name in flags]
    cores = f"{len(os.sched_getaffinity(0))} cores"
    return ", ".join([facts.get("Model name", "unknown CPU").strip(), cores, *features])
