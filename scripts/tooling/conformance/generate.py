"""Draws a seeded, balanced sample from the tests that Arm's generator can make.

Its own program writes every combination of attributes, which is thousands for PAD and seven for
MATMUL. Here its classes are driven for several rounds, each with a new seed and style, until the
operator has its share.
"""

import contextlib
import itertools
import logging
import math
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jsonschema import ValidationError
from semver import Version
from tosa_tools.generator.datagenerator import GenerateError
from tosa_tools.generator.tosa_test_gen import TosaTestGen
from tosa_tools.generator.tosa_test_select import TosaTestSelect
from tosa_tools.generator.tosa_verif_build_tests import parseArgs

from tooling import arm

_EXTENSIONS = """bf16 controlflow doubleround dynamic fft fp8e4m3 fp8e5m2 inexactround int16 int4
    variable""".split()
_DRAFT_EXTENSIONS = """argmin int64 shape mx-common mx-fp4e2m1 mx-fp6e2m3 mx-fp6e3m2 mx-fp8e4m3
    mx-fp8e5m2 mx-int8 mxfp-conv""".split()

# The generator has no tests of CUSTOM or of the three variable operators.
_PLAIN_OPERATORS = """abs add argmax arithmetic_right_shift bitwise_and bitwise_not bitwise_or
    bitwise_xor ceil clamp clz concat cond_if const const_shape cos equal erf exp fft2d floor gather
    greater greater_equal identity intdiv log logical_and logical_left_shift logical_not logical_or
    logical_right_shift logical_xor maximum minimum mul negate pad pow reciprocal reduce_all
    reduce_any reduce_max reduce_min reduce_product reduce_sum reshape reverse rfft2d rsqrt scatter
    select sigmoid sin slice sub table tanh tile transpose while_loop""".split()
_OPERATORS_WITH_MANY_VARIANTS = """avg_pool2d cast conv2d conv3d depthwise_conv2d matmul max_pool2d
    rescale resize transpose_conv2d""".split()
_PLAIN_DRAFT_OPERATORS = """add_shape argmin assert_equal_shape avg_pool2d_adaptive
    cast_from_block_scaled cast_to_block_scaled concat_shape conv2d_block_scaled dim div_ceil_shape
    div_floor_shape exp2_shape log2_ceil_shape log2_floor_shape matmul_t_block_scaled
    max_pool2d_adaptive max_shape min_shape mod_shape mul_shape reshape_block_scaled row_gather
    row_gather_block_scaled slice_shape sub_shape""".split()
_SHARES = dict.fromkeys(_PLAIN_OPERATORS, 1) | dict.fromkeys(_OPERATORS_WITH_MANY_VARIANTS, 3)


@dataclass(frozen=True)
class Target:
    """What the generator is told for one version, and each operator's share of the tests."""

    version: str
    extensions: list[str]
    shares: dict[str, int]


VERSIONS = {
    "1.0": Target("1.0.2", _EXTENSIONS, _SHARES),
    "1.1": Target(
        "1.1.0",
        _EXTENSIONS + _DRAFT_EXTENSIONS,
        _SHARES | dict.fromkeys(_PLAIN_DRAFT_OPERATORS, 1) | {"matmul_t": 3},
    ),
}

_ERROR_FRACTION = 0.25
_MAX_ROUNDS = 200
_MAX_INPUT_ELEMENTS = 1 << 16
_MANY_TYPES = 40
_TYPES_DRAWN = {"positive": 40, "negative": 3}

_EVERY_RANK = ["--target-rank", *"0123456"]
# Float sums are only tested on a thousand outputs or more, so some rounds need longer dimensions.
_STYLES = [
    ["--tensor-dim-range=1,7", "--fp-values-range=-max,max", *_EVERY_RANK],
    ["--tensor-dim-range=6,20", "--fp-values-range=-max,max"],
    ["--tensor-dim-range=1,6", "--fp-values-range=-4,4", *_EVERY_RANK],
    ["--tensor-dim-range=4,24", "--fp-values-range=-100,100"],
]
_LONGER_DIMENSIONS = {"fft2d": "12,40", "rfft2d": "16,48", "reduce_sum": "24,44"}
_LONGER_DIMENSIONS |= dict.fromkeys(("matmul", "matmul_t", "matmul_t_block_scaled"), "20,56")
# With random constants, the generator writes broken graphs for these and calls them valid.
_NO_RANDOM_CONSTANTS = ("cond_if", "while_loop")


