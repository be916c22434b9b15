"""The results as Markdown."""

import math
import statistics
from collections.abc import Callable, Iterator, Sequence

from tooling.benchmark.captures import CaptureResult
from tooling.benchmark.diff import DiffResult
from tooling.benchmark.floats import FloatResult
from tooling.benchmark.language import LanguageResult
from tooling.benchmark.measure import Time
from tooling.benchmark.mlir import MlirResult
from tooling.benchmark.model import ModelResult
from tooling.benchmark.operators import OperatorResults
from tooling.benchmark.prove import ProveResult
from tooling.benchmark.suite import SuiteResult

_WORST_OPERATORS = 10


def model_tables(results: Sequence[ModelResult]) -> Iterator[str]:
    def table(title: str, needs: str, header: str, row: Callable[[ModelResult], list[str]]) -> str:
        rows = [[result.network, *row(result)] for result in results if needs in result.times]
        return _table(title, f"Network | {header}", rows) if rows else ""

    def pair(ours: str, theirs: str) -> Callable[[ModelResult], list[str]]:
        return lambda result: _compared(result.times[ours], result.times[theirs])

    yield table(
        "Whole process, against Arm's model",
        "arm",
        "Ours, ms | Arm, ms | Speed-up | Ours, MB | Arm, MB",
        lambda r: [*pair("ours", "arm")(r), *(_number(r.memory[who]) for who in ("ours", "arm"))],
    )
    ratios = [_ratio(result.times["arm"], result.times["ours"]) for result in results]
    mean = Time(
        *map(statistics.geometric_mean, zip(*((r.wall, r.cpu) for r in ratios), strict=True))
    )
    yield f"The geometric mean of the speed-ups is {_both(mean)}.\n\n"
    yield table(
        "Whole process, against ONNX Runtime's session creation and first run",
        "onnx first",
        "Ours, ms | ONNX Runtime, ms | Speed-up",
        pair("ours", "onnx first"),
    )
    yield table(
        "A warm run, against ONNX Runtime's",
        "onnx warm",
        "Ours, ms | ONNX Runtime, ms | Speed-up",
        pair("ours warm", "onnx warm"),
    )
    yield table(
        "Whole process in precise mode, against Arm's model",
        "arm precise",
        "Ours, ms | Arm, ms | Speed-up",
        pair("ours precise", "arm precise"),
    )
    yield table(
        "A second thread",
        "two threads",
        "Whole process, ms | Wall speed-up | Warm run, ms | Wall speed-up",
        lambda r: [
            *_second_thread(r.times["two threads"], r.times["ours"]),
            *_second_thread(r.times["two threads warm"], r.times["ours warm"]),
        ],
    )
    yield table(
        "A loaded model in Python, against the program's warm run",
        "python warm",
        "Model.run, ms | The program, ms | Speed-up",
        pair("python warm", "ours warm"),
    )


def call_table(times: dict[str, Time]) -> str:
    micro = {name: Time(1000 * time.wall, 1000 * time.cpu) for name, time in times.items()}
    header = "ADD of 128 elements | Ours, µs | Arm, µs | Speed-up"
    rows = [
        [f"A {kind} graph", *_compared(micro[f"ours {kind}"], micro[f"arm {kind}"])]
        for kind in ("repeated", "new")
    ]
    return _table("A call of `reference_model.run`, against Arm's module", header, rows)


def language_tables(results: Sequence[LanguageResult]) -> Iterator[str]:
    def against_arm(times: dict[str, Time]) -> list[str]:
        if "arm" not in times:
            return [_both(times["ours"]), "not run", ""]
        return _compared(times["ours"], times["arm"])

    yield _table(
        "A language model: whole process, against Arm's model",
        "Graph | Its size, MB | Ours, ms | Arm, ms | Speed-up | Ours, MB",
        [
            [r.network, _number(r.megabytes), *against_arm(r.times), _number(r.memory)]
            for r in results
        ],
    )
    yield _table(
        "A language model: against a warm run of PyTorch",
        "Graph | Our warm run, ms | PyTorch, ms | Speed-up | Speed-up of our whole process",
        [
            [
                r.network,
                *_compared(r.times["ours warm"], r.times["torch warm"]),
                _both(_ratio(r.times["torch warm"], r.times["ours"])),
            ]
            for r in results
        ],
    )
    yield _table(
        "A warm decode step, against the memory bandwidth of one core",
        "Graph | Bandwidth, GB/s | Ours, GB/s | Our share, % | PyTorch's share, %",
        [
            [
                r.network,
                *(_number(r.megabytes / r.times[who].wall) for who in ("read", "ours warm")),
                *(
                    _number(100 * r.times["read"].wall / r.times[who].wall)
                    for who in ("ours warm", "torch warm")
                ),
            ]
            for r in results
            if "read" in r.times
        ],
    )


