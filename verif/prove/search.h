// The search for an input that breaks a REQUIRE. It only proposes inputs: the model judges them.
#pragma once

#include <functional>
#include <map>
#include <random>
#include <vector>

#include "prove/input_space.h"
#include "prove/proof.h"
#include "prove/range_analysis.h"
#include "runtime/model.h"

namespace assay {

/// A check that the ranges did not prove.
struct Target {
  NodePlace place;
  RequireFinding finding;
  /// Whether an input has been found for it since.
  std::function<bool()> is_settled;
};

/// Runs the model on proposed inputs, from the variables' first values.
class Trials : Observer {
 public:
  /// Told of every run, with what the model reported.
  using Listener = std::function<void(const Witness&, const std::vector<Diagnostic>&)>;

  Trials(Model model, std::vector<InputDomain> domains, uint64_t seed, Listener listener);
  Trials(const Trials&) = delete;
  Trials& operator=(const Trials&) = delete;

  const Model& model() const { return model_; }
  const SubgraphTraverser& graph() const { return model_.traverser(); }
  const std::vector<InputDomain>& domains() const { return domains_; }
  bool hasVariables() const { return !first_variables_.empty(); }
  int64_t count() const { return count_; }

  void run(const std::vector<Tensor>& inputs);
  /// The same, but from the variables that the last run left. Returns whether it changed them.
  bool runAgain(const std::vector<Tensor>& inputs);

  /// Keeps the values of these tensors, and of no others, from each later run.
  void watch(const std::vector<TensorPlace>& tensors);
  /// The last value that the last run gave it. Empty if there is none, or it is not watched.
  Tensor valueOf(TensorPlace tensor) const;

  /// A random number from 0 to below `limit`.
  int64_t below(WideInteger limit);
  /// A point of the domain: spread evenly, or evenly over the orders of magnitude.
  WideInteger randomPoint(const InputDomain& domain);

 private:
  using Key = std::pair<const LinkedBlock*, TensorId>;
  Key keyOf(TensorPlace tensor) const;
  bool wants(const LinkedBlock& block, TensorId tensor) const override;
  void observe(const Place& place, TensorId tensor, Tensor& value) override;

  Model model_;
  std::vector<InputDomain> domains_;
  Listener listener_;
  VariableStore::State first_variables_;
  int64_t earlier_runs_ = 0;
  int64_t count_ = 0;
  std::map<Key, Tensor> watched_;
  std::mt19937_64 random_;
};

// Three ways to propose inputs. Each works twice as hard in each round, from round 0 on, and may be
// ended at any time by an exception from the model's checkpoint.

/// Blind ones: extremes, zeros, every value of a narrow type in turn, and random mixtures.
void sweepInputs(Trials& trials, int round, const std::function<bool()>& is_done);
/// Climbs towards a goal of the target, along its gradient through the earlier layers and then one
/// element at a time. For a sum, the first step is the corner that its weights point to.
void climbTowards(Trials& trials, const Target& target, const GraphAnalysis& analysis, int round);
/// Narrows the inputs' ranges, element by element and half by half, always to a part for which the
/// analysis leaves the target open. That finds the one value in billions that fails.
void bisectTowards(Trials& trials, const Target& target, AnalysisSettings settings, int round);

}  // namespace assay
