// What `tosa_assay suite` is asked.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "bounds/tolerance.h"
#include "compare/program_backend.h"
#include "dump/dump_options.h"
#include "suite/case_folder.h"

namespace assay {

/// The device is the backend if there is one, else the dumps if there are any, and else our model.
struct SuiteRequest {
  Path root;
  /// As ProgramBackend takes it.
  std::string backend;
  /// Holds a dump for each case, under the case's name.
  Path dumps;
  DumpOptions dump_options;

  /// What a case's own flags start from. Cases outside its profiles and extensions are skipped.
  Options model;
  /// As parseTolerance reads them.
  std::vector<std::string> limits;
  /// What the device is known to compute in place of the specification.
  Path errata;
  /// The failures that are accepted. They bear on no result in the journal.
  Path waivers;
  /// Reports or journals of an earlier run, with which this one is compared.
  std::vector<Path> baselines;
  /// Gets a folder for each case that fails, under the case's name.
  Path reproducers;
  bool find_causes = true;
  bool only_dumped = false;
  bool trust_flags = false;
  /// The device must give the very exit code of each status, and its messages the case's mentions.
  bool is_strict = false;
  /// Empty if there is none.
  Path generator_library;
  /// For each run of the device; 0 stands for none.
  double timeout = ProgramBackend::kDefaultTimeout;
  int jobs = 1;

  /// Patterns of which a case's name must match one, if there are any.
  std::vector<std::string> filters;
  /// Of the cases in their order, every `shards`-th is run, starting at position `shard`.
  int shard = 0;
  int shards = 1;

  /// It stays when the run has ended. Without one, a journal in the user's cache is kept until
  /// then.
  Path journal;
  bool restart = false;
  /// Take over the journal's results of a backend too, although it may have changed unseen.
  bool resume = false;
  /// The arguments that bear on a case's result. A journal's results hold only for the same ones.
  std::vector<std::string> judging_arguments;
  FlagParser parse_flags;
  /// A program that runs the cases elsewhere, with its arguments. It does what serveCases does.
  std::vector<std::string> delegate;

  bool passesFilters(const std::string& name) const {
    const auto fits = [&](const std::string& pattern) { return matchesPattern(pattern, name); };
    return filters.empty() || std::ranges::any_of(filters, fits);
  }
};

/// A case that is to be run.
struct PendingCase {
  /// Its path from the root.
  std::string name;
  /// A hash of the name and of the device's fingerprint.
  std::string id;
};

}  // namespace assay
