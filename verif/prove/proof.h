// What `prove` finds, as plain data.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ops/range_context.h"
#include "tosa_assay/diagnostic.h"

namespace assay {

/// The numbers are the exit codes.
enum class ProofVerdict : uint8_t { Proved = 0, Refuted = 1, Error = 2, Inconclusive = 4 };
enum class Answer : uint8_t { Holds, Fails, Open };

/// A node, in the terms of a Diagnostic.
struct NodeLabel {
  std::string block;
  /// -1 for the block itself.
  int node = -1;
  std::string op;
  /// Its first result.
  std::string tensor;
  std::string location;
};

/// One REQUIRE of one node.
struct ProofCheck {
  NodeLabel place;
  std::string rule;
  Answer answer = Answer::Open;
  /// The checked quantity and its limit, where it comes closest to failing. Both are empty if the
  /// rule is about no one quantity.
  Range reached;
  Range allowed;
  /// The model's message if it fails, and what would settle it if it is open.
  std::string detail;
  /// If it fails, a position in Proof::witnesses.
  std::optional<size_t> witness;
};

/// A node that has operands, and the range of its first result.
struct ProofLayer {
  NodeLabel place;
  DType type;
  Range range;
  std::optional<AccumulatorRange> accumulator;
};

struct ProofInput {
  std::string name;
  DType type;
  Shape shape;
  Range range;
  /// It becomes the indices of a GATHER or the like.
  bool is_index = false;
  /// For such an input, the widest range that was found for which those operators are proved.
  std::optional<Range> safe_range;
};

/// Inputs on which the model fails a check.
struct Witness {
  /// In the order of the graph's inputs.
  std::vector<Tensor> inputs;
  /// If the failure takes several runs: how many come before it, and what they leave behind.
  int64_t earlier_runs = 0;
  std::map<std::string, Tensor> variables;
  /// VALID only if all that fails is the width of an accumulator that was asked about.
  GraphStatus status = GraphStatus::Valid;
  /// The run was given up after the failure, as a loop went on and on.
  bool is_cut_short = false;
};

struct Proof {
  ProofVerdict verdict = ProofVerdict::Inconclusive;
  /// Those of validation. If there are any, they give the verdict and nothing else is analysed.
  std::vector<Diagnostic> diagnostics;
  std::vector<ProofInput> inputs;
  /// Whether every check holds once each index input keeps to its safe range.
  bool is_proved_in_safe_ranges = false;
  /// Both in the order of evaluation, block by block.
  std::vector<ProofCheck> checks;
  std::vector<ProofLayer> layers;
  /// The first is one with the worst status.
  std::vector<Witness> witnesses;
  /// The WHILE_LOOPs that were not shown to end. No REQUIRE asks that they do.
  std::vector<NodeLabel> unbounded_loops;
  /// The width that was asked about, or 0.
  int accumulator_bits = 0;
  /// How often the search ran the model.
  int64_t trials = 0;
};

/// The bits against which an accumulator's headroom is measured.
inline int widthFor(const Proof& proof, const AccumulatorRange& accumulator) {
  const int declared = bitWidth(accumulator.type);
  return proof.accumulator_bits == 0 ? declared : std::min(proof.accumulator_bits, declared);
}

}  // namespace assay
