#include "suite/case_result.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "testcase/expectations.h"

namespace assay {
namespace {

constexpr std::array<std::string_view, kCaseOutcomes.size()> kOutcomeNames{
    "passed", "failed", "error", "inconclusive", "skipped", "waived"};

using NamedTexts = std::initializer_list<std::pair<const char*, std::string_view>>;

void setUnlessEmpty(OrderedJson& entry, NamedTexts texts) {
  for (const auto& [key, text] : texts) {
    if (!text.empty()) entry[key] = text;
  }
}

OrderedJson toJson(const CaseFailure& failure) {
  OrderedJson entry{{"cause", failure.cause},
                    {"message", failure.message},
                    {"operator", failure.op},
                    {"operator_is_certain", failure.is_op_certain}};
  setUnlessEmpty(entry, {{"tensor", failure.tensor},
                         {"description", failure.description},
                         {"reproducer", failure.reproducer}});
  if (failure.max_error) entry["max_error"] = *failure.max_error;
  if (!failure.alternatives.empty()) entry["alternatives"] = failure.alternatives;
  if (failure.waiver) entry["waiver"] = *failure.waiver;
  return entry;
}

CaseFailure parseFailure(const Json& entry) {
  const auto text = [&](const char* key) { return entry.value(key, std::string()); };
  CaseFailure failure{.cause = text("cause"),
                      .message = text("message"),
                      .tensor = text("tensor"),
                      .op = text("operator"),
                      .is_op_certain = entry.value("operator_is_certain", false),
                      .description = text("description"),
                      .alternatives = entry.value("alternatives", std::vector<std::string>()),
                      .reproducer = text("reproducer")};
  if (entry.contains("max_error")) failure.max_error = entry["max_error"].get<double>();
  if (entry.contains("waiver")) failure.waiver = text("waiver");
  return failure;
}

}  // namespace

std::string_view nameOf(CaseOutcome outcome) { return kOutcomeNames[static_cast<size_t>(outcome)]; }

std::string_view nameOf(Change change) {
  constexpr std::array kNames{"new", "changed", "known", "fixed", "unjudged", "missing"};
  return kNames[static_cast<size_t>(change)];
}

bool CaseResult::provesDevice() const {
  return (outcome == CaseOutcome::Passed || outcome == CaseOutcome::Waived) &&
         expected == nameOf(CaseStatus::Valid);
}

void CaseResult::describeBy(const CaseFailure& failure) {
  cause = failure.cause;
  message = failure.message;
  op = failure.op;
}

OrderedJson toJson(const CaseResult& result) {
  OrderedJson entry{{"case", result.name},
                    {"outcome", nameOf(result.outcome)},
                    {"operator", result.op},
                    {"seconds", result.seconds}};
  setUnlessEmpty(entry, {{"expected", result.expected},
                         {"change", result.change ? nameOf(*result.change) : ""},
                         {"earlier_cause", result.earlier_cause},
                         {"cause", result.cause},
                         {"message", result.message},
                         {"unjudged", result.unjudged},
                         {"details", result.details}});
  for (const CaseFailure& failure : result.failures) entry["failures"].push_back(toJson(failure));
  return entry;
}

std::optional<CaseResult> parseResult(const Json& entry) try {
  const auto text = [&](const char* key) { return entry.value(key, std::string()); };
  const auto* const outcome = std::ranges::find(kOutcomeNames, text("outcome"));
  if (outcome == kOutcomeNames.end() || !entry.contains("case")) return std::nullopt;
  CaseResult result{.outcome = static_cast<CaseOutcome>(outcome - kOutcomeNames.begin()),
                    .cause = text("cause"),
                    .message = text("message"),
                    .details = text("details"),
                    .op = text("operator"),
                    .expected = text("expected"),
                    .seconds = entry.value("seconds", 0.0),
                    .unjudged = text("unjudged"),
                    .name = text("case"),
                    .id = text("id"),
                    .fingerprint = text("fingerprint")};
  if (entry.contains("failures")) {
    for (const Json& failure : entry["failures"]) result.failures.push_back(parseFailure(failure));
  }
  return result;
} catch (const Json::exception&) {
  return std::nullopt;
}

std::string formatResultLine(const CaseResult& result) {
  OrderedJson entry = toJson(result);
  entry["id"] = result.id;
  entry["fingerprint"] = result.fingerprint;
  return entry.dump(-1, ' ', false, OrderedJson::error_handler_t::replace) + "\n";
}

std::optional<CaseResult> parseResultLine(std::string_view line) {
  return parseResult(Json::parse(line, nullptr, false));
}

}  // namespace assay
