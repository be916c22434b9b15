// Single elements as bits in a device's memory.
#pragma once

#include "dump/device_tensor.h"
#include "dump/source.h"

namespace assay {

struct Encoding {
  /// The type of the stored values: the tensor's own, or one of its kind that is no narrower.
  DType type = DType::Unknown;
  /// The room for each: 4, 6, or a multiple of 8. Fields of 6 bits run from the lowest bit up.
  int bits = 0;
  /// The most significant byte comes first; with 4 bits, a byte's high half does.
  bool high_first = false;
  /// If not 0, an integer's sign is the highest of this many bits.
  int signed_bits = 0;

  bool operator==(const Encoding&) const = default;
  int64_t bytesFor(int64_t count) const { return (count * bits + 7) / 8; }
};

/// The first `count` elements of a window, as a flat tensor of `type`. Its states may be there
/// although all are Known. It shares the window's bytes if they need no change.
DeviceTensor decodeElements(const ByteWindow& window, int64_t count, const Encoding& encoding,
                            DType type);
/// The reverse.
SharedBytes encodeElements(const Tensor& tensor, const Encoding& encoding);

}  // namespace assay
