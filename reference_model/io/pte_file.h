// The TOSA graphs inside an ExecuTorch program. Each TOSABackend delegate holds a .tosa file.
#pragma once

#include <string>

#include "io/file.h"

namespace assay {

bool isExecuTorchProgram(const SharedBytes& file);

/// The .tosa file of one delegate. `choice` is its number from 1, or the name of its method, and
/// may be empty if there is only one. Throws a CannotRun that lists them otherwise.
SharedBytes tosaDelegateOf(const SharedBytes& program, const std::string& choice);

}  // namespace assay