def operator_table(results: OperatorResults) -> str:
    worst: dict[str, list[str]] = {}
    for r in results.timed:
        worst.setdefault(r.operator, [r.operator, r.types, r.version, *_compared(r.ours, r.arms)])
    title = "One large node, against Arm's model: the worst operators, each in its worst types"
    header = "Operator | Types | TOSA | Ours, ms | Arm, ms | Speed-up"
    speed_ups = [result.speed_up for result in results.timed]
    return _table(title, header, list(worst.values())[:_WORST_OPERATORS]) + (
        f"Of {len(speed_ups)} type rows of {len(worst)} operators, "
        f"{sum(ratio < 1 for ratio in speed_ups)} take more CPU time than on Arm's model.\n"
        f"The median speed-up is {_number(statistics.median(speed_ups))}. "
        f"Rows left out because Arm's model does not run them: {results.refused_by_arm}.\n\n"
    )


def diff_table(network: str, results: Sequence[DiffResult]) -> str:
    rows = [
        [
            result.dump,
            _number(result.dump_megabytes),
            _both(result.time),
            _both(result.arm_time),
            _both(_ratio(result.time, result.arm_time)),
            _number(result.memory),
        ]
        for result in results
    ]
    header = "Dump | Its size, MB | diff, ms | One run on Arm's model, ms | Ratio | diff's peak, MB"
    return _table(f"`tosa_assay diff` on full dumps of {network}", header, rows)


def capture_table(network: str, results: Sequence[CaptureResult]) -> str:
    rows = [
        [
            result.capture,
            _number(result.megabytes),
            str(result.layers_found),
            _both(result.time),
            _both(result.plain_pass),
            _number(result.memory),
        ]
        for result in results
    ]
    header = "Capture | Its size, MB | Layers found | diff, ms | `wc -l`, ms | diff's peak, MB"
    return _table(f"`tosa_assay diff` on captures of {network} with no map", header, rows)


def prove_table(results: Sequence[ProveResult]) -> str:
    rows = [[r.network, str(r.checks), *_compared(r.time, r.arm_time)] for r in results]
    header = "Network | Checks | prove, ms | One run on Arm's model, ms | Speed-up"
    return _table("`tosa_assay prove` for all inputs, against Arm's model on one", header, rows)


def float_table(results: Sequence[FloatResult]) -> str:
    rows = [
        [
            result.network,
            _both(result.diff_time),
            _both(result.model_time),
            _both(_ratio(result.diff_time, result.model_time)),
            _number(result.diff_memory),
            _number(result.model_memory),
            _number(result.diff_memory / result.model_memory),
        ]
        for result in results
    ]
    header = "Network | diff, ms | One run on our model, ms | Ratio | diff, MB | Model, MB | Ratio"
    return _table("`tosa_assay diff` on the output alone of a float network", header, rows)


def suite_table(result: SuiteResult) -> str:
    rows = [[name, *_compared(time, result.arm)] for name, time in result.ours.items()]
    title = f"`tosa_assay suite` on {result.cases} cases, with {result.jobs} jobs on each side"
    return _table(title, "Values are judged by | Ours, ms | Arm's runner, ms | Speed-up", rows)


def mlir_table(results: Sequence[MlirResult]) -> str:
    rows = [
        [r.form, *_compared(r.ours, r.arms), _number(r.our_memory), _number(r.arms_memory)]
        for r in results
    ]
    header = "Constants | `inspect`, ms | `tosa-translate`, ms | Speed-up | Ours, MB | Arm, MB"
    return _table("Loading MLIR text with 500 MB of weights", header, rows)


def _table(title: str, header: str, rows: Sequence[Sequence[str]]) -> str:
    lines = [f"| {header} |", "|---|" + "--:|" * header.count("|")]
    lines += [f"| {' | '.join(row)} |" for row in rows]
    return f"### {title}\n\n" + "\n".join(lines) + "\n\n"


def _compared(ours: Time, theirs: Time) -> list[str]:
    return [_both(ours), _both(theirs), _both(_ratio(theirs, ours))]


def _second_thread(two: Time, one: Time) -> list[str]:
    return [_both(two), _number(one.wall / two.wall)]


def _ratio(a: Time, b: Time) -> Time:
    return Time(a.wall / b.wall, a.cpu / b.cpu)


def _both(time: Time) -> str:
    return f"{_number(time.wall)} ({_number(time.cpu)})"


def _number(value: float) -> str:
    """Three significant digits, or all that stand before the point."""
    digits = 2 - math.floor(math.log10(abs(value))) if value else 0
    return f"{value:.{min(max(digits, 0), 2)}f}"
