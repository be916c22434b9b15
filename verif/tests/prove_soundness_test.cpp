// The property behind `prove`: on any input in the given ranges, the model computes no value
// outside its range, and fails no check that was proved.
#include <fmt/format.h>

#include <cstdlib>
#include <set>

#include "core/elements.h"
#include "core/shape.h"
#include "generate/case_series.h"
#include "prove/range_analysis.h"
#include "runtime/model.h"
#include "tests/support/random_graph.h"
#include "tests/support/test_support.h"

namespace assay {
namespace {

using namespace test;
using DType::Bool, DType::Int8, DType::Int16, DType::Int32, DType::Fp16, DType::Fp32;
using samples::Random;

/// The usual one, one that merges nearly all cells, and one that follows cases.
constexpr std::array<Precision, 3> kPrecisions{
    {{}, {.max_cells = 3, .max_terms = 0, .max_cases = 4}, {.max_cells = 256, .max_cases = 256}}};
constexpr int kRunsPerAnalysis = 3;

/// The environment variable multiplies the number of graphs, for a longer search.
int64_t scaled(int64_t count) {
  const char* factor = std::getenv("ASSAY_PROVE_TEST_SCALE");
  return count * (factor == nullptr ? 1 : std::atoi(factor));
}

/// A range around a value: the value alone, its neighbours, or much of the type.
Range rangeAround(DType type, const Range& value, int reach, Random& random) {
  if (!value.hasNumbers() || reach == 0) return value;
  const auto side = [&] { return WideInteger{random.between(0, 3)} << random.between(0, reach); };
  const WideInteger below = side();
  const WideInteger above = side();
  if (!value.is_real)
    return join(value, between(anyValue(type), value.lowest - below, value.highest + above));
  const Range wide =
      between(finiteValues(type), value.lowest - (below << 40), value.highest + (above << 40));
  return join(value, representable(type, wide));
}

RangeTensor rangesAround(const Tensor& sample, Random& random) {
  const DType type = sample.type();
  const bool is_plain = !isBlockScaled(type) && !saturates(type) && type != DType::Fp8UE8M0;
  if (sample.size() == 0) return RangeTensor::uniform(type, sample.shape(), anyValue(type));
  if (!is_plain || random.oneIn(8)) return RangeTensor::known(sample);
  RangeTensor ranges = withCells(RangeTensor::known(sample), 1 << 20).rangesOnly();
  Shape grid = ranges.grid;
  const int64_t merge_one_in = random.pick({1, 2, 100});
  for (int64_t& length : grid) length = random.oneIn(merge_one_in) ? 1 : length;
  ranges = coarsened(ranges, grid);
  const int reach = random.pick({0, 1, 6, 14, 22, 31});
  for (Range& cell : ranges.cells) cell = rangeAround(type, cell, reach, random);
  return ranges;
}

Tensor drawFrom(const RangeTensor& ranges, Random& random) {
  if (ranges.value) return ranges.value;
  Tensor tensor = Tensor::zeros(ranges.type, ranges.shape);
  const int64_t style = random.between(0, 4);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const Range& cell = ranges.cells[ranges.cellOf(i)];
    if (!cell.hasNumbers() || (cell.may_be_nan && random.oneIn(8))) {
      setReal(tensor, i, NAN);
      continue;
    }
    const int64_t choice = style < 2 ? style : random.between(0, style == 2 ? 1 : 5);
    WideInteger point = choice == 0   ? cell.lowest
                        : choice == 1 ? cell.highest
                        : choice == 2 ? 0
                                      : random.between(static_cast<int64_t>(cell.lowest),
                                                       static_cast<int64_t>(cell.highest));
    if (!cell.has(point)) point = cell.lowest;
    if (cell.is_real) {
      setReal(tensor, i, point == 0 && random.oneIn(2) ? -0.0 : realOfOrdinal(point));
    } else {
      setInteger(tensor, i, static_cast<int64_t>(point));
    }
  }
  return tensor;
}

struct Tally {
  int64_t values = 0;
  /// Values whose range is narrower than their type, so that the comparison can fail.
  int64_t bounded_values = 0;
  int64_t proved_checks = 0;
  int64_t failed_checks = 0;
  std::set<Op> operators;
};

class RangeChecker : public Observer {
 public:
  RangeChecker(const SubgraphTraverser& graph, Tally& tally) : graph_(graph), tally_(tally) {}

