// The subcommands of tosa_assay. Each lives in <name>_command.cpp, and returns its exit code.
#pragma once

#include "cli/command_line.h"

namespace assay {

int inspectCommand(const Arguments& arguments);
int diffCommand(const Arguments& arguments);
int compareCommand(const Arguments& arguments);
int proveCommand(const Arguments& arguments);
int checkCommand(const Arguments& arguments);
int inferShapesCommand(const Arguments& arguments);
int exportCommand(const Arguments& arguments);
int convertCommand(const Arguments& arguments);
int suiteCommand(const Arguments& arguments);
int generateCommand(const Arguments& arguments);

/// The whole program, given the words after its name.
int runAssay(const Arguments& arguments);

}  // namespace assay
