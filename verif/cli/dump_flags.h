#pragma once

#include "cli/command_line.h"
#include "dump/dump_options.h"

namespace assay {

/// The flags that say how tensors are stored, which `diff` and `export` share.
void addDumpFlags(CLI::App& app, DumpOptions& options);

}  // namespace assay