  void analyse(const Options& options, std::span<const RangeTensor> inputs,
               const Precision& precision, int64_t loop_work) {
    cells_.clear();
    const auto keep = [&](TensorId id, const RangeTensor& ranges) {
      if (!graph_.linked().tensor(id).is_variable) cells_[id] = withCells(ranges, 1 << 20);
    };
    analysis_ =
        analyseRanges(graph_, options, inputs,
                      {.precision = precision, .max_loop_work = loop_work, .observer = keep});
    for (const BlockAnalysis& block : analysis_.blocks) {
      for (const NodeAnalysis& node : block.nodes) {
        for (const RequireFinding& finding : node.findings)
          tally_.proved_checks += finding.applies && finding.holds ? 1 : 0;
      }
    }
  }

  bool wants(const LinkedBlock& block, TensorId id) const override {
    return !block.isConstant(id) && block.tensor(id).type != DType::Shape;
  }

  void observe(const Place& place, TensorId id, Tensor& value) override {
    const size_t block = indexOf(place.block->block->name);
    const auto cells = block == 0 ? cells_.find(id) : cells_.end();
    for (int64_t i = 0; i < value.size(); ++i) {
      const Range& range = cells == cells_.end() ? analysis_.blocks[block].tensors[id]
                                                 : cells->second.cells[cells->second.cellOf(i)];
      ++tally_.values;
      tally_.bounded_values += range == anyValue(value.type()) ? 0 : 1;
      if (range.contains(rangeAt(value, i))) continue;
      const NodeId producer = place.block->tensors[id].producer;
      FAIL_CHECK(fmt::format("element {} of {} {} from {} is {}, but its range is {}", i,
                             nameOf(value.type()), place.block->tensor(id).name,
                             producer == kNone ? "outside" : nameOf(place.block->node(producer).op),
                             formatElement(value, i), formatRange(range)));
      return;
    }
  }

  void checkFailure(const Diagnostic& failure) {
    ++tally_.failed_checks;
    const NodeAnalysis& node = analysis_.at({indexOf(failure.block), failure.node});
    const bool is_open = std::ranges::any_of(node.findings, [&](const RequireFinding& finding) {
      return !finding.holds && (finding.rule == &kRunTimeOperandsRule ||
                                failure.rule.ends_with("." + std::string(finding.rule->name)));
    });
    CHECK_MESSAGE(is_open, describe({failure}));
  }

 private:
  size_t indexOf(const std::string& block) const {
    const auto all = graph_.allTraversers();
    return std::ranges::find(all, block, [](const auto* each) { return each->block().name; }) -
           all.begin();
  }

