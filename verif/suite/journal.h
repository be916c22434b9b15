// The results of a suite so far, so that a run that was killed can go on.
#pragma once

#include <cstdio>
#include <memory>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "suite/case_result.h"
#include "suite/request.h"

namespace assay {

/// A file in the user's cache, named after the suite, the device and the choice of cases.
Path defaultJournalOf(const SuiteRequest& request);

/// The results in a journal's text, the oldest first. A line that was cut short is left out.
std::vector<CaseResult> parseJournal(std::string_view text);

/// A file with a line for each result. Lines are only ever added, so a kill costs at most the one
/// being written, and journals can be joined end to end.
class Journal {
 public:
  /// Throws a CannotRun if the file cannot be written, is no journal, or another run has it open.
  Journal(const Path& path, bool restart);

  const Path& path() const { return path_; }
  /// Of those that it held when it was opened, the last with that id; or null.
  const CaseResult* find(const std::string& id) const;
  void add(const CaseResult& result);

 private:
  void append(std::string_view text);

  Path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::unordered_map<std::string, CaseResult> earlier_;
};

}  // namespace assay
