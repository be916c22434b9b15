// Pairs the files of a dump with the tensors of a graph.
#pragma once

#include <string>
#include <vector>

#include "dump/piece.h"
#include "dump/tensor_names.h"

namespace assay {

struct MatchedTensor {
  NamedTensor tensor;
  StoredTensor stored;
  /// Further files that bear one of the tensor's names.
  std::vector<StoredTensor> copies;
};

struct Matches {
  /// Those that lie in memory images come in the order in which the device wrote them.
  std::vector<MatchedTensor> tensors;
  std::vector<std::string> unmatched_files;
};

/// The map decides first, and names decide the rest. Refuses an ambiguous match, and no match.
Matches matchDump(const Path& path, const TensorNames& names, const DumpOptions& options,
                  const std::vector<Member>* arrays);

}  // namespace assay
