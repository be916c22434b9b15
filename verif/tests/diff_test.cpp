#include <cmath>

#include "diff_fixture.h"
#include "ops/type_names.h"
#include "tests/support/random_graph.h"

namespace assay::test {
namespace {

using namespace type_names;
using enum ElementState;

std::string suspectsOf(const OriginFinding& origin) {
  std::string text;
  for (const Suspect& suspect : origin.suspects) text += suspect.tensor;
  return text;
}

TEST_CASE("a second fault is not hidden by the first") {
  const Network net = chainOfSums();
  CHECK(net.analyse({net.run()}).count(TensorState::Clean) == 5);
  const Findings findings = net.analyse({net.run({{"a", offBy(1)}, {"c", offBy(-7, 2)}})});
  CHECK(findings.verdict == Verdict::Mismatch);
  CHECK(statesOf(findings) == "a:origin b:inherited c:origin d:inherited");
  const OriginFinding& second = findings.origins.at(1);
  CHECK(second.wrong_elements == 1);
  CHECK(second.max_error == 7);
  CHECK(second.first_wrong.at(0).coordinates == Shape{2});
  CHECK(second.first_wrong.at(0).expected == "32");
  CHECK(second.first_wrong.at(0).actual == "25");
  CHECK(tensorNamed(findings, "d").accumulated->different == 2);
  CHECK(tensorNamed(findings, "d").local->different == 0);
}

TEST_CASE("a tensor that equals the reference is an origin if the device's inputs say otherwise") {
  const Network net = chainOfSums();
  CHECK(statesOf(net.analyse({net.run({{"a", offBy(1)}, {"b", offBy(-1)}})})) ==
        "a:origin b:origin");
}

TEST_CASE("dumped inputs and constants are checked, and then used") {
  const Network net = chainOfSums();
  CHECK(statesOf(net.analyse({net.run({{"x", offBy(1)}}).keepOnly({"x", "d"})})) ==
        "x:origin d:inherited");
  Network other = net;
  other.graph.blocks[0].tensors[1].value = filled(Int32, {4}, 11);
  SimulatedRun run = other.run().keepOnly({"d"});
  run.tensors["ten"] = {filled(Int32, {4}, 11)};
  const Findings findings = net.analyse({run});
  CHECK(statesOf(findings) == "ten:origin d:inherited");
  CHECK(findings.origins.at(0).suspects.empty());
}

TEST_CASE("an origin after undumped tensors lists its suspects and what to dump next") {
  const Network net = chainOfSums();
  const Findings findings = net.analyse({net.run({{"b", offBy(1)}}).keepOnly({"a", "d"})});
  CHECK(statesOf(findings) == "d:origin");
  CHECK(suspectsOf(findings.origins.at(0)) == "bcd");
  CHECK(findings.observed_share == 0.5);
  const Findings outputs_only =
      net.analyse({net.run({{"b", offBy(1)}}).keepOnly({"d"})}, {.find_causes = false});
  CHECK(outputs_only.dump_next == std::vector<std::string>{"a", "b", "c"});
}

TEST_CASE("X is a fault where it starts, and leaves only what depends on it undecided") {
  const Network net = chainOfSums();
  SimulatedRun run = net.run({{"d", offBy(1, 3)}});
  for (const char* key : {"a", "b", "c", "d"})
    run.tensors[key].states = {Unknown, Known, Known, Known};
  const Findings findings = net.analyse({run});
  CHECK(statesOf(findings) == "a:origin b:undecidable c:undecidable d:origin");
  CHECK(contains(tensorNamed(findings, "c").note, "X values in \"a\""));
  CHECK(findings.origins.at(0).first_wrong.at(0).actual == "X");
  CHECK(findings.origins.at(1).wrong_elements == 1);
}

TEST_CASE("of a tensor dumped in part, what is there is compared") {
  const Network net = chainOfSums();
  const auto striped = [&](int64_t faulty) {
    SimulatedRun run = net.run({{"b", offBy(1, faulty)}});
    run.tensors["b"].states = {Known, NotDumped, NotDumped, NotDumped};
    return net.analyse({run});
  };
  CHECK(statesOf(striped(0)) == "b:origin c:undecidable d:inherited");
  const Findings hidden = striped(1);
  CHECK(tensorNamed(hidden, "b").coverage == 0.25);
  CHECK(statesOf(hidden) == "c:origin d:inherited");
  CHECK(suspectsOf(hidden.origins.at(0)) == "bc");
}

TEST_CASE("overflow on the device's values is undecidable, and on the test's an invalid test") {
  Network net = chainOfSums();
  const Findings findings =
      net.analyse({net.run({{"a", offBy(INT32_MAX - 10)}}).keepOnly({"a", "b"})});
  CHECK(statesOf(findings) == "a:origin b:undecidable");
  CHECK(contains(tensorNamed(findings, "b").note, "UNPREDICTABLE"));

  net.inputs = {filled(Int32, {4}, INT32_MAX - 15)};
  const Findings invalid = net.analyse({net.run({{"a", offBy(1)}})});
  CHECK(invalid.verdict == Verdict::InvalidTest);
  CHECK(invalid.origins.empty());
  CHECK(invalid.diagnostics.at(0).outputs == std::vector<std::string>{"b"});
  CHECK(contains(invalid.advice.at(0), "not the device"));
}

TEST_CASE("several runs tell a repeatable fault from a flaky one") {
  const Network net = chainOfSums();
  const Findings findings =
      net.analyse({net.run({{"a", offBy(1)}, {"d", offBy(1)}}),
                   net.run({{"a", offBy(1)}, {"b", offBy(1)}}), net.run({{"a", offBy(1)}})});
  CHECK(statesOf(findings) == "a:origin b:origin c:inherited d:origin");
  CHECK_FALSE(findings.origins.at(0).repeatability.isFlaky());
  CHECK(findings.origins.at(1).dump == 1);
  CHECK(findings.origins.at(1).repeatability.origin_in == 1);
  CHECK(findings.origins.at(1).repeatability.observed_in == 3);
  const Findings varying = net.analyse({net.run({{"a", offBy(1)}}), net.run({{"a", offBy(2)}})});
  CHECK(varying.origins.at(0).repeatability.isFlaky());
}

TEST_CASE("limits replace the rule by tensor or by operator") {
  const Network net = chainOfSums();
  const SimulatedRun run = net.run({{"a", offBy(2)}, {"c", offBy(1)}});
  const auto origins = [&](std::vector<Tolerance> limits) {
    return net.analyse({run}, {.diff = {.tolerances = std::move(limits)}}).origins.size();
  };
  CHECK(origins({{.absolute = 5}}) == 2);
  CHECK(origins({{.absolute = 1, .target = "add"}}) == 1);
  CHECK(origins({{.ulp = 2, .target = "a"}, {.absolute = 1, .target = "ADD"}}) == 0);
  CHECK(contains(refusalOf([&] { origins({{.ulp = 1, .target = "typo"}}); }), "typo"));
}

/// while (count < 3) { count += 1; sum += count; }, and then "twice" = sum + sum.
Network summingLoop() {
  const auto nested = [](const char* name) {
    BlockBuilder block(name);
    block.input(Int32, {}, "i");
    block.input(Int32, {}, "s");
    return block;
  };
  BlockBuilder cond = nested("cond");
  cond.output(
      cond.add(Op::Greater, {cond.constant(filled(Int32, {}, 3)), "i"}, Bool, {}, {}, "more"));
  BlockBuilder body = nested("body");
  body.output(body.add(Op::Add, {"i", body.constant(filled(Int32, {}, 1))}, Int32, {}, {}, "next"));
  body.output(body.add(Op::Add, {"s", "next"}, Int32, {}, {}, "total"));
  BlockBuilder main;
  main.add({Op::WhileLoop,
            {main.input(Int32, {}, "i0"), main.input(Int32, {}, "s0")},
            {main.declare(Int32, {}, "count"), main.declare(Int32, {}, "sum")},
            {.blocks = {"cond", "body"}}});
  main.output(main.add(Op::Add, {"sum", "sum"}, Int32, {}, {}, "twice"));
  return {main.graph({cond.block(), body.block()}), {filled(Int32, {}, 0), filled(Int32, {}, 0)}};
}

std::string originsOf(const Findings& findings) {
  std::string text;
  for (const OriginFinding& origin : findings.origins)
    text += findings.tensors[origin.tensor].name + " ";
  return text;
}

TEST_CASE("a loop is compared turn by turn, along the path that the device took") {
  const Network net = summingLoop();
  CHECK(statesOf(net.analyse({net.run()})).empty());
  CHECK(originsOf(net.analyse({net.run({{"count.body.1/total", offBy(1)}})})) ==
        "count.body.1/total ");
  // The first fault makes the loop longer, and the second lies in a turn that the reference lacks.
  const Findings longer =
      net.analyse({net.run({{"count.body.0/next", offBy(-2)}, {"count.body.4/total", offBy(5)}})});
  CHECK(originsOf(longer) == "count.body.0/next count.body.4/total ");
  CHECK(tensorNamed(longer, "twice").state == TensorState::Inherited);
  const Findings shorter = net.analyse({net.run({{"count.cond.1/more", offBy(-1)}})});
  CHECK(originsOf(shorter) == "count.cond.1/more ");

  const Findings outside =
      net.analyse({net.run({{"count.body.2/total", offBy(1)}}).keepOnly({"twice"})});
  CHECK(contains(suspectsOf(outside.origins.at(0)), "total"));
}

TEST_CASE("a branch is followed as the device's condition says") {
  const auto branch = [](const char* name, Op op) {
    BlockBuilder block(name);
    block.output(block.add(op, {block.input(Int32, {}, "v"), "v"}, Int32, {}, {}, "r"));
    return block.block();
  };
  BlockBuilder main;
  main.add(Op::Equal, {main.input(Int32, {}, "x"), "x"}, Bool, {}, {}, "test");
  main.output(main.add(Op::CondIf, {"test", "x"}, Int32, {}, {.blocks = {"yes", "no"}}, "y"));
  const Network net{main.graph({branch("yes", Op::Add), branch("no", Op::Sub)}),
                    {filled(Int32, {}, 4)}};
  CHECK(statesOf(net.analyse({net.run({{"test", offBy(-1)}})})) == "test:origin y:inherited");
  CHECK(originsOf(net.analyse({net.run({{"test", offBy(-1)}, {"y.else/r", offBy(1)}})})) ==
        "test y.else/r ");
  SimulatedRun unknown = net.run({{"test", offBy(-1)}}).keepOnly({"test", "y"});
  unknown.tensors["test"].states = {Unknown};
  CHECK(statesOf(net.analyse({unknown})) == "test:origin y:undecidable");
}

TEST_CASE("a variable is judged at its last write") {
  BlockBuilder main;
  main.variable(Fp32, {1}, filled(Fp32, {1}, 1), "v");
  main.input(Fp32, {1}, "x");
  main.add({Op::Add, {"v", "x"}, {"v"}});
  main.add({Op::Add, {"v", "x"}, {"v"}});
  main.output(main.add(Op::Identity, {"v"}, Fp32, {1}, {}, "y"));
  const Network net{main.graph(), {filled(Fp32, {1}, 2)}};
  CHECK(statesOf(net.analyse({net.run()})).empty());
  CHECK(statesOf(net.analyse({net.run({{"v", offBy(1)}})})) == "v:origin y:inherited");
}

constexpr int64_t kLength = 16;

Tensor noise(RandomGraph& random, DType type, const Shape& shape) {
  Tensor tensor = Tensor::zeros(type, shape);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    setReal(tensor, i, static_cast<double>(random.between(-1000, 1000)) / 1000);
  }
  return tensor;
}

/// product = x w, sum = product + x, and y = sum clamped to [-100, 100].
Network denseLayer(DType type, uint64_t seed) {
  RandomGraph random(seed);
  const Shape shape{1, kLength, kLength};
  BlockBuilder main;
  const std::string zero = main.constant(filled(type, {1}, 0));
  main.add(Op::Matmul, {main.input(type, shape, "x"), main.input(type, shape, "w"), zero, zero},
           type, shape, {}, "product");
  main.add(Op::Add, {"product", "x"}, type, shape, {}, "sum");
  main.output(main.add(Op::Clamp, {"sum"}, type, shape, {.min_val = -100, .max_val = 100}, "y"));
  return {main.graph(), {noise(random, type, shape), noise(random, type, shape)}};
}

TEST_CASE("a fused float span allows another order of summing, but not 8 times the bound") {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const DType type = seed % 2 == 0 ? Fp32 : Fp16;
    const Network net = denseLayer(type, seed);
    const auto term = [&](int64_t index, int64_t k) {
      return realAt(net.inputs[0], index / kLength * kLength + k) *
             realAt(net.inputs[1], k * kLength + index % kLength);
    };
    const Fault backwards = [&](Tensor& product) {
      for (int64_t index = 0; index < product.size(); ++index) {
        double sum = 0;
        for (int64_t k = kLength; k-- > 0;)
          sum = roundTo(type, sum + roundTo(type, term(index, k)));
        setReal(product, index, std::abs(sum) < formatOf(type).normal_min ? 0 : sum);
      }
    };
    CHECK(net.analyse({net.run({{"product", backwards}}).keepOnly({"y"})}).origins.empty());

    double bound = 0;
    for (int64_t k = 0; k < kLength; ++k) bound += std::abs(term(5, k));
    bound *= 2 * kLength * std::ldexp(0.5, -formatOf(type).fraction_bits);
    CHECK(statesOf(net.analyse({net.run({{"product", offBy(8 * bound, 5)}}).keepOnly({"y"})})) ==
          "y:origin");
  }
}

