// A library of CUSTOM operators that has its own C++ runtime, and throws.
#include <stdexcept>

extern "C" [[gnu::visibility("default")]] int tosa_assay_custom_op_v1(
    const void* /*call*/) {  // NOLINT(readability-identifier-naming)
  throw std::runtime_error("the library gave up");
}
