// Graphs of other versions as graphs of 1.0. The tests of each old operator convert it too.
#include "tools/conversion.h"

#include <algorithm>
#include <numeric>

#include "core/elements.h"
#include "core/shape.h"
#include "graph/builder.h"
#include "io/graph_file.h"
#include "runtime/graph_loader.h"
#include "tests/support/old_graph_text.h"
#include "tests/support/test_support.h"
#include "tosa_assay/model.h"

namespace assay::test {
namespace {

Graph parse(std::string_view content) { return parseGraph(SharedBytes::copyOf(bytesOf(content))); }

std::string refusalFor(const Graph& graph) {
  return refusalOf([&] { convertTo10(graph); });
}

Graph draft(const BlockBuilder& builder) {
  Graph graph = builder.graph();
  graph.version = versionOf(Edition::Tosa11);
  return graph;
}

/// The first output of a graph without inputs, once it is a file of 1.0.
std::vector<int64_t> resultIn10(const Graph& graph) {
  const std::string file = serializeGraph(convertTo10(graph).graph);
  REQUIRE(parse(file).version.minor == 0);
  const RunResult result = Model(bytesOf(file), {.threads = 1}).run(std::vector<Tensor>());
  REQUIRE(describe(result.diagnostics) == "");
  return integersOf(result.outputs[0]);
}

/// 1, 2, 3 and so on.
Tensor counting(DType type, const Shape& shape) {
  std::vector<int64_t> values(elementCount(shape));
  std::iota(values.begin(), values.end(), 1);
  return ints(type, shape, values);
}

Graph product(Op op, DType type, const Shape& a, const Shape& b, const Shape& result) {
  BlockBuilder builder;
  const std::string zero = builder.constant(filled(type, {1}, 0));
  builder.output(builder.add(
      op, {builder.constant(counting(type, a)), builder.constant(counting(type, b)), zero, zero},
      type == DType::Int8 ? DType::Int32 : DType::Int48, result));
  return draft(builder);
}

TEST_CASE("convert: what 1.0 cannot express is named") {
  CHECK(contains(refusalFor(readGraph(projectFile("examples/old_versions/graph-0.80.json"))),
                 "variable \"state\" is INT32"));
  CHECK(contains(refusalFor(parse(oldGraph(80, "IDENTITY INT48[1] -> INT48[1]").json)),
                 "identity.types"));
  // Its fault is one in 1.0 too.
  CHECK(contains(convertTo10(parse(oldGraph(80, "ABS INT32[1] -> INT32[2]").json)).notes.at(0),
                 "ERROR"));

  BlockBuilder b;
  const std::string x = b.input(DType::Int8, {3, 2}, "x");
  const std::string length = b.add(Op::Dim, {x}, DType::Shape, {1});
  const std::string doubled = b.add(Op::AddShape, {length, length}, DType::Shape, {1});
  b.output(b.add(Op::Reshape, {x, doubled}, DType::Int8, {6}));
  const Conversion folded = convertTo10(draft(b));
  CHECK(contains(folded.notes.at(0), "ADD_SHAPE, DIM"));
  CHECK(integersOf(folded.graph.blocks[0].tensors[2].value) == std::vector<int64_t>{6});

  b.output(b.add(Op::Argmin, {x}, DType::Int32, {2}));
  CHECK(contains(refusalFor(draft(b)), "TOSA 1.0 has no operator ARGMIN\n"));
  b.block().tensors[0].shape[0] = kDynamicDim;
  CHECK(contains(refusalFor(draft(b)), "the dynamic shape [?, 2] of tensor \"x\""));
}

TEST_CASE("convert: the draft's matrix products become the MATMUL of 1.0") {
  struct Case {
    Op op;
    DType type;
    Shape a, b, result;
    std::vector<int64_t> expected;
  };
  const Case cases[] = {
      {Op::MatmulT, DType::Int8, {1, 1, 2}, {1, 2, 2}, {1, 1, 2}, {5, 11}},
      {Op::MatmulT, DType::Int8, {2, 1, 2}, {1, 2, 2}, {2, 1, 2}, {5, 11, 11, 25}},
      {Op::MatmulT, DType::Int16, {2, 1, 2}, {1, 2, 2}, {2, 1, 2}, {5, 11, 11, 25}},
      {Op::Matmul, DType::Int8, {1, 2}, {2, 2}, {1, 2}, {7, 10}},
      {Op::Matmul, DType::Int8, {1, 2}, {1, 1, 2, 2}, {1, 1, 1, 2}, {7, 10}},
      {Op::Matmul, DType::Int8, {2, 1, 1, 2}, {3, 2, 1}, {2, 3, 1, 1}, {5, 11, 17, 11, 25, 39}},
  };
  for (const Case& c : cases) {
    INFO(nameOf(c.op), " ", formatShape(c.a), " ", formatShape(c.b));
    CHECK(resultIn10(product(c.op, c.type, c.a, c.b, c.result)) == c.expected);
  }
  // 1.0 cannot reshape the INT48 result.
  CHECK(contains(refusalFor(product(Op::MatmulT, DType::Int16, {1, 2}, {2, 2}, {1, 2})),
                 "no operator MATMUL_T"));
}

TEST_CASE("convert: adaptive pools become pools with attributes") {
  for (const Op op : {Op::MaxPool2dAdaptive, Op::AvgPool2dAdaptive}) {
    const bool is_average = op == Op::AvgPool2dAdaptive;
    BlockBuilder b;
    std::vector operands{b.constant(ints(DType::Int8, {1, 1, 4, 1}, {2, 4, 6, 11}))};
    operands.resize(is_average ? 3 : 1, b.constant(filled(DType::Int8, {1}, 0)));
    const std::string kernel =
        b.add(Op::AddShape, {b.shape({1, 1}), b.shape({0, 2})}, DType::Shape, {2});
    operands.insert(operands.end(), {kernel, b.shape({1, 2}), b.shape({0, 0, 1, 0})});
    b.output(b.add(op, operands, DType::Int8, {1, 1, 2, 1}, {.acc_type = DType::Int32}));
    CHECK(resultIn10(draft(b)) == (is_average ? Shape{3, 7} : Shape{4, 11}));
    CHECK(contains(convertTo10(draft(b)).notes.back(), nameOf(op)));
  }
}

TEST_CASE("convert: a weight that two FULLY_CONNECTEDs share is written once") {
  const Graph graph = parse(oldFile(23, R"(
      {name: "main", outputs: ["y", "z"],
       tensors: [{name: "w", type: "INT8", shape: [1, 2], data: [3, 4]},
                 {name: "b", type: "INT32", shape: [1], data: [1, 0, 0, 0]},
                 {name: "y", type: "INT32", shape: [1, 1]},
                 {name: "z", type: "INT32", shape: [1, 1]}],
       operators: [{op: "CONST", outputs: ["w"]}, {op: "CONST", outputs: ["b"]},
                   {op: "FULLY_CONNECTED", inputs: ["w", "w", "b"], outputs: ["z"]},
                   {op: "FULLY_CONNECTED", inputs: ["w", "w", "b"], outputs: ["y"]}]})"));
  const Conversion conversion = convertTo10(graph);
  const auto is_weight = [](const TensorDecl& t) {
    return t.type == DType::Int8 && elementCount(t.shape) == 2;
  };
  CHECK(std::ranges::count_if(conversion.graph.blocks[0].tensors, is_weight) == 1);
  CHECK(resultIn10(graph) == std::vector<int64_t>{26});
}

}  // namespace
}  // namespace assay::test
