"""Which real bugs each generator's tests for PRO-INT catch.

The bugs are errata: five that are planted at the ends of tiles and counters, and those that
`tosa_assay diff` saves for some faulty devices.
"""

import json
import logging
import random
import shutil
import subprocess
import tarfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from semver import Version
from tosa_tools.generator.tosa_test_gen import TosaTestGen
from tosa_tools.generator.tosa_test_select import TosaTestSelect
from tosa_tools.generator.tosa_verif_build_tests import parseArgs

from tooling import arm
from tooling.generator import suites

PLANTED = Path(__file__).with_name("planted_bugs.json")
TARGET = "--profile=PRO-INT"
# Arm's generator draws new shapes only with a new seed.
_TESTS_PER_SEED = 25


def check(program: Path, work: Path, devices: Path | None, most: int | None) -> bool:
    """Prints a table. Passes if our suite catches each erratum, also when it is minimized."""
    errata = json.loads(PLANTED.read_text())["errata"]
    errata += _saved_errata(program, devices, work / "devices") if devices else []
    file = work / "errata.json"
    file.write_text(json.dumps({"errata": errata}))
    operators = sorted({erratum["operator"] for erratum in errata})

    whole = suites.generate(program, work / "default", [TARGET])
    valid = Counter(suites.operator_of(case) for case in whole if suites.is_valid(case))
    suites.generate(program, work / "minimized", [TARGET, "--minimize"])
    for name in ("ours", "arms"):
        shutil.rmtree(work / name, ignore_errors=True)
    for operator in operators:
        count = min(valid[operator], most or valid[operator])
        flags = [TARGET, f"--operator={operator}", "--kind=corners,edges", f"--count={count}"]
        made = suites.generate(program, work / "ours" / operator, flags)
        _generate_arms(operator, work / "arms" / operator, len(made))

    columns = {"Default": "default", "Minimized": "minimized"}
    columns |= {"Ours, for these operators": "ours", "Arm's, as many": "arms"}
    reports = [_measure(program, work / folder, file) for folder in columns.values()]
    print("| Erratum |", " | ".join(columns), "|\n|---|" + "--:|" * len(columns))
    for number, erratum in enumerate(errata):
        cells = ["caught" if "caught_by" in each["errata"][number] else "" for each in reports]
        print(f"| {erratum['operator']}: {erratum['description']} |", " | ".join(cells), "|")
    caught = [sum("caught_by" in erratum for erratum in each["errata"]) for each in reports]
    print(f"| Caught, of {len(errata)} |", " | ".join(map(str, caught)), "|")
    for title, key in (("Tests", "cases"), ("Multiply-accumulates", "multiply_accumulates")):
        print(f"| {title} |", " | ".join(f"{each[key]:,}" for each in reports), "|")
    return caught[:2] == [len(errata)] * 2


def _saved_errata(program: Path, archive: Path, folder: Path) -> list[dict[str, Any]]:
    """Those that a test of PRO-INT can show. The others are named."""
    shutil.rmtree(folder, ignore_errors=True)
    with tarfile.open(archive) as cases:
        cases.extractall(folder)
    errata = []
    for truth in sorted(folder.rglob("truth.json")):
        case, saved = truth.parent, truth.with_name("errata.json")
        command = [str(program), "diff", str(case), f"--dump={case / 'dump'}"]
        command += [f"--save-errata={saved}", *json.loads(truth.read_text())["args"]]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=False)
        for erratum in json.loads(saved.read_text())["errata"]:
            if reason := _why_left_out(erratum):
                print(f"Left out: {case.name}, which {reason}")
            else:
                errata.append(erratum | {"description": case.name})
    return errata


def _why_left_out(erratum: dict[str, Any]) -> str:
    if erratum.get("type", "INT8") not in ("BOOL", "INT8", "INT32"):
        return f"is about {erratum['type']}"
    if any("tensor" in edit for edit in erratum["edits"]):
        return "reads another tensor of its graph"
    return ""


def _generate_arms(operator: str, folder: Path, count: int) -> None:
    """Draws VALID tests from those that Arm's generator makes with its default sizes."""
    logging.getLogger("tosa_verif_build_tests").setLevel(logging.CRITICAL)
    written = 0
    for seed in range(count):
        flags = ["-o", str(folder / str(seed)), f"--seed={seed}", "--profile", "tosa-pro-int"]
        flags += ["--extension", "none", f"--generate-lib-path={arm.GENERATE_LIBRARY}"]
        generator = TosaTestGen(parseArgs(flags), Version.parse("1.0.2"))
        tests = _list_tests(generator, operator.lower())
        for test in random.Random(seed).sample(tests, min(len(tests), _TESTS_PER_SEED)):
            written += generator.serializeTest(test)
            if written == count:
                return
    raise SystemExit(f"error: Arm's generator made only {written} tests of {operator}")


def _list_tests(generator: Any, operator: str) -> Sequence[Any]:
    tests = [
        test
        for variant in generator.TOSA_OP_LIST
        if generator.getOperatorNameStr(variant) == operator
        for test in generator.genOpTestList(variant, [], None, testType="positive")
        if TosaTestSelect(test).isSupported(generator.args.profile, generator.args.extension)
    ]
    return list({test.name(): test for test in tests}.values())


def _measure(program: Path, suite: Path, errata: Path) -> dict[str, Any]:
    return suites.coverage(program, suite, [TARGET, f"--errata={errata}"])
