#include "cli/heap.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

namespace assay {

void prepareHeap() {
#if defined(M_TRIM_THRESHOLD)
  constexpr intptr_t kHugePage = 2 << 20;
  constexpr int kBytes = 4 * kHugePage;
  // These keep a large block in the heap, also once it is freed. Another allocator declines.
  if (mallopt(M_MMAP_THRESHOLD, 3 * kBytes) == 0 || mallopt(M_TRIM_THRESHOLD, 3 * kBytes) == 0)
    return;
  // The heap goes on one page before a huge page, so that growing it does not touch that yet.
  char* const end = static_cast<char*>(sbrk(0)) + getpagesize();
  const intptr_t gap = kHugePage - reinterpret_cast<intptr_t>(end) % kHugePage;
  sbrk(gap);
  void* volatile block = std::malloc(kBytes + kHugePage);
  madvise(end + gap, kBytes, MADV_HUGEPAGE);
  std::free(block);
#endif
}

}  // namespace assay
