// What `diff` and `compare` are both asked.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "io/descriptor.h"
#include "tosa_assay/options.h"

namespace assay {

struct AnalysisOptions;

struct AnalysisRequest {
  /// A desc.json, or what else locateTest takes.
  Path test;
  Options model;
  bool variables_from_files = false;

  /// As parseTolerance reads them.
  std::vector<std::string> limits;
  Path waivers;
  /// ExecuTorch's debug.json; by default the one beside the test, if there is one.
  Path debug_info;
  bool find_causes = true;
  Path reproducers;

  std::function<void(int64_t done, int64_t total)> on_progress;
};

/// Reads the files that the request names. Throws a CannotRun.
AnalysisOptions optionsFor(const AnalysisRequest& request, const TestDescriptor& descriptor);

}  // namespace assay