def generate(operator: str, version: str, folder: Path, seed: int, count: int) -> None:
    """Writes this operator's part of `count` tests under `folder`."""
    logging.getLogger("tosa_verif_build_tests").setLevel(logging.CRITICAL)
    target = VERSIONS[version]
    share = math.ceil(count * target.shares[operator] / sum(target.shares.values()))
    rng = random.Random(f"{seed} {operator}")
    errors = _write_rounds(operator, target, folder, rng, "negative", int(share * _ERROR_FRACTION))
    _write_rounds(operator, target, folder, rng, "positive", share - errors)


def _write_rounds(
    operator: str, target: Target, folder: Path, rng: random.Random, kind: str, wanted: int
) -> int:
    # Listing the ERROR_IF tests is slow, and they depend little on the style.
    per_round = math.ceil(wanted / (len(_STYLES) if kind == "positive" else 2))
    written = 0
    for number in range(_MAX_ROUNDS):
        if written >= wanted or (written == 0 and number == len(_STYLES)):
            break
        flags = [f"--seed={rng.randrange(1 << 31)}", *_STYLES[number % len(_STYLES)]]
        if number % 2 == 1 and operator in _LONGER_DIMENSIONS:
            flags.append(f"--tensor-dim-range={_LONGER_DIMENSIONS[operator]}")
        # Long strides and wide padding, which on all six axes of a PAD would make a gigabyte.
        if number % len(_STYLES) == 2 and operator != "pad":
            flags.append("--oversize")
        if number % 3 == 1 and operator not in _NO_RANDOM_CONSTANTS:
            flags.append("--random-const-inputs")
        generator = _make_generator(target, folder / f"{kind}-{number}", flags)
        _draw_types(generator, _TYPES_DRAWN[kind])
        tests = _balanced(_list_tests(generator, operator, kind), rng)
        for test in tests[: min(per_round, wanted - written)]:
            # The generator refuses a few of its own tests, such as a CONCAT of an empty part, a
            # block-scaled GATHER of the wrong rank, or special values of MXINT8.
            with contextlib.suppress(ValidationError, RuntimeError, GenerateError):
                written += generator.serializeTest(test)
    return written


def _draw_types(generator: Any, most: int) -> None:
    """Makes each listing take a few types at random, where an operator has hundreds.

    Listing them all for a convolution of 1.1 takes minutes in every round.
    """
    list_filters = generator.create_filter_lists
    rng = random.Random(generator.random_seed)

    def with_fewer_types(op: dict[str, Any], *arguments: Any) -> Any:
        filters = list_filters(op, *arguments)
        if filters and len(op["types"]) > _MANY_TYPES:
            types = list(filters["dtypeFilter"])
            filters["dtypeFilter"] = rng.sample(types, min(most, len(types)))
        return filters

    generator.create_filter_lists = with_fewer_types


def _make_generator(target: Target, folder: Path, flags: Sequence[str]) -> Any:
    arguments = parseArgs(
        [
            *("-o", str(folder), f"--generate-lib-path={arm.GENERATE_LIBRARY}"),
            *("--max-batch-size=2", "--max-resize-output-dim=64", "--num-rand-permutations=3"),
            *("--extension", *(f"tosa-ext-{name}" for name in target.extensions)),
            *flags,
        ]
    )
    return TosaTestGen(arguments, Version.parse(target.version))


def _list_tests(generator: Any, operator: str, kind: str) -> list[Any]:
    ranks = generator.args.target_ranks if kind == "positive" else None
    return [
        test
        for variant in generator.TOSA_OP_LIST
        if generator.getOperatorNameStr(variant) == operator
        for test in generator.genOpTestList(variant, [], ranks, testType=kind)
        if TosaTestSelect(test).isSupported(generator.args.profile, generator.args.extension)
        and math.prod(map(int, test.shapeList[0])) <= _MAX_INPUT_ELEMENTS
    ]


def _balanced(tests: Sequence[Any], rng: random.Random) -> list[Any]:
    """Shuffles the tests so that any prefix covers the errors, or the types and data, evenly."""
    groups: dict[str, list[Any]] = defaultdict(list)
    for test in {test.name(): test for test in tests}.values():
        variant = (test.dtypeOrListOnCreation, test.argsDict.get("dg_type"))
        groups[str(test.errorName or variant)].append(test)
    columns = [rng.sample(group, len(group)) for group in groups.values()]
    rng.shuffle(columns)
    return [test for row in itertools.zip_longest(*columns) for test in row if test is not None]
