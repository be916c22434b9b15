#pragma once

#include <algorithm>
#include <cassert>
#include <span>

#include "core/elements.h"
#include "ops/op_context.h"

namespace assay {

/// The rows of a tensor from first to last, as int64_t or double. Short rows are converted many at
/// a time, since a call for each would take longer than the work on it.
template <class T>
class RowStream {
 public:
  RowStream(OpContext& context, const Tensor& tensor, int64_t row_length)
      : tensor_(tensor),
        row_length_(row_length),
        buffer_(
            context.scratch(DType::Fp64, {std::max<int64_t>(512 / row_length, 1), row_length})) {
    static_assert(sizeof(T) == sizeof(double));
  }

  /// It is valid until the next call.
  std::span<T> next() {
    if (unread_.empty()) {
      assert(loaded_ < tensor_.size());
      unread_ =
          std::span(buffer_.mutableData<T>(), std::min(buffer_.size(), tensor_.size() - loaded_));
      loadElements<T>(tensor_, loaded_, unread_);
      loaded_ += std::ssize(unread_);
    }
    const std::span<T> row = unread_.first(row_length_);
    unread_ = unread_.subspan(row_length_);
    return row;
  }

 private:
  const Tensor& tensor_;
  int64_t row_length_;
  Tensor buffer_;
  std::span<T> unread_;
  int64_t loaded_ = 0;
};

}  // namespace assay
