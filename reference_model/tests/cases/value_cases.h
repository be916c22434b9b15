// Nodes whose results carry the values that they must have. Those were worked out from the
// specification's pseudocode, or with NumPy and ml_dtypes.
#pragma once

#include <string_view>
#include <vector>

namespace assay::test {

struct ValueCase {
  std::string_view node;
  /// How far a finite result may be off, as a part of the expected value. With 0 even the sign of a
  /// zero counts.
  double tolerance = 0;
};

std::vector<ValueCase> elementwiseValueCases();
/// Windows, sums, and the operators that move elements.
std::vector<ValueCase> tensorValueCases();
/// The operators and types that 1.1 adds, but for the MX formats.
std::vector<ValueCase> draftValueCases();
/// Those, and the new casts.
std::vector<ValueCase> blockScaledValueCases();

}  // namespace assay::test
