// A folder of test cases, in our layout or in that of Arm's generator.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "bounds/compliance_files.h"
#include "testcase/expectations.h"
#include "tools/test_run.h"

namespace assay {

/// The cases under a folder, by their relative paths and in order. A case is a folder with a
/// desc.json or an expected/status; the root itself is ".". Symbolic links are followed. A folder
/// that cannot be listed is taken for a case, so that it fails where it would else go unnoticed.
std::vector<std::string> findCases(const Path& root);

/// The words of the case's `flags` file, if it has one.
std::vector<std::string> readFlagsFile(const Path& folder);

/// What the model's command line makes of a descriptor and of flags, which outrank the options.
using FlagParser = std::function<TestSettings(
    const Path& descriptor, const std::vector<std::string>& flags, const Options& options)>;

struct CaseFolder {
  Path folder;
  /// Its descriptor, and its flags as the model reads them.
  TestSettings settings;
  /// meta.compliance, by the outputs' names.
  std::map<std::string, ComplianceEntry> compliance;
  /// meta.data_gen as JSON text, if some inputs have no file and must be made from it.
  std::string data_gen;
  /// The descriptor's `tag`.
  std::vector<std::string> tags;
  /// It is one of the graphs of `generate`. Their float outputs have one absolute limit, for
  /// runners that can do no better, and that limit hardly checks a small element beside large ones.
  bool is_generated_graph = false;

  const TestDescriptor& descriptor() const { return settings.descriptor; }
};

/// Throws a CannotRun that names the file.
CaseFolder readCase(const Path& folder, const FlagParser& parse_flags, const Options& options = {});

}  // namespace assay
