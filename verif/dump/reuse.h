// Space in a memory image that several tensors have used in turn.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "dump/storage.h"

namespace assay {

/// The bytes that a device writes for a piece, in rising order. The gaps that explicit strides
/// leave are not among them: another tensor may live there.
std::vector<ByteRange> footprintOf(const Storage& storage);

/// One image, whose pieces are shown to it from the last written to the first.
class ImageHistory {
 public:
  struct Loss {
    std::vector<ByteRange> bytes;
    bool is_total = true;
    /// One of the tensors that overwrote it.
    std::string overwriter;
  };

  /// Claims what is still free of a footprint for the tensor `name`, and returns the rest.
  Loss claim(const std::vector<ByteRange>& footprint, const std::string& name);

 private:
  struct Claim {
    int64_t end = 0;
    size_t owner = 0;
  };

  /// By their first byte. They do not overlap.
  std::map<int64_t, Claim> claims_;
  std::vector<std::string> owners_;
};

}  // namespace assay
