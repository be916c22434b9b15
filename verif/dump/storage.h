// From options and what a file says about itself to one exact way of reading it.
#pragma once

#include <string>

#include "dump/encoding.h"
#include "dump/layout.h"
#include "dump/piece.h"

namespace assay {

struct Storage {
  Encoding encoding;
  WordFormat word;
  Layout layout;
  /// The byte of the source at which the layout starts.
  int64_t begin = 0;

  bool operator==(const Storage&) const = default;
  ByteRange range() const { return {begin, begin + encoding.bytesFor(layout.leastSize())}; }
};

/// As the options alone describe it, in text with words of that radix, or with 0 in plain bytes.
Storage storageOf(const DumpOptions& options, DType type, const Shape& shape, int radix);

struct Fit {
  Storage storage;
  /// Why the source cannot be read so; empty if it can.
  std::string misfit;
};

/// Tries the piece's options on its source. The size settles what they leave open: whether int4
/// and int48 are packed, and whether an array holds elements or the bytes of a memory.
Fit fitOf(const Piece& piece, DType type);
/// The piece's storage. Refuses a source that does not fit.
Storage requireFit(const Piece& piece, DType type);

}  // namespace assay
