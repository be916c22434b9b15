// What a graph keeps from one run to the next changes no result, and gives way to tensors.
#include "core/buffer_pool.h"
#include "core/elements.h"
#include "graph/builder.h"
#include "runtime/subgraph_traverser.h"
#include "tests/support/test_support.h"

namespace assay {
namespace {

using namespace test;
using DType::Int8, DType::Int32;

constexpr int64_t kSide = 64;
constexpr int kRuns = 4;

/// x times the transpose of `weights`, which is an input if it is empty.
Graph product(const Tensor& weights) {
  BlockBuilder b;
  const auto x = b.input(Int8, {1, 1, kSide});
  const auto w = weights ? b.constant(weights) : b.input(Int8, {1, kSide, kSide});
  const auto turned =
      b.add(Op::Transpose, {w}, Int8, {1, kSide, kSide}, {.perms = {0, 2, 1}}, "turned");
  const auto zero = b.constant(ints(Int8, {1}, {0}));
  b.output(b.add(Op::Matmul, {x, turned, zero, zero}, Int32, {1, 1, kSide}));
  return b.graph();
}

Tensor row(int value) { return filled(Int8, {1, 1, kSide}, value); }
Tensor matrix(int value) { return filled(Int8, {1, kSide, kSide}, value); }

int64_t firstResult(SubgraphTraverser& traverser, const std::vector<Tensor>& inputs) {
  REQUIRE(traverser.evaluateAll(inputs) == GraphStatus::Valid);
  return integerAt(traverser.outputs()[0], 0);
}

TEST_CASE("repeated runs: constant weights meet each run's input, under any limit on memory") {
  const Graph graph = product(matrix(3));
  for (int64_t limit = 40000; limit < 200000; limit += 8000) {
    CAPTURE(limit);
    SubgraphTraverser traverser(graph, {.max_memory = limit});
    for (int run = 1; run <= kRuns; ++run)
      CHECK(firstResult(traverser, {row(run)}) == kSide * 3 * run);
  }
}

TEST_CASE("repeated runs: weights that are an input are not kept") {
  const Graph graph = product({});
  SubgraphTraverser traverser(graph);
  for (int run = 1; run <= kRuns; ++run)
    CHECK(firstResult(traverser, {row(1), matrix(run)}) == kSide * run);
}

TEST_CASE("repeated runs: weights that an observer replaces are not kept") {
  struct Replacer : Observer {
    bool wants(const LinkedBlock& block, TensorId id) const override {
      return block.tensor(id).name == "turned";
    }
    void observe(const Place& /*place*/, TensorId /*id*/, Tensor& value) override {
      value = matrix(++calls);
    }
    int calls = 0;
  } replacer;
  const Graph graph = product(matrix(100));
  SubgraphTraverser traverser(graph);
  traverser.setObserver(&replacer);
  for (int run = 1; run <= kRuns; ++run) CHECK(firstResult(traverser, {row(1)}) == kSide * run);
}

TEST_CASE("repeated runs: a REQUIRE that constants fail is reported in every run") {
  BlockBuilder b;
  const auto most = b.constant(ints(Int32, {1}, {INT32_MAX}));
  b.output(b.add(Op::Add, {most, most}, Int32, {1}));
  const Graph graph = b.graph();
  SubgraphTraverser traverser(graph);
  for (int run = 1; run <= kRuns; ++run)
    CHECK(traverser.evaluateAll({}) == GraphStatus::Unpredictable);
}

TEST_CASE("repeated runs: of a chain of constants only the end is kept, until memory runs short") {
  // The output is a constant, or if the input is true a branch first needs nearly all memory.
  constexpr int64_t kSize = 1 << 12;
  constexpr int64_t kLimit = 10 * kSize;
  const auto branch = [](const std::string& name, int64_t size) {
    BlockBuilder b(name);
    const auto large = b.add(Op::Tile, {b.input(Int8, {1}), b.shape({size})}, Int8, {size});
    b.output(b.add(Op::Slice, {large, b.shape({0}), b.shape({1})}, Int8, {1}));
    return b.block();
  };
  BlockBuilder b;
  std::string chain = b.constant(filled(Int8, {kSize}, 5));
  for (int i = 0; i < 20; ++i)
    chain = b.add(Op::BitwiseNot, {b.add(Op::Reverse, {chain}, Int8, {kSize})}, Int8, {kSize});
  chain = b.add(Op::Slice, {chain, b.shape({0}), b.shape({1})}, Int8, {1});
  b.output(b.add(Op::CondIf, {b.input(DType::Bool, {1}), b.input(Int8, {1})}, Int8, {1},
                 {.blocks = {"large", "small"}}));
  b.output(b.add(Op::Tile, {chain, b.shape({2 * kSize})}, Int8, {2 * kSize}));
  Graph graph = b.graph();
  graph.blocks.insert(graph.blocks.end(), {branch("large", kLimit - kSize), branch("small", 1)});

  SubgraphTraverser traverser(graph, {.max_memory = kLimit});
  for (const int is_large : {0, 0, 0, 1, 0}) {
    traverser.forgetEvaluation();
    REQUIRE(traverser.evaluateAll(std::vector{ints(DType::Bool, {1}, {is_large}),
                                              ints(Int8, {1}, {7})}) == GraphStatus::Valid);
    CHECK(integerAt(traverser.outputs()[1], 2 * kSize - 1) == 5);
  }
}

TEST_CASE("fused nodes that are left to the plain kernels give their memory back one by one") {
  constexpr int64_t kSize = 1 << 12;
  BlockBuilder b;
  std::string sum = b.input(Int32, {kSize});
  for (int i = 0; i < 20; ++i) sum = b.add(Op::Add, {sum, sum}, Int32, {kSize});
  b.output(sum);
  const Graph graph = b.graph();
  SubgraphTraverser traverser(graph, {.max_memory = 3 * kSize * 4});
  CHECK(traverser.evaluateAll(std::vector{filled(Int32, {kSize}, 1 << 20)}) ==
        GraphStatus::Unpredictable);
}

TEST_CASE("buffer pool: what is cached goes with its handle, or when memory runs short") {
  BufferPool pool(10000);
  CHECK(pool.isWorthCaching(4000));
  CHECK_FALSE(pool.isWorthCaching(6000));
  std::shared_ptr<void> block = pool.allocate(4000, "first");
  const std::weak_ptr<void> first = block;
  pool.cache(std::move(block), 4000);
  CHECK(first.expired());

  const BufferPool::CacheHandle second = pool.cache(pool.allocate(4000, "second"), 4000);
  pool.allocate(5000, "small");
  CHECK_FALSE(second->expired());
  pool.allocate(9000, "large");
  CHECK(second->expired());
  CHECK_FALSE(pool.isWorthCaching(1));
}

}  // namespace
}  // namespace assay
