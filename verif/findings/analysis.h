// From runs of a device to findings.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "cause/explain.h"
#include "diff/diff.h"
#include "findings/errata_collector.h"
#include "findings/findings.h"
#include "findings/layer_names.h"
#include "findings/request.h"
#include "findings/waivers.h"

namespace assay {

class ErrataEvaluator;

struct AnalysisOptions {
  DiffOptions diff;
  std::vector<Waiver> waivers;
  LayerNames layers;
  bool find_causes = true;
  bool only_dumped = false;
  /// A folder in which each origin gets a test of its own.
  Path reproducers;
  std::string reproducer_writer = AnalysisRequest().reproducer_writer;
  /// What the device is held to in place of the specification.
  Errata errata;
  /// If set, the errata are from this file, and must fit the graph.
  Path errata_file;
  /// The file to which the causes are written as errata.
  Path save_errata;
};

/// Joins any number of runs of one test.
class Analysis {
 public:
  /// Both arguments must outlive this.
  Analysis(Model& model, const AnalysisOptions& options);

  /// Adds a run of the whole graph, which must stand alone: what it leaves unjudged stays so,
  /// whatever other runs show. Returns the run's own result. Once a test is not VALID, there is no
  /// use in adding more.
  DiffResult add(std::span<const Tensor> inputs, const DeviceRun& run, DumpFinding source);

  // `compare` judges many runs for each set of inputs, and then adds what they show.

  /// Those with which the device is to be judged: they hold the errata.
  DiffOptions diffOptions() const;
  /// Finds the cause and the details. Gives null if the tensor is known as an origin already.
  OriginFinding* addOrigin(const Origin& origin);
  /// The same for a tensor of the entry block at which the device gave no values. It is marked in
  /// `tensors`. Failures with one cause at one kind of operator are one bug.
  /// The graph and the inputs become its reproducer.
  OriginFinding* addFailure(std::vector<TensorFinding>& tensors, TensorId id, OriginFinding failure,
                            const Graph& graph, std::span<const Tensor> inputs);
  /// Adds the states for one set of inputs, after its origins. They too must stand alone.
  void addJudged(DiffResult result);
  /// For further files in an origin's reproducer.
  OutputFiles& reproducerFiles() { return files_; }

  /// The reproducers and the saved errata appear now, if the test is VALID.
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

  bool mustErrataFit() const;
  void noteRepeat(const Origin& origin);
  void addStates(DiffResult& result, int dump);
  Path nextReproducer(const std::string& name) const;
  void merge(const std::vector<TensorFinding>& tensors);
  void listOrigins();
  void noteUnjudged(const std::vector<TensorFinding>& tensors, int dump);

  Model& model_;
  const AnalysisOptions& options_;
  /// Null if there are no errata.
  std::shared_ptr<ErrataEvaluator> errata_;
  Explainer explainer_;
  ErrataCollector collector_;
  OutputFiles files_;
  Findings findings_;
  /// A variable has one key for all of its writes, so the first is by the node too.
  std::map<std::pair<TensorKey, int>, int> positions_;
  std::map<TensorKey, int> times_observed_;
  std::map<TensorKey, Seen> seen_;
  std::set<std::pair<Unjudged::Kind, std::string>> unjudged_;
};

}  // namespace assay
