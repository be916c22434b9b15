#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/json.h"
#include "report/junit.h"

namespace assay {

using Outcome = JunitCase::Outcome;

/// "passed", "failed", "error" or "skipped".
std::string_view nameOf(Outcome outcome);

/// Causes that the suite itself looks at. docs/suite.md lists them all.
inline constexpr const char* kNotRun = "not-run";
inline constexpr const char* kNoGenerator = "no-generator";
inline constexpr const char* kOffTarget = "outside-target";
inline constexpr const char* kModelTimeout = "model-timeout";
inline constexpr const char* kDisputedCase = "disputed-case";

/// What became of a case. One that passed has no cause, message or details.
struct CaseResult {
  Outcome outcome = Outcome::Passed;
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
  /// Tells the case apart from every other, and from itself once its files or the device change.
  std::string stamp;
};

OrderedJson toJson(const CaseResult& result);

/// A result as one line of JSON with its stamp, for the journal and between processes.
std::string formatResultLine(const CaseResult& result);
/// Nothing if the line is no result, as when it was cut short.
std::optional<CaseResult> parseResultLine(std::string_view line);
/// How each such line begins.
inline constexpr std::string_view kResultLineStart = R"({"case":)";

}  // namespace assay
