#pragma once

#include <string>
#include <vector>

#include "io/descriptor.h"

namespace assay {

struct InputSet {
  /// Also the folder of its outputs.
  std::string name;
  TensorFiles inputs;
};

/// The name of the set that a subfolder or a .npy file stands for.
std::string nameOfInputSet(const Path& entry);

/// The sets in a folder, sorted by name. Each subfolder is one, with files named as the
/// descriptor's inputs. For a test with one input, so is each .npy file.
std::vector<InputSet> findInputSets(const Path& folder, const TestDescriptor& descriptor);

}  // namespace assay
