#include <cmath>

#include "core/shape.h"
#include "ops/common_checks.h"
#include "ops/op_def.h"
#include "ops/sums.h"

namespace assay {
namespace {

std::vector<Shape> check(OpCheck& check) {
  if (!checkAxis(check)) return {};
  Shape shape = check.input(0).shape;
  shape.erase(shape.begin() + check.attributes().axis);
  return {shape};
}

/// A NaN is above all numbers when it propagates, and below them when it is ignored.
bool beats(double value, double best, bool ignore_nan) {
  if (std::isnan(value) == std::isnan(best)) return value > best;
  return std::isnan(value) != ignore_nan;
}

// A dimension is an INT32 in the file, so the REQUIRE that the index fits one cannot fail.
void evaluate(OpContext& context) {
  const Tensor& input = context.input(0);
  const AxisSplit split = splitAt(input.shape(), static_cast<int>(context.attributes().axis));
  RealBuffer best(context, split.inner);
  RealBuffer row(context, split.inner);
  for (int64_t outer = 0; outer < split.outer; ++outer) {
    int32_t* indices = context.output().mutableData<int32_t>() + outer * split.inner;
    for (int32_t position = 0; position < split.length; ++position) {
      const double* values = row.load(input, (outer * split.length + position) * split.inner);
      for (int64_t i = 0; i < split.inner; ++i) {
        if (position > 0 && !beats(values[i], best.data()[i], context.ignoresNan())) continue;
        best.data()[i] = values[i];
        indices[i] = position;
      }
    }
  }
}

}  // namespace

std::vector<OpDef> defineArgmax() {
  return {{
      .op = Op::Argmax,
      .inputs = {anyRank("input", 0, 1)},
      .outputs = {{.name = "output", .fixed_type = DType::Int32}},
      .rows = rowsOf({DType::Int8}) + rowsOf({DType::Int16}, kExtInt16) + fp8Rows() + floatRows(),
      .limits_operand_rank = true,
      .attributes = {"axis", "nan_mode"},
      .rules = {&kAxisRule},
      .check = check,
      .evaluate = evaluate,
  }};
}

}  // namespace assay
