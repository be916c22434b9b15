#include "graph/attributes.h"

#include <array>

namespace assay {

std::string_view nameOf(NanMode mode) {
  return std::array{"UNKNOWN", "PROPAGATE", "IGNORE"}[static_cast<size_t>(mode)];
}

std::string_view nameOf(ResizeMode mode) {
  return std::array{"UNKNOWN", "NEAREST", "BILINEAR"}[static_cast<size_t>(mode)];
}

std::string_view nameOf(RoundingMode mode) {
  constexpr std::array kNames{"UNKNOWN", "SINGLE_ROUND", "INEXACT_ROUND", "DOUBLE_ROUND"};
  return kNames[static_cast<size_t>(mode)];
}

}  // namespace assay
