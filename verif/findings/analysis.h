// From runs of a device to findings.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "compare/cutter.h"
#include "diff/diff.h"
#include "findings/findings.h"
#include "findings/layer_names.h"
#include "findings/waivers.h"

namespace assay {

struct AnalysisOptions {
  /// Its on_origin is called before the origin is looked into.
  DiffOptions diff;
  std::vector<Waiver> waivers;
  LayerNames layers;
  bool find_causes = true;
  /// A folder in which each origin gets a test of its own.
  Path reproducers;
};

/// Joins any number of runs of one test.
class Analysis {
 public:
  /// Both arguments must outlive this.
  Analysis(SubgraphTraverser& model, const AnalysisOptions& options)
      : model_(model), options_(options) {}

  /// Returns the run's own result. Once a test is not VALID, there is no use in adding more.
  DiffResult add(std::span<const Tensor> inputs, const DeviceRun& run, DumpFinding source);
  /// Makes a tensor of the entry block an origin, although no values show it. Failures with
  /// one cause at one kind of operator are one bug. `test` becomes its reproducer.
  void addFailure(const std::string& key, TensorId id, OriginFinding failure, const CutTest& test);
  /// The reproducers appear now, if the test is VALID.
  Findings finish();

 private:
  /// An origin, and what tells whether another run has the same.
  struct Seen {
    OriginFinding finding;
    size_t expected_hash = 0;
    size_t device_hash = 0;
    /// Equal for origins of one bug; empty if the cause is unknown.
    std::string bug;
    std::string bug_description;
  };

  void noteOrigin(const Origin& origin);
  Path nextReproducer(const std::string& key) const;
  void merge(const std::vector<TensorFinding>& tensors);
  void listOrigins();

  SubgraphTraverser& model_;
  const AnalysisOptions& options_;
  OutputFiles files_;
  Findings findings_;
  /// These are by the tensors' keys.
  std::unordered_map<std::string, int> positions_;
  std::unordered_map<std::string, int> times_observed_;
  std::unordered_map<std::string, Seen> seen_;
};

/// Whether a run showed more than right inputs and constants, without which a match means nothing.
bool judgesAnyResult(const std::vector<TensorFinding>& tensors);

/// A float that ends a span, and has as much noise as signal, is all but certainly wrong. If its
/// bound is too wide to prove that, the device is not blamed, but neither does it pass: unless
/// there is an origin, this throws a CannotRun.
void refuseIfFarOff(const Findings& findings);

}  // namespace assay
