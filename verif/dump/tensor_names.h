// From the names in a dump to the graph's tensors.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "dump/dump.h"
#include "graph/linked_block.h"

namespace assay {

struct NamedTensor : DumpedTensor {
  /// Compared as sequences, these give the order in which a run of the graph writes its tensors.
  std::vector<int64_t> time;
  /// The keys of tensors whose names come to this one's, as "a/b" does to "a_b". The match is sure
  /// only if the dump has them as well.
  std::vector<std::string> rivals;
  /// A dump holds a block-scaled tensor as two: its values under its own key, and its scales under
  /// that key with kScaleSuffix.
  bool is_scales = false;
  /// Whether only the name of a layer in the graph's locations gave it.
  bool is_by_location = false;
};

enum class NameStyle : uint8_t {
  /// A path without its extension: a key, or a name with its odd characters replaced.
  File,
  /// The same, but a name that the graph has is taken as it stands.
  Exact,
  /// A C identifier.
  Identifier,
};

class TensorNames {
 public:
  explicit TensorNames(const Graph& graph, FileAliases aliases = {});

  /// Nothing if the name stands for no tensor. One that could stand for several is refused.
  std::optional<NamedTensor> match(const std::string& name, NameStyle style) const;
  /// The same, but only by the file name that the model's own dump gives a tensor.
  std::optional<NamedTensor> matchOwnName(const std::string& name) const;
  /// The tensor of the entry block that the graph calls so, letter for letter.
  std::optional<NamedTensor> matchGraphName(const std::string& name) const;
  /// The result that the descriptor gives this file name.
  std::optional<NamedTensor> matchAlias(const std::string& name) const;
  /// The result of the layer that has this name in the graph's locations.
  std::optional<NamedTensor> matchLocation(const std::string& name) const;

  NamedTensor entryTensor(TensorId id) const { return tensorIn({}, id); }

  /// A name for writing, which match() in that style takes for this very tensor whatever else the
  /// dump holds. `key` is what DumpNames gives.
  std::string nameToWrite(const std::string& key, NameStyle style) const;
  /// For a block-scaled tensor, that of its values or of its scales.
  TensorDecl declarationOf(const NamedTensor& tensor) const;
  bool isBlockScaled(const DumpedTensor& tensor) const;

 private:
  using Index = std::unordered_map<std::string, std::vector<TensorId>>;

  /// The folder that a COND_IF or WHILE_LOOP gives one of its blocks.
  struct Folder {
    int block = 0;
    int64_t time = 0;
    /// 0 for "then" and "cond", 1 for "else" and "body".
    int role = 0;
    bool has_iterations = false;
  };

  struct Scope {
    LinkedBlock linked;
    std::vector<std::string> stems;
    std::vector<int64_t> node_times;
    Index by_stem;
    Index by_sanitized_name;
    Index by_lower_case;
    std::map<std::string, Folder, std::less<>> folders;
  };

  void addFolders(const Graph& graph);
  void addIdentifiers();
  void addLocations();
  std::optional<NamedTensor> matchWhole(const std::string& name, NameStyle style) const;
  std::optional<NamedTensor> matchScales(const std::string& name, NameStyle style) const;
  bool enter(NamedTensor& place, std::string_view folder) const;
  std::optional<NamedTensor> pick(const NamedTensor& place, const Index& index,
                                  const std::string& name) const;
  NamedTensor tensorIn(NamedTensor place, TensorId id) const;
  std::optional<NamedTensor> matchStem(const NamedTensor& place, const std::string& stem) const;
  std::optional<NamedTensor> matchNested(std::string_view path) const;
  std::optional<NamedTensor> matchPosition(std::string_view name) const;
  std::optional<NamedTensor> matchIdentifier(std::string_view name) const;

  std::vector<Scope> scopes_;
  FileAliases aliases_;
  /// These are for the entry block.
  Index by_identifier_;
  std::vector<std::string> identifiers_;
  Index by_location_;
  bool has_scales_ = false;
};

}  // namespace assay
