// What a dumped tensor says against a prediction of it, measured in bits.
#pragma once

#include <optional>
#include <vector>

#include "cause/operation.h"
#include "diff/origin.h"

namespace assay {

class Evidence {
 public:
  /// Against the span with no fault. The origin must outlive this.
  explicit Evidence(const Origin& origin);
  /// The same dump against another prediction.
  Evidence against(Envelope prediction) const;

  const Origin& origin() const { return *origin_; }
  const Tensor& actual() const { return origin_->device.values; }
  const Envelope& expected() const { return expected_; }
  /// The elements that the prediction misses: row-major indices, ascending.
  const std::vector<int64_t>& wrong() const { return wrong_; }
  /// What it takes to say which elements those are, and what each of them holds.
  double bits() const { return bits_; }
  /// If all that is wrong is that whole channels saturate: what it takes to say which do.
  std::optional<double> saturationBits() const;
  /// How predictions must be worked out to be held against the dump.
  Detail detail() const { return origin_->tolerance ? Detail::Value : Detail::Intervals; }

  ElementState stateAt(int64_t index) const { return origin_->device.stateAt(index); }
  bool isKnown(int64_t index) const { return stateAt(index) == ElementState::Known; }
  /// Whether a value is one that many others are clipped to, so that it tells little.
  bool isLimit(double value) const { return value == limits_.lower || value == limits_.upper; }
  /// How far the device's element is from a value, as a share of how far it is from the expected
  /// one.
  double misfitAt(int64_t index, double value) const;
  /// The mean of that over the wrong elements: 0 for a prediction that hits them, and at most 1.
  /// Where a bound is wide, it tells a fault that fits from one that only slips in.
  double misfitOf(const Tensor& predicted) const;
  /// A few wrong elements that a false prediction is least likely to hit.
  std::vector<int64_t> probes(size_t count) const;

 private:
  double bitsOf(int64_t index) const;
  void measure();

  const Origin* origin_;
  Envelope expected_;
  Interval limits_;
  std::vector<int64_t> wrong_;
  double bits_ = 0;
};

/// Parameters are fitted to three quarters of the elements, so that the rest can test them.
inline bool isHeldOut(int64_t index) {
  return (static_cast<uint64_t>(index) * 0x9e3779b97f4a7c15 >> 62) == 3;
}

/// No more than `count` items, evenly spread.
std::vector<int64_t> sampleOf(const std::vector<int64_t>& items, size_t count);

}  // namespace assay
