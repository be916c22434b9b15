#include "bounds/node_intervals.h"

#include <algorithm>
#include <cmath>

#include "bounds/accuracy_rule.h"
#include "core/arithmetic.h"
#include "core/elements.h"
#include "core/row_walker.h"
#include "core/shape.h"
#include "core/strided_copy.h"

namespace assay {
namespace {

/// The specification bounds FFT2D by the largest magnitude in its real and imaginary parts
/// together, which is wider than the bounds mode's one for each.
void shareLargest(std::vector<Tensor>& parts) {
  double largest = 0;
  for (Tensor& part : parts) {
    part = copyAsReals(part);
    for (const double value : viewReals(part)) largest = maximumOf(largest, std::abs(value), false);
  }
  for (Tensor& part : parts) std::ranges::fill(mutableReals(part), largest);
}

std::vector<Tensor> outputsOf(NodeResult result, bool heeds_requires) {
  const bool has_failed = heeds_requires && result.status != GraphStatus::Valid;
  if (has_failed || !result.outputs.front()) throw NoInterval{};
  return std::move(result.outputs);
}

}  // namespace

std::vector<Tensor> NodeIntervals::run(std::span<const Tensor> inputs, Mode mode) const {
  return outputsOf(kernels.evaluate(node, inputs, outputs, mode), heeds_requires);
}

std::vector<Tensor> NodeIntervals::runOnFloats(const Node& twin, std::span<const Tensor> inputs,
                                               Mode mode) const {
  Node float_node = twin;
  float_node.attributes.acc_type = DType::Fp32;
  float_node.attributes.nan_mode = NanMode::Propagate;
  std::vector<Tensor> float_inputs(inputs.begin(), inputs.end());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Role role = def.input(i).role;
    if (role == Role::InputZeroPoint || role == Role::WeightZeroPoint ||
        role == Role::OutputZeroPoint) {
      float_inputs[i] = Tensor::zeros(DType::Fp32, {1});
    }
  }
  std::vector<TensorDecl> float_outputs(outputs.begin(), outputs.end());
  for (TensorDecl& output : float_outputs) {
    output.type = DType::Fp32;
    if (def.family != Family::IndexReduction) continue;
    output.shape = inputs[0].shape();
    output.shape[node.attributes.axis] = 1;
  }
  return outputsOf(kernels.evaluate(float_node, float_inputs, float_outputs, mode), true);
}

Accuracy NodeIntervals::accuracy(std::span<const Tensor> inputs) const {
  return kernels.accuracy(node, inputs, outputs);
}

std::vector<Tensor> NodeIntervals::bounds(std::vector<Tensor> inputs) const {
  if (def.family == Family::Fourier && !node.attributes.local_bound) shareLargest(inputs);
  return run(inputs, Mode::Bounds);
}

size_t maxParts(int64_t elements) {
  return static_cast<size_t>(
      std::clamp<int64_t>((1 << 16) / std::max<int64_t>(elements, 1), 8, 64));
}

bool givesScalesApart(const Node& node) {
  return node.outputs.size() == 2 && defOf(node).variation == Variation::BlockQuantised;
}

Tensor forKernels(const Tensor& reals) {
  if (isFloat(reals.type())) return reals;
  const auto values = viewReals(reals);
  const std::vector<int64_t> integers(values.begin(), values.end());
  return tensorOfIntegers(reals.type(), reals.shape(), integers);
}

std::vector<Tensor> valuesOf(std::span<const Envelope> envelopes) {
  std::vector<Tensor> values;
  values.reserve(envelopes.size());
  for (const Envelope& envelope : envelopes) values.push_back(envelope.value);
  return values;
}

Tensor broadcastTo(const Tensor& tensor, const Shape& shape) {
  if (tensor.shape() == shape) return tensor;
  Tensor wide = Tensor::zeros(tensor.type(), tensor.storage(), shape);
  stridedCopy(shape, storageBytes(tensor.storage()),
              {tensor.bytes().data(), broadcastStrides(tensor.shape())},
              {wide.mutableBytes().data(), stridesOf(shape)});
  return wide;
}

void boundPoint(NodeIntervals& work, bool is_as_model) {
  const std::vector<Tensor> inputs = valuesOf(work.operands);
  const Accuracy accuracy = work.accuracy(inputs);
  if (accuracy.kind == Accuracy::Kind::Exact && is_as_model) return;
  const std::vector<Tensor> references = work.run(inputs, Mode::Precise);
  const auto bounds = needsBounds(accuracy) ? work.bounds(inputs) : references;

  for (size_t k = 0; k < work.results.size(); ++k) {
    Envelope& result = work.results[k];
    const AccuracyRule rule(accuracy, result.value.type());
    result.lower = copyAsReals(references[k]);
    result.upper = copyAsReals(bounds[k]);
    const auto lower = mutableReals(result.lower);
    const auto upper = mutableReals(result.upper);
    for (int64_t i = 0; i < result.value.size(); ++i) {
      Interval legal{};
      if (!rule.allowed(lower[i], upper[i], legal)) result.setUnconstrained(i);
      lower[i] = legal.lower;
      upper[i] = legal.upper;
    }
  }
}

void applySpecialValues(NodeIntervals& work) {
  // The functions that have such a table and a rule that would allow more all have this rule.
  if (work.accuracy(valuesOf(work.operands)).kind != Accuracy::Kind::AbsError) return;
  const Envelope& operand = work.operands[0];
  Envelope& result = work.results[0];
  Tensor references;
  for (int64_t i = 0; i < result.value.size(); ++i) {
    const auto [lower, upper] = operand.intervalAt(i);
    if (lower != upper || (lower != 0 && !std::isinf(lower))) continue;
    const Tensor& points = operand.lower ? operand.lower : operand.value;
    if (!references) references = work.run({&points, 1}, Mode::Precise)[0];
    mutableReals(result.lower)[i] = mutableReals(result.upper)[i] = viewReals(references)[i];
    if (result.unconstrained) result.unconstrained.mutableData<uint8_t>()[i] = 0;
  }
}

}  // namespace assay
