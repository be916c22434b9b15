#include "dump/matching.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/text.h"
#include "dump/dump_files.h"
#include "dump/dump_map.h"
#include "dump/storage.h"

namespace assay {
namespace {

class Matcher {
 public:
  Matcher(const Path& path, const TensorNames& names, const DumpOptions& options,
          const std::vector<Member>* arrays)
      : names_(names),
        map_(readDumpMap(options, names)),
        map_path_(options.map),
        files_(path, arrays) {}

  Matches run() {
    for (MappedTensor& mapped : map_.tensors) openNamedFiles(mapped);
    for (const Path& file : files_.files()) matchFile(file);
    for (const Found& found : contested_) resolve(found);
    for (MappedTensor& mapped : map_.tensors) add(mapped);
    if (!map_.is_in_order) {
      std::ranges::stable_sort(
          matches_.tensors, {},
          [](const MatchedTensor& matched) -> auto& { return matched.tensor.time; });
    }
    for (const auto& [key, files] : by_name_) {
      const Found& found = files.front();
      const Shape shape = names_.declarationOf(found.tensor).shape;
      MappedTensor whole{found.tensor, shape, {{wholePiece(shape, map_.options)}}};
      if (listed_.contains(key)) continue;
      for (const Found& file : files) requireRivalsFound(file);
      add(whole);
    }
    return std::move(matches_);
  }

 private:
  struct Found {
    NamedTensor tensor;
    DumpItem item;
    /// The tensor to which the descriptor gives the file, if that is another.
    std::optional<NamedTensor> alias;
  };

  void openNamedFiles(MappedTensor& mapped) {
    bool needs_name = false;
    for (auto& [piece, file, member] : mapped.pieces) {
      const bool is_placed = piece.offset || !member.empty() || mapped.pieces.size() > 1;
      if (file.empty() && is_placed && files_.isSingleFile()) file = files_.files().front();
      needs_name = needs_name || file.empty();
      if (file.empty()) continue;
      piece.source = files_.open(file, member, piece.options.format);
      used_.insert(piece.source->name());
      if (member.empty()) used_.insert(files_.pathOf(file));
    }
    listed_[mapped.tensor.key] = needs_name;
  }

  void matchFile(const Path& file) {
    const Path path = files_.pathOf(file);
    std::error_code not_there;
    if (used_.contains(path) ||
        (!map_path_.empty() && std::filesystem::equivalent(path, map_path_, not_there))) {
      return;
    }
    for (const DumpItem& item : files_.itemsIn(file, map_.options.format)) {
      const std::string name = path.native() + (item.member.empty() ? "" : ":" + item.member);
      if (used_.contains(name) || used_.contains(name + ".npy")) continue;
      withFileName(name, [&] { matchItem(item); });
    }
  }

  void matchItem(const DumpItem& item) {
    for (const auto& [name, style] : item.names) {
      const std::optional<NamedTensor> alias = names_.matchAlias(name);
      const std::optional<NamedTensor> tensor =
          alias ? names_.matchOwnName(name) : names_.match(name, style);
      if (alias && tensor && alias->key != tensor->key) {
        contested_.push_back({*tensor, item, alias});
        return;
      }
      if (alias || tensor) return take({alias ? *alias : *tensor, item});
    }
    for (const auto& [name, style] : item.names) {
      // A converter may have changed a layer's type or layout, so such a name alone is not enough.
      const std::optional<NamedTensor> tensor = names_.matchLocation(name);
      if (tensor && fits(item, *tensor)) return take({*tensor, item});
    }
    matches_.unmatched_files.push_back(item.label);
  }

  bool fits(const DumpItem& item, const NamedTensor& tensor) {
    const TensorDecl declared = names_.declarationOf(tensor);
    Piece piece = wholePiece(declared.shape, map_.options);
    piece.source = files_.open(item.file, item.member, piece.options.format);
    return fitOf(piece, declared.type).misfit.empty();
  }

  /// The file is the descriptor's result unless another file holds that, as in a dump of every
  /// tensor under its own name.
  void resolve(Found found) {
    const std::string& key = found.alias->key;
    const bool has_own_file = std::ranges::any_of(
        contested_, [&](const Found& other) { return other.tensor.key == key; });
    const auto taken = by_name_.find(key);
    const bool has_other_file = taken != by_name_.end() && !taken->second.front().alias;
    if (!has_own_file && !has_other_file) found.tensor = *found.alias;
    take(std::move(found));
  }

  void take(Found found) {
    const auto listed = listed_.find(found.tensor.key);
    if (listed != listed_.end() && !listed->second) {
      matches_.unmatched_files.push_back(found.item.label);
    } else {
      by_name_[found.tensor.key].push_back(std::move(found));
    }
  }

  void requireRivalsFound(const Found& found) const {
    const NamedTensor& tensor = found.tensor;
    for (const std::string& rival : tensor.rivals) {
      if (by_name_.contains(rival) || listed_.contains(rival)) continue;
      refuseFile(files_.pathOf(found.item.label),
                 fmt::format("the name is ambiguous, since another tensor's comes to the same. "
                             "Rename it {} for tensor {} or {} for the other, or give a --map",
                             quote(fmt::format("{}~{}", tensor.key, tensor.tensor)),
                             quote(names_.declarationOf(tensor).name), quote(rival)));
    }
  }

  /// A piece that has no file yet gets the one that bears the tensor's name.
  void add(const MappedTensor& mapped) {
    const TensorDecl declared = names_.declarationOf(mapped.tensor);
    const auto stored_in = [&](const DumpItem& item) {
      StoredTensor stored{declared.type, declared.shape, mapped.view};
      for (const MappedPiece& part : mapped.pieces) {
        Piece& piece = stored.pieces.emplace_back(part.piece);
        if (!piece.source) piece.source = files_.open(item.file, item.member, piece.options.format);
      }
      return stored;
    };
    const auto found = by_name_.find(mapped.tensor.key);
    if (found == by_name_.end()) {
      if (listed_.at(mapped.tensor.key)) {
        refuseFile(map_path_, fmt::format(R"(tensor {} has no "file", and none bears its name)",
                                          quote(declared.name)));
      }
      matches_.tensors.push_back({mapped.tensor, stored_in({})});
      return;
    }
    MatchedTensor matched{mapped.tensor, stored_in(found->second.front().item)};
    for (const Found& copy : std::span(found->second).subspan(1)) {
      matched.copies.push_back(stored_in(copy.item));
    }
    matches_.tensors.push_back(std::move(matched));
  }

  const TensorNames& names_;
  DumpMap map_;
  Path map_path_;
  DumpFiles files_;
  /// The names of the sources that the map has taken.
  std::set<std::string> used_;
  /// The keys in the map, and whether each is still to be found by name.
  std::map<std::string, bool> listed_;
  std::map<std::string, std::vector<Found>> by_name_;
  /// Files that bear one tensor's name, but which the descriptor gives to another.
  std::vector<Found> contested_;
  Matches matches_;
};

}  // namespace

Matches matchDump(const Path& path, const TensorNames& names, const DumpOptions& options,
                  const std::vector<Member>* arrays) {
  Matches matches = Matcher(path, names, options, arrays).run();
  if (!matches.tensors.empty()) return matches;
  if (matches.unmatched_files.empty()) refuseFile(path, "the dump is empty");
  refuseFile(path,
             fmt::format("the dump matches no tensor of the graph: it holds {}. Name each file "
                         "after its tensor, give --format if the extension tells none, or "
                         "give a --map",
                         quoteList(matches.unmatched_files)));
}

}  // namespace assay
