// Loads, validates and runs a graph, with plain and with tuned kernels, which must agree.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <random>

#include "core/elements.h"
#include "core/shape.h"
#include "runtime/graph_loader.h"
#include "runtime/subgraph_traverser.h"
#include "tests/fuzz/fuzz_target.h"

namespace assay {
namespace {

constexpr int64_t kMostMemory = 4 << 20;
constexpr int64_t kMostIterations = 8;
/// A few bytes can describe a legal graph that runs for hours, which is no fault.
constexpr int64_t kMostElements = 1 << 14;
constexpr int64_t kMostWork = 1 << 21;

bool sumsOverItsInput(Op op) { return op >= Op::AvgPool2d && op <= Op::TransposeConv2d; }

/// No less than the number of terms that evaluating the node takes.
int64_t workOf(const LinkedBlock& block, NodeId id) {
  const LinkedNode& node = block.nodes[id];
  if (node.inputs.empty() || node.outputs.empty()) return 0;
  const int64_t results = elementCount(block.tensor(node.outputs[0]).shape);
  if (!sumsOverItsInput(block.node(id).op)) return results;
  return results * elementCount(block.tensor(node.inputs[0]).shape);
}

bool isQuickToRun(const SubgraphTraverser& entry) {
  int64_t work = 0;
  for (const SubgraphTraverser* traverser : entry.allTraversers()) {
    for (const TensorDecl& tensor : traverser->block().tensors) {
      if (elementCount(tensor.shape) > kMostElements) return false;
    }
    for (NodeId id = 0; id < std::ssize(traverser->facts()); ++id) {
      if (traverser->facts()[id].can_run) work += workOf(traverser->linked(), id);
    }
  }
  return work <= kMostWork;
}

/// Small numbers pass most REQUIREs, and random bits reach the extremes and the NaNs.
Tensor randomTensor(const TensorDecl& declared, std::minstd_rand& random) {
  Tensor tensor = Tensor::zeros(declared.type, declared.shape);
  const bool is_small = random() % 2 == 0;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (is_small) {
      setInteger(tensor, i, static_cast<int64_t>(random() % 3));
    } else {
      setBits(tensor, i, uint64_t{random()} << 31 | random());
    }
  }
  return tensor;
}

std::vector<Tensor> randomInputs(const LinkedBlock& block, std::minstd_rand& random) {
  std::vector<Tensor> inputs;
  for (const TensorId id : block.inputs) {
    const DType type = id == kNone ? DType::Unknown : block.tensor(id).type;
    const bool has_values = type != DType::Unknown && type <= DType::Fp8E5M2;
    inputs.push_back(has_values ? randomTensor(block.tensor(id), random) : Tensor());
  }
  return inputs;
}

bool agree(const SubgraphTraverser& a, const SubgraphTraverser& b) {
  const auto same = [](const Tensor& x, const Tensor& y) {
    return x && y ? identical(x, y) : !x && !y;
  };
  return a.status() == b.status() && std::ranges::equal(a.outputs(), b.outputs(), same);
}

void exercise(const SharedBytes& file) {
  // The file chooses the options and the inputs, so that it alone reproduces a fault.
  std::minstd_rand random(std::hash<std::string_view>()(file.text()));
  // Sometimes a file is read as of another version than it says or seems to be.
  constexpr std::array kVersions{"0.22", "0.23", "0.80", "1.0", "1.1"};
  const Graph graph = parseGraph(
      file, {.tosa_version = random() % 8 == 0 ? kVersions[random() % kVersions.size()] : ""});
  constexpr std::array kModes{Mode::Normal, Mode::Normal, Mode::Precise, Mode::Bounds};
  Options options{.level = random() % 2 == 0 ? Level::EightK : Level::None,
                  .mode = kModes[random() % kModes.size()],
                  .kernels = KernelSet::Plain,
                  .threads = 1,
                  .max_memory = kMostMemory,
                  .max_loop_iterations = kMostIterations};
  SubgraphTraverser plain(graph, options);
  plain.validateGraph();
  describe(plain.diagnostics());
  if (!isQuickToRun(plain)) return;

  const std::vector<Tensor> inputs = randomInputs(plain.linked(), random);
  plain.evaluateAll(inputs);
  if (options.mode != Mode::Normal) return;
  options.kernels = KernelSet::Auto;
  SubgraphTraverser tuned(graph, options);
  tuned.evaluateAll(inputs);
  if (!agree(plain, tuned)) std::abort();
}

}  // namespace
}  // namespace assay

ASSAY_FUZZ(assay::exercise)
