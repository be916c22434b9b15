// A folder of test cases, in our layout or in that of Arm's generator.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bounds/compliance_files.h"
#include "tools/test_run.h"

namespace assay {

/// The cases under a folder, by their relative paths and in order. A case is a folder with a
/// desc.json or an expected/status; the root itself is ".". Symbolic links are followed. A folder
/// that cannot be listed is taken for a case, so that it fails where it would else go unnoticed.
std::vector<std::string> findCases(const Path& root);

/// What must become of a case. The numbers are the model's exit codes.
enum class CaseStatus : uint8_t { Valid = 0, Unpredictable = 1, Error = 2, Refused = 3 };

std::string_view nameOf(CaseStatus status);
inline CaseStatus caseStatusOf(GraphStatus status) { return static_cast<CaseStatus>(status); }

/// From expected/status, if there is one. It can be read even if the rest of the case cannot.
std::optional<CaseStatus> readStatusFile(const Path& folder);
/// The words of the case's `flags` file, if it has one.
std::vector<std::string> readFlagsFile(const Path& folder);
/// What the model's messages must hold: the lines of expected/mentions.
std::vector<std::string> readMentionsFile(const Path& folder);

struct CaseFolder {
  Path folder;
  /// Its descriptor, and its flags as the model reads them.
  TestSettings settings;
  /// What the descriptor says, if anything. It has no word for UNPREDICTABLE.
  std::optional<CaseStatus> described_status;
  /// meta.compliance, by the outputs' names.
  std::map<std::string, ComplianceEntry> compliance;
  /// meta.data_gen as JSON text, if some inputs have no file and must be made from it.
  std::string data_gen;
  /// The descriptor's `tag`.
  std::vector<std::string> tags;
  /// From expected/tolerance: the largest absolute difference from an expected float.
  std::optional<double> tolerance;

  const TestDescriptor& descriptor() const { return settings.descriptor; }
  Path expectedFolder() const { return folder / "expected"; }
};

/// The case's own flags outrank `options`. Throws a CannotRun that names the file.
CaseFolder readCase(const Path& folder, const Options& options = {});

/// Whether there is a regular file, or a link to one.
bool isFile(const Path& path);

}  // namespace assay
