// Ranking, grouping, observations, cropping and the minimal case.
#include <set>

#include "cause/crop.h"
#include "cause/datapath.h"
#include "cause/minimal_case.h"
#include "cause/neighbours.h"
#include "cause/region.h"
#include "cause/rounding.h"
#include "core/text.h"
#include "findings/dump_analysis.h"
#include "ops/type_names.h"
#include "tests/cause_injections.h"

namespace assay::test {
namespace {

using namespace type_names;
using Value = RandomGraph::Value;

std::string observationsOf(Op op, const Injection& inject, uint64_t seed = 1) {
  const std::vector<Explanation> found = explainFault(seed, Int8, {op}, inject);
  REQUIRE(found.size() == 1);
  return join(found[0].observations, "; ");
}

Injection adding(const std::function<double(const Strike&, int64_t)>& error) {
  return [=](const Strike& s) {
    mapValues(s.out.values, [&](int64_t i, double v) { return v + error(s, i); });
  };
}

/// A RESCALE that halves these values, on a device that gives those.
Explanation explainHalving(const std::vector<int64_t>& values, const std::vector<int64_t>& device) {
  RandomGraph random(0);
  const Shape shape{std::ssize(values)};
  const auto scalar = [&](DType type, double value) {
    return random.constant(filled(type, {1}, value));
  };
  random.output(random.add(Op::Rescale,
                           {random.input(ints(Int32, shape, values)), scalar(Int32, 1 << 30),
                            scalar(Int8, 31), scalar(Int32, 0), scalar(Int8, 0)},
                           Int8, shape, {.scale32 = true}));
  const Graph graph = random.graph();
  const auto inject = [&](const Strike& s) { s.out.values = ints(Int8, shape, device); };
  return SimulatedDevice(graph, random, {Op::Rescale}, inject).explanations().at(0);
}

TEST_CASE("cause: each way of rounding, on integers and reals") {
  using enum Rounding;
  const std::vector<int64_t> quarters{-10, -7, -6, -5, 5, 6, 7, 8, 10};
  const std::map<Rounding, std::vector<int64_t>> wanted{
      {Down, {-3, -2, -2, -2, 1, 1, 1, 2, 2}},       {Up, {-2, -1, -1, -1, 2, 2, 2, 2, 3}},
      {TowardZero, {-2, -1, -1, -1, 1, 1, 1, 2, 2}}, {HalfUp, {-2, -2, -1, -1, 1, 2, 2, 2, 3}},
      {HalfDown, {-3, -2, -2, -1, 1, 1, 2, 2, 2}},   {HalfAway, {-3, -2, -2, -1, 1, 2, 2, 2, 3}},
      {HalfEven, {-2, -2, -2, -1, 1, 2, 2, 2, 2}}};
  for (const auto& [rounding, results] : wanted) {
    for (size_t i = 0; i < quarters.size(); ++i) {
      CHECK(divideRounded(quarters[i], 4, rounding) == results[i]);
      CHECK(roundReal(static_cast<double>(quarters[i]) / 4, rounding) ==
            static_cast<double>(results[i]));
    }
  }
}

TEST_CASE("cause: the shortest fault is named, and the others are listed") {
  // Halves go to the even number, which here also clears bit 0 of every element.
  const Explanation found = explainHalving({1, 3, 5, 8, 9, 13, 17, 7}, {0, 2, 2, 4, 4, 6, 8, 4});
  CHECK(found.cause.description == "RESCALE rounds half to even");
  const auto stuck = std::ranges::find(found.alternatives, "The device has bit 0 stuck at 0",
                                       &CauseFinding::description);
  REQUIRE(stuck != found.alternatives.end());
  CHECK(stuck->node == -1);
  CHECK(contains(stuck->to_tell_apart, "all bits 1"));
}

TEST_CASE("cause: a fault must be shorter than the errors that it explains") {
  const Explanation one = explainHalving({0, 4}, {0, 1});
  CHECK(one.cause.name == "unknown");
  CHECK(contains(one.observations.back(), "too few are wrong"));
  CHECK(explainHalving({40, -100, 84}, {10, -25, 21}).cause.name == "shift-off-by-one");
}

TEST_CASE("cause: a result that saturates everywhere is no unwritten region") {
  std::vector<int64_t> values;
  for (int64_t i = 0; i < 64; ++i) values.push_back(i * 37 % 101 - 50);
  const Explanation found = explainHalving(values, std::vector<int64_t>(64, 127));
  CHECK(found.cause.name != "unwritten-region");
  CHECK(contains(join(found.observations), "the device saturates"));
  CHECK(explainHalving(values, std::vector<int64_t>(64, 0x55)).cause.name == "unwritten-region");
}

TEST_CASE("cause: a channel that saturates shows neither which error it has, nor where") {
  for (const uint64_t seed : {1, 2, 3}) {
    for (const double error : {1234567.0, -3456789.0}) {
      CAPTURE(seed);
      CAPTURE(error);
      const Injection huge_bias = adding([=](const Strike& s, int64_t i) {
        return i % s.out.values.shape().back() == 5 ? error : 0;
      });
      const Explanation found =
          explainFault(seed, Int8, {Op::Conv2d}, huge_bias, Dumping::Fused).at(0);
      CHECK(found.cause.name == "wrong-bias");
      // An operator's waiver takes that to mean anywhere in the span.
      REQUIRE_FALSE(found.alternatives.empty());
      CHECK(found.alternatives.back().name == "unknown");
      for (const CauseFinding& other : found.alternatives)
        CHECK(contains("wrong-bias offset-error constant-region unknown", other.name));
    }
  }
}

TEST_CASE("cause: the region of some elements") {
  const Shape shape{2, 12, 10, 24};
  const auto region_of = [&](const std::function<bool(const Shape&)>& is_inside) {
    std::array<std::vector<int64_t>, 2> sides;
    // A fault leaves some of the elements in its region right.
    for (int64_t i = 0; i < elementCount(shape); ++i) {
      if (i % 7 != 0) sides[is_inside(coordinatesOf(i, shape)) ? 0 : 1].push_back(i);
    }
    return fitRegion(shape, sides[0], sides[1]).value_or(Region()).words;
  };
  CHECK(region_of([](const Shape& at) { return at[3] >= 16; }) == "the channels from 16 on");
  CHECK(region_of([](const Shape& at) { return at[1] % 3 == 0 && at[0] == 1; }) ==
        "row 0 of every 3, in batch 1");
  CHECK(region_of([](const Shape& at) { return at[1] == 11 || at[2] == 9; }) ==
        "all but columns 0 to 8, in rows 0 to 10");
  CHECK(region_of([](const Shape& at) {
          return (at[1] * 31 + at[2] * 17 + at[3] * 13) % 11 == 0;
        }).empty());
}

TEST_CASE("cause: a lone byte is no stuck bit and no unwritten region") {
  CHECK(explainHalving({20}, {74}).cause.name == "unknown");
}

TEST_CASE("cause: a stuck bit in a lane that holds one element") {
  const std::vector<int64_t> values{20, 200, 40, 6};
  CHECK(explainHalving(values, {10, 100, 20 + 64, 3}).cause.description ==
        "The device has bit 6 stuck at 1 in lane 2 of every 4");
  CHECK(explainHalving(values, {10, 100, 20 + 1, 3}).cause.name == "unknown");
  CHECK(explainHalving(values, {10, 100, 20 + 65, 3}).cause.name == "unknown");
}

TEST_CASE("cause: nan-handling") {
  RandomGraph random(0);
  const Value a = random.input(reals(Fp32, {3}, {1, NAN, 5}));
  random.output(
      random.add(Op::Maximum, {a, random.input(reals(Fp32, {3}, {2, -3, 4}))}, Fp32, {3}));
  const Graph graph = random.graph();
  const auto cause_if_it_gives = [&](double value) {
    const auto inject = [=](const Strike& s) { setReal(s.out.values, 1, value); };
    return SimulatedDevice(graph, random, {Op::Maximum}, inject).explanations().at(0).cause;
  };
  CHECK(cause_if_it_gives(-3).description == "MAXIMUM ignores a NaN that it should pass on");
  CHECK(cause_if_it_gives(0).name == "nan-handling");
  CHECK(cause_if_it_gives(7).name == "unknown");
}

TEST_CASE("cause: a vast window over a small input costs no more than the input") {
  RandomGraph random(0);
  const Value x = random.input(ints(Int8, {1, 1, 1, 4}, {5, 6, 7, 8}));
  const Attributes window{
      .kernel = {8191, 8191}, .stride = {1, 1}, .pad = {4095, 4095, 4095, 4095}};
  random.output(random.add(Op::MaxPool2d, {x}, Int8, x.shape, window));
  const Graph graph = random.graph();
  const TemporaryFolder folder;
  OutputFiles files;
  const auto inject = [](const Strike& s) { setInteger(s.out.values, 1, 99); };
  SimulatedDevice(graph, random, {Op::MaxPool2d}, inject).forEachOrigin([&](const Origin& origin) {
    addMinimalCase(origin, explain(origin), folder.path(), files);
  });
  files.commit();
  CHECK(mapFile(folder / "steps.txt").bytes.size() < 1000);
}

TEST_CASE("cause: a CLAMP that passes its dumped input on is skipped, and not stale") {
  const auto found =
      explainFault(1, Int8, {Op::Clamp}, [](const Strike& s) { s.out.values = s.in[0]; });
  REQUIRE(found.size() == 1);
  CHECK(found[0].cause.description == "CLAMP skips both limits");
  CHECK(std::ranges::count(found[0].alternatives, "stale-buffer", &CauseFinding::name) == 1);
}

TEST_CASE("cause: one flushed element inside a fused span is enough") {
  RandomGraph random(0);
  const Value x = random.input(reals(Fp32, {3}, {0.5, 0.001, -0.25}));
  const Value magnitudes = random.add(Op::Abs, {x}, Fp32, {3});
  random.output(random.add(Op::Add, {magnitudes, random.input(filled(Fp32, {3}, 1.3))}, Fp32, {3}));
  const Graph graph = random.graph();
  const auto flush = [](const Strike& s) { setReal(s.out.values, 1, 0); };
  SimulatedDevice device(graph, random, {Op::Abs}, flush, Dumping::Fused);
  CHECK(device.explanations().at(0).cause.description == "ABS flushes results under 2^-9 to zero");
}

TEST_CASE("cause: an overflow in fp16 is no flush") {
  RandomGraph random(0);
  const Value x = random.input(reals(Fp32, {6}, {3, 400, 0.5, -700, 12, 900}));
  const Value square =
      random.add(Op::Mul, {x, x, random.constant(filled(Int8, {1}, 0))}, Fp32, {6});
  random.output(random.add(Op::Reciprocal, {square}, Fp32, {6}));
  const Graph graph = random.graph();
  const Injection overflow =
      mappingResult([](double value) { return value > 65504 ? INFINITY : value; });
  SimulatedDevice device(graph, random, {Op::Mul}, overflow, Dumping::Fused);
  CHECK(device.explanations().at(0).cause.description ==
        "MUL holds its result in fp16, where it overflows");
}

TEST_CASE("cause: a result that is off the grid of a precision was not rounded to it") {
  // Each value is within the product's wide bound of the one that truncation to 3 bits gives.
  LiveNetwork network(2, Fp16);
  const Injection near_grid = [](const Strike& s) {
    mapValues(s.out.values, [](int64_t i, double v) {
      return shortening(3, true)(v) * (i % 2 == 0 ? 1 : 1 + 0x1p-10);
    });
  };
  const auto found =
      SimulatedDevice(network.graph, network.random, {Op::Conv2d}, near_grid).explanations();
  CHECK(found.at(0).cause.name != "low-precision");
}

TEST_CASE("cause: origins of one bug share a key") {
  const std::vector ops{Op::Conv2d, Op::DepthwiseConv2d, Op::Matmul};
  const auto keys_of = [&](const Injection& inject) {
    const std::vector<Explanation> found = explainFault(3, Fp32, ops, inject);
    REQUIRE(found.size() == 3);
    return std::set{found[0].bug_key, found[1].bug_key, found[2].bug_key};
  };
  CHECK(keys_of(FaultySum{.factor = shortening(7, false)}).size() == 1);
  int bits = 7;
  CHECK(keys_of([&](const Strike& s) {
          FaultySum{.factor = shortening(bits++, false)}(s);
        }).size() == 3);
}

TEST_CASE("cause: observations") {
  const auto on_top_row = [](const Strike& s, int64_t i) {
    return i < s.out.values.dim(2) * s.out.values.dim(3) ? 1 : 0;
  };
  CHECK(observationsOf(Op::Conv2d, adding(on_top_row)) ==
        "only on borders; only in row 0; always 1 too high");
  const auto in_lane = [](const Strike& s, int64_t i) {
    return i % s.out.values.dim(3) % 16 == 1 ? -2 - i % 5 : 0;
  };
  CHECK(observationsOf(Op::Conv2d, adding(in_lane)) ==
        "only in one channel in 16: channels 1 and 17; always too low");
  const auto in_some_rows = [](const Strike& s, int64_t i) {
    const int64_t row = coordinatesOf(i, s.out.values.shape())[1];
    return row == 0 || row == 1 || row == 3 ? 2 + i % 5 : 0;
  };
  CHECK(contains(observationsOf(Op::Conv2d, adding(in_some_rows)), "only in rows 0, 1 and 3"));
  const auto by_channel = [](const Strike& s, int64_t i) {
    return i % s.out.values.dim(3) * 5 + i % 7 / 6;
  };
  CHECK(contains(observationsOf(Op::Conv2d, adding(by_channel)), "constant in each channel"));
  const auto at_the_top = [](const Strike& s, int64_t i) {
    return integerAt(s.out.values, i) == 127 ? -1 - i % 3 : 0;
  };
  CHECK(contains(observationsOf(Op::Rescale, adding(at_the_top)), "only at saturation"));

  std::vector<int64_t> values;
  std::vector<int64_t> device;
  for (int64_t i = 0; i < 200; ++i) {
    values.push_back(i);
    device.push_back((i + 1) / 2 - (i % 2 == 1 && i * i * i % 1009 % 3 == 0 ? 1 : 0));
  }
  const Explanation ties = explainHalving(values, device);
  CHECK(ties.cause.name == "unknown");
  CHECK(contains(join(ties.observations), "only at ties"));
}

/// Calls `visit` with each operator of a graph, evaluated on what the operators before it give.
void forEachOperation(RandomGraph& random, const Graph& graph,
                      const std::function<void(const Operation&)>& visit) {
  EnvelopeEvaluator evaluator({.threads = 1});
  std::vector<Op> ops;
  for (const Node& node : graph.blocks[0].nodes) ops.push_back(node.op);
  const SimulatedDevice device(graph, random, ops, [&](const Strike& s) {
    const std::vector<TensorDecl> outputs{
        {.name = "out", .type = s.out.values.type(), .shape = s.out.values.shape()}};
    std::vector<Envelope> operands;
    for (const Tensor& operand : s.in) operands.push_back({operand});
    visit(operationOf(s.node, operands, outputs, evaluator));
  });
}

Box randomBox(RandomGraph& random, const Shape& shape) {
  Box box;
  const bool is_single = random.oneIn(2);
  for (const int64_t length : shape) {
    box.start.push_back(random.between(0, length - 1));
    box.size.push_back(is_single ? 1 : random.between(1, length - box.start.back()));
  }
  return box;
}

/// Operators whose geometry LiveNetwork lacks.
Graph unusualGraph(RandomGraph& random) {
  const auto small = [&](DType type, const Shape& shape) {
    Tensor tensor = Tensor::zeros(type, shape);
    mapValues(tensor, [&](int64_t, double) { return random.between(-100, 100); });
    return random.constant(tensor);
  };
  const auto convolve = [&](Op op, const Shape& in, const Shape& weights, const Shape& out,
                            Attributes attributes) {
    attributes.acc_type = Int32;
    return random.add(op,
                      {small(Int8, in), small(Int8, weights), small(Int32, {1}), small(Int8, {1}),
                       small(Int8, {1})},
                      Int32, out, std::move(attributes));
  };
  const auto shape = [&](const Shape& values) {
    return random.constant(ints(DType::Shape, {std::ssize(values)}, values));
  };
  random.output(convolve(Op::Conv2d, {2, 5, 4, 3}, {2, 2, 2, 3}, {2, 4, 8, 2},
                         {.stride = {2, 1}, .pad = {3, 1, 4, 3}, .dilation = {2, 3}}));
  random.output(convolve(Op::Conv3d, {1, 3, 4, 4, 2}, {3, 2, 2, 2, 2}, {1, 3, 3, 3, 3},
                         {.stride = {1, 1, 2}, .pad = {1, 0, 0, 0, 1, 1}, .dilation = {1, 1, 1}}));
  Value x = convolve(Op::TransposeConv2d, {1, 3, 4, 2}, {3, 3, 2, 2}, {1, 7, 12, 3},
                     {.stride = {2, 3}, .pad = {-1, 1, 2, -1}});
  x = random.add(Op::Transpose, {x}, Int32, {3, 1, 7, 12}, {.perms = {3, 0, 1, 2}});
  x = random.add(Op::Slice, {x, shape({1, 0, 2, 3}), shape({2, 1, 4, 6})}, Int32, {2, 1, 4, 6});
  x = random.add(Op::Mul, {x, small(Int32, {2, 1, 1, 6}), random.constant(filled(Int8, {1}, 3))},
                 Int32, x.shape);
  x = random.add(Op::ArithmeticRightShift, {x, random.constant(filled(Int32, {1, 1, 1, 1}, 9))},
                 Int32, x.shape);
  x = random.add(Op::Concat, {x, small(Int32, {2, 1, 3, 6})}, Int32, {2, 1, 7, 6}, {.axis = 2});
  x = random.add(Op::Reverse, {x}, Int32, x.shape, {.axis = 3});
  x = random.add(Op::ReduceSum, {x}, Int32, {2, 1, 1, 6}, {.axis = 2});
  x = random.add(Op::Cast, {x}, Int8, x.shape);
  x = random.add(Op::Negate, {x, small(Int8, {1}), small(Int8, {1})}, Int8, x.shape);
  random.output(random.add(
      Op::Resize, {small(Int8, {2, 3, 3, 4}), shape({4, 2, 4, 2}), shape({-1, -1}), shape({1, 1})},
      Int8, {2, 6, 6, 4}, {.mode = ResizeMode::Nearest}));
  random.output(random.add(
      Op::Gather, {small(Int8, {2, 3, 4}), random.constant(ints(Int32, {2, 2}, {2, 0, 1, 1}))},
      Int8, {2, 2, 4}));
  random.output(random.add(Op::Argmax, {x}, Int32, {1, 1, 6}, {.axis = 0}));
  return random.graph();
}

TEST_CASE("cause: a cropped operator gives the same part as the whole, with any fault or none") {
  std::set<std::string_view> applied;
  const auto check_graph = [&](RandomGraph& random, const Graph& graph) {
    forEachOperation(random, graph, [&](const Operation& whole) {
      INFO(nameOf(whole.op()));
      for (int n = 0; n < 20; ++n) {
        const Box box = randomBox(random, whole.shape());
        const Envelope part = crop(whole, box).evaluate();
        CHECK((!part.unconstrained && identical(part.value, slice(whole.result.value, box))));
      }
      Faults faults;
      addNearFaults(whole, faults);
      addMovedResults(whole, faults);
      addAddressFaults(whole, faults);
      addDroppedTerms(whole, faults);
      std::map<std::string_view, int> counts;
      for (const Fault& fault : faults) {
        if (counts[fault.name]++ % 40 > 1) continue;
        INFO(fault.effect);
        for (const Edit& edit : fault.edits) CHECK(whyInapplicable(edit, whole.def()) == "");
        const Box box = randomBox(random, whole.shape());
        try {
          const Tensor all = evaluateWith(whole, fault.edits, whole.kept, {Detail::Value}).value;
          CHECK(identical(evaluateWith(whole, fault.edits, box, {Detail::Value}).value,
                          slice(all, box)));
          if (!identical(all, whole.result.value)) applied.insert(fault.name);
        } catch (const BadEdit&) {
          // Some neighbours of an attribute are illegal.
        }
      }
    });
  };
  for (const DType type : {Int8, Fp16}) {
    LiveNetwork network(5, type);
    check_graph(network.random, network.graph);
  }
  RandomGraph random(5);
  check_graph(random, unusualGraph(random));
  CHECK(applied.size() >= 40);
}

TEST_CASE("cause: edits that change nothing give what the kernels give") {
  int checked = 0;
  const auto check_graph = [&](RandomGraph& random, const Graph& graph) {
    forEachOperation(random, graph, [&](const Operation& whole) {
      Edit products = valueEdit(target::kRawProducts, "v");
      products.terms = 3;
      for (const Edit& edit : {products, valueEdit(target::kSum, "v"),
                               valueEdit(target::kScaled, "v"), windowEdit(0, "p")}) {
        if (!whyInapplicable(edit, whole.def()).empty() ||
            (edit.changesStep() && !hasDatapath(whole)))
          continue;
        INFO(nameOf(whole.op()), " ", edit.target);
        CHECK(wrongElements(whole.result, {evaluateWith(whole, {&edit, 1}).value}).empty());
        ++checked;
      }
    });
  };
  for (const DType type : {Int8, Fp32}) {
    LiveNetwork network(7, type);
    check_graph(network.random, network.graph);
  }
  RandomGraph random(7);
  check_graph(random, unusualGraph(random));
  CHECK(checked > 30);
}

std::string textOf(const Path& path) { return std::string(mapFile(path).text()); }

/// Writes the minimal case of a fault, and returns what `diff` makes of that folder.
Findings writeMinimalCase(const Path& folder, DType type, Op op, const Injection& inject,
                          Dumping dumping) {
  OutputFiles files;
  bool has_shown = false;
  for (uint64_t seed = 0; seed < 10 && !has_shown; ++seed) {
    LiveNetwork network(seed, type);
    SimulatedDevice(network.graph, network.random, {op}, inject, dumping)
        .forEachOrigin([&](const Origin& origin) {
          addMinimalCase(origin, explain(origin), folder, files);
          has_shown = true;
        });
  }
  files.commit();
  return analyseDumps({{.test = folder}, {folder / "dump"}});
}

TEST_CASE("cause: the minimal case is a test of one element that still fails") {
  const Injection bump = adding([](const Strike&, int64_t i) { return i == 77 ? -3 : 0; });
  const std::vector<std::tuple<DType, Op, Injection>> faults{
      {Int8, Op::Conv2d, FaultySum{.padding = 127}},
      {Int8, Op::DepthwiseConv2d, FaultySum{.biases = 16}},
      {Int8, Op::Matmul, FaultySum{.first_zp = [](double) { return 0; }}},
      {Int8, Op::Table, faultyTable([](int64_t value) { return value + 129; })},
      {Int8, Op::AvgPool2d, FaultySum{.divisor = [](double) { return 9; }}},
      {Int8, Op::Clamp, bump},
      {Fp32, Op::Conv2d, FaultySum{.factor = shortening(7, true)}},
      {Fp32, Op::MaxPool2d, bump}};
  for (const auto& [type, op, inject] : faults) {
    for (const Dumping dumping : {Dumping::Everything, Dumping::Fused}) {
      const TemporaryFolder folder;
      const Findings findings = writeMinimalCase(folder.path(), type, op, inject, dumping);
      const std::string steps = textOf(folder / "steps.txt");
      INFO(steps);
      REQUIRE(findings.origins.size() == 1);
      CHECK(findings.origins[0].dumped_elements == 1);
      CHECK(contains(steps, "* result"));
    }
  }
}

TEST_CASE("cause: the minimal case has the window's vectors and arithmetic") {
  RandomGraph random(0);
  const auto scalar = [&](DType type, double value) {
    return random.constant(filled(type, {1}, value));
  };
  const Value sums =
      random.add(Op::Conv2d,
                 {random.input(ints(Int8, {1, 1, 4, 1}, {10, -20, 30, 40})),
                  random.constant(ints(Int8, {1, 1, 3, 1}, {1, 2, -3})), scalar(Int32, 5),
                  scalar(Int8, -4), scalar(Int8, 0)},
                 Int32, {1, 1, 3, 1},
                 {.stride = {1, 1}, .pad = {0, 0, 1, 0}, .dilation = {1, 1}, .acc_type = Int32});
  random.output(random.add(
      Op::Rescale,
      {sums, scalar(Int32, 1 << 30), scalar(Int8, 31), scalar(Int32, 0), scalar(Int8, 1)}, Int8,
      sums.shape, {.scale32 = true}));
  const Graph graph = random.graph();
  const TemporaryFolder folder;
  OutputFiles files;
  // Padding of 127 adds (127 + 4) * 1 to the first sum, which is 14 * 2 - 16 * -3 + 5 = 81.
  SimulatedDevice(
      graph, random, {Op::Conv2d}, [](const Strike& s) { setInteger(s.out.values, 0, 212); },
      Dumping::Fused)
      .forEachOrigin([&](const Origin& origin) {
        addMinimalCase(origin, explain(origin), folder.path(), files);
      });
  files.commit();

  CHECK(
      textOf(folder / "vectors/1_conv2d_input.hex").ends_with("[1, 1, 2, 1], row-major\n0a\nec\n"));
  CHECK(textOf(folder / "vectors/2_rescale_multiplier.hex").ends_with("\n40000000\n"));
  CHECK(textOf(folder / "vectors/expected.hex").ends_with("\n2a\n"));
  CHECK(textOf(folder / "dump/result.hex").ends_with("\n6b\n"));
  const std::string steps = textOf(folder / "steps.txt");
  INFO(steps);
  for (const char* part : {"padding-value", "no input here", "(127 + 4) * 1 = 131, sum 131",
                           "(-20 + 4) * -3 = 48, sum 76", "40.5", "41 + 1 = 42", "106 + 1 = 107"}) {
    CHECK_MESSAGE(contains(steps, part), part);
  }
}

}  // namespace
}  // namespace assay::test
