// GATHER and SCATTER. Their REQUIREs count elements of the indices.
#include <algorithm>
#include <cstring>

#include "ops/common_checks.h"
#include "ops/op_context.h"
#include "ops/op_def.h"

namespace assay {
namespace {

constexpr Rule kIndexRange{"index-range", CheckKind::Require,
                           "the index is {index}, but must be 0 to {highest}"};
constexpr Rule kIndexRepeat{"index-repeat", CheckKind::Require,
                            "index {index} occurs more than once in batch {batch}"};

/// Calls `visit` with the position of each index in range, and the row of [N, K] that it selects.
template <class Visit>
void forEachIndex(OpContext& context, Visit visit) {
  const Tensor& indices = context.input(1);
  const int64_t rows = context.input(0).dim(1);
  context.countElementsOfInput(1);
  for (int64_t position = 0; position < indices.size(); ++position) {
    const int64_t index = indices.data<int32_t>()[position];
    if (context.require(0 <= index && index < rows, kIndexRange, position, index, rows - 1)) {
      visit(position, position / indices.dim(1) * rows + index);
    }
  }
}

void copyRow(const Tensor& from, int64_t from_row, Tensor& to, int64_t to_row) {
  const size_t size = from.dim(2) * storageBytes(from.storage());
  std::memcpy(to.mutableData<std::byte>() + to_row * size, from.data<std::byte>() + from_row * size,
              size);
}

std::vector<Shape> checkGather(OpCheck& check) {
  checkDimension(check, "N", 0, 0, 1, 0);
  const Shape& values = check.input(0).shape;
  return {{values[0], check.input(1).shape[1], values[2]}};
}

void gather(OpContext& context) {
  Tensor& output = context.output();
  std::memset(output.mutableData<std::byte>(), 0, output.bytes().size());
  forEachIndex(context, [&](int64_t position, int64_t row) {
    copyRow(context.input(0), row, output, position);
  });
}

std::vector<Shape> checkScatter(OpCheck& check) {
  checkDimension(check, "N", 0, 0, 1, 0);
  checkDimension(check, "N", 0, 0, 2, 0);
  checkDimension(check, "W", 1, 1, 2, 1);
  checkDimension(check, "C", 0, 2, 2, 2);
  return checkSameShape(check);
}

void scatter(OpContext& context) {
  Tensor& output = context.output();
  std::memcpy(output.mutableData<std::byte>(), context.input(0).data<std::byte>(),
              output.bytes().size());
  const int64_t rows = output.dim(1);
  std::vector<bool> is_written(output.dim(0) * rows, false);
  forEachIndex(context, [&](int64_t position, int64_t row) {
    context.require(!is_written[row], kIndexRepeat, position, row % rows, row / rows);
    is_written[row] = true;
    copyRow(context.input(2), position, output, row);
  });
}

}  // namespace

std::vector<OpDef> defineGatherScatter() {
  constexpr Operand kIndices{
      .name = "indices", .min_rank = 2, .max_rank = 2, .fixed_type = DType::Int32};
  const auto rows = rowsOf({DType::Int8, DType::Int16, DType::Int32}) + fp8Rows() + floatRows();
  return {
      {
          .op = Op::Gather,
          .inputs = {ofRank("values", 0, 3), kIndices},
          .outputs = {ofRank("output", 0, 3)},
          .rows = rows,
          .rules = {&kDimensionRule, &kIndexRange},
          .check = checkGather,
          .evaluate = gather,
      },
      {
          .op = Op::Scatter,
          .inputs = {ofRank("values_in", 0, 3), kIndices, ofRank("input", 0, 3)},
          .outputs = {ofRank("values_out", 0, 3)},
          .rows = rows,
          .rules = {&kDimensionRule, &kIndexRange, &kIndexRepeat},
          .check = checkScatter,
          .evaluate = scatter,
      },
  };
}

}  // namespace assay
