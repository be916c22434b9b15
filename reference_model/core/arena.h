#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>

namespace assay {

/// Large blocks of memory, cut from regions of huge pages. The first touch of a page costs more
/// than most operators spend on it, so freed blocks are merged and used again before new pages are.
class Arena {
 public:
  Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  /// `size` must be a multiple of the alignment wanted. Null if the system refuses.
  std::byte* take(int64_t size);
  void giveBack(std::byte* block, int64_t size);

 private:
  bool addRegion(int64_t min_size);
  void releaseUnusedRegions();
  void addGap(std::byte* start, int64_t size);
  int64_t removeGap(std::byte* start);

  /// Sizes by start.
  std::map<std::byte*, int64_t> regions_;
  std::map<std::byte*, int64_t> gaps_;
  std::set<std::pair<int64_t, std::byte*>> gaps_by_size_;
};

}  // namespace assay
