// The integer operators that scale, as stages that a fault can change one at a time. Left as they
// are made, they give what the model's kernels give.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "cause/fault_model.h"
#include "core/arithmetic.h"

namespace assay {

/// RESCALE, integer AVG_POOL2D or integer NEGATE: centre the inputs, reduce them to one value,
/// scale that, add the output's zero point, and clip.
struct Datapath {
  explicit Datapath(const Operation& operation);
  static bool appliesTo(const Operation& operation);

  Envelope run() const;

  const Operation* operation;
  int64_t input_mask = -1;
  int64_t input_zp = 0;
  int64_t output_zp = 0;
  IntegerRange output_range{};
  /// RESCALE: one for the tensor, or one for each channel.
  std::vector<Scale> scales;
  std::function<int64_t(int64_t value, Scale)> scale;
  /// AVG_POOL2D.
  std::function<int64_t(int64_t sum, int64_t count)> divide;
};

/// A fault that changes a stage.
Fault datapathFault(std::string effect, std::vector<NamedText> parameters,
                    std::function<void(Datapath&)> change);

/// How many input elements the window of each output pixel of a pool covers.
std::vector<int64_t> windowCounts(const Operation& pool);
/// What the specification makes of a pool's sum and count.
inline int64_t averageOf(int64_t sum, int64_t count) {
  return applyScale(sum, reciprocalScale(count));
}

/// The result of an integer convolution or MATMUL, less its bias.
std::vector<int64_t> sumsOf(const Operation& operation);
/// The position of the zero point of factor 0 or 1 of a convolution or MATMUL.
inline size_t zeroPointOperand(const Operation& operation, size_t factor) {
  return operation.operands.size() - 2 + factor;
}

}  // namespace assay
