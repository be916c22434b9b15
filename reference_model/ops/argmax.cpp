// ARGMAX and ARGMIN.
#include <cmath>

#include "core/elements.h"
#include "core/shape.h"
#include "ops/common_checks.h"
#include "ops/op_context.h"
#include "ops/op_def.h"
#include "ops/range_context.h"
#include "ops/row_stream.h"
#include "ops/type_names.h"

namespace assay {
namespace {

using namespace type_names;

std::vector<Shape> check(OpCheck& check) {
  if (!checkAxis(check)) return {};
  Shape shape = check.input(0).shape;
  shape.erase(shape.begin() + check.attributes().axis);
  return {shape};
}

/// Whether apply_max_s, or for ARGMIN apply_min_s, moves on from `best` to `value`. A NaN beats all
/// numbers when it propagates, and loses to them when it is ignored.
template <class T>
bool beats(T value, T best, bool wants_lowest, bool ignore_nan) {
  if (std::isnan(value) == std::isnan(best)) return wants_lowest ? value < best : value > best;
  return std::isnan(value) != ignore_nan;
}

/// The positions to the right of the axis are searched side by side. A dimension is an INT32 in the
/// file, so the REQUIRE that the index fits one cannot fail.
template <class T>
void search(OpContext& context) {
  const Tensor& input = context.input(0);
  const auto [left_size, length, right_size] =
      splitAt(input.shape(), static_cast<int>(context.attributes().axis));
  const bool wants_lowest = context.op() == Op::Argmin;
  const bool ignore_nan = context.ignoresNan();
  static_assert(sizeof(T) == sizeof(int64_t));
  Tensor scratch = context.scratch(Int64, {2, right_size});
  const std::span max_value(scratch.mutableData<T>(), right_size);
  const std::span max_index(scratch.mutableData<int64_t>() + right_size, right_size);
  RowStream<T> rows(context, input, right_size);

  for (int64_t left = 0; left < left_size; ++left) {
    for (int64_t i = 0; i < length; ++i) {
      const std::span<T> value = rows.next();
      for (int64_t right = 0; right < right_size; ++right) {
        if (i == 0 || beats(value[right], max_value[right], wants_lowest, ignore_nan)) {
          max_value[right] = value[right];
          max_index[right] = i;
        }
      }
    }
    storeElements<int64_t>(context.output(), left * right_size, max_index);
  }
}

void evaluate(OpContext& context) {
  return isFloat(context.input(0).type()) ? search<double>(context) : search<int64_t>(context);
}

/// A position can win unless another is sure to beat it. The first of equal values wins.
void transfer(RangeContext& context) {
  context.mapRows([&](const RangeContext::Row& row) {
    if (row.times > 1 || row.hull().may_be_nan) return Range::integers(0, row.length() - 1);
    std::vector<Range> values = row.cells;
    for (Range& value : values) value = context.op() == Op::Argmin ? -value : value;
    const auto surest = std::ranges::max_element(values, {}, &Range::lowest);
    Range positions;
    for (auto value = values.begin(); value != values.end(); ++value) {
      if (value->highest > surest->lowest || (value->highest == surest->lowest && value <= surest))
        positions = join(positions, Range::integer(value - values.begin()));
    }
    return positions;
  });
}

OpDef searchOperator(Op op) {
  std::vector<TypeRow> rows = {{{Int8, Int32}},  {{Int16, Int32}, kExtInt16},
                               {{Int8, Int64}},  {{Int16, Int64}},
                               {{Int32, Int64}}, {{Int64, Int64}}};
  for (const DType index : {Int32, Int64}) {
    for (const TypeRow& row : fp8Rows() + floatRows()) rows.push_back({{row.types[0], index}});
  }
  for (TypeRow& row : rows) row.needs |= op == Op::Argmin ? kExtArgmin : 0;
  return {
      .op = op,
      .family = Family::IndexReduction,
      .window = kNoWindow,
      .variation = op == Op::Argmax ? Variation::IndexOfMaximum : Variation::IndexOfMinimum,
      .inputs = {anyRank(Role::Data, "input", 0, 1)},
      .outputs = {anyRank(Role::Data, "output", 1)},
      .rows = std::move(rows),
      .limits_operand_rank = true,
      .rules = {&kAxisRule},
      .check = check,
      .evaluate = evaluate,
      .transfer = transfer,
  };
}

}  // namespace

std::vector<OpDef> defineArgmax() {
  return {searchOperator(Op::Argmax), searchOperator(Op::Argmin)};
}

}  // namespace assay
