#include "compare/input_shrinking.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/elements.h"
#include "core/shape.h"
#include "core/text.h"
#include "ops/op_context.h"

namespace assay {
namespace {

constexpr size_t kShownElements = 6;

/// The elements of a block-scaled tensor share their scales, and so cannot be cleared one by one.
std::vector<int64_t> clearableElements(const Tensor& tensor) {
  std::vector<int64_t> indices;
  for (int64_t i = 0; i < tensor.size() && !isBlockScaled(tensor.type()); ++i) {
    if (bitsAt(tensor, i) != 0) indices.push_back(i);
  }
  return indices;
}

}  // namespace

std::vector<Tensor> shrinkInputs(std::vector<Tensor> inputs, const InputsTest& shows_fault,
                                 int max_trials) {
  // Each round cuts what is left of every input into `parts` runs.
  for (size_t parts = 1; max_trials > 0;) {
    bool has_shrunk = false;
    bool can_split = false;
    for (Tensor& input : inputs) {
      const std::vector<int64_t> left = clearableElements(input);
      const size_t length = (left.size() + parts - 1) / parts;
      can_split = can_split || length > 1;
      for (size_t first = 0; first < left.size() && max_trials-- > 0; first += length) {
        const Tensor before = std::exchange(input, input.clone());
        for (size_t k = first; k < std::min(first + length, left.size()); ++k)
          setBits(input, left[k], 0);
        const bool still_shows = shows_fault(inputs);
        if (!still_shows) input = before;
        has_shrunk = has_shrunk || still_shows;
      }
    }
    if (!has_shrunk && !can_split) break;
    if (!has_shrunk || parts == 1) parts *= 2;
  }
  return inputs;
}

std::string describeShrunk(const Tensor& input) {
  if (isBlockScaled(input.type())) return "unchanged";
  const std::vector<int64_t> left = clearableElements(input);
  if (left.empty()) return "all 0";
  if (left.size() > kShownElements)
    return fmt::format("0 but for {} of its {} elements", left.size(), input.size());
  std::vector<std::string> elements;
  elements.reserve(left.size());
  for (const int64_t i : left) {
    elements.push_back(fmt::format("{} = {}", formatShape(coordinatesOf(i, input.shape())),
                                   formatElement(input, i)));
  }
  return (std::ssize(left) < input.size() ? "0 but for " : "") + join(elements);
}

}  // namespace assay
