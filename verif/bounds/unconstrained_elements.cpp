#include <algorithm>
#include <cmath>
#include <limits>

#include "bounds/node_intervals.h"
#include "core/elements.h"

namespace assay {
namespace {

void spreadElementwise(NodeIntervals& work) {
  Envelope& result = work.results[0];
  for (const Envelope& operand : work.operands) {
    if (!operand.unconstrained) continue;
    const Envelope spread{.unconstrained =
                              broadcastTo(operand.unconstrained, result.value.shape())};
    for (int64_t i = 0; i < result.value.size(); ++i) {
      if (spread.isUnconstrained(i)) result.setUnconstrained(i);
    }
  }
}

/// Runs the operator on floats that are NaN where the operands are unconstrained, and sees where
/// they land.
void spreadByNans(NodeIntervals& work) {
  std::vector<Tensor> inputs = valuesOf(work.operands);
  for (size_t k = 0; k < inputs.size(); ++k) {
    if (!work.isDataOperand(k)) continue;
    inputs[k] = Tensor::zeros(DType::Fp32, inputs[k].shape());
    for (int64_t i = 0; i < inputs[k].size(); ++i) {
      if (!work.operands[k].isUnconstrained(i)) continue;
      inputs[k].mutableData<float>()[i] = std::numeric_limits<float>::quiet_NaN();
    }
  }
  Node twin = work.node;
  const bool reduces_booleans =
      work.def.family == Family::Reduction && work.outputs[0].type == DType::Bool;
  if (work.def.family == Family::IndexReduction || reduces_booleans) twin.op = Op::ReduceMax;
  // A float convolution's bound reaches further than its sums: it takes in the padding, and
  // unless local_bound is set the largest input.
  const bool by_bounds = work.variation == Variation::Multilinear && isFloat(work.outputs[0].type);
  const auto reached = work.runOnFloats(twin, inputs, by_bounds ? Mode::Bounds : Mode::Normal);
  for (size_t k = 0; k < reached.size(); ++k) {
    work.results[k].parts.clear();
    for (int64_t i = 0; i < reached[k].size(); ++i) {
      if (std::isnan(realAt(reached[k], i))) work.results[k].setUnconstrained(i);
    }
  }
}

}  // namespace

void spreadUnconstrained(NodeIntervals& work) {
  if (std::ranges::none_of(work.operands, [](const Envelope& e) { return bool{e.unconstrained}; }))
    return;
  const Family family = work.def.family;
  // The largest input sets the bound of every result of these two.
  const bool has_global_bound =
      family == Family::Fourier || (family == Family::Resize && isFloat(work.outputs[0].type));
  if (work.variation == Variation::Unknown || has_global_bound) throw NoInterval{};
  return family == Family::Elementwise ? spreadElementwise(work) : spreadByNans(work);
}

}  // namespace assay
