#include "core/arena.h"

#include <sys/mman.h>

#include <algorithm>
#include <cassert>

#include "core/arithmetic.h"

#if defined(ASSAY_ADDRESS_SANITIZER)
#include <sanitizer/asan_interface.h>
#endif

namespace assay {
namespace {

// AddressSanitizer is told which bytes belong to no block, so that it finds here what it finds in
// the C library's heap.
#if defined(ASSAY_ADDRESS_SANITIZER)
constexpr int64_t kRedZone = 64;
void forbid(std::byte* start, int64_t size) { __asan_poison_memory_region(start, size); }
void permit(std::byte* start, int64_t size) { __asan_unpoison_memory_region(start, size); }
#else
constexpr int64_t kRedZone = 0;
void forbid(std::byte* /*start*/, int64_t /*size*/) {}
void permit(std::byte* /*start*/, int64_t /*size*/) {}
#endif

constexpr int64_t kHugePage = int64_t{2} << 20;
/// Pages that are never touched cost nothing but addresses.
constexpr int64_t kMinRegion = 16 * kHugePage;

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
  forbid(start, size);
  return start;
}

void unmap(std::byte* start, int64_t size) {
  permit(start, size);
  munmap(start, size);
}

}  // namespace

Arena::~Arena() {
  for (const auto& [start, size] : regions_) unmap(start, size);
}

std::byte* Arena::take(int64_t size) {
  assert(size > 0);
  if (size > INT64_MAX / 2) return nullptr;
  size += kRedZone;
  const auto best_fit = [&] { return gaps_by_size_.lower_bound({size, nullptr}); };
  if (best_fit() == gaps_by_size_.end() && !addRegion(size)) return nullptr;
  std::byte* const block = best_fit()->second;
  const int64_t spare = removeGap(block) - size;
  if (spare > 0) addGap(block + size, spare);
  permit(block, size - kRedZone);
  return block;
}

void Arena::giveBack(std::byte* block, int64_t size) {
  assert(!gaps_.contains(block));
  forbid(block, size);
  size += kRedZone;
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

bool Arena::addRegion(int64_t min_size) {
  releaseUnusedRegions();
  const int64_t needed = ceilDivide(min_size, kHugePage) * kHugePage;
  for (const int64_t size : {std::max(needed, kMinRegion), needed}) {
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
    unmap(start, removeGap(start));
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
