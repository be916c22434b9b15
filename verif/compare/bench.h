// Running cuts of one test on a backend, and judging what comes back.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "compare/observation.h"
#include "diff/diff.h"

namespace assay {

struct BenchOptions {
  /// The model's options and the user's limits. Its on_progress counts the runs of each batch.
  DiffOptions diff;
  /// nGraph's rule for floats, under the user's limits.
  bool uses_bit_rule = false;
  /// Glow's rule, likewise.
  std::optional<double> threshold;
  /// Stands in for our model, which still decides whether a test is VALID.
  const Backend* reference = nullptr;
  /// How many runs of a backend may go on at once.
  int jobs = 1;
};

class Bench {
 public:
  /// The inputs must make the graph VALID. All arguments must outlive this.
  Bench(const Graph& graph, Model& model, std::span<const Tensor> inputs, const Backend& backend,
        const BenchOptions& options);

  const Cutter& cutter() const { return cutter_; }
  const BenchOptions& options() const { return options_; }
  /// The reference's value of every input and result.
  const std::shared_ptr<const TensorValues>& reference() const { return reference_; }
  int64_t runs() const { return runs_; }

  enum class OnFailure : uint8_t { GoOn, Stop };

  /// Runs the backend once for each cut. By default their inputs are the reference's values. After
  /// a stop, the observations of the cuts that were not run are empty.
  std::vector<Observation> run(std::span<const Cut> cuts,
                               const std::shared_ptr<const TensorValues>& feed = {},
                               OnFailure on_failure = OnFailure::GoOn);
  Observation run(const Cut& cut) { return std::move(run({&cut, 1}).front()); }
  /// The results of several runs, as if one run of that cut had given them.
  Observation join(Cut cut, std::span<const Observation> parts) const;

  /// In the order of evaluation. The state is Origin or Undecidable.
  std::vector<TensorId> tensorsIn(TensorState state, const Observation& observation);
  std::vector<TensorId> originsOf(const Observation& observation) {
    return tensorsIn(TensorState::Origin, observation);
  }

 private:
  BackendResult runOn(const Backend& backend, const Cut& cut, const TensorValues& feed) const;
  Observation observe(const Cut& cut, const std::shared_ptr<const TensorValues>& feed) const;
  /// Adds the limits, and what another reference makes of the operands that the backend had.
  void complete(Observation& observation) const;

  Model& model_;
  std::span<const Tensor> inputs_;
  const Backend& backend_;
  const BenchOptions& options_;
  Cutter cutter_;
  std::shared_ptr<const TensorValues> reference_;
  int64_t runs_ = 0;
};

}  // namespace assay
