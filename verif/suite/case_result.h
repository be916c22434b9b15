#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/json.h"

namespace assay {

enum class CaseOutcome : uint8_t { Passed, Failed, Errored, Inconclusive, Skipped, Waived };

inline constexpr std::array kCaseOutcomes{CaseOutcome::Passed,  CaseOutcome::Failed,
                                          CaseOutcome::Errored, CaseOutcome::Inconclusive,
                                          CaseOutcome::Skipped, CaseOutcome::Waived};

/// "passed", "failed", "error", "inconclusive", "skipped" or "waived".
std::string_view nameOf(CaseOutcome outcome);

/// How a case differs from the baseline.
enum class Change : uint8_t {
  New,       ///< It fails, and did not.
  Changed,   ///< It fails in another way.
  Known,     ///< It fails as it did.
  Fixed,     ///< It passes, and had a failure.
  Unjudged,  ///< It has become inconclusive, or is now skipped.
  Missing,   ///< It is no longer in the suite.
};

inline constexpr std::array kChanges{Change::New,   Change::Changed,  Change::Known,
                                     Change::Fixed, Change::Unjudged, Change::Missing};

/// The enumerator's name in lower case.
std::string_view nameOf(Change change);

/// Causes that the suite itself looks at. docs/cases.md lists them all.
inline constexpr const char* kNotRun = "not-run";
inline constexpr const char* kNoGenerator = "no-generator";
inline constexpr const char* kOffTarget = "outside-target";
inline constexpr const char* kModelTimeout = "model-timeout";
inline constexpr const char* kDisputedCase = "disputed-case";
inline constexpr const char* kNoOutput = "no-output";
/// The device did what the case asks, but so would a dead one. The case passes once another case
/// has shown that the device works.
inline constexpr const char* kUnprovenDevice = "unproven-device";

/// One thing that is wrong in a case: an origin, an output that breaks the case's own rule, or the
/// way in which the run ended.
struct CaseFailure {
  std::string cause;
  /// One line.
  std::string message;
  /// Empty for a failure of the whole case.
  std::string tensor;
  /// As in CaseResult.
  std::string op;
  /// Whether no fault that fits lies in another kind of operator.
  bool is_op_certain = false;
  /// As in WaiverSubject.
  std::optional<double> max_error;
  /// What the device does, in words that hold for each operator. Empty if the cause has no more to
  /// say than its name.
  std::string description;
  /// The names of other causes that reproduce the tensor too.
  std::vector<std::string> alternatives;
  /// The folder of its stand-alone test, if one was written.
  std::string reproducer;
  /// The reason that a waiver gives, if one accepts this failure.
  std::optional<std::string> waiver;
};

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

  /// A failed case has at least one. Its cause, message and operator are those of the first that is
  /// not waived.
  std::vector<CaseFailure> failures;
  /// If not empty: why the case would be inconclusive even if all its failures were waived.
  std::string unjudged;
  std::optional<Change> change;
  /// For Change::Changed and Change::Fixed: its cause in the baseline.
  std::string earlier_cause;

  std::string name;
  /// That of the PendingCase.
  std::string id;
  /// A hash of the case's files and its dump. It is empty if they changed during the run.
  std::string fingerprint;

  bool isFailing() const {
    return outcome == CaseOutcome::Failed || outcome == CaseOutcome::Errored;
  }
  /// Whether the device has given outputs that were judged and accepted.
  bool provesDevice() const;
  /// Takes the cause, the message and the operator from a failure.
  void describeBy(const CaseFailure& failure);
};

OrderedJson toJson(const CaseResult& result);
/// Reads what toJson writes, or what an earlier release wrote. Nothing if it is no result.
std::optional<CaseResult> parseResult(const Json& entry);

/// A result as one line of JSON with its hashes, for the journal and between processes.
std::string formatResultLine(const CaseResult& result);
/// Nothing if the line is no result, as when it was cut short.
std::optional<CaseResult> parseResultLine(std::string_view line);
/// How each such line begins.
inline constexpr std::string_view kResultLineStart = R"({"case":)";

}  // namespace assay