/// y = x * RECIPROCAL(d), and "whole" is y as an integer.
Network division() {
  RandomGraph random(1);
  BlockBuilder main;
  main.add(Op::Reciprocal, {main.input(Fp32, {1}, "d")}, Fp32, {1}, {}, "inverse");
  main.add(Op::Mul, {main.input(Fp32, {64}, "x"), "inverse", main.constant(filled(Int8, {1}, 0))},
           Fp32, {64}, {}, "y");
  main.output(main.add(Op::Cast, {"y"}, Int32, {64}, {}, "whole"));
  Tensor x = noise(random, Fp32, {64});
  setReal(x, 0, 7.5);
  return {main.graph(), {filled(Fp32, {1}, 3), x}};
}

TEST_CASE("an origin that fusion would excuse is marked so") {
  const Network net = division();
  const Fault divides = [&](Tensor& y) {
    for (int64_t i = 0; i < y.size(); ++i) setReal(y, i, realAt(net.inputs[1], i) / 3);
  };
  CHECK(net.analyse({net.run({{"y", divides}})}).origins.at(0).within_bounds_if_fused ==
        std::vector<std::string>{"inverse"});
  CHECK(net.analyse({net.run({{"y", divides}}).keepOnly({"y"})}).origins.empty());
  CHECK(net.analyse({net.run({{"y", offBy(1e-3)}})}).origins.at(0).within_bounds_if_fused.empty());
}

