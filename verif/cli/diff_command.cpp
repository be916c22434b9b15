#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <optional>

#include "cli/commands.h"
#include "cli/dump_flags.h"
#include "cli/findings_flags.h"
#include "core/progress_bar.h"
#include "findings/dump_analysis.h"

namespace assay {
namespace {

Findings analyseWithProgress(DiffRequest request) {
  std::optional<ProgressBar> bar;
  request.on_progress = [&bar](int64_t done, int64_t total) {
    if (!bar) bar.emplace("operators", total);
    bar->update(done);
  };
  return analyseDumps(request);
}

}  // namespace

void addJudgingFlags(CLI::App& app, AnalysisRequest& request) {
  app.add_option("--ifm_file", request.input_files.files,
                 "The inputs' .npy files, in place of the descriptor's; separated by commas")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--ifm_name", request.input_files.names,
                 "Their tensors (default: the graph's order)")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--allow", request.limits,
                 "Limits in place of the specification's, such as abs=1e-3,rel=0.01, sqnr=40, "
                 "cosine=0.999 or ulp=4@MUL; after @ an operator or a tensor")
      ->allow_extra_args(false);
  app.add_option("--waivers", request.waivers, "A JSON file of origins that do not fail the run");
  app.add_option(
      "--errata", request.errata,
      "A JSON file of what the device is known to compute in place of the specification");
  app.add_option("--save-errata", request.save_errata, "Write the causes as such a file")
      ->type_name(kOutput);
  app.add_option("--debug-info", request.debug_info, "ExecuTorch's debug.json, for layer names");
  app.add_flag_callback(
      "--no-causes", [&request] { request.find_causes = false; },
      "Find the origins, but not their causes");
  app.add_flag("--variables-from-files", request.variables_from_files,
               "Start variables from the descriptor's files");
  app.add_option("--reproducer", request.reproducers, "Write each origin as a test in this folder")
      ->type_name(kOutput);
  addModelFlags(app, request.model);
}

void addReportFlags(CLI::App& app, ReportFiles& reports, TerminalStyle& style) {
  app.add_option("--html", reports.html, "Write one self-contained HTML page")->type_name(kReport);
  app.add_option("--json", reports.json, "Write the findings as JSON")->type_name(kReport);
  app.add_option("--junit", reports.junit, "Write JUnit XML")->type_name(kReport);
  app.add_option("--overlay", reports.overlay, "Write node data for Model Explorer")
      ->type_name(kReport);
  app.add_flag("--all", style.everything, "Print every origin in detail, and every tensor");
}

int report(const Findings& findings, const ReportFiles& reports, TerminalStyle style) {
  OutputFiles files;
  addReports(files, reports, findings);
  files.commit();
  fmt::print("{}", terminalReport(findings, style));
  return static_cast<int>(findings.verdict);
}

int diffCommand(const Arguments& arguments) {
  CLI::App app(
      "Finds every operator at which a device's dump goes wrong. Exit code: 0 match, 1 mismatch, "
      "2 the test is not VALID, 3 could not run, 4 inconclusive.",
      "tosa_assay diff");
  DiffRequest request;
  ReportFiles reports;
  TerminalStyle style{.colour = outputWantsColour()};
  app.add_option("test", request.test, "A desc.json, its folder, or a graph with --ifm_file")
      ->required();
  app.add_option(
         "--dump", request.dumps,
         "A folder, an archive, a memory image, a waveform or a log, or - for standard input; "
         "repeat it for several runs of the device")
      ->required()
      ->allow_extra_args(false);
  addDumpFlags(app, request.dump_options);
  app.add_flag("--trust-flags", request.trust_flags,
               "Judge the dump as it is read, even if other flags would fit its values");
  app.add_option("--save-map", request.save_map,
                 "Write a map of the tensors that were found by content")
      ->type_name(kOutput);
  app.add_flag("--only-dumped", request.only_dumped,
               "The run was cut short on purpose, so the graph's outputs need not be in the dump");
  addJudgingFlags(app, request);
  addReportFlags(app, reports, style);
  const char* example = "desc.json --dump dump --html report.html";
  if (!parseArguments(app, arguments, example)) return 0;

  return report(analyseWithProgress(std::move(request)), reports, style);
}

}  // namespace assay
