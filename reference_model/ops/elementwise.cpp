#include "ops/elementwise.h"

#include <algorithm>
#include <array>
#include <optional>

#include "core/elements.h"
#include "core/row_walker.h"

namespace assay {
namespace {

constexpr int64_t kChunkSize = 512;

/// Gives a tensor's elements in the order of the output that it is broadcast to.
template <class T>
class BroadcastReader {
 public:
  BroadcastReader(const Tensor& tensor, const Shape& output_shape) : tensor_(tensor) {
    if (tensor.shape() != output_shape)
      rows_ = RowWalker(output_shape, {broadcastStrides(tensor.shape())});
  }

  const T* next(int64_t count) {
    for (std::span<T> rest(buffer_.data(), count); !rest.empty();) {
      rest = rest.subspan(readWithinRow(rest));
    }
    return buffer_.data();
  }

 private:
  int64_t readWithinRow(std::span<T> values) {
    if (rows_ && position_ == rows_->length()) {
      rows_->next();
      position_ = 0;
    }
    if (rows_) values = values.first(std::min(std::ssize(values), rows_->length() - position_));
    const int64_t row_start = rows_ ? rows_->offset(0) : 0;
    if (rows_ && rows_->step(0) == 0) {
      loadElements<T>(tensor_, row_start, values.first(1));
      std::fill(values.begin() + 1, values.end(), values.front());
    } else {
      loadElements<T>(tensor_, row_start + position_, values);
    }
    position_ += std::ssize(values);
    return std::ssize(values);
  }

  const Tensor& tensor_;
  /// Without broadcasting, the tensor is one row.
  std::optional<RowWalker> rows_;
  int64_t position_ = 0;
  std::array<T, kChunkSize> buffer_;
};

}  // namespace

template <class T, class Result>
void forEachChunk(OpContext& context, size_t operand_count,
                  const std::type_identity_t<std::function<void(Chunk<T, Result>&)>>& compute) {
  Tensor& output = context.output();
  BroadcastReader<T> first_operand(context.input(0), output.shape());
  BroadcastReader<T> second_operand(context.input(operand_count - 1), output.shape());
  std::array<Result, kChunkSize> results;
  for (int64_t first = 0; first < output.size(); first += kChunkSize) {
    const int64_t count = std::min(kChunkSize, output.size() - first);
    const T* a = first_operand.next(count);
    const T* b = operand_count == 2 ? second_operand.next(count) : a;
    Chunk<T, Result> chunk{context, first, {a, count}, {b, count}, {results.data(), count}};
    compute(chunk);
    storeElements<Result>(output, first, std::span(results).first(count));
  }
}

template void forEachChunk<int64_t>(OpContext&, size_t, const std::function<void(IntegerChunk&)>&);
template void forEachChunk<double>(OpContext&, size_t, const std::function<void(RealChunk&)>&);
template void forEachChunk<double, int64_t>(OpContext&, size_t,
                                            const std::function<void(Chunk<double, int64_t>&)>&);

}  // namespace assay