  const SubgraphTraverser& graph_;
  Tally& tally_;
  GraphAnalysis analysis_;
  std::map<TensorId, RangeTensor> cells_;
};

/// `samples` are inputs of the graph, around which the ranges are drawn.
void checkGraph(const Graph& graph, const std::vector<Tensor>& samples, Options options,
                Random& random, Tally& tally) {
  options.threads = 1;
  options.max_loop_iterations = 300;
  if (hasDynamicShapes(graph)) return;
  Model model(graph, options);
  if (model.status() != GraphStatus::Valid) return;
  for (const Block& block : graph.blocks) {
    for (const Node& node : block.nodes) tally.operators.insert(node.op);
  }
  RangeChecker checker(model.traverser(), tally);
  model.setObserver(&checker);
  const VariableStore::State first_variables = model.variables().state();
  for (const Precision& precision : kPrecisions) {
    std::vector<RangeTensor> ranges;
    ranges.reserve(samples.size());
    for (const Tensor& sample : samples) ranges.push_back(rangesAround(sample, random));
    checker.analyse(model.options(), ranges, precision, random.pick({0, 1 << 12}));
    model.variables().restore(first_variables);
    for (int run = 0; run < kRunsPerAnalysis; ++run) {
      std::vector<Tensor> inputs;
      inputs.reserve(ranges.size());
      for (const RangeTensor& input : ranges) inputs.push_back(drawFrom(input, random));
      Evaluation evaluation;
      // A loop may not end, and a CUSTOM operator has no library.
      if (refusalOf([&] { evaluation = model.evaluate(inputs); }) != "no refusal") continue;
      for (const Diagnostic& failure : evaluation.diagnostics) checker.checkFailure(failure);
      if (evaluation.status == GraphStatus::Valid) model.variables().restore(evaluation.variables);
    }
  }
}

void checkCases(const generate::CaseSeries& series, int64_t step, Tally& tally) {
  for (int64_t number = 0; number < series.usual_count; number += step) {
    const generate::GeneratedCase test = series.make(number).value();
    CAPTURE(test.name);
    const auto is_large = [](const TensorDecl& tensor) {
      return elementCount(tensor.shape) > 20'000;
    };
    if (!test.evaluate || std::ranges::any_of(test.graph.blocks[0].tensors, is_large)) continue;
    Random random(number, test.name);
    checkGraph(test.graph, test.inputs, test.options, random, tally);
  }
}

TEST_CASE("prove: ranges hold for every operator alone, at its corner cases") {
  Tally tally;
  for (const OpDef& def : allOperators()) {
    const generate::Selection selection{.edition = kNewestEdition, .operators = {def.op}};
    const generate::CaseSeries series = cornerSeries(selection, scaled(1), false);
    checkCases(series, series.usual_count / scaled(4) + 1, tally);
    const samples::SampleGraph sample(samples::sampleOf(def.op));
    Random random(1, nameOf(def.op));
    checkGraph(sample.graph, sample.inputs, sample.options, random, tally);
    CHECK_MESSAGE(tally.operators.contains(def.op), nameOf(def.op));
  }
  CHECK(tally.bounded_values > tally.values / 2);
  CHECK(tally.proved_checks > 200);
  CHECK(tally.failed_checks > 20);
}

TEST_CASE("prove: ranges hold through random graphs of all operators") {
  Tally tally;
  generate::CaseSeries series = generate::graphSeries({}, 5);
  series.usual_count = scaled(12);
  checkCases(series, 1, tally);
  CHECK(tally.bounded_values > tally.values / 2);
  CHECK(tally.operators.size() > 15);
}

/// Chains of elementwise operators that read their own earlier results, with the reductions that
/// the analysis relates them to.
RandomGraph::Value addChain(RandomGraph& random, RandomGraph::Value x, int64_t length) {
  for (int64_t i = 0; i < length; ++i) {
    const bool is_summable =
        (x.type == Int32 || x.type == Fp32 || x.type == Fp16) && !x.shape.empty();
    if (!is_summable || !random.oneIn(3)) {
      x = random.elementwise(x);
      continue;
    }
    const Attributes along{.axis = random.between(0, std::ssize(x.shape) - 1)};
    Shape reduced = x.shape;
    reduced[along.axis] = 1;
    const Op op = random.pick({Op::ReduceMax, Op::ReduceMin, Op::ReduceSum});
    const RandomGraph::Value folded = random.add(op, {x}, x.type, reduced, along);
    std::vector operands{x, folded};
    if (random.oneIn(2)) std::swap(operands[0], operands[1]);
    x = random.oneIn(6) ? random.add(Op::GreaterEqual, operands, Bool, x.shape)
                        : random.add(Op::Sub, operands, x.type, x.shape);
  }
  return x;
}

TEST_CASE("prove: ranges hold through chains that are followed case by case") {
  Tally tally;
  for (int64_t seed = 0; seed < scaled(120); ++seed) {
    CAPTURE(seed);
    RandomGraph random(seed);
    const Shape shape{random.between(1, 3), random.between(1, 4)};
    const DType type = random.pick({Int8, Int8, Int16, Int32, Fp16, Fp32});
    const RandomGraph::Value x = random.input(filled(type, shape, random.between(-3, 3)));
    random.output(addChain(random, x, random.between(2, 10)));
    checkGraph(random.graph(), random.inputs(), {}, random, tally);
  }
  CHECK(tally.bounded_values > tally.values / 2);
  CHECK(tally.proved_checks > 200);
  CHECK(tally.failed_checks > 20);
}

/// Writes blocks on INT32 scalars, with nested branches and loops whose conditions compare them.
class RandomProgram {
 public:
  explicit RandomProgram(uint64_t seed) : random_(seed) {}

