#pragma once

#include "cli/command_line.h"

namespace assay {

/// The whole of tosa_reference_model, and of `tosa_assay run`. Returns the exit code of a verdict.
int runModelCommand(const std::string& program, const Arguments& arguments);

}  // namespace assay
