// Where a dump holds a tensor.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "dump/dump_options.h"
#include "dump/source.h"

namespace assay {

/// A box of a tensor's elements that is stored in one place: all of it, a stripe or a tile.
struct Piece {
  std::shared_ptr<Source> source;
  DumpOptions options;
  /// The coordinates of the box's first element, and its shape.
  Shape start;
  Shape shape;
  /// Where the box starts in a memory image. Without an offset, it is the whole source.
  std::optional<int64_t> offset;
  /// The device's address of the source's first byte.
  int64_t base = 0;
  /// Bytes of the image that later pieces have overwritten, in rising order.
  std::vector<ByteRange> overwritten;
  /// What the source is opened from, relative to the dump's folder. A map may leave both open.
  Path file;
  std::string member;
};

struct StoredTensor {
  DType type = DType::Unknown;
  /// As the graph declares it.
  Shape shape;
  /// The shape in which the pieces lie: the declared one, unless a map gives another.
  Shape view;
  /// They do not overlap in the tensor.
  std::vector<Piece> pieces;
};

}  // namespace assay
