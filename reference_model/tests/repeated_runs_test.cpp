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
