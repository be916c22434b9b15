#pragma once

#include <string>
#include <unordered_map>

#include "tools/test_run.h"

namespace assay {

/// Throws a CannotRun when one file is given two roles. An empty path has none.
class FileRoles {
 public:
  void assign(const Path& path, const std::string& role);

 private:
  std::unordered_map<std::string, std::string> roles_;
};

/// Throws a CannotRun if a run would write over its graph or its descriptor, or write two things to
/// one file. An output may replace an input: that is how state is carried from run to run.
void requireNoFileClash(const TestSettings& settings, const Path& log_file);

}  // namespace assay
