#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "runtime/graph_loader.h"
#include "testcase/test_locator.h"
#include "tools/graph_summary.h"
#include "tools/operator_list.h"

namespace assay {

int inspectCommand(const Arguments& arguments) {
  CLI::App app(
      "Shows what a graph holds and needs. Exit code: 0 VALID, 1 UNPREDICTABLE, 2 ERROR, 3 could "
      "not run.",
      "tosa_assay inspect");
  std::string test;
  std::string report;
  bool lists = false;
  Options options;
  app.add_option("graph", test, "A graph, or a desc.json that names one")->required();
  app.add_option("--json,--report", report, "Also write it all to this JSON file")
      ->type_name(kReport);
  app.add_flag("--list", lists, "Also list the operators, without their weights");
  addModelFlags(app, options);
  const char* example = "model.tosa --list";
  if (!parseArguments(app, arguments, example)) return 0;

  const Path path = locateGraph(test);
  const Graph graph = readGraph(path, options);
  const GraphSummary summary = withFileName(path, [&] { return summarize(graph, options); });
  if (!report.empty()) writeFile(report, formatSummaryJson(summary));
  if (lists) fmt::print("{}\n", formatOperatorList(graph));
  fmt::print("{}", formatSummary(summary));
  return static_cast<int>(summary.status);
}

}  // namespace assay
