#include "locate/region.h"

#include <algorithm>

namespace assay {

int64_t lengthOf(const std::vector<ByteRange>& ranges) {
  int64_t length = 0;
  for (const ByteRange range : ranges) length += range.size();
  return length;
}

bool collide(const CaptureSite& a, const CaptureSite& b) {
  if (a.region != b.region || a.extent.back().end <= b.extent.front().begin ||
      b.extent.back().end <= a.extent.front().begin) {
    return false;
  }
  int64_t shared = 0;
  for (auto first = a.extent.begin(), second = b.extent.begin();
       first != a.extent.end() && second != b.extent.end();) {
    shared += std::max<int64_t>(
        0, std::min(first->end, second->end) - std::max(first->begin, second->begin));
    ++(first->end < second->end ? first : second);
  }
  // A tensor that was not written in full may count a few writes of another as its own.
  return shared > (a.region->isTimed() ? std::min(lengthOf(a.extent), lengthOf(b.extent)) / 8 : 0);
}

StoredTensor storedAt(const CaptureSite& site, DType type) {
  return {type, site.piece.shape, site.piece.shape, {site.piece}};
}

std::vector<ByteRange> stretchesOutside(std::vector<ByteRange> taken, ByteRange whole) {
  std::ranges::sort(taken, {}, &ByteRange::begin);
  taken.push_back({whole.end, whole.end});
  std::vector<ByteRange> stretches;
  int64_t at = whole.begin;
  for (const ByteRange range : taken) {
    if (std::min(range.begin, whole.end) > at)
      stretches.push_back({at, std::min(range.begin, whole.end)});
    at = std::max(at, range.end);
  }
  return stretches;
}

}  // namespace assay
