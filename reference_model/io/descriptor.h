// desc.json: the files of one test.
#pragma once

#include <string>
#include <vector>

#include "io/file.h"

namespace assay {

/// Tensor names and their files, paired by position.
struct TensorFiles {
  std::vector<std::string> names;
  std::vector<std::string> files;
};

struct TestDescriptor {
  /// The desc.json that this came from, for messages; empty if there is none.
  Path source;
  /// The folder in which the graph, the inputs and the variable files are looked for.
  Path folder;

  std::string tosa_file;
  TensorFiles inputs;
  TensorFiles outputs;
  TensorFiles variables;
  bool terminate_early = false;
  bool bounds_file_required = false;

  Path graphPath() const { return folder / tosa_file; }
};

/// Unknown keys are ignored, and a missing list is empty.
TestDescriptor parseDescriptor(ByteSpan bytes);
TestDescriptor readDescriptor(const Path& path);
std::string formatDescriptor(const TestDescriptor& descriptor);

}  // namespace assay
