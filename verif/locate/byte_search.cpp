#include "locate/byte_search.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cstring>
#include <map>

#include "core/arithmetic.h"
#include "core/shape.h"
#include "dump/transfer.h"

namespace assay {
namespace {

constexpr int64_t kSeedBytes = 8;
constexpr int64_t kMinSeedBytes = 3;
/// So many of the places that are looked at lie in a large tensor, and in a small one.
constexpr int64_t kProbesInLarge = 512;
constexpr int64_t kProbesInSmall = 32;
/// Odd, so that the probes visit every lane of a word.
constexpr int64_t kMaxStride = 127;
constexpr int64_t kMaxSmallStride = 15;
constexpr size_t kMaxHits = size_t{1} << 20;
constexpr size_t kMaxAlignments = 16;

uint64_t wordAt(const void* bytes, int64_t size, int64_t position) {
  uint64_t word = 0;
  const std::byte* const start = static_cast<const std::byte*>(bytes) + position;
  if (size - position >= kSeedBytes) {
    std::memcpy(&word, start, kSeedBytes);
  } else {
    std::memcpy(&word, start, size - position);
  }
  return word;
}

/// The bytes of a seed that count. That is all eight, unless padding leaves no such run.
uint64_t seedMaskOf(const StoredBytes& tensor) {
  uint64_t best = 0;
  constexpr int64_t kBytesToLookAt = 256;
  for (int64_t at = 0; at < std::min(tensor.size(), kBytesToLookAt); at += tensor.alignment) {
    const uint64_t mask = wordAt(tensor.mask.data(), tensor.size(), at);
    if (std::popcount(mask) > std::popcount(best)) best = mask;
  }
  return best;
}

/// A seed of one or two values would be found in every cleared buffer.
bool isVaried(uint64_t seed, uint64_t mask) {
  std::array<uint8_t, kSeedBytes> values{};
  auto* end = values.begin();
  for (; mask != 0; mask >>= 8, seed >>= 8) {
    const auto value = static_cast<uint8_t>(seed);
    if ((mask & 1) != 0 && std::find(values.begin(), end, value) == end) *end++ = value;
  }
  return end - values.begin() >= kMinSeedBytes;
}

/// Seeds and their offsets. Nearly every look-up fails, and so reads just one bit.
class SeedTable {
 public:
  explicit SeedTable(std::vector<std::pair<uint64_t, int64_t>> seeds)
      : seeds_(std::move(seeds)), filter_(kFilterBits / 64) {
    std::ranges::sort(seeds_);
    for (const auto& [seed, offset] : seeds_)
      filter_[hashOf(seed) / 64] |= uint64_t{1} << hashOf(seed) % 64;
  }

  bool empty() const { return seeds_.empty(); }

  /// The lowest offset of such a seed, or -1.
  int64_t find(uint64_t seed) const {
    if ((filter_[hashOf(seed) / 64] >> hashOf(seed) % 64 & 1) == 0) return -1;
    const auto found = std::ranges::lower_bound(seeds_, std::pair(seed, int64_t{0}));
    return found != seeds_.end() && found->first == seed ? found->second : -1;
  }

 private:
  static constexpr uint64_t kFilterBits = uint64_t{1} << 21;
  static uint64_t hashOf(uint64_t seed) { return seed * 0x9E3779B97F4A7C15 >> 43; }

  std::vector<std::pair<uint64_t, int64_t>> seeds_;
  std::vector<uint64_t> filter_;
};

/// Sixteen bytes of the tensor, as the loop that slides them wants them.
struct SampleBlock {
  static constexpr int kBytes = 16;

