// One case on one device, by the specification's rule of compliance.
#pragma once

#include "suite/case_result.h"
#include "suite/request.h"

namespace assay {

/// The name of no folder. It stands for a small VALID case of our own, by which a backend can show
/// that it works.
inline constexpr std::string_view kProbeCase;

/// Whatever goes wrong is in the result, which has no name, id or time yet.
CaseResult runCase(const SuiteRequest& request, const std::string& name);

/// NAME/dump, NAME, or an archive such as NAME.npz in the folder of dumps. Empty if there is none.
Path dumpOf(const Path& dumps, const std::string& name);

}  // namespace assay
