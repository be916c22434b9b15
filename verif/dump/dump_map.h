// The JSON file that says where each tensor lies. docs/dump-formats.md describes it.
#pragma once

#include <string>
#include <vector>

#include "dump/piece.h"
#include "dump/tensor_names.h"

namespace assay {

/// A piece whose source has not been opened.
struct MappedPiece {
  Piece piece;
  /// Relative to the dump's folder; empty if the map leaves it open.
  Path file;
  std::string member;
};

struct MappedTensor {
  NamedTensor tensor;
  Shape view;
  std::vector<MappedPiece> pieces;
};

struct DumpMap {
  /// For tensors that are not listed: the command line's options over those at the top of the map.
  DumpOptions options;
  /// Whether the device wrote the tensors in the order of the list, rather than the graph's.
  bool is_in_order = false;
  std::vector<MappedTensor> tensors;
};

/// Reads options.map. Without one, the map is empty.
DumpMap readDumpMap(const DumpOptions& options, const TensorNames& names);

struct ImagePlace {
  std::string name;
  int64_t offset = 0;
};

/// The map of an image whose tensors are all stored under the same options.
std::string formatDumpMap(const DumpOptions& options, const std::vector<ImagePlace>& places);

/// A piece that is all of a tensor of that shape.
Piece wholePiece(const Shape& shape, const DumpOptions& options);

}  // namespace assay
