#include "dump/matching.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/text.h"
#include "dump/dump_files.h"
#include "dump/dump_map.h"

namespace assay {
namespace {

class Matcher {
 public:
  Matcher(const Path& path, const TensorNames& names, const DumpOptions& options,
          const std::vector<Member>* arrays, FileAliases aliases)
      : names_(names),
        aliases_(std::move(aliases)),
        map_(readDumpMap(options, names)),
        map_path_(options.map),
        files_(path, arrays) {}

  Matches run() {
    for (MappedTensor& mapped : map_.tensors) openNamedFiles(mapped);
    for (const Path& file : files_.files()) matchFile(file);
    for (MappedTensor& mapped : map_.tensors) add(mapped);
    if (!map_.is_in_order) {
      std::ranges::stable_sort(
          matches_.tensors, {},
          [](const MatchedTensor& matched) -> auto& { return matched.tensor.time; });
    }
    for (const auto& [key, found] : by_name_) {
      const Shape shape = names_.declarationOf(found.tensor).shape;
      MappedTensor whole{found.tensor, shape, {{wholePiece(shape, map_.options)}}};
      if (listed_.contains(key)) continue;
      requireRivalsFound(found);
      add(whole);
    }
    return std::move(matches_);
  }

 private:
  struct Found {
    NamedTensor tensor;
    DumpItem item;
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
    std::optional<NamedTensor> tensor;
    for (const auto& [name, style] : item.names) {
      if (tensor) break;
      const auto alias = aliases_.find(name);
      tensor = alias == aliases_.end() ? names_.match(name, style)
                                       : names_.match(alias->second, NameStyle::Exact);
    }
    const auto listed = tensor ? listed_.find(tensor->key) : listed_.end();
    if (!tensor || (listed != listed_.end() && !listed->second)) {
      matches_.unmatched_files.push_back(item.label);
      return;
    }
    const auto [earlier, is_new] = by_name_.emplace(tensor->key, Found{*tensor, item});
    if (is_new) return;
    throw CannotRun(fmt::format(
        "the match is ambiguous: {} stands for tensor {} too. Remove one or give a --map",
        quote(earlier->second.item.label), quote(names_.declarationOf(*tensor).name)));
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
  void add(MappedTensor& mapped) {
    const TensorDecl declared = names_.declarationOf(mapped.tensor);
    StoredTensor stored{declared.type, declared.shape, mapped.view};
    for (MappedPiece& part : mapped.pieces) {
      Piece& piece = stored.pieces.emplace_back(std::move(part.piece));
      if (piece.source) continue;
      const auto found = by_name_.find(mapped.tensor.key);
      if (found == by_name_.end()) {
        refuseFile(map_path_, fmt::format(R"(tensor {} has no "file", and none bears its name)",
                                          quote(declared.name)));
      }
      const DumpItem& item = found->second.item;
      piece.source = files_.open(item.file, item.member, piece.options.format);
    }
    matches_.tensors.push_back({mapped.tensor, std::move(stored)});
  }

  const TensorNames& names_;
  FileAliases aliases_;
  DumpMap map_;
  Path map_path_;
  DumpFiles files_;
  /// The names of the sources that the map has taken.
  std::set<std::string> used_;
  /// The keys in the map, and whether each is still to be found by name.
  std::map<std::string, bool> listed_;
  std::map<std::string, Found> by_name_;
  Matches matches_;
};

}  // namespace

Matches matchDump(const Path& path, const TensorNames& names, const DumpOptions& options,
                  const std::vector<Member>* arrays, const FileAliases& aliases) {
  Matches matches = Matcher(path, names, options, arrays, {}).run();
  if (matches.tensors.empty() && !aliases.empty())
    matches = Matcher(path, names, options, arrays, aliases).run();
  if (!matches.tensors.empty()) return matches;
  if (matches.unmatched_files.empty()) refuseFile(path, "the dump is empty");
  refuseFile(path,
             fmt::format("the dump matches no tensor of the graph: it holds {}. Name each file "
                         "after its tensor, give --format if the extension tells none, or "
                         "give a --map",
                         quoteList(matches.unmatched_files)));
}

}  // namespace assay
