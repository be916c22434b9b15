// What `tosa_assay diff` does: from a test's files and its dumps to findings.
#pragma once

#include <map>
#include <vector>

#include "diff/device_run.h"
#include "dump/dump_options.h"
#include "dump/source.h"
#include "findings/findings.h"
#include "findings/request.h"

namespace assay {

struct DiffRequest : AnalysisRequest {
  /// One for each run of the device.
  std::vector<Path> dumps;
  /// The content of those that are in memory, whose paths are only names.
  std::map<Path, std::vector<Member>> arrays;
  DumpOptions dump_options;
  /// Judge the dumps as they are read, even if other flags would fit their values better.
  bool trust_flags = false;
  /// Where to write a map of the first dump, with the tensors that were found by content.
  Path save_map;
  /// Called with each dump once it is open.
  std::function<void(const DeviceRun&)> on_dump;
};

/// Reproducers are written last, and only if the test is VALID. Throws a
/// CannotRun if a file cannot be read, if a dump holds no operator's result, or if it seems
/// misread.
Findings analyseDumps(const DiffRequest& request);

}  // namespace assay
