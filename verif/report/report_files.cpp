#include "report/report_files.h"

#include "report/html.h"
#include "report/json_report.h"
#include "report/junit.h"

namespace assay {

void addReports(OutputFiles& files, const ReportFiles& paths, const Findings& findings) {
  const auto add = [&](const Path& path, std::string (*write)(const Findings&)) {
    if (!path.empty()) files.add(path, {bytesOf(write(findings))});
  };
  add(paths.html, htmlReport);
  add(paths.json, jsonReport);
  add(paths.junit, junitReport);
  add(paths.overlay, explorerOverlay);
}

}  // namespace assay
