// A suite's results for a terminal, and as JSON, JUnit and HTML.
#pragma once

#include <string>

#include "report/report_files.h"
#include "suite/suite.h"

namespace assay {

/// Whether a case gets a line of its own as soon as its result is known.
bool isPrintedAtOnce(const CaseResult& result);
/// One line about a case that did not pass.
std::string caseLine(const CaseResult& result);
/// The groups of cases that did not pass, what has changed, stale waivers, and then the counts.
std::string terminalSummary(const SuiteResults& results);

/// The JSON is as schema/suite.schema.json describes it. There is no overlay.
void addSummaries(OutputFiles& files, const ReportFiles& paths, const SuiteResults& results);

}  // namespace assay
