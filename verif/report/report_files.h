#pragma once

#include "findings/findings.h"
#include "io/file.h"

namespace assay {

/// Where each report goes. An empty path stands for no such report.
struct ReportFiles {
  Path html;
  Path json;
  Path junit;
  Path overlay;
};

void addReports(OutputFiles& files, const ReportFiles& paths, const Findings& findings);

}  // namespace assay
