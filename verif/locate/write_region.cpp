// The writes of a bus, among which each tensor has an address and a window of time.
#include <algorithm>

#include "core/arithmetic.h"
#include "locate/region.h"
#include "locate/write_window.h"

namespace assay {
namespace {

constexpr size_t kMaxWindowsAtAddress = 8;
constexpr size_t kMaxGuesses = 8;
/// A guess looks at no more writes than these after the tensor's operand.
constexpr int64_t kMaxRunsToGuessFrom = int64_t{1} << 18;
/// Strobes that leave out a block's spare lanes make holes of less than this.
constexpr int64_t kMaxHole = 32;
/// A device that has no strobes fills up a tensor's last word.
constexpr int64_t kWordBytes = 16;

/// Writes that went on from one another, with no tensor placed on them yet.
struct Stream {
  ByteRange addresses;
  int64_t first_position = 0;
};

class WriteRegion : public CaptureRegion {
 public:
  explicit WriteRegion(std::shared_ptr<const WriteLog> log) : log_(std::move(log)) {}

  std::vector<CaptureSite> find(const Query& query) const override {
    const std::optional<StoredBytes> tensor = bytesOf(query);
    if (!tensor) return {};
    const std::vector<Hit> hits = findSeeds(log_->bytes(), *tensor);
    std::vector<int64_t> starts;
    starts.reserve(hits.size());
    for (const Hit& hit : hits) starts.push_back(log_->addressAt(hit.position) - hit.offset);
    std::vector<CaptureSite> sites;
    for (const Alignment& alignment : alignmentsOf(hits, starts)) {
      const size_t earlier = sites.size();
      for (const int64_t position : alignment.positions) {
        if (sites.size() > earlier && position < sites.back().extent.back().end) continue;
        if (sites.size() == earlier + kMaxWindowsAtAddress) break;
        sites.push_back(siteAt(alignment.start, position, query, *tensor));
      }
    }
    return sites;
  }

  std::vector<CaptureSite> guess(const Query& query, const std::vector<ByteRange>& free,
                                 const CaptureSite* operand) const override {
    const std::optional<StoredBytes> tensor = bytesOf(query);
    if (!tensor) return {};
    const auto last = std::find(tensor->mask.rbegin(), tensor->mask.rend(), 0xff);
    const int64_t least_size = tensor->mask.rend() - last;
    std::vector<CaptureSite> sites;
    const int64_t most_size = ceilDivide(tensor->size(), kWordBytes) * kWordBytes;
    const int64_t bytes_needed = std::ranges::count(tensor->mask, 0xff);
    size_t of_other_size = 0;
    for (const Stream& stream :
         streamsIn(free, operand != nullptr ? operand->extent[0].begin : 0)) {
      const int64_t size = stream.addresses.size();
      const bool has_size = size >= least_size && size <= most_size;
      // Tiles, and tensors that lie side by side, make streams of other sizes.
      if (!has_size && ++of_other_size > kMaxGuesses) continue;
      const auto is_same = [&](const CaptureSite& site) {
        return site.piece.offset == stream.addresses.begin;
      };
      if (query.is_output && std::ranges::any_of(sites, is_same)) continue;
      CaptureSite site = siteAt(stream.addresses.begin, stream.first_position, query, *tensor);
      const int64_t written = lengthOf(site.extent);
      if (!has_size && written * 2 < bytes_needed) continue;
      site.has_own_bounds = has_size || (size < least_size && written >= bytes_needed);
      sites.push_back(std::move(site));
      if (sites.size() == kMaxGuesses) break;
    }
    return sites;
  }

  int64_t size() const override { return std::ssize(log_->bytes()); }
  bool isTimed() const override { return true; }
  Placement describe(const CaptureSite& site) const override {
    return describeWindow(*log_, *site.piece.offset, site.extent);
  }

 private:
  std::optional<StoredBytes> bytesOf(const Query& query) const {
    const Tensor& expected = query.pattern.expected();
    try {
      return StoredBytes(expected, wholePiece(expected.shape(), query.options),
                         storageOf(query.options, expected.type(), expected.shape(), 0));
    } catch (const CannotRun&) {
      // Explicit strides suit some shapes only.
      return std::nullopt;
    }
  }

  CaptureSite siteAt(int64_t address, int64_t position, const Query& query,
                     const StoredBytes& tensor) const {
    CaptureSite site{this, wholePiece(query.pattern.expected().shape(), query.options),
                     windowAround(*log_, position, address, tensor)};
    if (query.is_output) extendToEnd(*log_, {address, address + tensor.size()}, site.extent);
    site.piece.offset = address;
    readFromWindow(*log_, site.extent, site.piece);
    return site;
  }

  /// In the order in which they start. Only the latest few can be continued.
  std::vector<Stream> streamsIn(const std::vector<ByteRange>& free, int64_t from) const {
    constexpr size_t kOpenStreams = 4;
    std::vector<Stream> streams;
    int64_t runs = 0;
    for (const ByteRange stretch : free) {
      for (int64_t at = std::max(stretch.begin, from);
           at < stretch.end && ++runs < kMaxRunsToGuessFrom;) {
        const WriteRun run = *log_->nextRun({0, 2 * kMaxAddress}, at);
        const int64_t end = std::min(run.positions.end, stretch.end);
        const std::span<Stream> open =
            std::span(streams).last(std::min(streams.size(), kOpenStreams));
        const auto continued = std::ranges::find_if(open, [&](const Stream& stream) {
          return run.address >= stream.addresses.end &&
                 run.address < stream.addresses.end + kMaxHole;
        });
        if (continued == open.end()) {
          streams.push_back({{run.address, run.address + end - at}, at});
        } else {
          continued->addresses.end = run.address + end - at;
        }
        at = end;
      }
    }
    return streams;
  }

  std::shared_ptr<const WriteLog> log_;
};

}  // namespace

std::unique_ptr<CaptureRegion> regionOfWrites(std::shared_ptr<const WriteLog> log) {
  return std::make_unique<WriteRegion>(std::move(log));
}

}  // namespace assay
