#include "core/rule.h"

#include <fmt/format.h>

#include <stdexcept>

#include "core/shape.h"
#include "core/text.h"

namespace assay {
namespace {

struct ValueText {
  std::string operator()(int64_t value) const { return std::to_string(value); }
  std::string operator()(double value) const { return fmt::format("{}", value); }
  std::string operator()(const std::string& text) const { return printable(text); }
  std::string operator()(const std::vector<int64_t>& values) const { return formatShape(values); }
};

}  // namespace

RuleValue toRuleValue(WideInteger value) {
  const auto narrow = static_cast<int64_t>(value);
  return narrow == value ? RuleValue(narrow) : RuleValue(fmt::to_string(value));
}

RuleValue toRuleValue(double value) { return value; }
RuleValue toRuleValue(std::string_view text) { return std::string(text); }
RuleValue toRuleValue(DType type) { return std::string(nameOf(type)); }
RuleValue toRuleValue(const std::vector<int64_t>& values) { return values; }

std::string ruleId(std::string_view scope, const Rule& rule) {
  return toLower(scope).append(".").append(rule.name);
}

Diagnostic makeDiagnostic(std::string_view scope, const Rule& rule, std::vector<RuleValue> values) {
  Diagnostic diagnostic{.rule = ruleId(scope, rule), .kind = rule.kind};
  std::string_view rest = rule.message;
  for (RuleValue& value : values) {
    const size_t open = rest.find('{');
    const size_t close = rest.find('}');
    if (close == std::string_view::npos) throw std::logic_error(diagnostic.rule + ": extra value");
    diagnostic.message.append(rest.substr(0, open)).append(std::visit(ValueText{}, value));
    diagnostic.values.push_back(
        {std::string(rest.substr(open + 1, close - open - 1)), std::move(value)});
    rest.remove_prefix(close + 1);
  }
  if (rest.find('{') != std::string_view::npos) {
    throw std::logic_error(diagnostic.rule + ": missing value");
  }
  diagnostic.message += rest;
  return diagnostic;
}

}  // namespace assay
