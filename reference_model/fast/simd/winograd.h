// The three transforms of Winograd's F(2x2, 3x3), in integers. See fast/winograd.cpp.
#pragma once

#include "fast/simd/vector.h"

namespace assay::fast {
namespace {

/// Transforms tiles of kSide x kSide vectors into 4 x 4, by applying `expand` along each axis.
template <int kSide, class Expand>
ASSAY_INLINE void transformTiles(const WinogradTiles& shared_tiles, Expand expand) {
  using V = Vector<uint16_t>;
  const WinogradTiles tiles = shared_tiles;
  for (int64_t at = 0; at < tiles.bytes; at += kBytes) {
    V across[kSide][4];
    ASSAY_UNROLL for (int y = 0; y < kSide; ++y) {
      V line[kSide];
      ASSAY_UNROLL for (int x = 0; x < kSide; ++x) {
        line[x] = load<V>(tiles.from + y * tiles.row_step + x * tiles.column_step + at);
      }
      expand(line, across[y]);
    }
    ASSAY_UNROLL for (int x = 0; x < 4; ++x) {
      V line[kSide];
      V down[4];
      ASSAY_UNROLL for (int y = 0; y < kSide; ++y) line[y] = across[y][x];
      expand(line, down);
      ASSAY_UNROLL for (int y = 0; y < 4; ++y)
          store(tiles.to + (4 * y + x) * tiles.to_step + at, down[y]);
    }
  }
}

void transformInputs(const WinogradTiles& tiles) {
  transformTiles<4>(tiles, [](const auto* d, auto* result) {
    result[0] = d[0] - d[2];
    result[1] = d[1] + d[2];
    result[2] = d[2] - d[1];
    result[3] = d[1] - d[3];
  });
}

/// Twice the usual matrix, which has halves in it.
void transformWeights(const WinogradTiles& tiles) {
  transformTiles<3>(tiles, [](const auto* g, auto* result) {
    result[0] = g[0] + g[0];
    result[1] = g[0] + g[2] + g[1];
    result[2] = g[0] + g[2] - g[1];
    result[3] = g[2] + g[2];
  });
}

void transformSums(const WinogradTiles& shared_tiles, bool is_lower_line, const std::byte* bias) {
  const WinogradTiles tiles = shared_tiles;
  const std::byte* top = tiles.from + (is_lower_line ? tiles.row_step : 0);
  for (int64_t at = 0; at < tiles.bytes; at += kBytes) {
    U32 line[4];
    ASSAY_UNROLL for (int x = 0; x < 4; ++x) {
      const auto sum = [&](int y) {
        return load<U32>(top + y * tiles.row_step + x * tiles.column_step + at);
      };
      line[x] = is_lower_line ? sum(0) - (sum(1) + sum(2)) : sum(0) + (sum(1) + sum(2));
    }
    const I32 offset = load<I32>(bias + at);
    store(tiles.to + at, add(I32(line[0] + line[1] + line[2]) >> 2, offset));
    store(tiles.to + tiles.to_step + at, add(I32(line[1] - line[2] - line[3]) >> 2, offset));
  }
}

}  // namespace
}  // namespace assay::fast
