// Holding what a device gave for a VALID case to the case's expectations.
#pragma once

#include "suite/case_result.h"
#include "suite/device_results.h"
#include "suite/request.h"

namespace assay {

/// A result passes if it equals the expected one. Else the first of these that the case has
/// decides: expected/tolerance, meta.compliance, and the bound that `diff` would apply. Throws a
/// CannotRun if the case is broken.
CaseResult judgeOutputs(const SuiteRequest& request, const CaseFolder& test,
                        const DeviceFiles& files);

}  // namespace assay
