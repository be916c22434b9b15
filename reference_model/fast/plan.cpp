#include "fast/plan.h"

#include <algorithm>
#include <deque>

#include "core/shape.h"
#include "fast/elementwise.h"
#include "fast/fusion.h"
#include "fast/transposition.h"
#include "ops/op_def.h"
#include "tosa_assay/cannot_run.h"

namespace assay {
namespace fast {
namespace {

std::unique_ptr<Anchor> makeAnchor(const NodeView& node, const Kernels& kernels) {
  switch (node.op()) {
    case Op::Conv2d:
    case Op::Conv3d:
    case Op::TransposeConv2d: return withDecoding(node, makeConvolution(node, kernels));
    case Op::Matmul:
    case Op::MatmulT: return withDecoding(node, makeMatmul(node, kernels));
    case Op::Conv2dBlockScaled:
    case Op::MatmulTBlockScaled: return makeBlockScaledProduct(node, kernels);
    case Op::DepthwiseConv2d: return makeDepthwise(node);
    case Op::Resize: return makeResize(node);
    case Op::AvgPool2d:
    case Op::MaxPool2d: return makePool(node);
    case Op::ReduceAll:
    case Op::ReduceAny:
    case Op::ReduceMax:
    case Op::ReduceMin:
    case Op::ReduceProduct:
    case Op::ReduceSum: return makeReduction(node);
    default: return nullptr;
  }
}

/// Walks the nodes backwards. A node joins the fusion that holds all readers of its result, or else
/// starts one. A fusion runs where its last node stood, so the order stays topological.
class Planner {
 public:
  Planner(const PlanRequest& request, std::shared_ptr<Context> context)
      : request_(request),
        context_(std::move(context)),
        fusion_of_(request.block.nodes.size()),
        is_last_(request.block.nodes.size()) {}

  std::vector<Step> plan() {
    for (size_t i = request_.nodes.size(); i-- > 0;) {
      if (isCandidate(request_.nodes[i])) place(request_.nodes[i]);
    }
    std::vector<Step> steps;
    for (const NodeId id : request_.nodes) {
      Fusion* fusion = fusion_of_[id];
      if (fusion == nullptr || !fusion->computes()) {
        steps.push_back(stepOf(id));
      } else if (is_last_[id]) {
        steps.push_back(fusion->makeStep(context_));
      }
    }
    return steps;
  }

 private:
  bool isCandidate(NodeId id) const {
    const LinkedNode& links = request_.block.nodes[id];
    if (!context_ || !request_.tunable[id] || links.outputs.size() != 1) return false;
    // Kernels count bytes and cycles in 64 bits without checking.
    const auto has_workable_size = [&](TensorId tensor) {
      const int64_t elements = elementCount(request_.block.tensor(tensor).shape);
      return request_.block.tensor(tensor).type == DType::Shape ||
             (elements > 0 && elements < int64_t{1} << 40);
    };
    return std::ranges::all_of(links.inputs, has_workable_size) &&
           has_workable_size(links.outputs[0]);
  }

  /// The fusion inside which the node's result could stay, if there is one.
  Fusion* fusionOfReaders(NodeId id) const {
    const TensorId result = request_.block.nodes[id].outputs[0];
    const std::vector<NodeId>& readers = request_.block.tensors[result].consumers;
    if (request_.kept[result] || readers.empty()) return nullptr;
    Fusion* fusion = fusion_of_[readers[0]];
    const auto reads_elementwise = [&](NodeId reader) {
      return fusion_of_[reader] == fusion && !fusion->isAnchor(reader);
    };
    return fusion != nullptr && std::ranges::all_of(readers, reads_elementwise) ? fusion : nullptr;
  }

  void place(NodeId id) {
    const NodeView node(request_, id);
    const bool gives_bound =
        request_.mode == Mode::Bounds && findOperator(node.op())->bound != nullptr;
    const size_t operand_count = gives_bound ? 0 : elementwiseOperands(node);
    std::unique_ptr<Anchor> anchor = makeAnchor(node, context_->kernels);
    if (gives_bound) anchor = makeBound(node, std::move(anchor));
    if (operand_count == 0 && !anchor) return;
    const auto joins = [&](Fusion& fusion) {
      return anchor ? fusion.addAnchor(id, anchor) : fusion.addElementwise(id, operand_count);
    };
    Fusion* fusion = fusionOfReaders(id);
    if (fusion == nullptr || !joins(*fusion)) {
      fusion = &fusions_.emplace_back(request_, context_->kernels, id);
      is_last_[id] = joins(*fusion);
    }
    fusion_of_[id] = fusion;
  }

  Step stepOf(NodeId id) const {
    Step step{{id}, request_.block.nodes[id].inputs, request_.block.nodes[id].outputs};
    if (request_.block.node(id).op == Op::Transpose && isCandidate(id)) {
      step.kernel = makeTransposition(NodeView(request_, id), context_->kernels);
    }
    return step;
  }

  const PlanRequest& request_;
  std::shared_ptr<Context> context_;
  std::deque<Fusion> fusions_;
  /// By node.
  std::vector<Fusion*> fusion_of_;
  std::vector<bool> is_last_;
};

std::string_view needsOf(KernelSet set) {
  switch (set) {
    case KernelSet::Avx2: return "AVX2";
    case KernelSet::Avx512: return "AVX-512 with VNNI";
    default: return "NEON with dot products";
  }
}

}  // namespace
}  // namespace fast

Overlay::Overlay(KernelSet kernels, int threads, const std::function<void()>& checkpoint) {
  if (kernels == KernelSet::Auto) kernels = availableKernelSets().back();
  if (kernels == KernelSet::Plain) return;
  const fast::Kernels* set = fast::kernelsOf(kernels);
  if (set == nullptr)
    throw CannotRun("--kernels: this processor lacks " + std::string(fast::needsOf(kernels)));
  context_ = std::make_shared<fast::Context>(*set, threads, checkpoint);
}

Overlay::~Overlay() = default;

std::vector<Step> Overlay::plan(const PlanRequest& request) {
  return fast::Planner(request, context_).plan();
}

bool isTunedForDraft(Op op) {
  return op == Op::Conv2d || op == Op::Conv3d || op == Op::TransposeConv2d || op == Op::Matmul ||
         op == Op::MatmulT || op == Op::Conv2dBlockScaled || op == Op::MatmulTBlockScaled;
}

std::vector<KernelSet> availableKernelSets() {
  std::vector<KernelSet> sets{KernelSet::Plain};
  for (const KernelSet set : {KernelSet::Avx2, KernelSet::Avx512, KernelSet::Neon}) {
    if (fast::kernelsOf(set) != nullptr) sets.push_back(set);
  }
  return sets;
}

}  // namespace assay
