#include <map>

#include "core/buffer_pool.h"
#include "core/elements.h"
#include "graph/builder.h"
#include "runtime/model.h"
#include "runtime/node_evaluator.h"
#include "runtime/subgraph_traverser.h"
#include "runtime/variable_store.h"
#include "tests/support/test_support.h"
#include "tools/tensor_dump.h"
#include "tosa_assay/model.h"

namespace assay {
namespace {

using namespace test;
using Inputs = std::vector<Tensor>;

Tensor scalar(int64_t value) { return ints(DType::Int32, {1}, {value}); }

std::string addOf(BlockBuilder& b, const std::string& x, const std::string& y,
                  const std::string& name = {}) {
  return b.add(Op::Add, {x, y}, DType::Int32, {1}, {}, name);
}

/// "twice" = x + x, and "four" = twice + twice.
Graph doubling() {
  BlockBuilder b;
  const auto x = b.input(DType::Int32, {1}, "x");
  const auto twice = addOf(b, x, x, "twice");
  b.output(addOf(b, twice, twice, "four"));
  return b.graph();
}

/// while (limit > count) { count += 1; sum += step; }, from a count and a sum of 0.
Graph loop(int64_t limit, int64_t step) {
  BlockBuilder cond("cond");
  const auto count = cond.input(DType::Int32, {1}, "count");
  cond.input(DType::Int32, {1}, "sum");
  cond.output(
      cond.add(Op::Greater, {cond.constant(scalar(limit)), count}, DType::Bool, {1}, {}, "go"));
  BlockBuilder body("body");
  body.output(
      addOf(body, body.input(DType::Int32, {1}, "count"), body.constant(scalar(1), "one"), "next"));
  body.output(addOf(body, body.input(DType::Int32, {1}, "sum"), body.constant(scalar(step), "step"),
                    "a/b"));
  BlockBuilder b;
  const auto zero = b.constant(scalar(0));
  b.add({Op::WhileLoop,
         {zero, zero},
         {b.declare(DType::Int32, {1}, "turns"), b.declare(DType::Int32, {1}, "total")},
         {.blocks = {"cond", "body"}}});
  b.output("total");
  return b.graph({cond.block(), body.block()});
}

/// Records one tensor by its dump name, and may put another value in its place.
struct Probe : Observer {
  explicit Probe(std::string tensor, Tensor other = {})
      : name(std::move(tensor)), replacement(std::move(other)) {}
  bool wants(const LinkedBlock& block, TensorId tensor) const override {
    return block.tensor(tensor).name == name;
  }
  void observe(const Place& place, TensorId tensor, Tensor& value) override {
    seen[names.pathOf(place, tensor)] = integerAt(value, 0);
    if (replacement) value = replacement;
  }

