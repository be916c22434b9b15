// All that is known of a tensor's legal values: intervals that hold every one, and samples of the
// likely ones. docs/floats.md explains when each is found.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bounds/sampler.h"
#include "bounds/tolerance.h"

namespace assay {

/// What the intervals have been through since the last exact tensors, and so what they can tell.
struct IntervalHistory {
  /// The most long sums on one path.
  int sums = 0;
  bool has_rounding = false;
  /// They hold results that no legal device gives: a sum met another operator's errors.
  bool is_loose = false;
  /// They would hide faults that matter.
  bool is_wide = false;
  /// They were not worth finding. The envelope then has the model's value, and is unconstrained
  /// only for LegalResults::reason.
  bool is_dropped = false;
  /// Whether an unconstrained element is one that the specification itself leaves free.
  bool frees_by_rule = true;

  /// Whether a tensor within the intervals is thereby right.
  bool proves() const { return !is_loose && !is_wide && !is_dropped; }
};

struct LegalResults {
  Envelope envelope;
  IntervalHistory history;
  Samples samples;
  /// Why elements are unconstrained, unless the accuracy rules alone leave them so.
  std::string reason;
  /// It follows integers or booleans that only the trials showed to be the model's.
  bool rests_on_trials = false;
};

/// What the tensors after a result will need of it.
struct Demand {
  /// The fewest long sums between it and a tensor that is judged. Nothing if it leads to none.
  std::optional<int> sums_ahead;
  /// Samples even if its intervals prove: later errors will have to be added to its own.
  bool samples = false;
  /// See Samples::margin.
  bool margin = false;

  void include(const Demand& other);
};

/// The demand on a node's operands, given that on its results.
Demand demandOnOperands(const Node& node, DType input, DType output, const Demand& on_results);

struct LegalNode {
  DeclaredNode declared;
  /// The model's, for the operands' values.
  std::span<const Tensor> results;
  Demand demand;
  AlteredNode altered;
  /// See EnvelopeEvaluator::bound.
  Tensor chosen_scales;
};

class LegalEvaluator {
 public:
  /// `elements` is the size of all the graph's tensors together, which sets the number of trials.
  LegalEvaluator(const Options& options, Edition edition, int64_t elements);

  /// One for each result. Move in the operands that are not needed again.
  std::vector<LegalResults> evaluate(const LegalNode& node, std::vector<LegalResults> operands);
  /// Adds a user's limit to what a tensor that is not dumped may err by.
  void allow(const Tolerance& tolerance, LegalResults& legal);

  EnvelopeEvaluator& intervals() { return intervals_; }

 private:
  void sample(const LegalNode& node, std::vector<LegalResults> operands,
              std::span<LegalResults> results);

  EnvelopeEvaluator intervals_;
  Sampler sampler_;
};

/// The mean error that the intervals allow, as a share of the values' mean magnitude.
double relativeWidth(const Envelope& envelope);

}  // namespace assay
