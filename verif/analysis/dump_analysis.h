// What `tosa_assay diff` does: from a test's files and its dumps to findings.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/findings.h"
#include "dump/dump_options.h"
#include "io/file.h"
#include "tosa_assay/options.h"

namespace assay {

struct DiffRequest {
  /// A desc.json, or what else locateTest takes.
  Path test;
  Options model;
  bool variables_from_files = false;

  /// One for each run of the device.
  std::vector<Path> dumps;
  DumpOptions dump_options;
  /// Judge the dumps as they are read, even if other flags would fit their values better.
  bool trust_flags = false;

  /// As parseTolerance reads them.
  std::vector<std::string> limits;
  Path waivers;
  /// ExecuTorch's debug.json; by default the one beside the test, if there is one.
  Path debug_info;
  bool find_causes = true;
  Path reproducers;

  std::function<void(int64_t done, int64_t total)> on_progress;
};

/// Reproducers are written last, and only if the test is VALID. Throws a
/// CannotRun if a file cannot be read, if a dump holds no operator's result, or if it seems
/// misread.
Findings analyseDumps(const DiffRequest& request);

}  // namespace assay
