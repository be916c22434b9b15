// Telling a dump that is read in the wrong way from a faulty device.
#pragma once

#include <string>
#include <vector>

#include "dump/dump.h"
#include "locate/replay.h"

namespace assay {

struct ReadingTrust {
  /// Judge the dump as it is read, even if other flags would fit its values better.
  bool trusts_flags = false;
  /// The user's own limits may allow for the rounding of decimal text.
  bool has_limits = false;
};

/// Refuses a file that does not fit its tensor, a dump of which other flags make at least half of
/// the wrong tensors right, and floats in text with too few digits to judge. It names flags only
/// after it has read the values with them. Returns sentences on readings that the values leave
/// open.
std::vector<std::string> checkReadings(const Dump& dump, const Replay& replay, ReadingTrust trust);

}  // namespace assay
