#include "bounds/envelope.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <limits>

#include "core/elements.h"

namespace assay {

Interval Envelope::intervalAt(int64_t index) const {
  if (lower) return {lower.data<double>()[index], upper.data<double>()[index]};
  const double only = realAt(value, index);
  return {only, only};
}

void Envelope::setUnconstrained(int64_t index) {
  if (!unconstrained) unconstrained = Tensor::zeros(DType::Bool, value.shape());
  unconstrained.mutableData<uint8_t>()[index] = 1;
}

Envelope unconstrainedEnvelope(const Tensor& value) {
  Envelope envelope{.value = value, .unconstrained = Tensor::zeros(DType::Bool, value.shape())};
  std::ranges::fill(envelope.unconstrained.mutableBytes(), std::byte{1});
  return envelope;
}

Tensor copyAsReals(const Tensor& tensor) {
  Tensor reals = Tensor::zeros(tensor.type(), DType::Fp64, tensor.shape());
  loadElements<double>(tensor, 0, mutableReals(reals));
  return reals;
}

Envelope copyWithIntervals(const Envelope& envelope) {
  return {envelope.value, copyAsReals(envelope.lower ? envelope.lower : envelope.value),
          copyAsReals(envelope.upper ? envelope.upper : envelope.value),
          envelope.unconstrained ? envelope.unconstrained.clone() : Tensor()};
}

Envelope unionOf(const Tensor& value, std::vector<Envelope> parts) {
  assert(!parts.empty());
  std::vector<Envelope> flat;
  for (Envelope& part : parts) {
    std::ranges::move(part.parts, std::back_inserter(flat));
    if (part.parts.empty()) flat.push_back(std::move(part));
  }
  Envelope hull = copyWithIntervals(flat.front());
  hull.value = value;
  const auto lower = mutableReals(hull.lower);
  const auto upper = mutableReals(hull.upper);
  const double step = isFloat(value.type()) ? 0 : 1;
  bool has_gap = false;
  for (const Envelope& part : std::span(flat).subspan(1)) {
    for (int64_t i = 0; i < value.size(); ++i) {
      const Interval more = part.intervalAt(i);
      const bool mixes_nan = std::isnan(more.lower) != std::isnan(lower[i]);
      if (mixes_nan || part.isUnconstrained(i)) hull.setUnconstrained(i);
      has_gap =
          has_gap || mixes_nan || more.lower > upper[i] + step || more.upper < lower[i] - step;
      lower[i] = std::min(lower[i], more.lower);
      upper[i] = std::max(upper[i], more.upper);
    }
  }
  if (has_gap) hull.parts = std::move(flat);
  return hull;
}

double lowestOf(DType type) { return type == DType::MxInt8 ? -2 : -formatOf(type).normal_max; }

IntervalTest::IntervalTest(DType type)
    : overflow_limit_(isFloat(type) ? formatOf(type).normal_max
                                    : std::numeric_limits<double>::infinity()),
      overflows_to_nan_(type == DType::Fp8E4M3) {
  if (isFloat(type) && bitWidth(valueTypeOf(type)) > 8) flush_limit_ = formatOf(type).normal_min;
  if (saturates(type)) saturation_ = {lowestOf(type), overflow_limit_};
}

bool IntervalTest::accepts(Interval allowed, double value) const {
  if (allowed.lower <= value && value <= allowed.upper) return true;
  if (saturation_) {
    return std::isnan(allowed.lower) || (value == saturation_->upper && allowed.lower > value) ||
           (value == saturation_->lower && allowed.upper < value);
  }
  const bool may_overflow = allowed.upper > overflow_limit_;
  const bool may_overflow_down = allowed.lower < -overflow_limit_;
  if (std::isnan(value)) {
    return std::isnan(allowed.lower) || (overflows_to_nan_ && (may_overflow || may_overflow_down));
  }
  if (std::isinf(value)) return value > 0 ? may_overflow : may_overflow_down;
  return value == 0 && allowed.lower < flush_limit_ && allowed.upper > -flush_limit_;
}

}  // namespace assay
