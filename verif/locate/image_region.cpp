// One memory, with tensors anywhere in it.
#include <algorithm>

#include "core/arithmetic.h"
#include "dump/reuse.h"
#include "locate/byte_search.h"
#include "locate/region.h"

namespace assay {
namespace {

/// Text may give any address, and its image is held in memory with all the gaps between.
constexpr int64_t kMaxTextImageBytes = int64_t{1} << 30;

class ImageRegion : public CaptureRegion {
 public:
  ImageRegion(UnnamedItem file, ByteRange range, WordFormat word)
      : file_(std::move(file)),
        first_(range.begin),
        content_(file_.piece.source->read(range, word).data) {}

  std::vector<CaptureSite> find(const Query& query) const override {
    const std::optional<StoredBytes> tensor = bytesOf(query);
    if (!tensor) return {};
    const std::vector<Hit> hits = findSeeds(content_.bytes, *tensor);
    std::vector<int64_t> starts;
    starts.reserve(hits.size());
    for (const Hit& hit : hits) starts.push_back(hit.position - hit.offset);
    std::vector<CaptureSite> sites;
    for (const Alignment& alignment : alignmentsOf(hits, starts))
      addSite(alignment.start, query, sites);
    return sites;
  }

  std::vector<CaptureSite> guess(const Query& query, const std::vector<ByteRange>& free,
                                 const CaptureSite* operand) const override {
    const std::optional<StoredBytes> tensor = bytesOf(query);
    if (!tensor) return {};
    // An allocator puts a tensor into a gap of its size, or just after its operand.
    std::vector<int64_t> starts;
    for (const ByteRange stretch : free) {
      const bool follows_operand =
          operand != nullptr && stretch.begin == operand->extent.back().end;
      for (const int64_t alignment : {1, 16, 64}) {
        const int64_t start = ceilDivide(stretch.begin, alignment) * alignment;
        const int64_t spare = stretch.end - start - tensor->size();
        if (spare >= 0 && (follows_operand || spare < alignment)) starts.push_back(start);
      }
    }
    constexpr size_t kMaxGaps = 6;
    starts.resize(std::min(starts.size(), kMaxGaps));
    std::ranges::copy(likeliestStarts(content_.bytes, free, *tensor), std::back_inserter(starts));
    std::vector<CaptureSite> sites;
    for (const int64_t start : starts) addSite(start, query, sites);
    return sites;
  }

  std::vector<CaptureSite> alignedNear(const CaptureSite& site) const override {
    std::vector<CaptureSite> sites;
    const int64_t offset = *site.piece.offset;
    for (const int64_t alignment : {16, 4}) {
      for (const int64_t shift : {-(offset % alignment), alignment - offset % alignment}) {
        const bool is_inside =
            site.extent.front().begin + shift >= 0 && site.extent.back().end + shift <= size();
        if (offset % alignment == 0 || !is_inside) continue;
        CaptureSite& moved = sites.emplace_back(site);
        moved.piece.offset = offset + shift;
        for (ByteRange& range : moved.extent) range = {range.begin + shift, range.end + shift};
      }
    }
    return sites;
  }

  std::optional<int64_t> findBlankBuffer(const Query& query,
                                         const std::vector<ByteRange>& free) const override {
    // Anything shorter may be the padding before an aligned buffer.
    constexpr int64_t kMinBytes = 64;
    constexpr int64_t kMaxSpare = 15;
    const std::optional<StoredBytes> tensor = bytesOf(query);
    if (!tensor || tensor->size() < kMinBytes) return std::nullopt;
    const ByteSpan bytes = content_.bytes;
    for (const ByteRange stretch : free) {
      for (int64_t begin = stretch.begin, end = begin; begin < stretch.end; begin = end) {
        while (end < stretch.end && bytes[end] == bytes[begin]) ++end;
        const int64_t spare = end - begin - tensor->size();
        if (spare >= 0 && spare <= kMaxSpare) return first_ + begin;
      }
    }
    return std::nullopt;
  }

  int64_t size() const override { return std::ssize(content_.bytes); }
  Placement describe(const CaptureSite& site) const override {
    return {.file = file_.label, .address = site.piece.offset};
  }

 private:
  Piece pieceAt(int64_t start, const Query& query) const {
    Piece piece = file_.piece;
    piece.options = query.options;
    piece.shape = query.pattern.expected().shape();
    piece.start = Shape(piece.shape.size());
    piece.offset = first_ + start;
    // Text may have gaps, which are then not compared.
    piece.options.partial = true;
    return piece;
  }

  /// Nothing if the tensor cannot be stored here.
  std::optional<StoredBytes> bytesOf(const Query& query) const {
    const Piece piece = pieceAt(0, query);
    try {
      const Storage storage = requireFit(piece, query.pattern.expected().type());
      if (storage.range().size() <= size())
        return StoredBytes(query.pattern.expected(), piece, storage);
    } catch (const CannotRun&) {
      // Explicit strides suit some shapes only.
    }
    return std::nullopt;
  }

  void addSite(int64_t start, const Query& query, std::vector<CaptureSite>& sites) const {
    CaptureSite site{this, pieceAt(start, query)};
    Storage storage = requireFit(site.piece, query.pattern.expected().type());
    storage.begin = start;
    const auto is_same = [&](const CaptureSite& other) {
      return other.piece.offset == site.piece.offset;
    };
    if (storage.range().end > size() || std::ranges::any_of(sites, is_same)) return;
    site.extent = footprintOf(storage);
    sites.push_back(std::move(site));
  }

  UnnamedItem file_;
  /// The offset in the file's memory at which the content starts.
  int64_t first_;
  SharedBytes content_;
};

}  // namespace

std::unique_ptr<CaptureRegion> regionOfImage(UnnamedItem file) {
  const Outline& outline = file.piece.source->outline();
  if (outline.array && (isFloat(outline.array->type) || outline.array->shape.size() > 1))
    return nullptr;
  try {
    Piece probe = file.piece;
    probe.offset = 0;
    probe.options.partial = true;
    const WordFormat word = requireFit(probe, DType::Int8).word;
    const ByteRange range{outline.first_word * word.bytes, outline.end_word * word.bytes};
    if (range.size() == 0 || (outline.text && range.size() > kMaxTextImageBytes)) return nullptr;
    return std::make_unique<ImageRegion>(std::move(file), range, word);
  } catch (const CannotRun&) {
    // Nothing says that this file is a memory, so it need not be readable as one.
    return nullptr;
  }
}

}  // namespace assay