TEST_CASE("an integer that ends a float span is judged by interval") {
  const Network net = division();
  const auto origins = [&](int64_t value) {
    const Fault gives = [=](Tensor& whole) { setInteger(whole, 0, value); };
    return net.analyse({net.run({{"whole", gives}}).keepOnly({"whole"})}).origins.size();
  };
  // 7.5 / 3 is a tie, which the least rounding error breaks either way.
  CHECK(origins(1) == 1);
  CHECK(origins(2) == 0);
  CHECK(origins(3) == 0);
  CHECK(origins(4) == 1);
}

TEST_CASE("X is a fault even where an overflow allows any value") {
  Network net = denseLayer(Fp16, 0);
  net.inputs[0] = filled(Fp16, net.inputs[0].shape(), 60000);
  SimulatedRun run = net.run().keepOnly({"y"});
  CHECK(net.analyse({run}).origins.empty());
  run.tensors["y"].states.assign(kLength * kLength, Unknown);
  CHECK(net.analyse({run}).origins.at(0).unknown_elements == kLength * kLength);
}

TEST_CASE("an error that only the worst case of one sum excuses is undecidable, not clean") {
  const Network net = denseLayer(Fp32, 0);
  double bound = 0;
  for (int64_t k = 0; k < kLength; ++k) {
    bound += std::abs(realAt(net.inputs[0], k) * realAt(net.inputs[1], k * kLength));
  }
  bound *= 2 * kLength * 0x1p-24;
  const auto states = [&](double share) {
    const auto errs = [&](Tensor& product) {
      for (int64_t i = 0; i < product.size(); ++i) offBy(share * bound, i)(product);
    };
    return statesOf(net.analyse({net.run({{"product", errs}}).keepOnly({"y"})}));
  };
  CHECK(states(0.05).empty());
  CHECK(states(0.35) == "y:undecidable");
  CHECK(states(3) == "y:origin");
}

}  // namespace
}  // namespace assay::test
