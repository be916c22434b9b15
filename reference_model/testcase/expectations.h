// What a test says should become of it: its folder expected/, and its descriptor's own word.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/file.h"
#include "tosa_assay/diagnostic.h"

namespace assay {

/// What must become of a test. The numbers are the model's exit codes.
enum class CaseStatus : uint8_t { Valid = 0, Unpredictable = 1, Error = 2, Refused = 3 };

std::string_view nameOf(CaseStatus status);
inline CaseStatus caseStatusOf(GraphStatus status) { return static_cast<CaseStatus>(status); }

struct Expectations {
  /// The folder expected/, which holds the outputs and the final variables. It may not exist.
  Path folder;
  /// From expected/status, or else from the descriptor, or else VALID if there are expected files.
  std::optional<CaseStatus> status;
  /// The descriptor expects a failure, but does not say whether it is ERROR or UNPREDICTABLE.
  bool is_any_failure = false;
  /// From expected/tolerance: the largest absolute difference from an expected float.
  std::optional<double> tolerance;
  /// From expected/mentions: lines that the model's messages must hold.
  std::vector<std::string> mentions;
};

/// The descriptor is read only if there is no expected/status, so it may be broken on purpose.
Expectations readExpectations(const Path& test_folder);

/// The lines of a text file that are not blank, without white space at their ends. There are none
/// if there is no such file.
std::vector<std::string> readLines(const Path& path);

/// Whether there is a regular file, or a link to one.
bool isFile(const Path& path);

}  // namespace assay
