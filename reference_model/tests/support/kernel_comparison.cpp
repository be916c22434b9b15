#include "tests/support/kernel_comparison.h"

#include <fmt/format.h>

#include "core/elements.h"
#include "core/shape.h"
#include "fast/plan.h"
#include "runtime/subgraph_traverser.h"
#include "tests/support/test_support.h"

namespace assay::test {
namespace {

/// Empty if the tensors are identical.
std::string differenceOf(const Tensor& found, const Tensor& expected) {
  if (identical(found, expected)) return {};
  if (found.storage() != expected.storage() || found.shape() != expected.shape())
    return "another type or shape";
  int64_t i = 0;
  while (i + 1 < found.size() && bitsAt(found, i) == bitsAt(expected, i)) ++i;
  return fmt::format("element {} of {} {} is {} ({:#x}), not {} ({:#x})", i, nameOf(found.type()),
                     formatShape(found.shape()), formatElement(found, i), bitsAt(found, i),
                     formatElement(expected, i), bitsAt(expected, i));
}

}  // namespace

/// Everything that the plain kernels give.
struct KernelComparison::Reference : Observer {
  Reference(const Graph& graph, std::span<const Tensor> inputs, const Options& options)
      : traverser(graph, options),
        tensors(graph.blocks[0].tensors.size()),
        has_failed(graph.blocks[0].nodes.size()) {
    traverser.setObserver(this);
    traverser.evaluateAll(inputs);
    for (const Diagnostic& diagnostic : traverser.diagnostics()) {
      REQUIRE_MESSAGE(diagnostic.kind == CheckKind::Require, diagnostic.message);
      has_failed[diagnostic.node] = true;
    }
  }

  bool wants(const LinkedBlock& block, TensorId id) const override { return !block.isConstant(id); }
  void observe(const Place&, TensorId id, Tensor& value) override { tensors[id] = value; }

  SubgraphTraverser traverser;
  std::vector<Tensor> tensors;
  std::vector<bool> has_failed;
};

GraphStatus KernelComparison::compare(const Graph& graph, std::span<const Tensor> inputs,
                                      Mode mode) {
  // A limit on memory spares each pool from asking the system for one.
  Options options{.level = Level::None,
                  .mode = mode,
                  .kernels = KernelSet::Plain,
                  .threads = 1,
                  .max_memory = 1 << 30};
  const Reference reference(graph, inputs, options);
  for (const KernelSet set : availableKernelSets()) {
    if (set == KernelSet::Plain) continue;
    CAPTURE(set);
    CAPTURE(mode);
    options.kernels = set;
    options.threads = 1;
    compareSteps(reference, options);

    options.threads = 3;
    SubgraphTraverser tuned(graph, options);
    CHECK(tuned.evaluateAll(inputs) == reference.traverser.status());
    CHECK(tuned.diagnostics().size() == reference.traverser.diagnostics().size());
    for (size_t i = 0; i < tuned.outputs().size(); ++i) {
      CHECK(differenceOf(tuned.outputs()[i], reference.traverser.outputs()[i]) == "");
    }
  }
  return reference.traverser.status();
}

void KernelComparison::compareSteps(const Reference& reference, const Options& options) {
  const LinkedBlock& block = reference.traverser.linked();
  std::vector<Tensor> constants(block.tensors.size());
  std::vector<bool> kept(block.tensors.size());
  // Each step is given the same operands in all of its runs.
  const std::vector<bool> fixed(block.tensors.size(), true);
  for (TensorId id = 0; id < std::ssize(constants); ++id) {
    if (block.isConstant(id)) constants[id] = block.tensor(id).value;
    kept[id] = block.tensors[id].is_output;
  }
  std::vector<NodeId> nodes = block.order;
  std::erase_if(nodes, [&](NodeId id) { return block.isConstant(block.nodes[id].outputs[0]); });
  const std::vector<bool> tunable(block.nodes.size(), true);

  BufferPool buffers(options.max_memory);
  for (const Step& step :
       Overlay(options.kernels, options.threads)
           .plan({block, options.mode, nodes, constants, fixed, kept, tunable})) {
    std::vector<const Tensor*> inputs;
    for (const TensorId id : step.inputs)
      inputs.push_back(constants[id] ? &constants[id] : &reference.tensors[id]);
    Tensor output;
    const bool is_tuned = step.kernel && step.kernel->run(inputs, {&output, 1}, buffers);

    std::string ops;
    bool is_valid = true;
    for (const NodeId id : step.nodes) {
      ops += fmt::format("{} ", nameOf(block.node(id).op));
      is_valid = is_valid && !reference.has_failed[id];
    }
    for (const NodeId id : step.nodes) {
      Use& use = uses_[{options.kernels, block.node(id).op}];
      use.valid += is_valid ? 1 : 0;
      use.tuned += is_tuned ? 1 : 0;
    }
    if (!is_tuned) continue;
    CAPTURE(ops);
    CHECK(is_valid);
    CHECK(differenceOf(output, reference.tensors[step.outputs[0]]) == "");
    // The second run keeps what it prepares, and the third uses that.
    for (const int run : {2, 3}) {
      CAPTURE(run);
      Tensor again;
      REQUIRE(step.kernel->run(inputs, {&again, 1}, buffers));
      CHECK(differenceOf(again, output) == "");
    }
    longest_fusion_ = std::max(longest_fusion_, step.nodes.size());
  }
}

void KernelComparison::checkUseOf(std::initializer_list<Op> ops, double share) const {
  for (const KernelSet set : availableKernelSets()) {
    if (set == KernelSet::Plain) continue;
    for (const Op op : ops) {
      CAPTURE(set);
      CAPTURE(nameOf(op));
      const auto use = uses_.find({set, op});
      REQUIRE(use != uses_.end());
      CHECK(use->second.tuned > share * use->second.valid);
    }
  }
}

}  // namespace assay::test
