#include "core/strided_copy.h"

#include <bit>
#include <cassert>
#include <cstring>

#include "core/row_walker.h"

namespace assay {
namespace {

template <int64_t kSize>
void copyRows(RowWalker& rows, const std::byte* from, std::byte* to) {
  const int64_t from_step = rows.step(0) * kSize;
  const int64_t to_step = rows.step(1) * kSize;
  const int64_t length = rows.length();
  do {
    const std::byte* source = from + rows.offset(0) * kSize;
    std::byte* target = to + rows.offset(1) * kSize;
    if (from_step == kSize && to_step == kSize) {
      std::memcpy(target, source, length * kSize);
      continue;
    }
    for (int64_t i = 0; i < length; ++i) {
      std::memcpy(target + i * to_step, source + i * from_step, kSize);
    }
  } while (rows.next());
}

}  // namespace

void stridedCopy(const Shape& box, size_t element_size, const StridedView<const std::byte>& from,
                 const StridedView<std::byte>& to) {
  assert(std::has_single_bit(element_size) && element_size <= 16);
  RowWalker rows(box, {from.strides, to.strides});
  switch (element_size) {
    case 1: return copyRows<1>(rows, from.origin, to.origin);
    case 2: return copyRows<2>(rows, from.origin, to.origin);
    case 4: return copyRows<4>(rows, from.origin, to.origin);
    case 8: return copyRows<8>(rows, from.origin, to.origin);
    default: return copyRows<16>(rows, from.origin, to.origin);
  }
}

}  // namespace assay
