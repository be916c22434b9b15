#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "core/progress_bar.h"
#include "prove/prove.h"
#include "prove/witness_files.h"
#include "report/proof_report.h"
#include "runtime/graph_loader.h"
#include "testcase/test_locator.h"

namespace assay {
namespace {

Proof proveWithProgress(const Graph& graph, ProofRequest request) {
  ProgressBar bar("seconds of search", static_cast<int64_t>(std::clamp(request.timeout, 0.0, 1e9)));
  request.on_progress = [&](double seconds) { bar.update(static_cast<int64_t>(seconds)); };
  return prove(graph, request);
}

}  // namespace

int proveCommand(const Arguments& arguments) {
  CLI::App app(
      "Proves that no input makes a graph UNPREDICTABLE, or finds one that does. Exit code: 0 "
      "VALID "
      "for every input, 1 an input fails, 2 ERROR, 3 could not run, 4 inconclusive.",
      "tosa_assay prove");
  std::string test;
  std::vector<std::string> ranges;
  ProofRequest request;
  ProofFiles paths;
  Path json;
  Path html;
  bool everything = false;
  app.add_option("graph", test, "A graph, or a desc.json that names one")->required();
  app.add_option("--range", ranges,
                 "The values of an input, in place of all that its type has; repeat it for others")
      ->type_name("NAME=LOW:HIGH")
      ->allow_extra_args(false);
  app.add_option("--accumulator-bits", request.accumulator_bits,
                 "Also ask whether every integer sum fits this many bits")
      ->check(CLI::Range(1, 64));
  app.add_option("--timeout", request.timeout, "The seconds after which checks are left open")
      ->check(CLI::Range(0.0, 1e9))
      ->capture_default_str();
  app.add_option("--witness", paths.witnesses, "Write a failing input as a test in this folder")
      ->type_name(kOutput);
  app.add_option("--json", json, "Write the report as JSON")->type_name(kReport);
  app.add_option("--html", html, "Write one self-contained HTML page")->type_name(kReport);
  app.add_flag("--all", everything, "Print every check and every layer");
  addModelFlags(app, request.model);
  const char* example = "model.tosa --range tokens=0:999 --witness failing";
  if (!parseArguments(app, arguments, example)) return 0;
  for (const std::string& range : ranges) request.ranges.push_back(parseInputRange(range));

  paths.graph = locateGraph(test);
  const Graph graph = readGraph(paths.graph, request.model);
  const Proof proof = withFileName(paths.graph, [&] { return proveWithProgress(graph, request); });

  OutputFiles files(kWitnessWriter);
  if (!paths.witnesses.empty()) {
    // A copy of a file with several graphs would not say which of them is meant.
    const bool is_copied = !proof.witnesses.empty() && request.model.function.empty();
    const SharedBytes source = is_copied ? readFile(paths.graph) : SharedBytes();
    addWitnesses(files, paths.witnesses, proof, graph, source.bytes, paths.graph.extension());
  }
  if (!json.empty()) files.add(json, {bytesOf(proofJson(proof, paths))});
  if (!html.empty()) files.add(html, {bytesOf(proofHtml(proof, paths))});
  files.commit();
  fmt::print("{}", proofText(proof, paths, everything));
  return static_cast<int>(proof.verdict);
}

}  // namespace assay
