// The rules that a case brings along for its outputs: meta.compliance and expected/tolerance.
#pragma once

#include <optional>

#include "suite/case_outputs.h"

namespace assay {

/// Every NaN equals every other, and with a limit so do floats that are no further apart.
Compliance compareValues(const Tensor& given, const Tensor& due, std::optional<double> limit = {});

struct RuleResult {
  Compliance compliance;
  /// The rule names a limit of its own, which stands in place of the specification's.
  bool is_own_limit = false;
  /// It judges each element by a bound for that element alone. Where that is wide, as for the sine
  /// of a huge number, the specification leaves the element free. The bound of a long sum or
  /// product, in contrast, may be too wide to tell anything.
  bool is_conclusive = false;
  /// The rule takes no account of a device that flushes subnormal operands, and this case has some.
  bool may_fail_by_flushing = false;
};

/// Nothing if the case has no rule for that output.
std::optional<RuleResult> applyCaseRule(const CaseFolder& test, const Expectations& expected,
                                        CaseOutputs& outputs, const OutputValues& values,
                                        size_t output);

}  // namespace assay
