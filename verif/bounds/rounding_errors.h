// The errors that the trials make, from each operator's accuracy rule.
#pragma once

#include <random>
#include <span>
#include <vector>

#include "graph/op.h"
#include "ops/accuracy.h"
#include "tosa_assay/tensor.h"

namespace assay {

/// Whether a trial flushes subnormal operands and results to zero.
constexpr bool flushesIn(size_t trial) { return trial % 2 == 1; }
/// For a tensor that is stored as Fp64.
void flushSubnormals(Tensor& reals);

/// What the errors of one float result follow.
struct ErrorSource {
  Op op;
  Accuracy accuracy;
  size_t operand_count;
  /// The result without errors. All three are stored as Fp64.
  Tensor precise;
  /// For a dot product the sum of its terms' squares, and otherwise the bounds if the rule has any.
  Tensor bounds;
  /// A dot product's bias, if it has one.
  Tensor bias;
  /// Whether the values are rounded under the scales of blocks.
  bool is_quantised = false;
};

/// A seeded source of errors, which are the same on every host.
class RoundingErrors {
 public:
  /// Adds to each trial's result the errors of that trial. Nothing else may share their elements.
  void addTo(std::span<Tensor> trials, const ErrorSource& source);
  /// For a choice between two results.
  bool flipCoin() { return engine_() % 2 == 1; }

 private:
  /// kChunkLength numbers from -1 to 1. Reading a table at a random place is several times as fast
  /// as drawing each.
  const double* draw();

  std::mt19937_64 engine_;
  std::vector<double> table_;
};

}  // namespace assay
