#pragma once

#include <optional>
#include <span>
#include <vector>

#include "fast/plan.h"
#include "ops/custom.h"
#include "ops/validate_node.h"

namespace assay {

/// What evaluation needs besides a graph: memory, threads and the library of CUSTOM operators.
struct Engine {
  Engine(const Options& chosen, Edition edition);

  /// The tensor with the storage that the current mode has for its type.
  Tensor inModeStorage(const Tensor& tensor, std::string_view name);

  /// Checks a node given the values of all its operands.
  NodeFacts checkWithValues(const Node& node, std::span<const Tensor* const> inputs,
                            std::span<const TensorDecl* const> outputs,
                            std::vector<Diagnostic>& diagnostics) const;

  /// Runs the plain kernel of a node that passed its checks.
  std::vector<Tensor> evaluatePlain(const Node& node, std::span<const Tensor* const> inputs,
                                    std::span<const TensorDecl* const> outputs,
                                    std::vector<Diagnostic>& diagnostics);

  Options options;
  std::optional<CustomLibrary> custom_library;
  KernelEnvironment environment;
  Overlay overlay;
};

}  // namespace assay
