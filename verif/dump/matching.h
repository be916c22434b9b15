// Pairs the files of a dump with the tensors of a graph, by a map and by their names.
#pragma once

#include <string>
#include <vector>

#include "dump/dump_files.h"
#include "dump/dump_map.h"

namespace assay {

struct MatchedTensor {
  NamedTensor tensor;
  StoredTensor stored;
  /// Further files that bear one of the tensor's names.
  std::vector<StoredTensor> copies;
};

/// A file or member of a known format whose name stands for no tensor.
struct UnnamedItem {
  /// As in Matches::unmatched_files.
  std::string label;
  /// It has a source and options, but no shape.
  Piece piece;
};

struct Matches {
  std::vector<MatchedTensor> tensors;
  /// With their sources opened.
  std::vector<ForeignBytes> foreign;
  std::vector<std::string> unmatched_files;
  /// Those of the unmatched files that lie in the dump's top folder and can be read.
  std::vector<UnnamedItem> unnamed;
};

/// The map decides first, and names decide the rest. Refuses an ambiguous name.
Matches matchDump(DumpFiles& files, const TensorNames& names, const DumpMap& map,
                  const Path& map_path);
/// Refuses a dump in which nothing was matched. `reason` goes after the list of its files.
void requireMatch(const Path& path, const Matches& matches, std::string_view reason = {});

}  // namespace assay
