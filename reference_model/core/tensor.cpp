#include "tosa_assay/tensor.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <new>

#include "core/shape.h"

namespace assay {

static_assert(std::endian::native == std::endian::little, "files are read in place");

Tensor::Tensor(DType type, DType storage, Shape shape, std::shared_ptr<void> data)
    : type_(type),
      storage_(storage),
      shape_(std::move(shape)),
      size_(elementCount(shape_)),
      data_(std::move(data)) {}

Tensor Tensor::zeros(DType type, DType storage, Shape shape) {
  void* data = std::calloc(std::max<int64_t>(storageSize(storage, shape), 1), 1);
  if (data == nullptr) throw std::bad_alloc();
  return {type, storage, std::move(shape), std::shared_ptr<void>(data, std::free)};
}

Tensor Tensor::clone() const {
  if (!*this) return {};
  Tensor copy = zeros(type_, storage_, shape_);
  std::copy_n(data<std::byte>(), byteSize(), copy.mutableData<std::byte>());
  return copy;
}

}  // namespace assay
