#pragma once

#include <string>
#include <vector>

#include "io/descriptor.h"

namespace assay {

struct InputSet {
  /// Also the folder of its outputs. Empty for the descriptor's own inputs.
  std::string name;
  /// The test's descriptor, with the inputs pointing at this set's files.
  TestDescriptor descriptor;
};

/// The sets in a folder, sorted by name. Each subfolder is one, with files named as the
/// descriptor's inputs. For a test with one input, so is each .npy file.
std::vector<InputSet> findInputSets(const Path& folder, const TestDescriptor& descriptor);

}  // namespace assay
