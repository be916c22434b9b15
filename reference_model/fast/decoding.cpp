// Dot products of fp8 and block-scaled operands. Those are decoded into lanes, and the products
// and sums are then the ordinary ones.
#include <algorithm>
#include <atomic>
#include <cmath>

#include "core/block_scaled.h"
#include "core/elements.h"
#include "fast/anchor.h"
#include "graph/builder.h"
#include "ops/block_scaled_products.h"

namespace assay::fast {
namespace {

constexpr int64_t kTaskElements = 1 << 14;

/// Returns false if an element is no fp32 number, whose products the plain kernels round only once.
bool decodeToFp32(const Tensor& tensor, int64_t first, std::span<float> lanes) {
  loadElements<float>(tensor, first, lanes);
  if (!isBlockScaled(tensor.storage())) return true;
  // Values lie from 2^-16 to 2^16, so only scales past 2^111 can take them out of range. All of
  // them have few enough digits to be subnormal under the least scale.
  constexpr uint8_t kLargestSafeScale = 127 + 111;
  const std::span codes(tensor.data<ScaledCode>() + first, lanes.size());
  uint8_t largest = 0;
  for (const ScaledCode& code : codes) largest = std::max(largest, code.scale);
  for (int64_t i = 0; largest > kLargestSafeScale && i < std::ssize(lanes); ++i) {
    if (std::isinf(lanes[i]) && !std::isinf(realAt(tensor, first + i))) return false;
  }
  return true;
}

/// Empty if the elements do not fit the lanes.
Tensor decoded(const Tensor& tensor, DType lane, Workspace& workspace) {
  if (!carriesScales(tensor.storage()) && storageBytes(tensor.storage()) > 1) return tensor;
  // The workspace owns the memory.
  const std::shared_ptr<void> memory(std::shared_ptr<void>(),
                                     workspace.allocate(tensor.size() * sizeOf(lane)));
  Tensor lanes(lane, lane, tensor.shape(), memory);
  std::atomic<bool> fits = true;
  const auto decode = [&](int64_t task, int /*worker*/) {
    const int64_t first = task * kTaskElements;
    const auto count = static_cast<size_t>(std::min(kTaskElements, tensor.size() - first));
    if (lane == DType::Fp64) {
      loadElements<double>(tensor, first, {lanes.mutableData<double>() + first, count});
    } else if (!decodeToFp32(tensor, first, {lanes.mutableData<float>() + first, count})) {
      fits = false;
    }
  };
  workspace.workers.run(ceilDivide(tensor.size(), kTaskElements),
                        workspace.workers.countFor(3 * tensor.size()), decode);
  return fits ? lanes : Tensor();
}

class Decoding : public Anchor {
 public:
  Decoding(std::unique_ptr<Anchor> sums, DType lane) : sums_(std::move(sums)), lane_(lane) {}

  int64_t width() const override { return sums_->width(); }
  Value begin(EpilogueBuilder& builder) const override { return sums_->begin(builder); }

  void produce(std::span<const Tensor* const> inputs, EpilogueRun& run,
               Workspace& workspace) const override {
    const Tensor input = decoded(*inputs[0], lane_, workspace);
    // Weights that are prepared are not read again, so their type no longer matters.
    const Tensor weights =
        workspace.isPrepared() ? *inputs[1] : decoded(*inputs[1], lane_, workspace);
    if (!input || !weights) return run.fail();
    std::vector<const Tensor*> operands{&input, &weights};
    operands.insert(operands.end(), inputs.begin() + 2, inputs.end());
    sums_->produce(operands, run, workspace);
  }

 private:
  std::unique_ptr<Anchor> sums_;
  DType lane_;
};

/// An operator that takes its scales as operands of their own.
class Joining : public Anchor {
 public:
  Joining(std::unique_ptr<Anchor> sums, Op op) : sums_(std::move(sums)), op_(op) {}

  int64_t width() const override { return sums_->width(); }
  Value begin(EpilogueBuilder& builder) const override { return sums_->begin(builder); }

  void produce(std::span<const Tensor* const> inputs, EpilogueRun& run,
               Workspace& workspace) const override {
    const std::vector<Tensor> joined = joinedOperands(op_, inputs);
    std::vector<const Tensor*> operands;
    operands.reserve(joined.size());
    for (const Tensor& operand : joined) operands.push_back(&operand);
    sums_->produce(operands, run, workspace);
  }

 private:
  std::unique_ptr<Anchor> sums_;
  Op op_;
};

}  // namespace

std::unique_ptr<Anchor> withDecoding(const NodeView& node, std::unique_ptr<Anchor> sums) {
  const auto has_lanes = [&](size_t index) {
    return !isFloat(node.input(index).type) ||
           laneOf(node.mode(), node.input(index).type) != DType::Unknown;
  };
  if (!sums || (has_lanes(0) && has_lanes(1))) return sums;
  return std::make_unique<Decoding>(std::move(sums), laneOf(node.mode(), DType::Fp32));
}

std::unique_ptr<Anchor> makeBlockScaledProduct(const NodeView& node, const Kernels& kernels) {
  const bool is_convolution = node.op() == Op::Conv2dBlockScaled;
  constexpr size_t kBias = 4;
  if (is_convolution && !node.hasConstantsFrom(kBias + 1)) return nullptr;
  std::vector<const Tensor*> constants;
  for (size_t i = 0; i < node.inputIds().size(); ++i) constants.push_back(&node.constant(i));

  // The joined node is planned in a block of its own. Its anchor keeps nothing of that.
  BlockBuilder builder;
  KernelEnvironment unused{node.mode(), BufferPool(1)};
  const Node joined = joinedNode(OpContext(node.node(), constants, {}, unused));
  std::vector<std::string> operands;
  for (const size_t index : {0U, 2U}) {
    operands.push_back(
        builder.input(blockScaledOf(node.input(index).type), node.input(index).shape));
  }
  if (is_convolution) operands.push_back(builder.input(DType::Fp32, node.input(kBias).shape));
  operands.insert(operands.end(), 2, builder.input(DType::Fp32, {1}));
  builder.add(joined.op, operands, DType::Fp32, node.output().shape, joined.attributes);
  std::vector<Diagnostic> none;
  const LinkedBlock block = linkBlock(builder.block(), none);
  const std::vector<Tensor> zero_points(block.tensors.size(), Tensor::zeros(DType::Fp32, {1}));
  const std::vector<bool> no_flags;
  const PlanRequest request{block, node.mode(), {}, zero_points, no_flags, no_flags, no_flags};
  const NodeView view(request, 0);

  std::unique_ptr<Anchor> sums =
      is_convolution ? makeConvolution(view, kernels) : makeMatmul(view, kernels);
  if (!sums) return nullptr;
  return std::make_unique<Joining>(withDecoding(view, std::move(sums)), node.op());
}

}  // namespace assay::fast
