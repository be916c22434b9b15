// Copies of cases: for a backend, which must not see what is expected of it, and for cases that a
// run would write to, or whose inputs are yet to be made.
#pragma once

#include "suite/case_folder.h"

namespace assay {

/// $TOSA_ASSAY_PYTHON, or else python3.
std::string pythonProgram();

/// Arm's generator library, if that Python has the package tosa-tools. Empty if not.
Path findGeneratorLibrary();

/// Copies what a run of the case reads into the empty folder `scratch`, and returns the case with
/// the descriptor of that copy. Inputs that have no file are made from meta.data_gen.
CaseFolder stageCase(CaseFolder test, const Path& scratch, const Path& generator_library);

/// For a case whose descriptor may be unreadable: copies all but expected/, and returns the copy.
Path stageBrokenCase(const Path& folder, const Path& scratch);

/// `folder / file`. Throws a CannotRun if that lies outside `limit`.
Path placeInside(const Path& limit, const Path& folder, const Path& file);

}  // namespace assay
