// How much a device's values are like the expected ones, and whether chance could explain that.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "dump/device_tensor.h"

namespace assay {

/// It serves to find a tensor and never to judge it: floats count as right here far beyond what
/// the specification allows.
struct Similarity {
  /// Elements in the dump, and the wrong ones among them, X included. If most are wrong, both are
  /// estimated from a sample.
  int64_t compared = 0;
  int64_t wrong = 0;
  /// Chance gives such a likeness once in 2^bits tries.
  double bits = 0;
  /// How much of the values the expected ones explain, from 0 to 1.
  double share = 0;
  /// The mean distance from the expected values.
  double error = 0;

  bool agrees() const { return compared > 0 && wrong == 0; }
};

/// A tensor that is looked for.
class Pattern {
 public:
  /// Whether a pattern can be made of such a tensor.
  static bool suits(const Tensor& expected);
  explicit Pattern(Tensor expected);

  const Tensor& expected() const { return expected_; }
  /// The bits of a place that holds all of it. A tensor of one repeated value has none.
  double information() const { return information_; }
  Similarity compare(const DeviceTensor& device) const;

  /// Few enough elements to keep for every file of a dump. They depend on the size alone.
  static DeviceTensor excerptOf(const DeviceTensor& tensor);

 private:
  bool isRight(double expected, double actual) const;
  uint8_t symbolOf(double value) const;
  void countAll(const DeviceTensor& device, Similarity& similarity) const;

  Tensor expected_;
  /// The indices of a sample of the elements, and their values.
  std::vector<int64_t> indices_;
  std::vector<double> values_;
  /// A float is right within this share of its own size or of the typical size. 0 for integers.
  double tolerance_ = 0;
  double typical_size_ = 0;
  /// What one right element says, by the symbol of its value.
  std::array<double, 256> bits_of_symbol_{};
  double information_ = 0;
};

}  // namespace assay
