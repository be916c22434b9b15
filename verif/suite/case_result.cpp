#include "suite/case_result.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

namespace assay {
namespace {

constexpr std::array<std::string_view, 5> kOutcomeNames{"passed", "failed", "error", "inconclusive",
                                                        "skipped"};

}  // namespace

std::string_view nameOf(CaseOutcome outcome) { return kOutcomeNames[static_cast<size_t>(outcome)]; }

OrderedJson toJson(const CaseResult& result) {
  OrderedJson entry{{"case", result.name},
                    {"outcome", nameOf(result.outcome)},
                    {"operator", result.op},
                    {"seconds", result.seconds}};
  for (const auto& [key, text] : {std::pair{"expected", &result.expected},
                                  {"cause", &result.cause},
                                  {"message", &result.message},
                                  {"details", &result.details}}) {
    if (!text->empty()) entry[key] = *text;
  }
  return entry;
}

std::string formatResultLine(const CaseResult& result) {
  OrderedJson entry = toJson(result);
  entry["id"] = result.id;
  entry["fingerprint"] = result.fingerprint;
  return entry.dump(-1, ' ', false, OrderedJson::error_handler_t::replace) + "\n";
}

std::optional<CaseResult> parseResultLine(std::string_view line) try {
  const Json entry = Json::parse(line);
  const auto text = [&](const char* key) { return entry.value(key, std::string()); };
  const auto* const outcome = std::ranges::find(kOutcomeNames, text("outcome"));
  if (outcome == kOutcomeNames.end()) return std::nullopt;
  return CaseResult{.outcome = static_cast<CaseOutcome>(outcome - kOutcomeNames.begin()),
                    .cause = text("cause"),
                    .message = text("message"),
                    .details = text("details"),
                    .op = text("operator"),
                    .expected = text("expected"),
                    .seconds = entry.value("seconds", 0.0),
                    .name = text("case"),
                    .id = text("id"),
                    .fingerprint = text("fingerprint")};
} catch (const Json::exception&) {
  return std::nullopt;
}

}  // namespace assay