  Graph graph() {
    BlockBuilder main;
    std::vector<std::string> values = fill(main, 2);
    if (random_.oneIn(2)) {
      const std::string variable = main.variable(Int8, {1}, ints(Int8, {1}, {1}));
      const std::string kept = main.add(Op::Cast, {variable}, Int32, {1});
      const std::string sum = main.add(Op::Add, {kept, values.back()}, Int32, {1});
      main.add({Op::Cast, {sum}, {variable}});
    }
    main.output(values.back());
    return main.graph(blocks_);
  }

 private:
  std::string operand(BlockBuilder& block, const std::vector<std::string>& values) {
    if (!random_.oneIn(3)) return random_.pick(values);
    return block.constant(
        ints(Int32, {1}, {random_.pick<int64_t>({0, 1, 1, -1, 2, 7, 100, INT32_MAX})}));
  }

  std::string condition(BlockBuilder& block, const std::vector<std::string>& values) {
    const std::string a = operand(block, values);
    const std::string b = operand(block, values);
    std::string test =
        block.add(random_.pick({Op::Equal, Op::Greater, Op::GreaterEqual}), {a, b}, Bool, {1});
    if (random_.oneIn(2)) return test;
    if (random_.oneIn(2)) return block.add(Op::LogicalNot, {test}, Bool, {1});
    const std::string other = condition(block, values);
    return block.add(random_.pick({Op::LogicalAnd, Op::LogicalOr}), {test, other}, Bool, {1});
  }

  std::string nested(int depth, bool is_condition) {
    BlockBuilder block(fmt::format("block{}", ++count_));
    const std::vector<std::string> values = fill(block, is_condition ? 0 : depth);
    if (is_condition) block.output(condition(block, values));
    for (size_t i = 0; i < 2 && !is_condition; ++i)
      block.output(block.add(Op::Identity, {values[values.size() - 1 - i]}, Int32, {1}));
    return blocks_.emplace_back(block.block()).name;
  }

  std::vector<std::string> fill(BlockBuilder& block, int depth) {
    std::vector values{block.input(Int32, {1}), block.input(Int32, {1})};
    for (int64_t count = random_.between(1, 3); count > 0; --count) {
      std::vector operands{random_.pick(values), operand(block, values)};
      if (depth == 0 || random_.oneIn(2)) {
        const Op op =
            random_.pick({Op::Add, Op::Add, Op::Sub, Op::Intdiv, Op::Minimum, Op::Maximum});
        values.push_back(block.add(op, operands, Int32, {1}));
        continue;
      }
      const bool is_loop = random_.oneIn(2);
      if (!is_loop) operands.insert(operands.begin(), condition(block, values));
      Node node{is_loop ? Op::WhileLoop : Op::CondIf,
                operands,
                {block.declare(Int32, {1}), block.declare(Int32, {1})}};
      node.attributes.blocks = {nested(depth - 1, is_loop), nested(depth - 1, false)};
      std::ranges::copy(node.outputs, std::back_inserter(values));
      block.add(node);
    }
    return values;
  }

  Random random_;
  std::vector<Block> blocks_;
  int count_ = 0;
};

TEST_CASE("prove: ranges hold through branches, loops and variables") {
  Tally tally;
  for (int64_t seed = 0; seed < scaled(20); ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const std::vector inputs{ints(Int32, {1}, {random.between(-2, 9)}), ints(Int32, {1}, {1})};
    checkGraph(RandomProgram(seed).graph(), inputs, {}, random, tally);
  }
  CHECK(tally.operators.contains(Op::WhileLoop));
  CHECK(tally.operators.contains(Op::CondIf));
  CHECK(tally.bounded_values > tally.values / 4);
  CHECK(tally.failed_checks > 10);
}

}  // namespace
}  // namespace assay
