// Sampled rounding: taking a node's operands to its results in fp64, and in each trial.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "bounds/envelope_evaluator.h"
#include "bounds/rounding_errors.h"
#include "bounds/samples.h"

namespace assay {

/// The legal results of a node that a device is known to compute in another way.
using AlteredNode = std::function<std::vector<Envelope>(std::span<const Envelope> operands)>;

struct SampledOperand {
  /// The model's.
  Tensor value;
  Samples samples;
};

struct SampledNode {
  DeclaredNode declared;
  /// The model's, for the operands' values.
  std::span<const Tensor> results;
  /// Whether a float result needs a margin.
  bool needs_margin = false;
  /// Empty if the device computes it as the specification says.
  AlteredNode altered;
};

class Sampler {
 public:
  /// The evaluator must outlive this.
  Sampler(EnvelopeEvaluator& evaluator, size_t trials) : evaluator_(evaluator), trials_(trials) {}

  /// One for each result. The operands' trials are freed one by one, unless they are shared.
  std::vector<Samples> evaluate(const SampledNode& node, std::vector<SampledOperand> operands);
  /// Lets each element err by a user's limit too. `allowed` is that limit around the model's value.
  void allow(const Envelope& allowed, Samples& samples);

 private:
  std::vector<Tensor> run(const SampledNode& node, std::span<const Tensor> inputs, Mode mode);
  std::vector<Tensor> runTrial(const SampledNode& node, std::span<const Tensor> inputs,
                               const Accuracy& accuracy);
  std::vector<Tensor> squaredTerms(const SampledNode& node, std::vector<Tensor> inputs,
                                   const Accuracy& accuracy);
  void allowForRuns(const SampledNode& node, std::vector<Tensor> inputs, Tensor& squares);
  void addErrors(const SampledNode& node, std::span<const Tensor> inputs, const Accuracy& accuracy,
                 std::span<Samples> results);
  void shareScales(const Tensor& scales, std::vector<Samples>& results);
  /// A copy from the evaluator's pool, in the storage that Samples have.
  Tensor copyOf(const Tensor& tensor, std::string_view name);
  /// The tensor itself, if it has that storage.
  Tensor widened(const Tensor& tensor, std::string_view name);
  /// Makes it safe to change the elements.
  void own(Tensor& tensor, std::string_view name);

  EnvelopeEvaluator& evaluator_;
  size_t trials_;
  RoundingErrors errors_;
};

}  // namespace assay