  std::string name;
  Tensor replacement;
  DumpNames names;
  std::map<std::string, int64_t> seen;
};

}  // namespace

TEST_CASE("traverser: a failed REQUIRE wraps, goes on, and is forgotten by the next evaluation") {
  const Graph graph = doubling();
  SubgraphTraverser traverser(graph);
  CHECK(traverser.evaluateAll(Inputs{scalar(0x40000001)}) == GraphStatus::Unpredictable);
  CHECK(integerAt(traverser.outputs()[0], 0) == 4);
  CHECK(traverser.diagnostics().size() == 2);
  CHECK(traverser.evaluateAll(Inputs{scalar(5)}) == GraphStatus::Valid);
  CHECK(integerAt(traverser.outputs()[0], 0) == 20);

  SubgraphTraverser stopping(graph, {.terminate_early = true});
  CHECK(stopping.evaluateAll(Inputs{scalar(0x40000001)}) == GraphStatus::Unpredictable);
  CHECK(stopping.diagnostics().size() == 1);
  CHECK_FALSE(stopping.outputs()[0]);
}

TEST_CASE("traverser: what does not depend on a node in error is evaluated, and outranks it") {
  Graph graph = doubling();
  graph.blocks[0].tensors[2].shape = {2};
  SubgraphTraverser traverser(graph);
  CHECK(traverser.validateGraph() == GraphStatus::Error);
  CHECK(traverser.evaluateAll(Inputs{scalar(1)}) == GraphStatus::Error);
  CHECK(traverser.evaluateAll(Inputs{scalar(INT32_MAX)}) == GraphStatus::Unpredictable);
}

TEST_CASE("traverser: an observer sees and replaces tensors, constants included") {
  const Graph graph = doubling();
  SubgraphTraverser traverser(graph);
  Probe twice("twice", scalar(100));
  traverser.setObserver(&twice);
  traverser.evaluateAll(Inputs{scalar(3)});
  CHECK(twice.seen.at("twice") == 6);
  CHECK(integerAt(traverser.outputs()[0], 0) == 200);

  const Graph looping = loop(3, 10);
  SubgraphTraverser nested(looping);
  Probe step("step", scalar(7));
  nested.setObserver(&step);
  nested.evaluateAll({});
  CHECK(integerAt(nested.outputs()[0], 0) == 21);
}

TEST_CASE("traverser: an observer is told the block and the loop turn") {
  const Graph graph = loop(2, 10);
  SubgraphTraverser traverser(graph);
  Probe probe("a/b");
  traverser.setObserver(&probe);
  traverser.evaluateAll({});
  CHECK(probe.seen ==
        std::map<std::string, int64_t>{{"turns.body.0/a_b", 10}, {"turns.body.1/a_b", 20}});
}

TEST_CASE("traverser: failures in a loop are folded, and its length is limited") {
  const Graph graph = loop(8, 1 << 30);
  SubgraphTraverser traverser(graph, {.max_loop_iterations = 8});
  CHECK(traverser.evaluateAll({}) == GraphStatus::Unpredictable);
  REQUIRE(traverser.diagnostics().size() == 1);
  // The wrapped sum passes 2^31 on the second and the sixth turn.
  CHECK(traverser.diagnostics()[0].occurrences == 2);
  CHECK(traverser.diagnostics()[0].block == "body");
  CHECK(contains(
      refusalOf([&] { SubgraphTraverser(graph, {.max_loop_iterations = 7}).evaluateAll({}); }),
      "--max_loop_iterations"));
}

TEST_CASE("traverser: a loop that stands still is refused at once") {
  Graph graph = loop(8, 0);
  graph.blocks[2].outputs[0] = "count";
  CHECK(contains(refusalOf([&] { SubgraphTraverser(graph).evaluateAll({}); }), "never ends"));
}

TEST_CASE("traverser: a long chain needs the memory of a few tensors") {
  constexpr int64_t kSize = 1 << 14;
  BlockBuilder b;
  std::string last = b.input(DType::Int8, {kSize});
  for (int i = 0; i < 200; ++i) last = b.add(Op::Reverse, {last}, DType::Int8, {kSize});
  b.output(last);
  const Graph graph = b.graph();
  const Inputs inputs{Tensor::zeros(DType::Int8, {kSize})};
  CHECK(SubgraphTraverser(graph, {.max_memory = 3 * kSize}).evaluateAll(inputs) ==
        GraphStatus::Valid);
  CHECK(contains(
      refusalOf([&] { SubgraphTraverser(graph, {.max_memory = kSize + 100}).evaluateAll(inputs); }),
      "not enough memory"));
}

// Under a sanitizer the pool leaves reuse to malloc, which holds freed memory back.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST_CASE("buffer pool: a dead tensor's buffer is used again") {
  BufferPool pool;
  const void* first = pool.allocate(100000, "first").get();
  CHECK(pool.allocate(90000, "second").get() == first);
}
#endif

