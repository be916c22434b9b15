#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tosa_assay/tensor.h"

namespace assay {

enum class ElementState : uint8_t {
  Known,
  /// The simulator wrote X or Z in at least one of its bits, or the device keeps it in a wider
  /// type, and there it has a value that the tensor's type lacks.
  Unknown,
  /// Outside the parts that were dumped, or in memory that a later tensor has reused.
  NotDumped,
};

/// A tensor as the device left it.
struct DeviceTensor {
  /// Of the graph's type and shape, row-major. An element that is not Known is 0.
  Tensor values;
  /// One for each element, or empty if all are Known.
  std::vector<ElementState> states;

  ElementState stateAt(int64_t index) const {
    return states.empty() ? ElementState::Known : states[index];
  }
};

/// Where the dump holds one element.
struct ElementSource {
  /// Such as "dump/conv.hex" or "dump.npz:conv.npy". Empty if the element was not dumped.
  std::string file;
  /// In a binary file or an archive's member, the offset of the element's first byte. In a text
  /// file, its address in the memory that the text lists. A map's base address is included.
  int64_t byte_address = 0;
  /// Counted from 1; 0 for a binary file.
  int64_t line = 0;
  /// In a log of bus writes, the time of the write that stored the element, such as "35 ns".
  std::string time;
  /// In such a log, whether the tensor's own writes left out a byte of the element. It then holds
  /// what was there before, and `time` is that of a write to the rest of its word, if any.
  bool is_unwritten = false;
};

}  // namespace assay
