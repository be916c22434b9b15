// Where RESIZE takes its samples.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "tosa_assay/tensor.h"

namespace assay {

struct ResizeAxis {
  /// `axis` is 0 for the height and 1 for the width.
  ResizeAxis(size_t axis, const Shape& input_shape, const Shape& scale, const Shape& offsets,
             const Shape& borders);

  std::string_view name;
  int64_t input;
  int64_t numerator;
  int64_t denominator;
  int64_t offset;
  int64_t border;
};

/// The two input positions around an output position, and the weight of each.
struct ResizeSample {
  std::array<int64_t, 2> positions;
  std::array<double, 2> weights;
  int64_t nearest;
};

ResizeSample sampleAt(const ResizeAxis& axis, int64_t output_position, bool is_float);

}  // namespace assay
