#include "bounds/node_intervals.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "bounds/accuracy_rule.h"
#include "bounds/chunks.h"
#include "bounds/op_family.h"
#include "core/elements.h"
#include "core/row_walker.h"
#include "core/shape.h"
#include "core/strided_copy.h"

namespace assay {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

std::vector<Tensor> validOutputs(NodeResult result) {
  if (result.status != GraphStatus::Valid) throw NoInterval{};
  return std::move(result.outputs);
}

bool hasSubnormal(const Tensor& tensor, double limit) {
  bool found = false;
  if (limit == 0) return found;
  forEachChunk<double>(tensor, tensor, [&](int64_t, auto values, auto) {
    found = std::ranges::any_of(values, [&](double v) { return v != 0 && std::abs(v) < limit; });
    return !found;
  });
  return found;
}

}  // namespace

std::vector<Tensor> NodeIntervals::run(std::span<const Tensor> inputs, Mode mode) const {
  return validOutputs(kernels.evaluate(node, inputs, outputs, mode));
}

std::vector<Tensor> NodeIntervals::runOnFloats(const Node& twin, std::span<const Tensor> inputs,
                                               Mode mode) const {
  Node float_node = twin;
  float_node.attributes.acc_type = DType::Fp32;
  float_node.attributes.nan_mode = NanMode::Propagate;
  std::vector<Tensor> float_inputs(inputs.begin(), inputs.end());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (zeroPointTarget(node.op, i) >= 0) float_inputs[i] = Tensor::zeros(DType::Fp32, {1});
  }
  std::vector<TensorDecl> float_outputs(outputs.begin(), outputs.end());
  for (TensorDecl& output : float_outputs) {
    output.type = DType::Fp32;
    if (familyOf(node.op) != OpFamily::Argmax) continue;
    output.shape = inputs[0].shape();
    output.shape[node.attributes.axis] = 1;
  }
  return validOutputs(kernels.evaluate(float_node, float_inputs, float_outputs, mode));
}

Accuracy NodeIntervals::accuracy(std::span<const Tensor> inputs) const {
  return kernels.accuracy(node, inputs, outputs);
}

Envelope asOperand(const Envelope& envelope, bool may_flush) {
  const DType type = envelope.value.type();
  const IntervalTest limits(type);
  const double flush_limit = may_flush ? limits.flushLimit() : 0;
  const bool may_spoil_bounds = envelope.unconstrained && isFloat(type);
  if (!envelope.lower && !may_spoil_bounds && !hasSubnormal(envelope.value, flush_limit)) {
    return envelope;
  }

  Envelope operand = copyWithIntervals(envelope);
  const auto lower = mutableReals(operand.lower);
  const auto upper = mutableReals(operand.upper);
  for (int64_t i = 0; i < operand.value.size(); ++i) {
    if (lower[i] > 0 && lower[i] < flush_limit) lower[i] = 0.0;
    if (upper[i] < 0 && upper[i] > -flush_limit) upper[i] = -0.0;
    if (upper[i] > limits.overflowLimit()) upper[i] = kInfinity;
    if (lower[i] < -limits.overflowLimit()) lower[i] = -kInfinity;
    // In this type an overflow is a NaN, which no interval with numbers in it can hold.
    if (type == DType::Fp8E4M3 && std::isinf(upper[i] - lower[i])) operand.setUnconstrained(i);
    if (!operand.isUnconstrained(i)) continue;
    const double value = realAt(operand.value, i);
    lower[i] = upper[i] = std::isfinite(value) ? value : 1;
  }
  return operand;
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

void boundPoint(NodeIntervals& work) {
  const std::vector<Tensor> inputs = valuesOf(work.operands);
  const Accuracy accuracy = work.accuracy(inputs);
  if (accuracy.kind == Accuracy::Kind::Exact) return;
  const std::vector<Tensor> references = work.run(inputs, Mode::Precise);
  const auto bounds = needsBounds(accuracy) ? work.run(inputs, Mode::Bounds) : references;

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

}  // namespace assay
