// Running cases in other processes, so that no crash or hang reaches the one that keeps the
// results.
#pragma once

#include <functional>
#include <span>

#include "suite/case_result.h"
#include "suite/request.h"

namespace assay {

/// Takes each result as it comes.
using ResultSink = std::function<void(CaseResult)>;

/// Calls `run` for each case in one of `jobs` forks of this process, which must have no other
/// thread. A fork that dies, or is still on a case after `timeout` seconds, costs that case and is
/// replaced. If we are killed, the forks end and remove their temporary files.
void runInWorkers(std::span<const PendingCase> cases, int jobs, double timeout,
                  const std::function<CaseResult(const PendingCase&)>& run, const ResultSink& sink);

/// Starts a program whose standard input lists the cases, and takes a result from each line of its
/// standard output. It need not give one for every case. Throws a CannotRun if it fails.
void runInDelegate(const std::vector<std::string>& words, std::span<const PendingCase> cases,
                   const ResultSink& sink);

/// Makes this process end with the one that started it, as with a cluster's worker that is killed.
void endWithParent();

/// The cases of such a list: each is its id, a space, its name and a NUL.
std::vector<PendingCase> parseCaseList(const std::string& text);

}  // namespace assay
