// A device's dump, matched to the tensors of a graph.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dump/device_tensor.h"
#include "dump/dump_options.h"
#include "graph/graph.h"

namespace assay {

class TensorNames;
struct Matches;
struct Member;
struct StoredTensor;
struct TestDescriptor;

/// From the name of a file, without its extension, to that of the tensor or variable that it holds.
using FileAliases = std::map<std::string, std::string>;

/// A device that stands in for the model writes its results under the descriptor's file names.
FileAliases fileAliasesOf(const TestDescriptor& descriptor);

/// A tensor, in one run of its block, that a dump holds.
struct DumpedTensor {
  /// What DumpNames::pathOf gives: "conv_1" in the entry block, "sum.body.3/acc" in a nested one.
  std::string key;
  /// Positions in Graph::blocks and in that block's tensors.
  int block = 0;
  int tensor = 0;
};

/// A tensor that a memory image no longer holds.
struct ReusedTensor {
  std::string key;
  /// The name of a later tensor, or the label of foreign bytes, that took its space.
  std::string reused_by;
};

/// Opening reads names and headers only. A tensor's data is read by each load() and not kept, so
/// memory follows what the caller holds. Every failure is a CannotRun that names the file. All
/// functions may be called from several threads.
class Dump {
 public:
  /// Matches by a map and by names alone; locate/open_dump.h does all the rest too.
  /// `path` is a folder, an archive, one tensor's file, or a memory image with a map. A dump that
  /// matches no tensor is refused. The graph must outlive the Dump.
  /// With `arrays`, the dump is an archive of those, and `path` only its name.
  Dump(const Path& path, const Graph& graph, const DumpOptions& options = {},
       const std::vector<Member>* arrays = nullptr, const FileAliases& aliases = {});
  /// Of several files for one tensor, it refuses those that differ.
  Dump(const Path& path, const Graph& graph, const TensorNames& names, Matches matches);
  Dump(Dump&& other) noexcept;
  Dump& operator=(Dump&& other) noexcept;
  ~Dump();

  const Path& path() const;
  /// Sorted by key. Inputs and constants are included if they were dumped.
  const std::vector<DumpedTensor>& tensors() const;
  bool has(const std::string& key) const;
  /// Whether any run of the block has that tensor dumped. `block` is one of the graph's own.
  bool hasInAnyRun(const Block& block, int tensor) const;

  /// These need has(key). locate() takes row-major indices, and reads a text file once for all.
  DeviceTensor load(const std::string& key) const;
  std::vector<ElementSource> locate(const std::string& key,
                                    const std::vector<int64_t>& indices) const;

  /// Files and archive members that stand for no tensor, relative to the dump.
  const std::vector<std::string>& unmatchedFiles() const;
  /// Tensors that were overwritten in full: has() is false for them. One overwritten in part is
  /// loaded with NotDumped elements.
  const std::vector<ReusedTensor>& reusedTensors() const;

  /// Where the tensor lies. Of a block-scaled one, that is its values.
  const StoredTensor& storedAs(const std::string& key) const;
  /// The tensor under flags that otherReadingsOf() gave for this or any other tensor; nothing if
  /// its file does not fit them.
  std::optional<DeviceTensor> loadWith(const std::string& key, const std::string& flags) const;

 private:
  struct Contents;
  std::unique_ptr<Contents> contents_;
};

}  // namespace assay
