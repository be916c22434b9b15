#pragma once

#include <cstddef>
#include <cstdint>

#include "tosa_assay/cannot_run.h"

namespace assay {

/// For any tensor of a graph. It is far above the 32 of level NONE, so that such a rank gets its
/// verdict.
inline constexpr size_t kMaxDimensions = 1024;

/// Keeps the memory and time that go into loading a graph in proportion to its file.
class Allowance {
 public:
  explicit Allowance(size_t file_size, int64_t spare = int64_t{16} << 20)
      : left_(64 * static_cast<int64_t>(file_size) + spare) {}

  void charge(size_t bytes) {
    if (bytes > static_cast<size_t>(left_))
      throw CannotRun("the graph unfolds to more than 64 times the file's size");
    left_ -= static_cast<int64_t>(bytes);
  }

 private:
  int64_t left_;
};

}  // namespace assay
