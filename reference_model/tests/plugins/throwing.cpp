// A library of CUSTOM operators that has its own C++ runtime, and throws.
#include <stdexcept>

// NOLINTNEXTLINE(readability-identifier-naming): the name is that of the C interface
extern "C" [[gnu::visibility("default")]] int tosa_assay_custom_op_v1(const void* /*call*/) {
  throw std::runtime_error("the library gave up");
}
