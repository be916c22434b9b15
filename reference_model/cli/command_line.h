// What all commands of both programs share.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tosa_assay/options.h"

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's namespace
class App;
}

namespace assay {

/// The words after the program's or the subcommand's name.
using Arguments = std::vector<std::string>;

/// Returns false if the help was asked for and has been printed. A mistake is a CannotRun.
bool parseArguments(CLI::App& app, const Arguments& arguments);

/// The flags for the level, the target, the kernels, the threads and the limits.
void addModelFlags(CLI::App& app, Options& options);

/// Runs a command. Whatever it throws becomes a message on standard error and exit code 3.
int runGuarded(std::string_view program, const std::function<int()>& command);

}  // namespace assay
