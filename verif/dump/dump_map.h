// The file that says where each tensor lies. docs/dump-formats.md describes it.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "dump/piece.h"
#include "dump/tensor_names.h"
#include "io/json.h"

namespace assay {

/// The sources of its pieces have not been opened.
struct MappedTensor {
  /// If the map's order is "listed", its time is its position there.
  NamedTensor tensor;
  Shape view;
  std::vector<Piece> pieces;
};

/// Bytes of an image that something other than a tensor of the graph wrote.
struct ForeignBytes {
  std::string label;
  /// Its shape is the number of bytes.
  Piece piece;
  /// As in NamedTensor.
  std::vector<int64_t> time;
};

struct DumpMap {
  /// For tensors that are not listed: the command line's options over those at the top of the map.
  DumpOptions options;
  std::vector<MappedTensor> tensors;
  std::vector<ForeignBytes> foreign;
  /// All of it as JSON; null without a map.
  std::shared_ptr<const Json> json;
};

/// Reads options.map. Without one, the map is empty. Vela's table needs the dump's files, to tell
/// which memory each is an image of.
DumpMap readDumpMap(const DumpOptions& options, const TensorNames& names,
                    std::span<const Path> files = {});

/// An entry to write. What is empty is left out.
struct MapEntry {
  std::string name;
  std::optional<int64_t> offset;
  Path file;
  std::string member;
  std::string comment;
};

/// The map with its options, and with further tensors that are stored under those.
std::string formatDumpMap(const DumpMap& map, const std::vector<MapEntry>& entries);

/// A piece that is all of a tensor of that shape.
Piece wholePiece(const Shape& shape, const DumpOptions& options);

}  // namespace assay
