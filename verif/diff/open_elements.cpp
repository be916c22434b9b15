#include <algorithm>
#include <cmath>
#include <limits>

#include "core/elements.h"
#include "diff/enclosure.h"
#include "diff/op_family.h"

namespace assay {
namespace {

void spreadElementwise(Enclosure& work) {
  Envelope& result = work.results[0];
  for (const Envelope& operand : work.operands) {
    if (!operand.open) continue;
    const Envelope spread{.open = broadcastTo(operand.open, result.value.shape())};
    for (int64_t i = 0; i < result.value.size(); ++i) {
      if (spread.isOpen(i)) result.setOpen(i);
    }
  }
}

/// Runs the operator on floats that are NaN where the operands are open, and sees where they land.
void spreadByNans(Enclosure& work) {
  std::vector<Tensor> inputs = valuesOf(work.operands);
  for (size_t k = 0; k < inputs.size(); ++k) {
    if (!isDataOperand(work.node.op, k)) continue;
    inputs[k] = Tensor::zeros(DType::Fp32, inputs[k].shape());
    for (int64_t i = 0; i < inputs[k].size(); ++i) {
      if (!work.operands[k].isOpen(i)) continue;
      inputs[k].mutableData<float>()[i] = std::numeric_limits<float>::quiet_NaN();
    }
  }
  Node twin = work.node;
  if (familyOf(twin.op) == OpFamily::Argmax || twin.op == Op::ReduceAll ||
      twin.op == Op::ReduceAny) {
    twin.op = Op::ReduceMax;
  }
  // A float convolution's bound reaches further than its sums: it takes in the padding, and
  // unless local_bound is set the largest input.
  const bool by_bounds =
      familyOf(twin.op) == OpFamily::Multilinear && isFloat(work.outputs[0].type);
  const auto reached = work.runOnFloats(twin, inputs, by_bounds ? Mode::Bounds : Mode::Normal);
  for (size_t k = 0; k < reached.size(); ++k) {
    for (int64_t i = 0; i < reached[k].size(); ++i) {
      if (std::isnan(realAt(reached[k], i))) work.results[k].setOpen(i);
    }
  }
}

}  // namespace

void spreadOpenElements(Enclosure& work) {
  if (std::ranges::none_of(work.operands, [](const Envelope& e) { return bool{e.open}; })) return;
  const OpFamily family = familyOf(work.node.op);
  // The largest input sets the bound of every result of these two.
  const bool has_global_bound =
      family == OpFamily::Fourier || (work.node.op == Op::Resize && isFloat(work.outputs[0].type));
  if (family == OpFamily::Opaque || has_global_bound) throw LeftOpen{};
  return family == OpFamily::Elementwise ? spreadElementwise(work) : spreadByNans(work);
}

}  // namespace assay
