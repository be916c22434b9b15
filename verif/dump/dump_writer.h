// The reverse of Dump: tensors into files that a testbench can load.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "dump/dump_map.h"
#include "dump/file_format.h"
#include "dump/storage.h"
#include "tools/tensor_dump.h"

namespace assay {

/// What it writes, a Dump with the same options reads back. Nothing appears before commit().
class DumpWriter {
 public:
  /// `path` is the folder for the files, or the archive. With `as_image` it is one memory image,
  /// whose map goes beside it with ".json" added. With options.map, only the tensors listed there
  /// are written, each where the map says. With options.checksum it is a log of checksums.
  DumpWriter(Path path, const Graph& graph, const DumpOptions& options, bool as_image = false,
             const FileAliases& aliases = {});

  const DumpMap& map() const { return map_; }
  /// `key` is what DumpNames gives. Where a map makes tensors share space, the last in its order
  /// wins.
  void add(const std::string& key, const Tensor& value);
  /// Returns how many tensors there were, and refuses to write none.
  int64_t commit();

 private:
  struct Archive {
    FileFormat format = FileFormat::Npz;
    std::vector<NamedArray> arrays;
  };
  struct Image {
    DumpOptions options;
    std::vector<std::byte> bytes;
  };

  /// `suffix` follows each of the tensor's names: the scales of a block-scaled one have one.
  void addTensor(const std::string& key, const std::string& suffix, const Tensor& value);
  void addPiece(const Piece& piece, const std::string& key, const std::string& suffix,
                const Tensor& value);
  void addToImage(const Path& file, const Piece& piece, const Tensor& value);
  Path fileOf(const Piece& place, const std::string& name) const;

  Path path_;
  TensorNames names_;
  DumpMap map_;
  bool as_image_ = false;
  std::map<std::string, size_t> mapped_;
  /// These wait for commit(), since a map may order them otherwise than the graph does.
  struct Waiting {
    const MappedTensor* mapped;
    std::string key;
    std::string suffix;
    Tensor value;
  };
  std::vector<Waiting> waiting_;
  std::string checksums_;
  /// Each file, or member of an archive, is written once.
  std::set<std::pair<Path, std::string>> written_;
  /// C files may be compiled together, so no two have the same identifier.
  std::set<std::string> identifiers_;
  std::map<Path, Archive> archives_;
  std::map<Path, Image> images_;
  std::vector<MapEntry> image_places_;
  int64_t count_ = 0;
  OutputFiles files_{kDumpWriter};
};

}  // namespace assay
