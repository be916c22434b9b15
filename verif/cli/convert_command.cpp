#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "tools/conversion.h"

namespace assay {

int convertCommand(const Arguments& arguments) {
  CLI::App app(
      "Writes a graph of any version as one of TOSA 1.0. Exit code: 0, or 3 if 1.0 cannot express "
      "it or the command could not run.",
      "tosa_assay convert");
  std::string source;
  std::string output;
  std::string version;
  app.add_option("graph", source, "A graph, a desc.json or its folder")->required();
  app.add_option("to,-o,--out,--output", output,
                 "A .tosa or .json file for the graph, or a folder for the whole test")
      ->type_name(kOutput)
      ->required();
  app.add_option("--tosa_version", version,
                 "Read the graph as 0.22, 0.23, 0.80, 1.0 or 1.1, whatever the file says");
  if (!parseArguments(app, arguments)) return 0;

  for (const std::string& note : convertFiles({source, output, version}))
    fmt::print(stderr, "note: {}\n", note);
  return 0;
}

}  // namespace assay
