// Looking for a tensor's bytes in a long run of others.
#pragma once

#include <cstdint>
#include <vector>

#include "dump/storage.h"

namespace assay {

/// A tensor as a right device would store it.
struct StoredBytes {
  /// `expected` has the shape of the view in which the piece lies.
  StoredBytes(const Tensor& expected, const Piece& piece, const Storage& storage);

  int64_t size() const { return std::ssize(mask); }

  SharedBytes data;
  /// 0xff for each byte that any right device has so. It is 0 for padding, and for the low bytes
  /// of floats, which depend on its rounding.
  std::vector<uint8_t> mask;
  /// A float's first byte lies at a multiple of this.
  int64_t alignment = 1;
};

/// The bytes from this position on are the tensor's from that offset on.
struct Hit {
  int64_t position = 0;
  int64_t offset = 0;
};

/// Looks for runs of eight bytes from all over the tensor, as sequence aligners do with their
/// seeds, so that any right part of it shows. The larger the tensor, the fewer places it looks at.
std::vector<Hit> findSeeds(ByteSpan bytes, const StoredBytes& tensor);

/// The hits that put the tensor's first byte at one place.
struct Alignment {
  int64_t start = 0;
  /// Rising.
  std::vector<int64_t> positions;
};

/// `starts` has the start of each hit. Gives those with the most hits first, and no stray ones.
std::vector<Alignment> alignmentsOf(const std::vector<Hit>& hits,
                                    const std::vector<int64_t>& starts);

/// For a tensor of which no run is right: the few starts within the stretches at which the bytes
/// are most like it. To bound the time, long stretches are tried at aligned starts only.
std::vector<int64_t> likeliestStarts(ByteSpan bytes, const std::vector<ByteRange>& stretches,
                                     const StoredBytes& tensor);

}  // namespace assay
