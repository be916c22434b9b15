// Files with names that say nothing, such as layer3.bin.
#include <algorithm>
#include <map>

#include "dump/transfer.h"
#include "locate/region.h"

namespace assay {
namespace {

/// A name that sorts "layer2" before "layer10".
std::string sortKeyOf(const UnnamedItem& file) {
  constexpr size_t kDigits = 20;
  constexpr std::string_view kDigitCharacters = "0123456789";
  std::string key = file.label;
  for (size_t at = key.find_first_of(kDigitCharacters); at != std::string::npos;) {
    const size_t length = std::min(key.find_first_not_of(kDigitCharacters, at), key.size()) - at;
    key.insert(at, kDigits - std::min(length, kDigits), '0');
    at = key.find_first_of(kDigitCharacters, at + std::max(length, kDigits));
  }
  return key;
}

Piece pieceIn(const UnnamedItem& file, const Shape& shape, const DumpOptions& options) {
  Piece piece = wholePiece(shape, options);
  // Otherwise every short file would fit every tensor.
  piece.options.partial = false;
  piece.source = file.piece.source;
  piece.file = file.piece.file;
  piece.member = file.piece.member;
  return piece;
}

class FileRegion : public CaptureRegion {
 public:
  explicit FileRegion(std::vector<UnnamedItem> files) : files_(std::move(files)) {
    std::ranges::stable_sort(files_, {}, sortKeyOf);
  }

  /// Reading every file for every tensor would take quadratic time, so excerpts choose a few.
  std::vector<CaptureSite> find(const Query& query) const override {
    constexpr size_t kLikeliest = 4;
    const Pattern excerpt(Pattern::excerptOf({query.pattern.expected()}).values);
    std::vector<std::pair<Similarity, int64_t>> ranked;
    for (const auto& [file, values] : excerptsFor(query))
      ranked.emplace_back(excerpt.compare(values), file);
    std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) {
      return std::pair(entry.first.agrees(), entry.first.bits);
    });
    std::vector<CaptureSite> sites;
    for (const auto& [similarity, file] : ranked) {
      const bool may_be_copy = similarity.agrees() && sites.size() < 4 * kLikeliest;
      if (sites.size() < kLikeliest || may_be_copy) sites.push_back(siteOf(file, query));
    }
    return sites;
  }

  std::vector<CaptureSite> guess(const Query& query, const std::vector<ByteRange>& free,
                                 const CaptureSite* operand) const override {
    constexpr size_t kMaxGuesses = 8;
    std::vector<int64_t> files;
    for (const auto& [file, values] : excerptsFor(query)) {
      const ByteRange own{file, file + 1};
      if (std::ranges::any_of(free, [&](ByteRange range) { return overlap(range, own); }))
        files.push_back(file);
    }
    const int64_t after = operand != nullptr ? operand->extent[0].end : 0;
    std::rotate(files.begin(), std::ranges::lower_bound(files, after), files.end());
    files.resize(std::min(files.size(), kMaxGuesses));
    std::vector<CaptureSite> sites;
    sites.reserve(files.size());
    for (const int64_t file : files) sites.push_back(siteOf(file, query));
    return sites;
  }

  int64_t size() const override { return std::ssize(files_); }
  Placement describe(const CaptureSite& site) const override {
    return {.file = files_[site.extent[0].begin].label};
  }

 private:
  using Excerpts = std::vector<std::pair<int64_t, DeviceTensor>>;

  CaptureSite siteOf(int64_t file, const Query& query) const {
    return {this,
            pieceIn(files_[file], query.pattern.expected().shape(), query.options),
            {{file, file + 1}},
            true};
  }

  /// Those of the files that fit the tensor, by rising number.
  const Excerpts& excerptsFor(const Query& query) const {
    const Tensor& tensor = query.pattern.expected();
    const auto [entry, is_new] =
        excerpts_.try_emplace({tensor.type(), tensor.shape(), query.options.layout});
    for (int64_t file = 0; is_new && file < size(); ++file) {
      if (!fitsFile(files_[file], tensor.type(), tensor.shape(), query.options)) continue;
      try {
        entry->second.emplace_back(
            file, Pattern::excerptOf(readTensor(storedAt(siteOf(file, query), tensor.type()))));
      } catch (const CannotRun&) {
        // Nothing says that this file is a tensor, so it need not be whole.
      }
    }
    return entry->second;
  }

  std::vector<UnnamedItem> files_;
  mutable std::map<std::tuple<DType, Shape, std::string>, Excerpts> excerpts_;
};

}  // namespace

bool fitsFile(const UnnamedItem& file, DType type, const Shape& shape, const DumpOptions& options) {
  try {
    return fitOf(pieceIn(file, shape, options), type).misfit.empty();
  } catch (const CannotRun&) {
    // Explicit strides suit some shapes only.
    return false;
  }
}

std::unique_ptr<CaptureRegion> regionOfFiles(std::vector<UnnamedItem> files) {
  return std::make_unique<FileRegion>(std::move(files));
}

}  // namespace assay
