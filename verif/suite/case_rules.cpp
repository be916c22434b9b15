#include "suite/case_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bounds/accuracy_rule.h"
#include "core/elements.h"
#include "core/float_format.h"
#include "core/shape.h"
#include "core/text.h"

namespace assay {
namespace {

bool hasSubnormal(const Tensor& tensor) {
  if (!tensor || !isFloat(tensor.type())) return false;
  const double normal_min = formatOf(tensor.type()).normal_min;
  return std::ranges::any_of(
      realsOf(tensor), [&](double value) { return value != 0 && std::abs(value) < normal_min; });
}

bool hasSubnormalOperand(const CaseOutputs& outputs) {
  return std::ranges::any_of(outputs.inputs(), hasSubnormal) ||
         std::ranges::any_of(outputs.graph().blocks, [](const Block& block) {
           return std::ranges::any_of(block.tensors, hasSubnormal, &TensorDecl::value);
         });
}

std::optional<size_t> positionOf(const std::string& name, const CaseOutputs& outputs) {
  for (size_t k = 0; k < outputs.list().size(); ++k) {
    if (outputs.list()[k].declared.name == name && !outputs.list()[k].is_variable) return k;
  }
  return std::nullopt;
}

/// Scales that are an output of their own are judged together with their values.
RuleResult applyEntry(const ComplianceEntry& entry, CaseOutputs& outputs,
                      const OutputValues& values, size_t output) {
  const std::optional<size_t> scales = positionOf(entry.scale_tensor_name, outputs);
  const auto whole = [&](const auto& part_at) {
    const Tensor part = part_at(output);
    if (!part || (scales && !part_at(*scales))) {
      throw CannotRun("meta.compliance cannot be applied to " +
                      quote(outputs.list()[output].declared.name));
    }
    return scales ? Tensor::blockScaled(part, part_at(*scales)) : part;
  };
  const auto reference = [&](Mode mode) {
    return whole([&](size_t k) { return outputs.reference(k, mode); });
  };
  using Kind = Accuracy::Kind;
  const Accuracy& accuracy = entry.accuracy;
  const Compliance compliance = checkCompliance(
      accuracy, whole([&](size_t k) { return values[k]; }), reference(Mode::Precise),
      needsBounds(accuracy) ? reference(Mode::Bounds) : Tensor());
  // The limits on the errors of a whole data set allow for flushing, and `diff` has no such limits.
  const bool is_of_data_set = accuracy.kind == Kind::DotProduct && accuracy.s >= 0;
  const bool is_of_many_terms = accuracy.kind == Kind::DotProduct ||
                                accuracy.kind == Kind::FpSpecial ||
                                accuracy.kind == Kind::ReduceProduct;
  return {compliance, accuracy.kind == Kind::Ulp || accuracy.kind == Kind::MaxRelative,
          !is_of_many_terms,
          !compliance.compliant && !is_of_data_set && hasSubnormalOperand(outputs)};
}

}  // namespace

Compliance compareValues(const Tensor& given, const Tensor& due, std::optional<double> limit) {
  int64_t count = 0;
  int64_t first = 0;
  for (int64_t i = 0; i < given.size(); ++i) {
    if (bitsAt(given, i) == bitsAt(due, i)) continue;
    if (isFloat(given.type())) {
      const double a = realAt(given, i);
      const double b = realAt(due, i);
      if ((std::isnan(a) && std::isnan(b)) || (limit && std::abs(a - b) <= *limit)) continue;
    }
    if (count++ == 0) first = i;
  }
  if (count == 0) return {};
  return {false,
          fmt::format("element {} is {}, but {} is expected ({} of {} elements differ)",
                      formatShape(coordinatesOf(first, given.shape())), formatElement(given, first),
                      formatElement(due, first), count, given.size())};
}

std::optional<RuleResult> applyCaseRule(const CaseFolder& test, const Expectations& expected,
                                        CaseOutputs& outputs, const OutputValues& values,
                                        size_t output) {
  const CaseOutput& judged = outputs.list()[output];
  for (const auto& [name, entry] : test.compliance) {
    if (entry.scale_tensor_name != judged.declared.name) continue;
    const std::optional<size_t> scaled = positionOf(name, outputs);
    if (scaled && values[*scaled]) return applyEntry(entry, outputs, values, *scaled);
  }
  const auto entry = test.compliance.find(judged.declared.name);
  if (entry != test.compliance.end() && !judged.is_variable)
    return applyEntry(entry->second, outputs, values, output);

  // One tolerance serves all outputs, so it is as wide as the least exact of them needs.
  if (!expected.tolerance || !isFloat(judged.declared.type)) return std::nullopt;
  const Tensor& due = outputs.expected()[output];
  if (!due) return std::nullopt;
  return RuleResult{compareValues(values[output], due, expected.tolerance), true, true};
}

}  // namespace assay
