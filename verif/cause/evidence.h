#pragma once

#include <vector>

#include "diff/origin.h"

namespace assay {

/// An origin, and which of its elements are wrong.
struct Evidence {
  explicit Evidence(const Origin& of)
      : origin(of), wrong(wrongElements(of.expected(), of.device)) {}

  const Tensor& actual() const { return origin.device.values; }
  ElementState stateAt(int64_t index) const { return origin.device.stateAt(index); }
  bool isKnown(int64_t index) const { return stateAt(index) == ElementState::Known; }

  const Origin& origin;
  /// Row-major indices, ascending.
  std::vector<int64_t> wrong;
  /// Whether a cause is already found, so that a costly search for another can be cut short.
  bool is_explained = false;
};

/// Fewer wrong elements than this can fit a fault by chance, if enough faults are tried.
inline constexpr int64_t kConvincingElements = 3;

}  // namespace assay
