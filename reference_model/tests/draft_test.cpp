// What the 1.1 draft changes besides its operators' rules and values, which have their own lists.
#include "core/elements.h"
#include "graph/builder.h"
#include "runtime/node_evaluator.h"
#include "tests/cases/run.h"
#include "tests/support/test_support.h"
#include "tools/graph_summary.h"

namespace assay::test {
namespace {

using Integers = std::vector<int64_t>;

/// Past 2^53, where a double cannot tell it from its neighbours.
constexpr int64_t kLarge = (int64_t{1} << 60) + 1;

NodeResult evaluate(Op op, const std::vector<Integers>& operands, DType type, Shape shape,
                    const Attributes& attributes = {}) {
  std::vector<Tensor> inputs;
  inputs.reserve(operands.size() + 1);
  for (const Integers& values : operands)
    inputs.push_back(ints(DType::Int64, {std::ssize(values)}, values));
  if (op == Op::Mul) inputs.push_back(ints(DType::Int8, {1}, {0}));
  const TensorDecl output{"result", type, std::move(shape)};
  return NodeEvaluator({.threads = 1}, Edition::Tosa11)
      .evaluate({.op = op, .attributes = attributes}, inputs, {&output, 1});
}

TEST_CASE("1.1: INT64 is exact over its whole range") {
  struct Example {
    Op op;
    std::vector<Integers> operands;
    Integers expected;
    DType type = DType::Int64;
    Attributes attributes;
  };
  const Integers close{kLarge, kLarge + 1, kLarge - 1};
  // clang-format off
  const Example examples[] = {
      {Op::Add, {{kLarge, INT64_MAX}, {2, INT64_MIN}}, {kLarge + 2, -1}},
      {Op::Sub, {{kLarge, -1}, {2, INT64_MIN}}, {kLarge - 2, INT64_MAX}},
      {Op::Mul, {{kLarge, INT64_MAX}, {3, 2}}, {3 * kLarge, -2}},
      {Op::Intdiv, {{3 * kLarge, -INT64_MAX, -7}, {3, -1, 2}}, {kLarge, INT64_MAX, -3}},
      {Op::Abs, {{-kLarge, -INT64_MAX}}, {kLarge, INT64_MAX}},
      {Op::Negate, {{kLarge, INT64_MAX}, {0}, {0}}, {-kLarge, -INT64_MAX}},
      {Op::Maximum, {close, {kLarge}}, {kLarge, kLarge + 1, kLarge}},
      {Op::Minimum, {close, {kLarge}}, {kLarge, kLarge, kLarge - 1}},
      {Op::Equal, {close, {kLarge}}, {1, 0, 0}, DType::Bool},
      {Op::Greater, {close, {kLarge}}, {0, 1, 0}, DType::Bool},
      {Op::GreaterEqual, {close, {kLarge}}, {1, 1, 0}, DType::Bool},
      {Op::BitwiseNot, {{INT64_MIN, kLarge}}, {INT64_MAX, -kLarge - 1}},
      {Op::BitwiseXor, {close, {kLarge}}, {0, 3, 1}},
      {Op::Clz, {{0, 1, kLarge, -1}}, {64, 63, 3, 0}},
      {Op::LogicalLeftShift, {{3, -1}, {63, 0}}, {INT64_MIN, -1}},
      {Op::LogicalRightShift, {{-1, -1, -1}, {63, 1, 0}}, {1, INT64_MAX, -1}},
      {Op::ArithmeticRightShift, {{INT64_MIN, INT64_MAX}, {63, 1}}, {-1, kLarge * 4 - 4}, DType::Int64, {.round = true}},
      {Op::ReduceSum, {close}, {3 * kLarge}},
      {Op::ReduceMax, {close}, {kLarge + 1}},
      {Op::ReduceMin, {close}, {kLarge - 1}},
  };
  // clang-format on
  for (const Example& e : examples) {
    CAPTURE(nameOf(e.op));
    const NodeResult result =
        evaluate(e.op, e.operands, e.type, {std::ssize(e.expected)}, e.attributes);
    REQUIRE(describe(result.diagnostics) == "");
    CHECK(integersOf(result.outputs[0]) == e.expected);
  }
  CHECK(integerAt(evaluate(Op::Argmax, {close}, DType::Int64, {}).outputs[0], 0) == 1);
  CHECK(integerAt(evaluate(Op::Argmin, {close}, DType::Int64, {}).outputs[0], 0) == 2);
  CHECK(contains(describe(evaluate(Op::Add, {{INT64_MAX}, {2}}, DType::Int64, {1}).diagnostics),
                 "give 9223372036854775809, which does not fit INT64"));
}

TEST_CASE("1.1: a file marked 1.0 may use none of it, and is told so") {
  for (const OpDef& def : allOperators()) {
    std::vector<NodeText> nodes;
    if (editionOf(def.op) != Edition::Tosa10) nodes.push_back(sampleOf(def.op));
    for (const TypeRow& row : def.rows) {
      // Three of each operator's new rows are enough.
      if (row.since != Edition::Tosa10 && nodes.size() < 3) nodes.push_back(sampleOfRow(def, row));
    }
    if (def.op == Op::Matmul) nodes.push_back(edited(sampleOf(def.op), "in1=[3,4]"));
    for (const NodeText& node : nodes) {
      CAPTURE(nameOf(def.op));
      const SampleResult outcome = run(edited(node, "version=1.0"));
      CHECK(outcome.status == GraphStatus::Error);
      CHECK(contains(describe(outcome.diagnostics), "the 1.1 draft allows this"));
    }
  }
  const NodeText wrong_in_both = edited(sampleOf(Op::Abs), "in0=int8");
  CHECK_FALSE(contains(describe(run(wrong_in_both).diagnostics), "draft"));
}

TEST_CASE("1.1: a file marked 1.0 may not use it in an input that no node reads") {
  const auto diagnostics = [](DType type, int64_t length, Edition edition) {
    BlockBuilder b;
    b.output(b.input(type, {length}, "x"));
    Graph graph = b.graph();
    graph.version = versionOf(edition);
    return describe(summarize(graph, {}).diagnostics);
  };
  CHECK(contains(diagnostics(DType::Int64, 2, Edition::Tosa10), R"(INT64 for tensor "x")"));
  CHECK(contains(diagnostics(DType::Int32, kDynamicDim, Edition::Tosa10), "a dynamic dimension"));
  CHECK(diagnostics(DType::Int32, 2, Edition::Tosa10) == "");
  CHECK(diagnostics(DType::Int64, kDynamicDim, Edition::Tosa11) == "");
}

Accuracy accuracyOf(std::string_view text, Edition edition) {
  SampleGraph example(parseNode(text));
  const Node& node = example.main().nodes.back();
  std::vector<Tensor> operands;
  for (const std::string& name : node.inputs)
    operands.push_back(Tensor::zeros(example.tensor(name).type, example.tensor(name).shape));
  return NodeEvaluator({.threads = 1}, edition)
      .accuracy(node, operands, {&example.tensor("out0"), 1});
}

TEST_CASE("1.1: the accuracy rules that it changes") {
  constexpr std::string_view kSum = "ADD bf16[1] bf16[1] -> bf16[1]";
  CHECK(accuracyOf(kSum, Edition::Tosa10).ulp == 0.5);
  CHECK(accuracyOf(kSum, Edition::Tosa11).ulp == 1);
  CHECK(accuracyOf("ADD fp16[1] fp16[1] -> fp16[1]", Edition::Tosa11).ulp == 0.5);

  constexpr std::string_view kWide =
      "MATMUL fp32[1,1,5] fp32[1,5,1] fp32[1] fp32[1] -> fp32[1,1,1]";
  CHECK(accuracyOf(kWide, Edition::Tosa10).abs_bound == 10);
  CHECK(accuracyOf(kWide, Edition::Tosa11).abs_bound == 30);
  const Accuracy narrow = accuracyOf(
      "MATMUL_T fp8e4m3[1,100] fp8e5m2[1,100] fp8e4m3[1] fp8e5m2[1] -> fp32[1,1]", Edition::Tosa11);
  CHECK(narrow.abs_bound == 2 * 64 * 1024);
  CHECK(narrow.variance_error_bound == doctest::Approx(1.6 * 64 * 1024 * 1024));

  constexpr std::string_view kNearest =
      "RESIZE fp32[1,1,1,1] shape:1*4 shape:0,0 shape:0,0 -> fp32[1,1,1,1] mode=nearest";
  CHECK(accuracyOf(kNearest, Edition::Tosa10).kind == Accuracy::Kind::MaxRelative);
  CHECK(accuracyOf(kNearest, Edition::Tosa11).kind == Accuracy::Kind::Exact);
}

TEST_CASE("1.1: what shape operators compute is checked without inputs, and is no EXT-DYNAMIC") {
  const auto summary_for = [](int64_t length) {
    BlockBuilder b;
    const auto x = b.input(DType::Int8, {3});
    const auto size = b.add(Op::Dim, {x}, DType::Shape, {1});
    const auto twice = b.add(Op::AddShape, {size, size}, DType::Shape, {1});
    b.output(b.add(Op::Tile, {x, twice}, DType::Int8, {length}));
    Graph graph = b.graph();
    graph.version = versionOf(Edition::Tosa11);
    return summarize(graph, {});
  };
  CHECK(summary_for(18).status == GraphStatus::Valid);
  CHECK(summary_for(18).extensions == kExtShape);
  CHECK(summary_for(17).diagnostics.at(0).rule == "tile.output-shape");
}

}  // namespace
}  // namespace assay::test
