#include "suite/triage.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "suite/journal.h"

namespace assay {
namespace {

/// Reads a report of --json, or a journal.
std::vector<CaseResult> readResults(const Path& path) {
  const SharedBytes file = readFile(path);
  if (file.text().starts_with(kResultLineStart)) return parseJournal(file.text());
  const Json report = withFileName(path, [&] { return parseJson(file.bytes); });
  if (!report.contains("cases") || !report["cases"].is_array())
    refuseFile(path, "this is no report of suite --json, as it has no list \"cases\"");
  std::vector<CaseResult> results;
  for (const Json& entry : report["cases"]) {
    std::optional<CaseResult> result = parseResult(entry);
    if (!result)
      refuseFile(path, fmt::format("entry {} of \"cases\" is no result", results.size() + 1));
    results.push_back(std::move(*result));
  }
  return results;
}

bool accepts(const Waiver& waiver, const CaseResult& result, const CaseFailure& failure) {
  return accepts(waiver, {failure.tensor, failure.is_op_certain ? failure.op : "", failure.cause,
                          failure.max_error, result.name});
}

/// Where no cause was found, only the size of the error can tell a second bug from the first.
bool repeats(const CaseFailure& failure, const CaseFailure& before) {
  const bool has_grown =
      before.max_error && (!failure.max_error || *failure.max_error > *before.max_error);
  return !before.waiver && !has_grown && failure.tensor == before.tensor &&
         failure.cause == before.cause && failure.description == before.description;
}

/// Whether each failure that counts now did so before.
bool failsAsBefore(const CaseResult& result, const CaseResult& earlier) {
  // An error has no list of failures, and neither has a report of the first release.
  if (result.failures.empty() || earlier.failures.empty()) return result.cause == earlier.cause;
  return std::ranges::all_of(result.failures, [&](const CaseFailure& failure) {
    const auto is_same = [&](const CaseFailure& before) { return repeats(failure, before); };
    return failure.waiver || std::ranges::any_of(earlier.failures, is_same);
  });
}

std::optional<Change> changeOf(const CaseResult& result, const CaseResult& earlier) {
  // That a case could not be run says nothing about the device.
  const bool has_failed = earlier.isFailing() && earlier.cause != kNotRun;
  if (result.isFailing()) {
    if (!has_failed) return Change::New;
    return failsAsBefore(result, earlier) ? Change::Known : Change::Changed;
  }
  if (result.outcome == CaseOutcome::Passed) {
    if (has_failed || !earlier.failures.empty()) return Change::Fixed;
    return std::nullopt;
  }
  if (result.outcome == CaseOutcome::Waived || result.outcome == earlier.outcome)
    return std::nullopt;
  return Change::Unjudged;
}

}  // namespace

Triage::Triage(const SuiteRequest& request) : request_(request) {
  if (!request.waivers.empty()) waivers_ = readWaivers(request.waivers);
  for (const Path& path : request.baselines) {
    for (const CaseResult& result : readResults(path)) baseline_[result.name] = result;
  }
}

void Triage::waive(CaseResult& result) const {
  if (result.failures.empty()) return;
  for (CaseFailure& failure : result.failures) {
    const auto found = std::ranges::find_if(
        waivers_, [&](const Waiver& waiver) { return accepts(waiver, result, failure); });
    if (found != waivers_.end()) failure.waiver = found->reason;
  }
  const auto counted = std::ranges::find_if(
      result.failures, [](const CaseFailure& failure) { return !failure.waiver; });
  if (counted != result.failures.end()) {
    result.describeBy(*counted);
  } else if (result.unjudged.empty()) {
    result.outcome = CaseOutcome::Waived;
  } else {
    // A waiver does not stand in for an output that nobody has judged.
    result.outcome = CaseOutcome::Inconclusive;
    result.message += "; that is waived, but " + result.unjudged;
  }
}

CaseResult Triage::apply(CaseResult result) const {
  waive(result);
  if (request_.baselines.empty()) return result;
  // A case that the baseline lacks was not run then, like one that was skipped.
  const CaseResult absent{CaseOutcome::Skipped};
  const auto earlier = baseline_.find(asInJson(result.name));
  result.change = changeOf(result, earlier == baseline_.end() ? absent : earlier->second);
  if (result.change == Change::Changed || result.change == Change::Fixed)
    result.earlier_cause = earlier->second.cause;
  return result;
}

std::vector<WaiverUse> Triage::useOfWaivers(std::span<const CaseResult> results) const {
  std::vector<WaiverUse> uses;
  for (const Waiver& waiver : waivers_) {
    const auto is_accepted = [&](const CaseResult& result) {
      return std::ranges::any_of(result.failures, [&](const CaseFailure& failure) {
        return accepts(waiver, result, failure);
      });
    };
    uses.push_back({waiver.reason, std::ranges::count_if(results, is_accepted)});
  }
  return uses;
}

std::vector<std::string> Triage::missingFrom(std::span<const std::string> names) const {
  if (baseline_.empty()) return {};
  std::set<std::string> present;
  for (const std::string& name : names) present.insert(asInJson(name));
  std::vector<std::string> missing;
  for (const auto& [name, earlier] : baseline_) {
    if (!present.contains(name) && request_.passesFilters(name)) missing.push_back(name);
  }
  return missing;
}

}  // namespace assay
