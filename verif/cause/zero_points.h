// The zero points of an operator, and faults that read them as other numbers.
#pragma once

#include <string_view>
#include <vector>

#include "cause/fault_model.h"

namespace assay {

struct ZeroPoint {
  /// The specification's name, such as "input_zp".
  std::string_view name;
  /// 0 for the operator's first zero point, 1 for its second.
  size_t which;
  int64_t value;
};

/// Those that are not 0.
std::vector<ZeroPoint> zeroPointsOf(const Operation& operation);
/// The operator takes a zero point for `taken`, which need not fit its type.
Fault zeroPointFault(const Operation& operation, const ZeroPoint& zero_point, int64_t taken,
                     std::string effect);

}  // namespace assay
