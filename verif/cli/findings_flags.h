// What `diff`, `compare` and `suite` share. The first command that uses a part defines it.
#pragma once

#include "cli/command_line.h"
#include "findings/request.h"
#include "report/report_files.h"
#include "report/terminal.h"

namespace assay {

/// Limits, waivers, causes, reproducers and the model's own flags.
void addJudgingFlags(CLI::App& app, AnalysisRequest& request);
void addReportFlags(CLI::App& app, ReportFiles& reports, TerminalStyle& style);

inline constexpr int kMostJobs = 1024;
/// Refuses a value that is negative or not finite.
void requireFromZero(const std::string& flag, double value);

/// Writes the reports and prints the findings. Returns the exit code.
int report(const Findings& findings, const ReportFiles& reports, TerminalStyle style);

}  // namespace assay
