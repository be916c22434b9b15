// What has to be known about an operator to carry intervals through it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "graph/op.h"

namespace assay {

enum class OpFamily : uint8_t {
  /// Each result depends on one element of each operand, after broadcasting.
  Elementwise,
  /// Copies or selects elements, or adds them with positive weights: no result falls as one rises.
  Monotone,
  /// A sum of products that takes at most one factor from each operand.
  Multilinear,
  Fourier,
  /// ARGMAX and ARGMIN.
  Argmax,
  /// Nothing is known: any doubt about an operand leaves every result unconstrained.
  Opaque,
};

OpFamily familyOf(Op op);

/// Whether an operand holds data, as opposed to indices, shapes, scales, tables or zero points.
bool isDataOperand(Op op, size_t index);
/// The data operand whose zero point this operand is, or -1. An output's zero point gives 0 too.
int zeroPointTarget(Op op, size_t index);

}  // namespace assay