  int64_t offset = 0;
  std::array<int8_t, kBytes> values{};
  /// -1 for the bytes that count, and for those that are not the commonest value either.
  std::array<int8_t, kBytes> counts{};
  std::array<int8_t, kBytes> is_rare{};
};

struct Likeness {
  /// The square of the correlation, up to a constant factor, and 0 for a negative one.
  double correlation = 0;
  int equal = 0;
};

class ByteSample {
 public:
  explicit ByteSample(const StoredBytes& tensor) {
    constexpr int64_t kMaxBlocks = 16;
    const int64_t whole_blocks = std::max<int64_t>(1, tensor.size() / SampleBlock::kBytes);
    const int64_t count = std::min(kMaxBlocks, whole_blocks);
    std::array<int, 256> histogram{};
    for (int64_t i = 0; i < count; ++i) {
      // Not at even distances, which would meet the same channels or the same column each time.
      const int64_t stretch = whole_blocks / count;
      SampleBlock& block = blocks_.emplace_back();
      block.offset = (i * stretch + i * i * 7 % stretch) * SampleBlock::kBytes;
      for (int k = 0; k < std::min<int64_t>(SampleBlock::kBytes, tensor.size()); ++k) {
        if (tensor.mask[block.offset + k] == 0) continue;
        block.values[k] = static_cast<int8_t>(tensor.data.bytes[block.offset + k]);
        block.counts[k] = -1;
        ++histogram[static_cast<uint8_t>(block.values[k])];
        count_ += 1;
        sum_ += block.values[k];
      }
    }
    const auto commonest =
        static_cast<int8_t>(std::ranges::max_element(histogram) - histogram.begin());
    for (SampleBlock& block : blocks_) {
      for (int k = 0; k < SampleBlock::kBytes; ++k)
        block.is_rare[k] = block.values[k] == commonest ? int8_t{0} : block.counts[k];
    }
  }

  int64_t blocks() const { return std::ssize(blocks_); }

  Likeness at(const std::byte* start) const {
    int sum = 0;
    int squares = 0;
    int products = 0;
    int equal = 0;
    for (const SampleBlock& block : blocks_) {
      const auto* const bytes = reinterpret_cast<const int8_t*>(start + block.offset);
      for (int k = 0; k < SampleBlock::kBytes; ++k) {
        const auto value = static_cast<int8_t>(bytes[k] & block.counts[k]);
        sum += value;
        squares += value * value;
        products += value * block.values[k];
        equal += static_cast<int8_t>((value == block.values[k] ? 1 : 0) & block.is_rare[k]);
      }
    }
    const double covariance = count_ * products - sum_ * sum;
    const double variance = count_ * squares - static_cast<double>(sum) * sum;
    return {covariance > 0 && variance > 0 ? covariance * covariance / variance : 0, equal};
  }

 private:
  std::vector<SampleBlock> blocks_;
  double count_ = 0;
  double sum_ = 0;
};

/// The starts with the highest scores above 0.
class BestStarts {
 public:
  void add(double score, int64_t start) {
    if (score <= best_.back().first) return;
    best_.back() = {score, start};
    std::ranges::sort(best_, std::greater());
  }
  void appendTo(std::vector<int64_t>& starts) const {
    for (const auto& [score, start] : best_) {
      if (score > 0 && std::ranges::count(starts, start) == 0) starts.push_back(start);
    }
  }

