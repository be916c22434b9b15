#pragma once

#include <cstdint>
#include <string_view>

#include "tosa_assay/options.h"

namespace assay {

struct LevelLimits {
  std::string_view name;
  int64_t max_rank;
  int64_t max_kernel;
  int64_t max_stride;
  int64_t max_scale;
  /// 2^MAX_LOG2_SIZE - 1: the most bytes in a tensor, and the most that a shape operator computes.
  int64_t max_size;
  int64_t max_nesting;
  int64_t max_tensor_list_size;
  /// The most entries in a value of a shape operator.
  int64_t max_shape_length;
};

/// The level that Level::Default stands for, or any other as it is.
constexpr Level effectiveLevel(Level level, bool is_before_1_0) {
  if (level != Level::Default) return level;
  return is_before_1_0 ? Level::None : Level::EightK;
}

constexpr LevelLimits limitsOf(Level level) {
  if (level != Level::None) return {"8K", 6, 8192, 8192, 256, INT32_MAX, 6, 64, 16};
  return {"NONE", 32, INT32_MAX, INT32_MAX, 2048, INT64_MAX, 256, 256, 64};
}

}  // namespace assay
