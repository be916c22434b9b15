// NumPy speaks DLPack only for its own types, so bf16 and fp8 cross it as unsigned integers.
#include <nanobind/ndarray.h>

#include "bindings/bindings.h"

namespace assay::python {
namespace {

using AnyArray = nb::ndarray<nb::ro, nb::device::cpu>;

nb::ndarray<nb::array_api> withTypeCode(const AnyArray& array, uint8_t code) {
  const nb::capsule owner(new AnyArray(array),
                          [](void* held) noexcept { delete static_cast<AnyArray*>(held); });
  const std::vector<size_t> shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
  nb::dlpack::dtype type = array.dtype();
  type.code = code;
  // Inputs are never written to, and results are the caller's own.
  return {
      const_cast<void*>(array.data()), shape.size(), shape.data(), owner, array.stride_ptr(), type,
      nb::device::cpu::value};
}

}  // namespace

void bindDlpack(nb::module_& module) {
  module.def("dlpack_type", [](const AnyArray& array) {
    return nb::make_tuple(array.dtype().code, array.dtype().bits);
  });
  module.def("with_dlpack_code", withTypeCode);
}

}  // namespace assay::python
