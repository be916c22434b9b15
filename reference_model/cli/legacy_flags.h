#pragma once

#include "cli/command_line.h"

namespace assay {

/// Rewrites the flags of 2021 as today's: -Ckey=value becomes --key=value, -F reads such settings
/// from a file, -D is -d, and -c is --help.
Arguments modernizeFlags(const Arguments& arguments);

}  // namespace assay
