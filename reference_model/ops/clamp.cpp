#include <cmath>

#include "ops/common_checks.h"
#include "ops/elementwise.h"
#include "ops/elementwise_def.h"
#include "ops/range_context.h"

namespace assay {
namespace {

constexpr Rule kBoundsOrder{"bounds-order", CheckKind::ErrorIf,
                            "min_val {min_val} is above max_val {max_val}"};
constexpr Rule kBoundsNan{"bounds-nan", CheckKind::ErrorIf,
                          "min_val is {min_val} and max_val is {max_val}, but neither may be NaN"};

std::vector<Shape> check(OpCheck& check) {
  const double low = check.attributes().min_val;
  const double high = check.attributes().max_val;
  check.failIf(high < low, kBoundsOrder, low, high);
  check.failIf(std::isnan(low) || std::isnan(high), kBoundsNan, low, high);
  return checkSameShape(check);
}

template <class T>
void clampAs(OpContext& context) {
  const auto low = static_cast<T>(context.attributes().min_val);
  const auto high = static_cast<T>(context.attributes().max_val);
  const bool ignore_nan = context.ignoresNan();
  forEachChunk<T>(context, 1, [&](Chunk<T>& c) {
    c.result = c.a.unaryExpr(
        [&](T value) { return minimumOf(maximumOf(value, low, ignore_nan), high, ignore_nan); });
  });
}

void evaluate(OpContext& context) {
  return hasFloatInput(context) ? clampAs<double>(context) : clampAs<int64_t>(context);
}

void transfer(RangeContext& context) {
  const auto limit = [&](double value) {
    return context.hasFloatInput() ? flushed(context.inputType(), Range::real(value))
                                   : Range::integer(static_cast<int64_t>(value));
  };
  const Range low = limit(context.attributes().min_val);
  const Range high = limit(context.attributes().max_val);
  const bool ignore_nan = context.ignoresNan();
  context.mapElements(1, [&](std::span<const Range> x) {
    return minimumOf(maximumOf(x[0], low, ignore_nan), high, ignore_nan);
  });
}

}  // namespace

std::vector<OpDef> defineClamp() {
  const auto rows = rowsOf({DType::Int8}) + rowsOf({DType::Int16}, kExtInt16) + floatRows();
  OpDef def =
      unaryOperator(Op::Clamp, Variation::Monotone, rows, evaluate, {&kBoundsOrder, &kBoundsNan});
  def.inputs = {anyRank(Role::Data, "input")};
  def.check = check;
  def.transfer = transfer;
  return {def};
}

}  // namespace assay
