"""Plants five bugs in the Verilator example, and runs both generators' tests on them.

The generator has no notion of the design or of the bugs.
"""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from tooling.conformance.case import Case
from tooling.environment import ROOT
from tooling.generator import suites

# What each bug is, a piece of mac_requantise.sv, and what takes its place.
BUGS = [
    ("The product is kept in 16 bits", "sum + product", "sum + 32'(16'(product))"),
    (
        "The accumulator saturates at 28 bits",
        "else if (valid) sum",
        "else if (valid && sum < 32'sh800_0000 && sum >= -32'sh800_0000) sum",
    ),
    ("The shifter stops at 47", ">>> shift;", ">>> (shift > 47 ? 6'd47 : shift);"),
    (
        "Saturation sees only the low 24 bits",
        "shifted + 64'(output_zp)",
        "64'(24'(shifted)) + 64'(output_zp)",
    ),
    (
        "Negative ties round away from zero",
        "64'(multiplier) + half)",
        "64'(multiplier) + half - (total < 0 ? 64'sd1 : 64'sd0))",
    ),
]
OPERATORS = ("CONV2D", "RESCALE")


def check(program: Path, library: Path, work: Path, arm_tests: Path) -> bool:
    """Prints how many tests find each bug. Passes if our default suite finds them all."""
    simulator = _build(library, work)
    theirs = suites.arm_integer_cases(arm_tests)
    columns: dict[str, list[int]] = {"Arm's": [], "Ours, as many": [], "Ours, by default": []}
    for operator in OPERATORS:
        arms = _simulate(
            simulator, [case for case in theirs if suites.operator_of(case) == operator]
        )
        flags = ["--kind=corners", f"--operator={operator}", *suites.INTEGER_TARGET]
        usual = suites.generate(program, work / "usual", flags)
        default = _simulate(simulator, usual)
        # The unit can run only some of the tests, so twice the estimate is made.
        count = 2 * len(usual) * len(arms) // len(default)
        more = suites.generate(program, work / "more", [*flags, f"--count={count}"])
        columns["Arm's"] += arms
        columns["Ours, as many"] += _simulate(simulator, more)[: len(arms)]
        columns["Ours, by default"] += default

    print("| Tests that find the bug |", " | ".join(columns), "|\n|---|--:|--:|--:|")
    for unit, (bug, _, _) in enumerate(BUGS, start=1):
        finds = [sum(wrong >> unit & 1 for wrong in column) for column in columns.values()]
        print(f"| {bug} |", " | ".join(map(str, finds)), "|")
    print("| Tests run |", " | ".join(str(len(column)) for column in columns.values()), "|")
    if any(wrong & 1 for column in columns.values() for wrong in column):
        raise SystemExit("error: the unit without a bug fails a test")
    default = columns["Ours, by default"]
    return all(any(wrong >> unit & 1 for wrong in default) for unit in range(1, len(BUGS) + 1))


def _build(library: Path, work: Path) -> Path:
    sound = (ROOT / "examples/rtl/mac_requantise.sv").read_text()
    units = [sound]
    for bug, old, new in BUGS:
        if sound.count(old) != 1:
            raise SystemExit(f"error: mac_requantise.sv has no single place for: {bug}")
        units.append(sound.replace(old, new))
    named = (text.replace("mac_requantise", f"mac_requantise_{n}") for n, text in enumerate(units))
    (work / "units.sv").write_text("".join(named))
    link = f"-L{library} -Wl,-rpath,{library} -ltosa_assay_cosim"
    command = ["verilator", "--binary", "--timing", "--top-module", "mutants", "-o", "simulate"]
    command += ["--Mdir", str(work / "verilated"), "-LDFLAGS", link]
    command += [str(ROOT / "verif/cosim/tosa_assay_pkg.sv"), str(work / "units.sv")]
    command += [str(Path(__file__).with_name("mutants.sv"))]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return work / "verilated/simulate"


def _simulate(simulator: Path, cases: Sequence[Case]) -> list[int]:
    """For each test that the unit can run, a bit for each unit that fails it."""
    exact = [case for case in cases if all(e["mode"] == "EXACT" for e in case.compliance.values())]
    tests = simulator.with_name("tests.txt")
    tests.write_text("".join(f"{case.desc_file} {case.desc['ofm_name'][0]}\n" for case in exact))
    lines = subprocess.check_output([simulator, f"+tests={tests}"], text=True).splitlines()
    return [int(line.split()[1], 2) for line in lines if line.startswith("wrong")]
