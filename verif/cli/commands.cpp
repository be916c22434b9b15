#include "cli/commands.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <array>

#include "cli/model_command.h"
#include "core/text.h"
#include "io/file.h"

namespace assay {
namespace {

struct Command {
  std::string_view name;
  int (*run)(const Arguments&);
  std::string_view summary;
};

int runCommand(const Arguments& arguments) { return runModelCommand("tosa_assay run", arguments); }

constexpr auto kCommands = std::to_array<Command>({
    {"run", runCommand, "Evaluate a graph, as tosa_reference_model does"},
    {"inspect", inspectCommand, "Show what a graph holds and needs, and its static verdict"},
    {"diff", diffCommand, "Find every operator at which a device's dump goes wrong"},
    {"compare", compareCommand, "Find the faults of a backend that can be run again"},
    {"prove", proveCommand, "Prove a graph VALID for every input, or find one that fails"},
    {"check", checkCommand, "Judge a conformance test's result, as tosa_verify does"},
    {"infer-shapes", inferShapesCommand, "Fill in a graph's dynamic shapes, as infer_shapes does"},
    {"export", exportCommand, "Write golden tensors in a testbench's format and layout"},
    {"convert", convertCommand, "Write a graph as TOSA 1.0, binary or JSON, or as MLIR"},
    {"suite", suiteCommand, "Run a folder of cases on our model, on a backend or against dumps"},
    {"generate", generateCommand, "Write conformance tests, or measure what a suite covers"},
});

std::string usage() {
  std::string text = "Usage: tosa_assay COMMAND [ARGUMENTS]\n\n";
  for (const Command& command : kCommands)
    text += fmt::format("  {:<14}{}\n", command.name, command.summary);
  return text +
         "\ntosa_assay COMMAND --help lists a command's flags, with an example.\n"
         "tosa_assay --model-path prints where tosa_reference_model is.\n"
         "\nExample:\n  tosa_assay diff desc.json --dump dump";
}

/// pip keeps it off the PATH, where Arm's program has that name.
Path modelPath() {
  Path path =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("tosa_reference_model");
  if (!std::filesystem::exists(path)) refuseFile(path, "the program is not installed");
  return path;
}

/// A report that exists is from the last run, even if that run's command was misspelt.
void removeEarlierReports(const Arguments& arguments) try {
  CLI::App app;
  app.set_help_flag();
  for (const char* flag : {"--report", "--json", "--junit", "--html", "--overlay"})
    app.add_option(flag)->type_name(kReport);
  runWithFiles([&] { return parseArguments(app, arguments, "") ? 0 : 1; });
} catch (const CannotRun&) {
  // The command is the mistake to report.
}

}  // namespace

int runAssay(const Arguments& arguments) {
  if (arguments.empty()) throw CannotRun("no command was given\n" + usage());
  const std::string& word = arguments.front();
  for (const Command& command : kCommands) {
    if (command.name != word) continue;
    return runWithFiles([&] { return command.run({arguments.begin() + 1, arguments.end()}); });
  }
  if (word == "--version" || word == "-v") {
    fmt::print("tosa-assay {}\n", productVersion());
  } else if (word == "--model-path") {
    fmt::print("{}\n", modelPath().native());
  } else if (word == "--help" || word == "-h" || word == "help") {
    fmt::print("{}\n", usage());
  } else {
    removeEarlierReports(arguments);
    throw CannotRun(fmt::format("there is no command {}\n{}", quote(word), usage()));
  }
  return 0;
}

}  // namespace assay
