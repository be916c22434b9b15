// What `diff` and `compare` are both asked.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "io/descriptor.h"
#include "tosa_assay/options.h"

namespace assay {

class TestCase;
struct AnalysisOptions;

struct AnalysisRequest {
  /// A desc.json, or what else locateTest takes.
  Path test;
  /// If set, it stands in for the descriptor of `test`.
  std::optional<TestDescriptor> descriptor;
  /// These take the place of the descriptor's inputs. Their paths start at the working folder.
  TensorFiles input_files;
  /// For a test in memory. `test` is then only its name, and its folder that of a debug.json.
  const Graph* graph = nullptr;
  std::optional<std::vector<Tensor>> inputs;

  Options model;
  bool variables_from_files = false;

  /// As parseTolerance reads them.
  std::vector<std::string> limits;
  Path waivers;
  /// What the device is known to compute, and where the causes that are found are written so.
  Path errata;
  Path save_errata;
  /// The errata serve many graphs, so they may name tensors that this one lacks.
  bool shares_errata = false;
  /// ExecuTorch's debug.json; by default the one beside the test, if there is one.
  Path debug_info;
  bool find_causes = true;
  /// The run was cut short on purpose, so outputs need not be observed.
  bool only_dumped = false;
  Path reproducers;
  /// Their writer, as OutputFiles takes it. Only what the same one left in the folder is removed.
  std::string reproducer_writer = "reproducer";

  std::function<void(int64_t done, int64_t total)> on_progress;
};

/// One that names a graph and nothing else.
TestDescriptor bareDescriptor(const Path& graph);
/// With the request's own descriptor, graph and inputs, as far as it has them.
TestCase testCaseOf(const AnalysisRequest& request);

/// Reads the files that the request names. Throws a CannotRun.
AnalysisOptions optionsFor(const AnalysisRequest& request, const TestDescriptor& descriptor);

}  // namespace assay
