#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "core/elements.h"

namespace assay {

inline constexpr int64_t kChunkLength = 1024;

/// Calls visit(first, values) for successive runs of a tensor, until it returns false. The values
/// are converted to T a run at a time, so that no copy is made.
template <class T, class Visit>
void forEachChunk(const Tensor& tensor, Visit visit) {
  std::array<T, kChunkLength> buffer;
  for (int64_t first = 0; first < tensor.size(); first += kChunkLength) {
    const std::span<T> chunk(buffer.data(), std::min(kChunkLength, tensor.size() - first));
    loadElements<T>(tensor, first, chunk);
    if (!visit(first, chunk)) return;
  }
}

/// The same for two tensors of one size: visit(first, a's values, b's values).
template <class T, class Visit>
void forEachChunk(const Tensor& a, const Tensor& b, Visit visit) {
  std::array<T, kChunkLength> buffer;
  forEachChunk<T>(a, [&](int64_t first, std::span<T> a_chunk) {
    const std::span<T> b_chunk(buffer.data(), a_chunk.size());
    loadElements<T>(b, first, b_chunk);
    return visit(first, a_chunk, b_chunk);
  });
}

}  // namespace assay
