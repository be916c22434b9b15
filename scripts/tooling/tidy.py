"""Runs clang-tidy, skipping each file that it has already passed in the same state.

That state is the tool's version, its configuration, the compile command and the content of
everything included. The clone's path is left out of it, so that clones share results.
"""

import functools
import hashlib
import json
import re
import shlex
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tooling.environment import ROOT, cache_folder

BUILD = ROOT / "build"
# The commands are the build compiler's. Its warnings are its own business.
_TIDY = ["clang-tidy", "--quiet", "--extra-arg=-w"]
# Leaves unused templates unparsed, and they are most of the standard library.
_TIDY.append("--extra-arg=-fdelayed-template-parsing")
# These cannot change what clang-tidy finds, so builds that differ in them share results.
_IRRELEVANT_FLAGS = ("-Werror", "-fPIC", "-fPIE", "-fvisibility")
# Clang cannot read GCC's, and without it an include that is missing gets noticed.
_PRECOMPILED_HEADER = re.compile(r' -Winvalid-pch -include (\S+|"[^"]+")(?= )')


@dataclass(frozen=True)
class Unit:
    """A source file, and its compile command without the output."""

    source: Path
    command: tuple[str, ...]

    @functools.cached_property
    def inputs(self) -> list[Path] | None:
        """The source and all that it includes, or None if the compiler cannot tell."""
        done = subprocess.run(
            [*self.command, "-M"], cwd=BUILD, capture_output=True, text=True, check=False
        )
        if done.returncode != 0:
            return None
        names = shlex.split(done.stdout.replace("\\\n", " "))[1:]
        return [BUILD / name for name in names]


def check(files: Sequence[Path], jobs: int) -> bool:
    """Checks the sources among the files, and each header through the source of the same name."""
    if not (BUILD / "compile_commands.json").exists():
        subprocess.run(["cmake", "--preset", "release"], cwd=ROOT, check=True)
    units = _read_units()
    chosen = [units[file] for file in files if file in units]
    for header in (file for file in files if file.suffix == ".h"):
        source = header.with_suffix(".cpp")
        if source in units and units[source] not in chosen:
            chosen.append(units[source])
    with ThreadPoolExecutor(jobs) as pool:
        return all(list(pool.map(_check_unit, chosen)))


def _read_units() -> dict[Path, Unit]:
    units = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(_PRECOMPILED_HEADER.sub("", entry["command"]))
        output = words.index("-o")
        source = Path(entry["file"]).resolve()
        units[source] = Unit(source, (*words[:output], *words[output + 2 :]))
    return units


def _check_unit(unit: Unit) -> bool:
    passed = cache_folder() / "tidy" / _key(unit, unit.inputs) if unit.inputs else None
    if passed and passed.exists():
        return True
    flags = unit.command[1 : unit.command.index("-c")]
    command = [*_TIDY, str(unit.source), "--", *flags]
    done = subprocess.run(command, cwd=BUILD, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout or done.stderr, end="", flush=True)
        return False
    if passed:
        passed.parent.mkdir(parents=True, exist_ok=True)
        passed.touch()
    return True


def _key(unit: Unit, inputs: Sequence[Path]) -> str:
    folders = [folder for folder in unit.source.parents if folder.is_relative_to(ROOT)]
    configuration = [file for folder in folders if (file := folder / ".clang-tidy").exists()]
    command = [word for word in unit.command if not word.startswith(_IRRELEVANT_FLAGS)]
    parts = [_version(), *_TIDY, *command, *map(_digest, [*configuration, *inputs])]
    return hashlib.sha256("\0".join(parts).replace(str(ROOT), "").encode()).hexdigest()


@functools.cache
def _version() -> str:
    lines = subprocess.check_output(["clang-tidy", "--version"], text=True).splitlines()
    return next(line for line in lines if "version" in line)


@functools.cache
def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()
