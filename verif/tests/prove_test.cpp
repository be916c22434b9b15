// Twin graphs: one is VALID for every input, and the least change makes a rare input break the
// other. Each limit is worked out from the specification in the comment or the expression beside
// it.
#include "prove/prove.h"

#include <functional>

#include "runtime/model.h"
#include "samples/random.h"
#include "tests/prove_fixture.h"

namespace assay {
namespace {

using namespace test;
using DType::Int8, DType::Int16, DType::Int32, DType::Fp16, DType::Fp32;
using Name = std::string;

/// Every search here ends long before, even under the sanitizers.
constexpr double kPatience = 300;

Proof proofOf(const Graph& graph, std::vector<InputRange> ranges = {}, double timeout = kPatience) {
  return prove(graph, {.model = {.threads = 1}, .ranges = std::move(ranges), .timeout = timeout});
}

const ProofCheck& checkOf(const Proof& proof, std::string_view rule) {
  const auto found = std::ranges::find(proof.checks, rule, &ProofCheck::rule);
  REQUIRE(found != proof.checks.end());
  return *found;
}

/// `make(0)` must be proved, and `make(1)` refuted with a witness that fails the rule.
void checkTwins(std::string_view rule, const std::function<Graph(QuickBlock&, int)>& make,
                const std::vector<InputRange>& ranges = {}) {
  QuickBlock safe_block;
  CHECK(proofOf(make(safe_block, 0), ranges, 60).verdict == ProofVerdict::Proved);

  QuickBlock unsafe_block;
  const Graph unsafe = make(unsafe_block, 1);
  const Proof proof = proofOf(unsafe, ranges);
  REQUIRE(proof.verdict == ProofVerdict::Refuted);
  const Witness& witness = proof.witnesses.front();
  Model model(unsafe, {.kernels = KernelSet::Plain});
  for (const auto& [name, value] : witness.variables) model.variables().find(name)->value = value;
  const RunResult replay = model.run(witness.inputs);
  REQUIRE(replay.status == GraphStatus::Unpredictable);
  CHECK(replay.diagnostics.front().rule == rule);
  CHECK(std::ranges::any_of(proof.checks, [&](const ProofCheck& check) {
    return check.rule == rule && check.answer == Answer::Fails;
  }));
}

Tensor randomWeights(const Shape& shape, uint64_t seed) {
  samples::Random random(seed);
  std::vector<int64_t> values(elementCount(shape));
  for (int64_t& value : values) value = random.between(-127, 127);
  return ints(Int8, shape, values);
}

TEST_CASE("prove: a convolution is exact to the last bit of its bias") {
  const Tensor weights = randomWeights({1, 3, 3, 5}, 1);
  int64_t least = 0;
  for (const int64_t weight : integersOf(weights)) least += weight * (weight > 0 ? -128 : 127);
  checkTwins("conv2d.bias-overflow", [&](QuickBlock& b, int over) {
    return b.finish(
        b.convolve(b.input(Int8, {1, 5, 5, 5}), weights, {INT32_MIN - least - over}, 1));
  });
}

TEST_CASE("prove: a window that the padding cuts can have the largest sum") {
  // Inputs are at least 1, so the corner, where the negative weights fall outside, has 4 * 127.
  const Tensor weights = ints(Int8, {1, 3, 3, 1}, {-9, -9, -9, -9, 1, 1, -9, 1, 1});
  checkTwins("conv2d.bias-overflow", [&](QuickBlock& b, int over) {
    const Name x = b.clamp(b.input(Int8, {1, 6, 6, 1}), 1, 127);
    return b.finish(b.convolve(x, weights, {INT32_MAX - 4 * 127 + over}, 1));
  });
}

TEST_CASE("prove: a partial sum counts although the whole sum fits") {
  checkTwins("reduce_sum.accumulator-overflow", [](QuickBlock& b, int over) {
    const Name offsets = b.constant(ints(Int32, {1, 3}, {INT32_MAX - 254 + over, 0, -100'000}));
    return b.finish(
        b.reduce(Op::ReduceSum, b.binary(Op::Add, b.cast(b.input(Int8, {1, 3}), Int32), offsets)));
  });
}

TEST_CASE("prove: the search goes back through a layer with a RESCALE and a CLAMP") {
  const Tensor first = randomWeights({6, 1, 1, 12}, 2);
  const Tensor second = ints(Int8, {1, 1, 1, 6}, {90, -70, 50, 120, -30, 10});
  const auto network = [&](QuickBlock& b, int64_t bias) {
    const Name x = b.convolve(b.input(Int8, {1, 1, 1, 12}), first, {0});
    return b.finish(b.convolve(b.clamp(b.rescale(x, Int8, 39), 0, 127), second, {bias}));
  };
  // The best of all 4,096 corners is out of the reach of a few random inputs.
  QuickBlock plain;
  Model model(network(plain, 0), {.threads = 1});
  int64_t best = 0;
  for (int corner = 0; corner < 1 << 12; ++corner) {
    std::vector<int64_t> values(12);
    for (int i = 0; i < 12; ++i) values[i] = (corner >> i & 1) != 0 ? 127 : -128;
    best =
        std::max(best, integerAt(model.run({{ints(Int8, {1, 1, 1, 12}, values)}}).outputs[0], 0));
  }
  checkTwins("conv2d.bias-overflow", [&](QuickBlock& b, int over) {
    return network(b, over == 1 ? INT32_MAX - best + 1 : INT32_MAX - 127 * (90 + 50 + 120 + 10));
  });
}

TEST_CASE("prove: the search aims at a table's one bad entry, behind a sum") {
  // 200 weights of 1 or -1 and a scale of 1/256 reach 99 only close to one corner of the inputs.
  std::vector<int64_t> signs(200, 1);
  for (size_t i = 0; i < signs.size(); i += 3) signs[i] = -1;
  checkTwins("arithmetic_right_shift.shift-range", [&](QuickBlock& b, int over) {
    const Name sum =
        b.convolve(b.input(Int8, {1, 20, 20, 200}), ints(Int8, {1, 1, 1, 200}, signs), {0});
    const Name code = b.rescale(sum, Int8, 38);
    std::vector<int64_t> amounts(256, 3);
    amounts[128 + (over == 1 ? 97 : 101)] = 8;
    const Name amount =
        b.add(Op::Table, {code, b.constant(ints(Int8, {256}, amounts))}, Int8, b.of(code).shape);
    return b.finish(b.binary(Op::ArithmeticRightShift, code, amount));
  });
}

TEST_CASE("prove: the search aims at the overflow from which a NaN follows") {
  checkTwins("cast.nan", [](QuickBlock& b, int over) {
    // 100 products of up to 700 pass 65504 only if nearly all have the same sign.
    std::vector<double> weights(100, over == 1 ? 700 : 500);
    for (size_t i = 0; i < weights.size(); i += 3) weights[i] *= -1;
    const Name x = b.clamp(b.input(Fp16, {1, 1, 100}), -1, 1);
    const Name zero = b.single(Fp16, 0);
    const Name sum =
        b.add(Op::Matmul, {x, b.constant(reals(Fp16, {1, 100, 1}, weights)), zero, zero}, Fp16,
              {1, 1, 1});
    return b.finish(b.cast(b.with(Op::Mul, b.unary(Op::Abs, sum), 0), Int8));
  });
}

TEST_CASE("prove: cases are cut finer where a check stays open") {
  // x - (x >> 1) is half of x, rounded up. A case of 2^10 values blurs that near the top.
  checkTwins(
      "gather.index-range",
      [](QuickBlock& b, int over) {
        const Name x = b.input(Int32, {1, 1}, "x");
        const Name half = b.binary(Op::Sub, x, b.with(Op::ArithmeticRightShift, x, 1));
        return b.finish(b.gather(b.with(Op::Maximum, b.with(Op::Sub, half, 499'995), 0), 6 - over));
      },
      {{"x", "0", "1000000"}});
}

TEST_CASE("prove: an ignored NaN does not order a maximum and a minimum") {
  // Where x is NaN, they are -1 and 1.
  QuickBlock b;
  const Name x = b.unary(Op::Log, b.clamp(b.input(Fp32, {1}), -2, -1));
  const Attributes ignoring{.nan_mode = NanMode::Ignore};
  const Name larger = b.add(Op::Maximum, {x, b.like(x, -1)}, Fp32, {1}, ignoring);
  const Name smaller = b.add(Op::Minimum, {x, b.like(x, 1)}, Fp32, {1}, ignoring);
  const Graph graph = b.finish(b.with(Op::Pow, b.binary(Op::Sub, larger, smaller), 2));
  CHECK(proofOf(graph).verdict == ProofVerdict::Refuted);
}

TEST_CASE("prove: the one failing value of an INT32 is found") {
  checkTwins("intdiv.zero-divisor",
             [](QuickBlock& b, int over) {
               const Name tripled = b.with(Op::Mul, b.input(Int32, {2}, "x"), 3);
               const Name divisor = b.with(Op::Sub, tripled, 3 * 123'456'789 + 1 - over);
               return b.finish(b.binary(Op::Intdiv, b.like(divisor, 1000), divisor));
             },
             {{"x", "-500000000", "500000000"}});
}

TEST_CASE("prove: x * x is not negative") {
  checkTwins("pow.negative-base", [](QuickBlock& b, int over) {
    const Name x = b.clamp(b.input(Fp32, {4}), -1000, 1000);
    return b.finish(b.with(Op::Pow, b.with(Op::Sub, b.binary(Op::Mul, x, x), over * 1e-20), 0.5));
  });
}

TEST_CASE("prove: a remainder is less than its divisor") {
  checkTwins("gather.index-range",
             [](QuickBlock& b, int over) {
               const Name x = b.input(Int32, {1, 3}, "x");
               const Name multiple = b.with(Op::Mul, b.with(Op::Intdiv, x, 1009), 1009);
               return b.finish(b.gather(b.binary(Op::Sub, x, multiple), 1009 - over));
             },
             {{"x", "0", "2000000000"}});
}

TEST_CASE("prove: masks and guards keep an operand in range") {
  checkTwins("gather.index-range", [](QuickBlock& b, int over) {
    return b.finish(b.gather(b.with(Op::BitwiseAnd, b.input(Int32, {1, 3}), 0x3F0), 0x3F1 - over));
  });
  checkTwins("intdiv.zero-divisor", [](QuickBlock& b, int over) {
    const Name x = b.input(Int32, {3});
    const Name divisor = b.select(b.with(Op::Equal, x, over), b.like(x, 1), x);
    return b.finish(b.binary(Op::Intdiv, b.like(x, 1000), divisor));
  });
  checkTwins("gather.index-range", [](QuickBlock& b, int over) {
    const Name x = b.with(Op::Maximum, b.input(Int32, {1, 3}), 0);
    return b.finish(b.gather(b.select(b.with(Op::Greater, x, 776 + over), b.like(x, 0), x), 777));
  });
}

TEST_CASE("prove: two narrow inputs are tried in pairs") {
  // x * x + y * y - 2 * x * y is the square of x - y.
  checkTwins("gather.index-range", [](QuickBlock& b, int over) {
    const Name x = b.cast(b.clamp(b.input(Int8, {1, 2}), 0, 15), Int32);
    const Name y = b.cast(b.clamp(b.input(Int8, {1, 2}), 0, 15), Int32);
    const Name squares = b.binary(Op::Add, b.binary(Op::Mul, x, x), b.binary(Op::Mul, y, y));
    const Name twice = b.with(Op::Mul, b.binary(Op::Mul, x, y), 2);
    return b.finish(b.gather(b.binary(Op::Sub, squares, twice), 15 * 15 + 1 - over));
  });
}

TEST_CASE("prove: only the entries of a table that can be reached count") {
  checkTwins("table.slope", [](QuickBlock& b, int over) {
    // The step between entries 400 and 401 serves the inputs from (400 - 256) * 128 on.
    std::vector<int64_t> entries(513, -20'000);
    std::fill(entries.begin() + 401, entries.end(), 20'000);
    const Name x = b.clamp(b.input(Int16, {2}), -32768, (400 - 256) * 128 - 1 + over);
    return b.finish(b.add(Op::Table, {x, b.constant(ints(Int16, {513}, entries))}, Int32, {2}));
  });
}

TEST_CASE("prove: the sum of a softmax has the term of its maximum") {
  checkTwins("intdiv.zero-divisor", [](QuickBlock& b, int over) {
    const Name x = b.input(Int8, {2, 5});
    const Name largest = b.cast(b.reduce(Op::ReduceMax, x), Int32);
    const Name distance = b.with(Op::Minimum, b.binary(Op::Sub, largest, b.cast(x, Int32)), 20);
    const Name terms = b.binary(Op::LogicalRightShift, b.like(distance, 256), distance);
    const Name sum = b.with(Op::Sub, b.reduce(Op::ReduceSum, terms), 255 + over);
    return b.finish(b.binary(Op::Intdiv, terms, sum));
  });
  checkTwins("cast.nan", [](QuickBlock& b, int over) {
    const Name x = b.input(Fp32, {2, 5});
    const Name terms =
        b.unary(Op::Exp, over == 1 ? x : b.binary(Op::Sub, x, b.reduce(Op::ReduceMax, x)));
    const Name scale = b.unary(Op::Reciprocal, b.reduce(Op::ReduceSum, terms));
    return b.finish(b.cast(b.binary(Op::Mul, terms, scale), Int8));
  });
}

TEST_CASE("prove: an overflow to infinity can become NaN") {
  // The largest FP16 is 65504, and 256 * 256 is past it.
  checkTwins("cast.nan", [](QuickBlock& b, int over) {
    const Name x = b.clamp(b.input(Fp16, {3}), 0, 255 + over);
    const Name square = b.binary(Op::Mul, x, x);
    return b.finish(b.cast(b.binary(Op::Sub, square, square), Int8));
  });
}

TEST_CASE("prove: the error that a device may make is not proved away") {
  // RECIPROCAL may be one ulp off, so a device can take the root of a negative number here. The
  // model rounds correctly, and so gives no witness.
  QuickBlock b;
  const Name inverse = b.unary(Op::Reciprocal, b.clamp(b.input(Fp32, {2}), 1, 2));
  const Proof proof =
      proofOf(b.finish(b.with(Op::Pow, b.with(Op::Sub, inverse, 0.5), 0.5)), {}, 0.3);
  CHECK(proof.verdict == ProofVerdict::Inconclusive);
  CHECK(checkOf(proof, "pow.negative-base").answer == Answer::Open);
  CHECK(checkOf(proof, "pow.negative-base").reached.low() == -0x1p-24);
}

TEST_CASE("prove: scattered rows differ if they count up from one start") {
  checkTwins("scatter.index-repeat", [](QuickBlock& b, int over) {
    const Name start = b.cast(b.clamp(b.input(Int8, {1, 1 + 2 * over}), 0, 100), Int32);
    const Name rows = b.binary(Op::Add, start, b.constant(ints(Int32, {1, 3}, {0, 1, 2})));
    const Name cache = b.constant(filled(Int8, {1, 103, 2}, 0));
    return b.finish(b.add(Op::Scatter, {cache, rows, b.input(Int8, {1, 3, 2})}, Int8, {1, 103, 2}));
  });
}

TEST_CASE("prove: ranges follow elements through PAD and SLICE") {
  checkTwins("intdiv.zero-divisor", [](QuickBlock& b, int over) {
    const Name x = b.cast(b.clamp(b.input(Int8, {4}), 1, 127), Int32);
    const Name padded = b.add(Op::Pad, {x, b.shape({2, 2}), b.single(Int32, 0)}, Int32, {8});
    const Name part = b.add(Op::Slice, {padded, b.shape({2 + over}), b.shape({4})}, Int32, {4});
    return b.finish(b.binary(Op::Intdiv, x, part));
  });
}

TEST_CASE("prove: a branch knows its condition") {
  checkTwins("gather.index-range", [](QuickBlock& b, int over) {
    QuickBlock taken("first");
    QuickBlock other("second");
    const Name rows = taken.gather(taken.input(Int32, {1, 3}), 50);
    other.input(Int32, {1, 3});
    const Name nothing = other.constant(filled(Int8, {1, 3, 2}, 0));
    const Name x = b.input(Int32, {1, 3});
    const Name fits = b.binary(
        Op::LogicalAnd, b.reduce(Op::ReduceAll, b.with(Op::GreaterEqual, x, 0)),
        b.unary(Op::LogicalNot, b.with(Op::Greater, b.reduce(Op::ReduceMax, x), 49 + over)));
    const Name result = b.call(Op::CondIf, {fits, x}, {b.constant(filled(Int8, {1, 3, 2}, 0))});
    return b.finish(result, {taken.giving({rows}), other.giving({nothing})});
  });
}

/// while (count > 0) { count -= 1; sum = step(sum, x); }
Graph countedLoop(QuickBlock& b, const Name& count, const Name& sum,
                  const std::function<Name(QuickBlock&, const Name&, const Name&)>& step) {
  QuickBlock test("first");
  QuickBlock body("second");
  const auto carried = [](QuickBlock& block) {
    return std::vector{block.input(Int32, {1}), block.input(Int32, {1}), block.input(Int32, {1})};
  };
  const Name goes_on = test.with(Op::Greater, carried(test)[0], 0);
  const std::vector<Name> values = carried(body);
  const std::vector operands{count, b.cast(b.input(Int8, {1}), Int32), sum};
  return b.finish(b.call(Op::WhileLoop, operands, operands),
                  {test.giving({goes_on}), body.giving({body.with(Op::Sub, values[0], 1), values[1],
                                                        step(body, values[2], values[1])})});
}

TEST_CASE("prove: a loop is followed as far as its count can go") {
  checkTwins("add.overflow", [](QuickBlock& b, int over) {
    const Name count = b.cast(b.clamp(b.input(Int8, {1}), -5, 30), Int32);
    return countedLoop(b, count, b.single(Int32, INT32_MAX - 30 * 127 + over),
                       [](QuickBlock& body, const Name& sum, const Name& x) {
                         return body.binary(Op::Add, sum, x);
                       });
  });
}

TEST_CASE("prove: a loop of any length goes to a fixed point") {
  QuickBlock b;
  const auto decay = [](QuickBlock& body, const Name& sum, const Name& x) {
    return body.binary(Op::Add, body.with(Op::ArithmeticRightShift, sum, 1), x);
  };
  const Name count = b.input(Int32, {1});
  const Proof proof = proofOf(countedLoop(b, count, b.single(Int32, 0), decay));
  CHECK(proof.verdict == ProofVerdict::Proved);
  // sum / 2 + x stays within twice the range of x.
  CHECK(Range::integers(-256, 254).contains(checkOf(proof, "add.overflow").reached));
}

TEST_CASE("prove: an overflow is found in a loop that would hardly end") {
  QuickBlock b;
  const auto grow = [](QuickBlock& body, const Name& sum, const Name&) {
    return body.with(Op::Add, sum, 500'000'000);
  };
  const Name count = b.input(Int32, {1});
  const Proof proof = proofOf(countedLoop(b, count, b.single(Int32, 0), grow));
  REQUIRE(proof.verdict == ProofVerdict::Refuted);
  CHECK(proof.witnesses[0].is_cut_short);
}

TEST_CASE("prove: a variable is followed from run to run") {
  checkTwins("gather.index-range", [](QuickBlock& b, int over) {
    const Name position = b.variable(Int8, {1, 1}, filled(Int8, {1, 1}, 0));
    const Name index = b.cast(position, Int32);
    const Name row = b.gather(index, 40);
    const Name next =
        b.select(b.with(Op::Equal, index, 39 + over), b.like(index, 0), b.with(Op::Add, index, 1));
    b.add({Op::Cast, {next}, {position}});
    return b.finish(row);
  });
}

TEST_CASE("prove: an operator without a transfer function is never proved") {
  QuickBlock b;
  const Name custom = b.add(Op::Custom, {b.input(Int32, {1, 2})}, Int32, {1, 2},
                            {.operator_name = "mystery", .domain_name = "test"});
  const Proof proof = proofOf(b.finish(b.gather(custom, 10)), {}, 0.1);
  CHECK(proof.verdict == ProofVerdict::Inconclusive);
  CHECK(checkOf(proof, "custom.unpredictable").answer == Answer::Open);
  CHECK(contains(checkOf(proof, "gather.index-range").detail, "CUSTOM"));

  // All others that can fail a REQUIRE have one.
  for (const OpDef& def : allOperators()) {
    const bool can_fail = std::ranges::count(def.rules, CheckKind::Require, &Rule::kind) > 0;
    if (can_fail && def.op != Op::Custom) CHECK_MESSAGE((def.transfer != nullptr), nameOf(def.op));
  }
}

TEST_CASE("prove: an operand that is checked at run time stays open until it is fixed") {
  QuickBlock b;
  const Name x = b.cast(b.input(Int8, {2}), Int32);
  const Graph graph =
      b.finish(b.add(Op::Negate, {x, b.input(Int32, {1}, "zp"), b.single(Int32, 0)}, Int32, {2}));
  CHECK(proofOf(graph).verdict == ProofVerdict::Error);
  CHECK(proofOf(graph, {{"zp", "0", "0"}}).verdict == ProofVerdict::Proved);
}

TEST_CASE("prove: an index input gets the range in which it is safe") {
  QuickBlock b;
  const Graph graph = b.finish(
      b.gather(b.with(Op::Intdiv, b.with(Op::Sub, b.input(Int32, {1, 4}, "ids"), 7), 2), 100));
  const Proof proof = proofOf(graph);
  CHECK(proof.verdict == ProofVerdict::Refuted);
  // The division truncates, so -1 gives 0 too.
  CHECK(proof.inputs[0].safe_range == Range::integers(6, 7 + 199));
  CHECK(proof.is_proved_in_safe_ranges);
  CHECK(proofOf(graph, {{"ids", "6", "206"}}).verdict == ProofVerdict::Proved);
  CHECK(proofOf(graph, {{"ids", "6", "207"}}).verdict == ProofVerdict::Refuted);
}

TEST_CASE("prove: a narrower accumulator is judged by the sums that can occur") {
  // Four weights of 64 reach -32768 and 32512, which 16 bits just hold.
  QuickBlock b;
  const Graph graph =
      b.finish(b.convolve(b.input(Int8, {1, 1, 1, 4}), filled(Int8, {1, 1, 1, 4}, 64), {0}));
  const Proof enough = prove(graph, {.accumulator_bits = 16});
  CHECK(enough.verdict == ProofVerdict::Proved);
  CHECK(enough.layers[0].accumulator->reached == Range::integers(-32768, 32512));
  const Proof narrow = prove(graph, {.timeout = kPatience, .accumulator_bits = 15});
  CHECK(narrow.verdict == ProofVerdict::Refuted);
  CHECK(checkOf(narrow, "conv2d.accumulator-bits").answer == Answer::Fails);
  CHECK(narrow.witnesses[0].status == GraphStatus::Valid);
}

}  // namespace
}  // namespace assay
