#pragma once

#include <optional>

#include "cli/command_line.h"
#include "tosa_assay/cannot_run.h"

namespace assay {

/// Rewrites the flags of 2021 as today's: -Ckey=value becomes --key=value, -F reads such settings
/// from a file, -D is -d, and -c is --help. It goes on after a `mistake`, so that the reports
/// that other flags name are still known.
Arguments modernizeFlags(const Arguments& arguments, std::optional<CannotRun>& mistake);

}  // namespace assay
