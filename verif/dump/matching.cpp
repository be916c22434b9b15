#include "dump/matching.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/text.h"
#include "dump/storage.h"

namespace assay {
namespace {

class Matcher {
 public:
  Matcher(DumpFiles& files, const TensorNames& names, DumpMap map, Path map_path)
      : names_(names), map_(std::move(map)), map_path_(std::move(map_path)), files_(files) {}

  Matches run() {
    for (MappedTensor& mapped : map_.tensors) openNamedFiles(mapped);
    for (ForeignBytes& foreign : map_.foreign) {
      if (!openNamedFile(foreign.piece, true)) {
        refuseFile(map_path_,
                   fmt::format(R"(the foreign bytes {} have no "file")", quote(foreign.label)));
      }
    }
    matches_.foreign = std::move(map_.foreign);
    for (const Path& file : files_.files()) matchFile(file);
    for (const Found& found : contested_) resolve(found);
    for (auto& [key, files] : by_name_) dropProse(files);
    for (const MappedTensor& mapped : map_.tensors) add(mapped);
    for (const auto& [key, files] : by_name_) {
      const Found& found = files.front();
      const Shape shape = names_.declarationOf(found.tensor).shape;
      const MappedTensor whole{found.tensor, shape, {wholePiece(shape, map_.options)}};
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

  /// Returns false if the map leaves the file to be found by name.
  bool openNamedFile(Piece& piece, bool is_placed) {
    if (piece.file.empty() && is_placed && files_.isSingleFile())
      piece.file = files_.files().front();
    if (piece.file.empty()) return false;
    piece.source = files_.open(piece.file, piece.member, piece.options.format);
    used_.insert(piece.source->name());
    if (piece.member.empty()) used_.insert(files_.pathOf(piece.file));
    return true;
  }

  void openNamedFiles(MappedTensor& mapped) {
    bool& needs_name = listed_[mapped.tensor.key];
    for (Piece& piece : mapped.pieces) {
      const bool is_placed = piece.offset || !piece.member.empty() || mapped.pieces.size() > 1;
      needs_name = !openNamedFile(piece, is_placed) || needs_name;
    }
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
      withSourceName(name, [&] { matchItem(item); });
    }
  }

  /// A .txt or .csv may be a log or notes, which the device's program named after a tensor.
  bool isProse(const DumpItem& item) {
    if (formatOfFile(item.file, map_.options.format) != FileFormat::Decimal) return false;
    const auto source = files_.open(item.file, item.member, map_.options.format);
    const auto holds_words = [](const std::shared_ptr<Source>& text) {
      try {
        return text && text->outline().end_word > 0;
      } catch (const CannotRun&) {
        return false;
      }
    };
    return !holds_words(source) && !holds_words(source->inRadix(16));
  }

  void dropProse(std::vector<Found>& files) {
    for (size_t i = files.size(); i-- > 0 && files.size() > 1;) {
      if (!isProse(files[i].item)) continue;
      matches_.unmatched_files.push_back(files[i].item.label);
      files.erase(files.begin() + static_cast<ptrdiff_t>(i));
    }
  }

  void leaveUnmatched(const DumpItem& item) {
    matches_.unmatched_files.push_back(item.label);
    if (item.names.empty() || item.file.has_parent_path()) return;
    Piece piece{.options = map_.options, .file = item.file, .member = item.member};
    try {
      piece.source = files_.open(item.file, item.member, map_.options.format);
      piece.source->outline();
      matches_.unnamed.push_back({item.label, std::move(piece)});
    } catch (const CannotRun&) {
      // Among other files, one that is no tensor need not be readable.
      if (files_.isSingleFile() && item.member.empty()) throw;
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
    leaveUnmatched(item);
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
      for (const Piece& part : mapped.pieces) {
        Piece& piece = stored.pieces.emplace_back(part);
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
  DumpFiles& files_;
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

Matches matchDump(DumpFiles& files, const TensorNames& names, const DumpMap& map,
                  const Path& map_path) {
  return Matcher(files, names, map, map_path).run();
}

void requireMatch(const Path& path, const Matches& matches, std::string_view reason) {
  if (!matches.tensors.empty()) return;
  if (matches.unmatched_files.empty()) refuseFile(path, "the dump is empty");
  refuseFile(path,
             fmt::format("the dump matches no tensor of the graph: it holds {}{}. Name each file "
                         "after its tensor, give --format if the extension tells none, or "
                         "give a --map",
                         quoteList(matches.unmatched_files), reason));
}

}  // namespace assay
