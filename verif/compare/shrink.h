#pragma once

#include <functional>
#include <optional>

#include "compare/backend_runner.h"

namespace assay {

/// How a fault is looked for in a set of operators.
struct Probe {
  std::function<Cut(const Operators&)> cut;
  std::function<bool(const CutRun&)> shows_fault;
};

/// Leaves out ever shorter runs of operators for as long as the fault still shows. In the end no
/// single one can be left out. Gives nothing if `operators` do not show the fault to begin with.
std::optional<CutRun> shrink(BackendRunner& runner, const Operators& operators, const Probe& probe);

/// Leaves out operators from the end only, so those that touch variables keep their meaning.
CutRun shortestPrefix(BackendRunner& runner, CutRun failing, const Probe& probe);

}  // namespace assay
