#include "core/arena.h"

#include <sys/mman.h>

#include <algorithm>

#include "core/arithmetic.h"

namespace assay {
namespace {

constexpr int64_t kHugePage = int64_t{2} << 20;
/// Pages that are never touched cost nothing but addresses.
constexpr int64_t kLeastRegion = 16 * kHugePage;

/// `size` bytes that start on a huge page, or null.
std::byte* mapHugePages(int64_t size) {
  void* mapped =
      mmap(nullptr, size + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  const auto skipped = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(mapped) % kHugePage);
  std::byte* start = static_cast<std::byte*>(mapped) + skipped;
  if (skipped > 0) munmap(mapped, skipped);
  munmap(start + size, kHugePage - skipped);
#if defined(MADV_HUGEPAGE)
  madvise(start, size, MADV_HUGEPAGE);
#endif
  return start;
}

}  // namespace

Arena::~Arena() {
  for (const auto& [start, size] : regions_) munmap(start, size);
}

std::byte* Arena::take(int64_t size) {
  const auto best_fit = [&] { return gaps_by_size_.lower_bound({size, nullptr}); };
  if (best_fit() == gaps_by_size_.end() && !addRegion(size)) return nullptr;
  std::byte* const block = best_fit()->second;
  const int64_t spare = removeGap(block) - size;
  if (spare > 0) addGap(block + size, spare);
  return block;
}

void Arena::giveBack(std::byte* block, int64_t size) {
  // Regions may be neighbours, but a gap stays within one.
  if (gaps_.contains(block + size) && !regions_.contains(block + size))
    size += removeGap(block + size);
  if (auto next = gaps_.lower_bound(block); next != gaps_.begin() && !regions_.contains(block)) {
    const auto [start, length] = *--next;
    if (start + length == block) {
      block = start;
      size += removeGap(start);
    }
  }
  addGap(block, size);
}

bool Arena::addRegion(int64_t least_size) {
  if (least_size > INT64_MAX / 2) return false;
  releaseUnusedRegions();
  const int64_t needed = ceilDivide(least_size, kHugePage) * kHugePage;
  for (const int64_t size : {std::max(needed, kLeastRegion), needed}) {
    if (std::byte* start = mapHugePages(size)) {
      regions_.emplace(start, size);
      addGap(start, size);
      return true;
    }
  }
  return false;
}

void Arena::releaseUnusedRegions() {
  std::erase_if(regions_, [&](const auto& region) {
    const auto [start, size] = region;
    if (!gaps_by_size_.contains({size, start})) return false;
    munmap(start, removeGap(start));
    return true;
  });
}

void Arena::addGap(std::byte* start, int64_t size) {
  gaps_.emplace(start, size);
  gaps_by_size_.emplace(size, start);
}

int64_t Arena::removeGap(std::byte* start) {
  const int64_t size = gaps_.extract(start).mapped();
  gaps_by_size_.erase({size, start});
  return size;
}

}  // namespace assay
