#pragma once

#include <concepts>
#include <string_view>
#include <vector>

#include "tosa_assay/diagnostic.h"

namespace assay {

/// One check. Its id is "<scope>.<name>", where the scope is the operator in lower case, or
/// "graph" for structure. The message's {placeholders} name the compared values, in order.
struct Rule {
  std::string_view name;
  CheckKind kind;
  std::string_view message;
};

using RuleValue = NamedValue::Value;

template <std::integral T>
RuleValue toRuleValue(T value) {
  return static_cast<int64_t>(value);
}
RuleValue toRuleValue(double value);
RuleValue toRuleValue(std::string_view text);
RuleValue toRuleValue(DType type);
RuleValue toRuleValue(const std::vector<int64_t>& values);

std::string ruleId(std::string_view scope, const Rule& rule);
/// A diagnostic with its rule, message and values. Where it happened is left to the caller.
Diagnostic makeDiagnostic(std::string_view scope, const Rule& rule, std::vector<RuleValue> values);

}  // namespace assay