 private:
  std::array<std::pair<double, int64_t>, 4> best_{};
};

}  // namespace

StoredBytes::StoredBytes(const Tensor& expected, const Piece& piece, const Storage& storage)
    : data(storePiece(expected, piece, storage)), mask(storage.range().size(), 0xff) {
  const Encoding& encoding = storage.encoding;
  if (storage.layout.size() != elementCount(piece.shape)) {
    Tensor ones = Tensor::zeros(DType::Int8, expected.shape());
    std::ranges::fill(ones.mutableBytes(), std::byte{0xff});
    const SharedBytes present = storePiece(ones, piece, {{DType::Int8, 8}, {}, storage.layout});
    for (int64_t at = 0; at < size(); ++at) {
      mask[at] = std::to_integer<uint8_t>(present.bytes[at * 8 / encoding.bits]);
    }
  }
  if (!isFloat(encoding.type) || encoding.bits <= 8) return;
  alignment = encoding.bits / 8;
  for (int64_t at = 0; at < size(); ++at) {
    const int64_t significance =
        encoding.high_first ? at % alignment : alignment - 1 - at % alignment;
    if (significance >= alignment / 2) mask[at] = 0;
  }
}

std::vector<Hit> findSeeds(ByteSpan bytes, const StoredBytes& tensor) {
  const uint64_t mask = seedMaskOf(tensor);
  if (std::popcount(mask) < 8 * kMinSeedBytes) return {};
  // Any `stride` seeds in a row hold one that a probe meets, wherever the tensor lies.
  const int64_t places = tensor.size() / tensor.alignment;
  const int64_t wanted =
      std::max(std::min(places / kProbesInSmall, kMaxSmallStride), places / kProbesInLarge);
  const int64_t stride = (std::clamp<int64_t>(wanted, 1, kMaxStride) - 1) | 1;
  const int64_t distance = std::max(stride, places / kProbesInLarge);
  std::vector<std::pair<uint64_t, int64_t>> seeds;
  for (int64_t first = 0; first < places; first += distance) {
    for (int64_t place = first; place < std::min(first + stride, places); ++place) {
      const int64_t offset = place * tensor.alignment;
      if ((wordAt(tensor.mask.data(), tensor.size(), offset) & mask) != mask) continue;
      const uint64_t seed = wordAt(tensor.data.bytes.data(), tensor.size(), offset) & mask;
      if (isVaried(seed, mask)) seeds.emplace_back(seed, offset);
    }
  }

  const SeedTable table(std::move(seeds));
  std::vector<Hit> hits;
  const int64_t size = table.empty() ? 0 : std::ssize(bytes);
  const int64_t step = stride * tensor.alignment;
  for (int64_t position = 0; position < size; position += step) {
    const int64_t offset = table.find(wordAt(bytes.data(), size, position) & mask);
    if (offset < 0) continue;
    hits.push_back({position, offset});
    if (hits.size() == kMaxHits) break;
  }
  return hits;
}

std::vector<Alignment> alignmentsOf(const std::vector<Hit>& hits,
                                    const std::vector<int64_t>& starts) {
  assert(hits.size() == starts.size());
  std::map<int64_t, std::vector<int64_t>> by_start;
  for (size_t i = 0; i < hits.size(); ++i) {
    if (starts[i] >= 0) by_start[starts[i]].push_back(hits[i].position);
  }
  std::vector<Alignment> alignments;
  alignments.reserve(by_start.size());
  for (auto& [start, positions] : by_start) alignments.push_back({start, std::move(positions)});
  const auto hits_of = [](const Alignment& alignment) { return alignment.positions.size(); };
  std::ranges::stable_sort(alignments, std::greater(), hits_of);
  alignments.resize(std::min(alignments.size(), kMaxAlignments));
  // A wrong tensor may have far fewer hits than a right copy of it, so a few weak ones stay.
  constexpr size_t kAlwaysKept = 4;
  while (alignments.size() > kAlwaysKept &&
         hits_of(alignments.back()) * 4 < std::max<size_t>(8, hits_of(alignments[0]))) {
    alignments.pop_back();
  }
  return alignments;
}

std::vector<int64_t> likeliestStarts(ByteSpan bytes, const std::vector<ByteRange>& stretches,
                                     const StoredBytes& tensor) {
  constexpr int64_t kMaxBlocksToCompare = int64_t{1} << 24;
  const ByteSample sample(tensor);
  int64_t places = 0;
  for (const ByteRange stretch : stretches)
    places += std::max<int64_t>(0, stretch.size() - tensor.size());
  int64_t step = tensor.alignment;
  while (places / step * sample.blocks() > kMaxBlocksToCompare) step *= 2;

  BestStarts by_correlation;
  BestStarts by_equality;
  for (const ByteRange stretch : stretches) {
    const int64_t last =
        std::min(stretch.end - tensor.size(), std::ssize(bytes) - SampleBlock::kBytes);
    for (int64_t start = ceilDivide(stretch.begin, step) * step; start <= last; start += step) {
      const Likeness likeness = sample.at(&bytes[start]);
      by_correlation.add(likeness.correlation, start);
      by_equality.add(likeness.equal, start);
    }
  }
  std::vector<int64_t> starts;
  by_correlation.appendTo(starts);
  by_equality.appendTo(starts);
  return starts;
}

}  // namespace assay
