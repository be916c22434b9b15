#pragma once

#include <map>
#include <string>

#include "generate/coverage.h"

namespace assay::generate {

/// What a suite covers, beside what there is to cover.
struct CoverageReport {
  Selection selection;
  Goals goals;
  int64_t cases = 0;
  /// How many cases there were before the fewest were chosen; 0 if all were kept.
  int64_t minimized_from = 0;
  Points points;
  Work work;
  /// The first case that catches each erratum, by the erratum's name.
  std::map<std::string, std::string> catchers;
  /// False if only rows and rules were looked for.
  bool is_complete = true;
  /// A line for each case that could not be measured.
  std::vector<std::string> skipped;

  void addCase(const std::string& name, const Measurement& measured);
};

std::string formatCoverage(const CoverageReport& report);
std::string formatCoverageJson(const CoverageReport& report);

}  // namespace assay::generate
