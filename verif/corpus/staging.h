// Cases that cannot be run where they lie: a run would write to them, or their inputs are yet to be
// made.
#pragma once

#include "corpus/case_folder.h"

namespace assay {

/// The entries of an environment variable such as PATH.
std::vector<Path> foldersIn(const char* variable);

/// The file that would be started by that name. Empty if there is none.
Path findProgram(const std::string& name);

/// Where the package tosa-tools has Arm's generator library. It is looked for beside this program,
/// under $PYTHONPATH, and in the Python installations of $VIRTUAL_ENV and $PATH. Empty if not
/// found.
Path findGeneratorLibrary();

bool needsStaging(const CaseFolder& test);

/// The case with a descriptor whose files all exist, and whose variable files may be overwritten.
/// If the case itself is not like that, it is copied into the empty folder `scratch`. Inputs that
/// have no file are made from meta.data_gen by the library.
CaseFolder stageCase(CaseFolder test, const Path& scratch, const Path& generator_library);

/// `folder / file`. Throws a CannotRun if that lies outside `limit`.
Path placeInside(const Path& limit, const Path& folder, const Path& file);

}  // namespace assay
