// Running cuts of one test on a backend, and judging what comes back.
#pragma once

#include <memory>
#include <set>
#include <span>
#include <vector>

#include "compare/cut_run.h"
#include "diff/diff.h"
#include "runtime/model.h"

namespace assay {

struct RunnerOptions {
  /// nGraph's rule for floats, under the user's limits.
  bool uses_bit_rule = false;
  /// Glow's rule, likewise.
  std::optional<double> threshold;
  /// Stands in for our model, which still decides whether a test is VALID.
  const Backend* reference = nullptr;
  /// How many runs of a backend may go on at once.
  int jobs = 1;

  /// Those two rules, and then the user's limits.
  std::vector<Tolerance> limits(const DiffOptions& diff, bool is_isolated) const;
};

class BackendRunner {
 public:
  /// The inputs must make the graph VALID. All arguments must outlive this.
  BackendRunner(Model& model, std::span<const Tensor> inputs, const Backend& backend,
                const RunnerOptions& options, const DiffOptions& diff);

  const SubgraphExtractor& extractor() const { return extractor_; }
  const RunnerOptions& options() const { return options_; }
  /// The reference's value of every input and result.
  const std::shared_ptr<const TensorValues>& reference() const { return reference_; }
  int64_t runs() const { return runs_; }

  enum class OnFailure : uint8_t { GoOn, Stop };

  /// Runs the backend once for each cut. By default their inputs are the reference's values. After
  /// a stop, the entries of the cuts that were not run are empty.
  std::vector<CutRun> run(std::span<const Cut> cuts,
                          const std::shared_ptr<const TensorValues>& feed = {},
                          OnFailure on_failure = OnFailure::GoOn);
  CutRun run(const Cut& cut) { return std::move(run({&cut, 1}).front()); }
  /// The results of several runs, as if one run of that cut had given them.
  CutRun join(Cut cut, std::span<const CutRun> parts) const;

  /// The tensors that are wrong, given their operands in that run, in the order of evaluation.
  std::vector<TensorId> originsOf(const CutRun& cut_run);
  /// The state of every tensor in that run. Only the `blamed` can be origins, and each that is one
  /// is handed to `on_origin`.
  std::vector<TensorFinding> judge(const CutRun& cut_run, const std::set<TensorId>& blamed,
                                   std::function<void(const Origin&)> on_origin = {});

 private:
  BackendResult runOn(const Backend& backend, const Cut& cut, const TensorValues& feed) const;
  CutRun runCut(const Cut& cut, const std::shared_ptr<const TensorValues>& feed) const;
  /// Adds what another reference makes of the operands that the backend had.
  void addExpected(CutRun& cut_run) const;
  DiffOptions optionsFor(const CutRun& cut_run) const;

  Model& model_;
  std::span<const Tensor> inputs_;
  const Backend& backend_;
  const RunnerOptions& options_;
  const DiffOptions& diff_;
  SubgraphExtractor extractor_;
  std::shared_ptr<const TensorValues> reference_;
  int64_t runs_ = 0;
};

}  // namespace assay
