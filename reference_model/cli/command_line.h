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

/// The type names of flags that say where results go, as in `add_option(...)->type_name(kReport)`.
/// An earlier report is removed before the work starts. An earlier output, which may be a folder,
/// is named if the command does not get to write it.
inline constexpr const char* kReport = "REPORT";
inline constexpr const char* kOutput = "OUTPUT";

/// Returns false if the help was asked for and has been printed. The help ends with `example`, the
/// arguments of a typical call. A mistake is a CannotRun. Earlier reports and outputs are dealt
/// with even then.
bool parseArguments(CLI::App& app, const Arguments& arguments, std::string_view example);

/// The flags for the level, the target, the kernels, the threads and the limits.
void addModelFlags(CLI::App& app, Options& options);

/// Runs a command with a CommandFiles of its own, and names the earlier outputs that it leaves.
int runWithFiles(const std::function<int()>& command);

/// For main(): prepares the process, and calls runGuarded().
int runProgram(std::string_view program, const std::function<int()>& command);

/// Runs a command. Whatever it throws becomes a message on standard error and exit code 3.
int runGuarded(std::string_view program, const std::function<int()>& command);

}  // namespace assay
