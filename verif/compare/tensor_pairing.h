// Finding the tensors of one graph in another that computes the same under other names.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "runtime/model.h"

namespace assay {

/// For tensors of the first graph's entry block, their counterparts in that of the second.
using TensorPairs = std::map<TensorId, TensorId>;

/// One evaluation of the second graph.
struct SecondRun {
  const LinkedBlock* block = nullptr;
  /// By tensor. One that got no value is empty.
  std::vector<Tensor> values;
};

/// Adds to the pairs of the outputs those of the other results. Two tensors are a pair if they hold
/// the same bits. So are two that differ, if the graphs agree again once the first goes on from the
/// second's value: the graphs part there, by a fault or by another rounding.
TensorPairs pairTensors(Model& first, std::span<const Tensor> inputs, const SecondRun& second,
                        const TensorPairs& outputs);

}  // namespace assay
