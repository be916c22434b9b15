#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "core/elements.h"

namespace assay {

/// Calls visit(first, a's values, b's values) for successive runs of two tensors of one size, until
/// it returns false. The values are converted to T a run at a time, so that no copy is made.
template <class T, class Visit>
void forEachChunk(const Tensor& a, const Tensor& b, Visit visit) {
  constexpr int64_t kLength = 1024;
  std::array<T, kLength> a_values;
  std::array<T, kLength> b_values;
  for (int64_t first = 0; first < a.size(); first += kLength) {
    const auto length = static_cast<size_t>(std::min(kLength, a.size() - first));
    const std::span<T> a_chunk(a_values.data(), length);
    const std::span<T> b_chunk(b_values.data(), length);
    loadElements<T>(a, first, a_chunk);
    loadElements<T>(b, first, b_chunk);
    if (!visit(first, a_chunk, b_chunk)) return;
  }
}

}  // namespace assay
