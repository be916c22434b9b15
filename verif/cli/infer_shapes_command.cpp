#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "core/text.h"
#include "io/command_files.h"
#include "tools/shape_request.h"

namespace assay {

int inferShapesCommand(const Arguments& arguments) {
  CLI::App app(
      "Writes a graph with its dynamic shapes filled in. Exit code: 0 written, 1 UNPREDICTABLE, 2 "
      "ERROR, 3 could not run.",
      "tosa_assay infer-shapes");
  std::string request_file;
  std::string output;
  // Arm's program holds a graph to no level.
  Options options{.level = Level::None};
  app.add_option("request", request_file, R"({"tosa_file": FILE, "shapes": {INPUT: [1, 8], ...}})")
      ->required();
  app.add_option("-o,--output", output, "By default resolved_NAME.tosa, beside the graph")
      ->type_name(kOutput);
  app.add_option("--tosa_version", options.tosa_version, "In place of the file's own mark");
  const char* example = "request.json --output resolved.tosa";
  if (!parseArguments(app, arguments, example)) return 0;

  const ShapeRequest request = readShapeRequest(request_file);
  if (output.empty()) output = request.defaultOutput();
  expectOutputs(std::array{Path(output)});
  const std::vector<Diagnostic> failures = writeResolvedGraph(request, output, options);
  fmt::print(stderr, "{}", describe(failures));
  if (failures.empty()) fmt::print("wrote {}\n", printable(output));
  return static_cast<int>(statusOf(failures));
}

}  // namespace assay
