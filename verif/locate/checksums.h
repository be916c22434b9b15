// Telling the right and the wrong tensors apart by their checksums alone.
#pragma once

#include <string>
#include <vector>

#include "locate/located.h"
#include "locate/replay.h"

namespace assay {

/// A tensor that must be wrong, although all logged tensors that it is made from are right.
struct WrongChecksum {
  std::string key;
  /// Both checksums, and the line.
  std::string description;
};

struct ChecksumFindings {
  /// A tensor with the right checksum is given the reference's values. A wrong one is all X.
  Located located;
  std::vector<WrongChecksum> origins;
};

/// After a wrong tensor the device's values are not known, so a wrong checksum there shows nothing.
/// Neither does that of a tensor with several legal values, such as a float. Those are ambiguous.
ChecksumFindings checkChecksums(const Path& log, const DumpOptions& options,
                                const TensorNames& names, const Replay& replay);

}  // namespace assay