TEST_CASE("traverser: a variable carries over between evaluations") {
  BlockBuilder b;
  const auto state = b.variable(DType::Fp32, {1}, reals(DType::Fp32, {1}, {3}), "state");
  const auto doubled = b.add(Op::Add, {state, state}, DType::Fp32, {1});
  b.add({Op::Identity, {doubled}, {state}});
  b.output(doubled);
  const Graph graph = b.graph();
  SubgraphTraverser traverser(graph);
  traverser.evaluateAll({});
  traverser.evaluateAll({});
  CHECK(realAt(traverser.outputs()[0], 0) == 12);
}

TEST_CASE("model: a run that is cancelled at any checkpoint leaves the variables alone") {
  struct Cancelled {};
  BlockBuilder b;
  const auto state = b.variable(DType::Fp32, {1}, reals(DType::Fp32, {1}, {3}), "state");
  const auto doubled = b.add(Op::Add, {state, state}, DType::Fp32, {1});
  b.add({Op::Identity, {doubled}, {state}});
  b.output(b.add(Op::Add, {state, state}, DType::Fp32, {1}));
  int allowed = 0;
  int passed = 0;
  Model runner(b.graph(), {.checkpoint = [&] {
                 if (passed++ == allowed) throw Cancelled();
               }});
  for (; allowed < 3; ++allowed, passed = 0) {
    CHECK_THROWS_AS(runner.run({}), Cancelled);
    CHECK(realAt(runner.variables().find("state")->value, 0) == 3);
  }
  allowed = -1;
  CHECK(realAt(runner.run({}).outputs[0], 0) == 12);
}

TEST_CASE("a single node is checked and evaluated on supplied tensors") {
  NodeEvaluator evaluator;
  const std::vector<TensorDecl> result{{.name = "sum", .type = DType::Fp16, .shape = {1}}};
  const Inputs operands{reals(DType::Fp16, {1}, {2048}), reals(DType::Fp16, {1}, {1})};
  CHECK(realAt(evaluator.evaluate({Op::Add}, operands, result).outputs[0], 0) == 2048);
  CHECK(realAt(evaluator.evaluate({Op::Add}, operands, result, Mode::Precise).outputs[0], 0) ==
        2049);
  CHECK(evaluator.evaluate({Op::BitwiseAnd}, operands, result).status == GraphStatus::Error);
}

TEST_CASE("the bounds of FFT2D take the largest real and imaginary magnitudes apart") {
  const TensorDecl part{.name = "part", .type = DType::Fp32, .shape = {1, 1, 2}};
  const Inputs operands{reals(DType::Fp32, part.shape, {1, -8}),
                        reals(DType::Fp32, part.shape, {3, 2})};
  const NodeResult bounds =
      NodeEvaluator().evaluate({Op::Fft2d}, operands, std::vector{part, part}, Mode::Bounds);
  CHECK(realAt(bounds.outputs[0], 0) == 2 * 8);
  CHECK(realAt(bounds.outputs[1], 0) == 2 * 3);
}

TEST_CASE("the bounds of RFFT2D weigh a skipped term by the smallest normal number") {
  const TensorDecl part{.name = "part", .type = DType::Fp32, .shape = {1, 1, 2}};
  const Inputs operands{reals(DType::Fp32, part.shape, {1, 1})};
  const NodeResult bounds =
      NodeEvaluator().evaluate({Op::Rfft2d}, operands, std::vector{part, part}, Mode::Bounds);
  CHECK(realAt(bounds.outputs[1], 1) == 2 * 0x1p-126);
}

TEST_CASE("Model runs a graph with a CUSTOM operator, or says which one is missing") {
  const Path file = projectFile("examples/custom_op/graph.json");
  Model model(file, {.custom_op_library = exampleCustomLibrary()});
  CHECK(model.outputs().at(0).name == "sum");
  CHECK(integersOf(model.run({}).outputs.at(0)) == std::vector<int64_t>{2, 127, -128});
  CHECK(
      contains(refusalOf([&] { Model(file).run({}); }), "\"SaturatingAdd\" of domain \"example\""));
  CHECK(contains(refusalOf([&] { Model(file, {.custom_op_library = file}); }), "graph.json"));
}

}  // namespace assay
