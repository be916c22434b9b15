#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "io/json.h"

namespace assay {

enum class CaseOutcome : uint8_t { Passed, Failed, Errored, Inconclusive, Skipped };

inline constexpr std::array kCaseOutcomes{CaseOutcome::Passed, CaseOutcome::Failed,
                                          CaseOutcome::Errored, CaseOutcome::Inconclusive,
                                          CaseOutcome::Skipped};

/// "passed", "failed", "error", "inconclusive" or "skipped".
std::string_view nameOf(CaseOutcome outcome);

/// Causes that the suite itself looks at. docs/suite.md lists them all.
inline constexpr const char* kNotRun = "not-run";
inline constexpr const char* kNoGenerator = "no-generator";
inline constexpr const char* kOffTarget = "outside-target";
inline constexpr const char* kModelTimeout = "model-timeout";
inline constexpr const char* kDisputedCase = "disputed-case";
inline constexpr const char* kNoOutput = "no-output";
/// The device did what the case asks, but so would a dead one. The case passes once another case
/// has shown that the device works.
inline constexpr const char* kUnprovenDevice = "unproven-device";

/// What became of a case. One that passed has no cause, message or details.
struct CaseResult {
  CaseOutcome outcome = CaseOutcome::Passed;
  std::string cause;
  /// One line.
  std::string message;
  std::string details;
  /// Where the fault lies, if that is known, and else the operator that the case tests.
  std::string op;
  /// Such as "VALID"; empty if the case could not be read so far.
  std::string expected;
  double seconds = 0;

  std::string name;
  /// That of the PendingCase.
  std::string id;
  /// A hash of the case's files and its dump. It is empty if they changed during the run.
  std::string fingerprint;
};

OrderedJson toJson(const CaseResult& result);

/// A result as one line of JSON with its hashes, for the journal and between processes.
std::string formatResultLine(const CaseResult& result);
/// Nothing if the line is no result, as when it was cut short.
std::optional<CaseResult> parseResultLine(std::string_view line);
/// How each such line begins.
inline constexpr std::string_view kResultLineStart = R"({"case":)";

}  // namespace assay
