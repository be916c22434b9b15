#pragma once

#include <concepts>
#include <string_view>
#include <vector>

#include "core/edition.h"
#include "tosa_assay/diagnostic.h"

namespace assay {

/// One check. Its id is "<scope>.<name>", where the scope is the operator in lower case, or
/// "graph" for structure. The message's {placeholders} name the compared values, in order.
struct Rule {
  std::string_view name;
  CheckKind kind;
  std::string_view message;
  /// The first edition in which an operator of 1.0 has the rule.
  Edition since = Edition::Tosa10;
};

/// Holds every sum and product of two INT64 values, so that a REQUIRE can compare and show it.
__extension__ using WideInteger = __int128;

using RuleValue = NamedValue::Value;

template <std::integral T>
RuleValue toRuleValue(T value) {
  return static_cast<int64_t>(value);
}
/// As text if it has more than 64 bits.
RuleValue toRuleValue(WideInteger value);
RuleValue toRuleValue(double value);
RuleValue toRuleValue(std::string_view text);
RuleValue toRuleValue(DType type);
RuleValue toRuleValue(const std::vector<int64_t>& values);

std::string ruleId(std::string_view scope, const Rule& rule);
/// A diagnostic with its rule, message and values. Where it happened is left to the caller.
Diagnostic makeDiagnostic(std::string_view scope, const Rule& rule, std::vector<RuleValue> values);

}  // namespace assay
