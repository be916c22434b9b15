#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "tosa_assay/dtype.h"

#pragma GCC visibility push(default)
namespace assay {

using Shape = std::vector<int64_t>;

/// Row-major elements with a type and a shape. Copies share the elements, so only the code that
/// made a tensor may write to it; anyone else clones it first.
///
/// Bool is stored as a byte of 0 or 1, Int4 as int8_t, Int48 and Shape as int64_t, and floats
/// narrower than Fp32 as their bit patterns, in the low bits of one or two bytes. Read and make a
/// block-scaled tensor through values(), scales() and blockScaled().
class Tensor {
 public:
  /// No value at all, as opposed to a value with no elements.
  Tensor() = default;
  /// Wraps elements that `data` keeps alive. They must be aligned for `storage`.
  Tensor(DType type, DType storage, Shape shape, std::shared_ptr<void> data);

  static Tensor zeros(DType type, Shape shape) { return zeros(type, type, std::move(shape)); }
  static Tensor zeros(DType type, DType storage, Shape shape);
  /// Copies values and their Fp8UE8M0 scales, one for every kBlockSize values of the last axis,
  /// into one tensor. Throws a CannotRun if the two do not go together.
  static Tensor blockScaled(const Tensor& values, const Tensor& scales);

  explicit operator bool() const { return data_ != nullptr; }
  /// The type that the graph declares.
  DType type() const { return type_; }
  /// The type of the stored elements: type(), or in precise mode Fp64 for a float and ScaledFp64
  /// for a block-scaled type.
  DType storage() const { return storage_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  int64_t dim(int axis) const { return shape_[axis]; }
  /// The number of elements.
  int64_t size() const { return size_; }

  template <class T>
  const T* data() const {
    return static_cast<const T*>(data_.get());
  }
  template <class T>
  T* mutableData() {
    return static_cast<T*>(data_.get());
  }
  std::span<const std::byte> bytes() const { return {data<std::byte>(), byteSize()}; }
  std::span<std::byte> mutableBytes() { return {mutableData<std::byte>(), byteSize()}; }

  /// The same elements under another shape of the same size.
  Tensor reshaped(Shape shape) const { return {type_, storage_, std::move(shape), data_}; }
  Tensor clone() const;
  /// Whether no other tensor shares the elements.
  bool isSoleOwner() const { return data_.use_count() == 1; }

  /// Copies of the two parts of a block-scaled tensor. Any other is its own values, and has no
  /// scales.
  Tensor values() const;
  Tensor scales() const;

 private:
  size_t byteSize() const { return static_cast<size_t>(size_) * storageBytes(storage_); }

  DType type_ = DType::Unknown;
  DType storage_ = DType::Unknown;
  Shape shape_;
  int64_t size_ = 0;
  std::shared_ptr<void> data_;
};

}  // namespace assay
#pragma GCC visibility pop
