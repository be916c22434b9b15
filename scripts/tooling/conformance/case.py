"""One generated test, and the files that the stages leave in its folder."""

import json
import subprocess
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from tooling import arm

_TIMEOUT_SECONDS = 60
_STATUSES = {0: "VALID", 1: "UNPREDICTABLE", 2: "ERROR"}


@dataclass(frozen=True)
class Result:
    """The files of one output: the value, and from precise mode its reference and bounds."""

    value: Path
    reference: Path
    bounds: Path | None
    scales: "Result | None" = None
    """For block-scaled values, the files of their scales."""


@dataclass(frozen=True)
class Output:
    name: str
    compliance: dict[str, Any]
    ours: Result
    arms: Result


@dataclass(frozen=True)
class Problem:
    """A disagreement. Its kind is runner, status, files, value, reference, bounds or check."""

    kind: str
    message: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"


@dataclass(frozen=True)
class Verdict:
    """Our model's status, and the rules that it reports as broken."""

    status: str
    rules: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Case:
    folder: Path

    @property
    def name(self) -> str:
        """The path from the work folder: <operator>/<round>/<variant>/<name>."""
        return "/".join(self.folder.parts[-4:])

    @property
    def desc_file(self) -> Path:
        return self.folder / "desc.json"

    @cached_property
    def desc(self) -> dict[str, Any]:
        return dict(json.loads(self.desc_file.read_text()))

    @property
    def expected_status(self) -> str:
        return "ERROR" if self.desc["expected_failure"] else "VALID"

    @property
    def compliance(self) -> dict[str, Any]:
        return dict(self.desc.get("meta", {}).get("compliance", {}).get("tensors", {}))

    @property
    def arm_folder(self) -> Path:
        return self.folder / "arm"

    @property
    def outputs(self) -> list[Output]:
        """Scales are judged with their values, even where the graph gives them separately."""
        files = dict(zip(self.desc["ofm_name"], map(Path, self.desc["ofm_file"]), strict=True))
        scales = {rule.get("scale_tensor_name") for rule in self.compliance.values()}
        outputs = []
        for name, file in files.items():
            output = self._output(name, file)
            if scale_name := output.compliance.get("scale_tensor_name"):
                scale_file = files.get(scale_name, file.with_stem(f"{file.stem}_scale"))
                scale = self._output(scale_name, scale_file)
                output = replace(
                    output,
                    ours=replace(output.ours, scales=scale.ours),
                    arms=replace(output.arms, scales=scale.arms),
                )
            if name not in scales:
                outputs.append(output)
        return outputs

    def _output(self, name: str, file: Path) -> Output:
        bounded = self.desc["test_requirements"]["bounds_file_required"]
        # Arm's runner marks each file with the module that made it.
        value = f"{file.stem}.tosa_tools.runner.tosa_refmodel_sut_run.npy"
        precise = f"{file.stem}.tosa_tools.runner.tosa_refmodel_compliance_sut_run.npy"
        ours = Result(
            self.folder / value,
            self.folder / precise,
            self.folder / f"bounds_{precise}" if bounded else None,
        )
        arms = Result(
            self.arm_folder / file,
            self.arm_folder / "precise" / file,
            self.arm_folder / "precise" / f"bounds_{file}" if bounded else None,
        )
        return Output(name, self.compliance.get(name, {}), ours, arms)

    def run(self, model: Path, *flags: str) -> str:
        """Runs a model on this case, and returns its status."""
        try:
            done = _run([str(model), f"--test_desc={self.desc_file}", *flags])
        except subprocess.TimeoutExpired:
            return "TIMEOUT"
        return _STATUSES.get(done.returncode, f"EXIT {done.returncode}")

    def verdict(self, our_model: Path) -> Verdict:
        report = self.folder / "report.json"
        report.unlink(missing_ok=True)
        status = self.run(our_model, "--output_tensors=0", f"--report={report}")
        diagnostics = json.loads(report.read_text())["diagnostics"] if report.exists() else []
        return Verdict(status, frozenset(diagnostic["rule"] for diagnostic in diagnostics))

    def verify(self, program: list[str], name: str, result: Result) -> tuple[int, str]:
        """Has a program with the flags of tosa_verify judge a result: its exit code and reason."""
        flags = [f"--test_desc={self.desc_file}", f"--ofm_name={name}"]
        parts = [result, result.scales] if result.scales else [result]
        flags.append("--imp_result_file=" + ",".join(str(part.value) for part in parts))
        flags.append("--ref_result_file=" + ",".join(str(part.reference) for part in parts))
        if result.bounds:
            flags.append(f"--bnd_result_file={result.bounds}")
        done = _run([*program, *flags])
        return done.returncode, done.stderr.strip()


def find_cases(folder: Path) -> list[Case]:
    """The cases in one operator's folder."""
    return [Case(desc.parent) for desc in sorted(folder.glob("*/*/*/desc.json"))]


def _run(command: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        env=arm.environment(),
        capture_output=True,
        errors="replace",
        timeout=_TIMEOUT_SECONDS,
        check=False,
    )
