// The folder of `suite --reproducer`. Each failed case has a folder in it under the case's name, in
// which `diff` writes the origins. Shards may share it. Without the flag, nothing here has any
// effect.
#pragma once

#include <span>
#include <string>

#include "suite/case_result.h"
#include "suite/request.h"

namespace assay {

/// Where the reproducers of one case go.
struct ReproducerFolder {
  /// Empty for nowhere.
  Path path;
  /// For OutputFiles. It holds the case's name, so that what `diff` or another suite wrote further
  /// down in the same tree is never taken for a stale result.
  std::string writer;
};

ReproducerFolder reproducersOf(const SuiteRequest& request, const std::string& name);

/// Makes the folder. Throws a CannotRun if it cannot be written, or if the reproducers of one of
/// the named cases would lie among the cases or the dumps.
void prepareReproducers(const SuiteRequest& request, std::span<const std::string> names);

/// For a failure with no origin to cut out, such as a crash: writes the whole case into `folder`,
/// with what is known of the failure. `staged` is the copy of `original` that a backend would get.
/// Returns the folder of the new test.
Path writeCaseCopy(const ReproducerFolder& folder, const Path& original, const Path& staged,
                   CaseStatus status, const CaseResult& result);

/// Whether a result from the journal has failures whose reproducers are not in the folder.
bool lacksReproducers(const SuiteRequest& request, const std::string& name,
                      const CaseResult& result);

/// Removes what earlier runs wrote for cases that no longer fail, or that are not among the suite's
/// `names`. Cases that have no result here are left to their own shard.
void removeStaleReproducers(const SuiteRequest& request, std::span<const std::string> names,
                            std::span<const CaseResult> results);

}  // namespace assay
