// The error bounds of dot products, which are the same sums over other operands.
#include <algorithm>
#include <cmath>

#include "fast/anchor.h"
#include "ops/dot_product_bound.h"

namespace assay::fast {
namespace {

class DotProductBound : public Anchor {
 public:
  DotProductBound(const NodeView& node, std::unique_ptr<Anchor> sums)
      : node_(node.node()), output_(&node.output()), sums_(std::move(sums)) {}

  int64_t width() const override { return sums_->width(); }
  Value begin(EpilogueBuilder& builder) const override { return sums_->begin(builder); }

  void produce(std::span<const Tensor* const> inputs, EpilogueRun& run,
               Workspace& workspace) const override {
    KernelEnvironment environment{Mode::Bounds, workspace.buffers()};
    OpContext context(node_, inputs.first(node_.inputs.size()), {&output_, 1}, environment);
    useBoundOperands(context);
    std::vector<const Tensor*> operands(context.inputCount());
    for (size_t i = 0; i < operands.size(); ++i) operands[i] = &context.input(i);
    // The plain bounds multiply such a weight by the padding too.
    if (hasNonFiniteWeight(*operands[1])) return run.fail();
    sums_->produce(operands, run, workspace);
  }

 private:
  static bool hasNonFiniteWeight(const Tensor& weights) {
    if (weights.storage() != DType::Fp64 || weights.rank() < 4) return false;
    return !std::all_of(weights.data<double>(), weights.data<double>() + weights.size(),
                        [](double w) { return std::isfinite(w); });
  }

  const Node& node_;
  const TensorDecl* output_;
  std::unique_ptr<Anchor> sums_;
};

}  // namespace

std::unique_ptr<Anchor> makeBound(const NodeView& node, std::unique_ptr<Anchor> sums) {
  if (!sums || !hasBoundOperands(node.op())) return nullptr;
  return std::make_unique<DotProductBound>(node, std::move(sums));
}

}  // namespace assay::fast
