#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "tools/conversion.h"

namespace assay {

int convertCommand(const Arguments& arguments) {
  CLI::App app(
      "Writes a graph of any version as one of TOSA 1.0, or as MLIR. Exit code: 0, or 3 if that "
      "cannot express it or the command could not run.",
      "tosa_assay convert");
  std::string source;
  std::string output;
  std::string version;
  std::string function;
  app.add_option("graph", source, "A graph, a desc.json or its folder")->required();
  app.add_option("to,-o,--out,--output", output,
                 "A .tosa, .json or .mlir file for the graph, or a folder for the whole test")
      ->type_name(kOutput)
      ->required();
  app.add_option("--tosa_version", version,
                 "Read the graph as 0.22, 0.23, 0.80, 1.0 or 1.1, whatever the file says");
  app.add_option("--function", function,
                 "Which function of an MLIR file, or delegate of a .pte file: its name or number");
  const char* example = "model.tosa model.mlir";
  if (!parseArguments(app, arguments, example)) return 0;

  for (const std::string& note : convertFiles({source, output, version, function}))
    fmt::print(stderr, "note: {}\n", note);
  return 0;
}

}  // namespace assay
