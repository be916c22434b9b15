// Reads a .npy file as each type, and checks that what is accepted survives being written.
#include <cstdlib>

#include "core/elements.h"
#include "io/npy.h"
#include "tests/fuzz/fuzz_target.h"

namespace assay {
namespace {

/// Empty if the array is refused as that type.
Tensor readAs(const NpyArray& array, DType type) {
  try {
    return toTensor(array, type, array.shape);
  } catch (const CannotRun&) {
    return {};
  }
}

void exercise(const SharedBytes& file) {
  const NpyArray array = parseNpy(file);
  for (int number = 0; number <= static_cast<int>(DType::MxInt8); ++number) {
    const Tensor tensor = readAs(array, static_cast<DType>(number));
    if (!tensor) continue;
    const std::string written =
        npyHeader(tensor).append(SharedBytes{.bytes = tensor.bytes()}.text());
    const Tensor again = readAs(parseNpy(SharedBytes::copyOf(bytesOf(written))), tensor.type());
    if (!again || !identical(tensor, again)) std::abort();
  }
}

}  // namespace
}  // namespace assay

ASSAY_FUZZ(assay::exercise)
