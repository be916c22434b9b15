#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bounds/basis.h"
#include "bounds/metrics.h"
#include "diff/tensor_key.h"

namespace assay {

enum class TensorState : uint8_t {
  Clean,        ///< Agrees with the reference.
  Origin,       ///< Wrong, given the device's inputs: a fault starts here.
  Inherited,    ///< Right, given the device's inputs, which were already wrong.
  Undecidable,  ///< Not shown to be wrong, but the device's inputs or a wide bound leave it open.
  Unobserved,   ///< Not in the dump.
};

inline constexpr std::array kTensorStates{TensorState::Clean, TensorState::Origin,
                                          TensorState::Inherited, TensorState::Undecidable,
                                          TensorState::Unobserved};

constexpr std::string_view nameOf(TensorState state) {
  constexpr std::array kNames{"clean", "origin", "inherited", "undecidable", "unobserved"};
  return kNames[static_cast<size_t>(state)];
}

/// Where several states must become one, the heaviest is shown: the one that says most.
constexpr int weightOf(TensorState state) {
  constexpr std::array kWeights{2, 4, 3, 1, 0};
  return kWeights[static_cast<size_t>(state)];
}

/// One tensor in one run of its block. A constant is listed only if it was dumped, and an
/// undumped tensor of a loop only for the first turn and for turns of which something was dumped.
struct TensorFinding {
  /// The graph's name; in a nested block, the path of its dump file, such as "sum.body.3/acc".
  std::string name;
  TensorKey key;
  DType type = DType::Unknown;
  Shape shape;
  std::string block;
  /// The producer's position among the block's operators in the file; -1 for an input.
  int node = -1;
  /// Such as "CONV2D", or "INPUT".
  std::string op;
  /// The user's own name for the layer, if the graph or debug.json gives one.
  std::string layer;
  /// The tensors that it is made from, as earlier positions in Findings::tensors.
  std::vector<int> inputs;
  /// Whether it is an output of the graph.
  bool is_output = false;
  /// Whether the device's operators were handed its value, so that no fault passes through it.
  bool is_fed = false;

  TensorState state = TensorState::Unobserved;
  /// Why it is undecidable or unobserved, where there is more to say.
  std::string note;
  /// What the state of a dumped tensor rests on.
  Grounds grounds;
  /// The share of its elements that the dump holds, from 0 to 1.
  double coverage = 0;
  /// Against the reference's run of the whole graph.
  std::optional<Metrics> accumulated;
  /// Against what the device's own inputs give.
  std::optional<Metrics> local;
  /// Its position in Findings::origins, or -1.
  int origin = -1;

  bool hasPassed() const { return state == TensorState::Clean || state == TensorState::Inherited; }
  /// Whether an operator computes it, as opposed to an input or a constant.
  bool isResult() const { return node >= 0 && op != "CONST" && op != "CONST_SHAPE"; }
};

}  // namespace assay
