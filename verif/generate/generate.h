// What `tosa_assay generate` does.
#pragma once

#include <optional>

#include "generate/coverage_report.h"
#include "suite/case_folder.h"

namespace assay::generate {

struct Request {
  Selection selection;
  /// Where the cases go. Empty if a suite is only measured.
  Path out;
  /// Keep only the fewest cases that cover as much as all do.
  bool minimize = false;

  uint64_t seed = 0;
  /// By default, as many as it takes to cover the selection.
  std::optional<int64_t> count;
  bool corners = true;
  bool edges = true;
  bool rules = true;
  bool graphs = true;
  /// A network whose layers take the place of those four.
  Path from;
  bool only_portable = false;
  /// Whether the report should have corners, edges and faults, which take longer to find than
  /// cases to make.
  bool measures_all = false;
  /// Files of errata, each of which the report says to be caught or missed.
  std::vector<Path> errata;
  /// For the cases of a suite that is measured.
  FlagParser parse_flags;
};

CoverageReport generateSuite(const Request& request);
/// Measures the cases under a folder. To minimize, it copies the fewest to `request.out`.
CoverageReport measureSuite(const Path& suite, const Request& request);

}  // namespace assay::generate
