// Holding a device's tensor to an envelope.
#pragma once

#include <cstdint>
#include <vector>

#include "bounds/envelope.h"
#include "dump/device_tensor.h"

namespace assay {

/// Counts of elements.
struct Judgement {
  /// In the dump, X included.
  int64_t dumped = 0;
  /// Dumped, but the envelope allows anything there.
  int64_t undecided = 0;
  /// Outside the envelope, or X where a value is due.
  int64_t wrong = 0;
  /// The X among the wrong ones.
  int64_t unknown = 0;
};

/// Unlike the hull, this heeds the envelope's parts.
bool allowsAnything(const Envelope& expected, int64_t index);

/// An element that equals the envelope's value is always legal.
Judgement judge(const Envelope& expected, const DeviceTensor& device);
/// The row-major indices of the wrong elements, ascending, and no more than `limit` of them.
std::vector<int64_t> wrongElements(const Envelope& expected, const DeviceTensor& device,
                                   int64_t limit = INT64_MAX);

}  // namespace assay
