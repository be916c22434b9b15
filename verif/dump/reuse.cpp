#include "dump/reuse.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/row_walker.h"

namespace assay {
namespace {

constexpr size_t kMaxRuns = size_t{1} << 24;

void append(std::vector<ByteRange>& ranges, ByteRange range) {
  if (!ranges.empty() && ranges.back().end >= range.begin) {
    ranges.back().end = range.end;
  } else {
    ranges.push_back(range);
  }
}

}  // namespace

std::vector<ByteRange> footprintOf(const Storage& storage) {
  std::vector<ByteRange> ranges;
  if (storage.layout.size() == 0) return ranges;
  const auto add = [&](int64_t first, int64_t count) {
    append(ranges, {storage.begin + first * storage.encoding.bits / 8,
                    storage.begin + storage.encoding.bytesFor(first + count)});
    if (ranges.size() > kMaxRuns) {
      throw CannotRun(fmt::format("the strides scatter a tensor over more than {} runs", kMaxRuns));
    }
  };
  const Slab slab = storage.layout.footprint();
  RowWalker rows(slab.box, {slab.stored_strides});
  do {
    const int64_t run = rows.step(0) == 1 ? rows.length() : 1;
    for (int64_t i = 0; i < rows.length(); i += run) add(rows.offset(0) + i * rows.step(0), run);
  } while (rows.next());
  return ranges;
}

ImageHistory::Loss ImageHistory::claim(const std::vector<ByteRange>& footprint,
                                       const std::string& name) {
  Loss loss{.is_total = !footprint.empty()};
  owners_.push_back(name);
  for (const ByteRange range : footprint) {
    auto next = claims_.upper_bound(range.begin);
    if (next != claims_.begin() && std::prev(next)->second.end > range.begin) --next;
    for (int64_t at = range.begin; at < range.end;) {
      const bool is_free = next == claims_.end() || next->first > at;
      const int64_t edge = !is_free                ? next->second.end
                           : next == claims_.end() ? range.end
                                                   : next->first;
      const int64_t end = std::min(edge, range.end);
      if (is_free) {
        claims_.emplace_hint(next, at, Claim{end, owners_.size() - 1});
        loss.is_total = false;
      } else {
        if (loss.bytes.empty()) loss.overwriter = owners_[next->second.owner];
        append(loss.bytes, {at, end});
        ++next;
      }
      at = end;
    }
  }
  return loss;
}

}  // namespace assay
