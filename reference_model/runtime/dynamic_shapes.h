// A graph of 1.1, or one from MLIR, may leave ranks and dimensions open. Nothing evaluates such a
// graph: the shapes of the inputs first turn it into a static one.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/graph.h"

namespace assay {

/// For each input of a block, its shape if that is known.
using InputShapes = std::vector<std::optional<Shape>>;

bool hasDynamicShapes(const Graph& graph);

/// The graph with every shape filled in that follows from those of its inputs. What follows a node
/// in error stays dynamic, and validation finds the error. A block that control flow calls with
/// other shapes than the first time is copied. Throws a CannotRun if a shape does not fit its
/// input. A size of -1 is resolved too: see graph/open_sizes.h.
Graph resolveShapes(const Graph& graph, const InputShapes& inputs = {});
/// Resolves those sizes in a graph whose shapes are all static, as only MLIR allows.
Graph resolveStaticSizes(Graph graph);

/// The shapes of those tensors that have a value.
InputShapes shapesOf(std::span<const Tensor> inputs);

}  // namespace assay
