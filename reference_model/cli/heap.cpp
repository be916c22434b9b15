#include "cli/heap.h"

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>

#if defined(__GLIBC__)
#include <malloc.h>
#endif

namespace assay {

void prepareHeap() {
#if defined(__GLIBC__) && !defined(ASSAY_SANITIZED)
  constexpr uintptr_t kHugePage = 2 << 20;
  constexpr int kBytes = 6 * kHugePage;
  // One large block makes the heap grow, and these keep it from being mapped apart or given back.
  mallopt(M_MMAP_THRESHOLD, 2 * kBytes);
  mallopt(M_TRIM_THRESHOLD, 2 * kBytes);
  auto* block = static_cast<char*>(std::malloc(kBytes));
  if (block == nullptr) return;
  const uintptr_t unaligned = kHugePage - reinterpret_cast<uintptr_t>(block) % kHugePage;
  madvise(block + unaligned, kBytes - 2 * kHugePage, MADV_HUGEPAGE);
  // The part before the first huge page is never freed, so that nothing else lands there.
  [[maybe_unused]] static void* volatile skipped = std::realloc(block, unaligned);
#endif
}

}  // namespace assay
