// EQUAL, GREATER and GREATER_EQUAL.
#include "ops/elementwise.h"
#include "ops/elementwise_def.h"
#include "ops/range_context.h"

namespace assay {
namespace {

// A NaN compares as false, as the specification asks.
template <class Relation, class T>
void compareAs(OpContext& context) {
  forEachChunk<T, int64_t>(context, 2, [](Chunk<T, int64_t>& c) {
    c.result = c.a.binaryExpr(c.b, [](T a, T b) -> int64_t { return Relation()(a, b); });
  });
}

template <class Relation>
void compare(OpContext& context) {
  return hasFloatInput(context) ? compareAs<Relation, double>(context)
                                : compareAs<Relation, int64_t>(context);
}

/// The outcome depends only on the sign of the difference, for which the ordinals of floats serve.
template <class Relation>
void transfer(RangeContext& context) {
  context.mapElements(2, [&](std::span<const Range> x) {
    const auto numbers = [](const Range& range) {
      return range.is_real ? Range::integers(range.lowest, range.highest) : range;
    };
    Range outcomes = x[0].may_be_nan || x[1].may_be_nan ? Range::integer(0) : Range();
    if (!x[0].hasNumbers() || !x[1].hasNumbers()) return outcomes;
    const Range difference = context.asDifference(numbers(x[0]) - numbers(x[1]));
    for (const WideInteger value : {difference.lowest, WideInteger{0}, difference.highest}) {
      if (difference.has(value))
        outcomes = join(outcomes, Range::integer(Relation()(value, WideInteger{0}) ? 1 : 0));
    }
    return outcomes;
  });
}

template <class Relation>
OpDef comparisonOperator(Op op) {
  const Variation variation = op == Op::Equal ? Variation::Equality : Variation::Monotone;
  OpDef def = binaryOperator(op, variation, rowsOf({DType::Int32, DType::Int64}) + floatRows(),
                             compare<Relation>);
  def.transfer = transfer<Relation>;
  def.outputs.front().fixed_type = DType::Bool;
  return def;
}

}  // namespace

std::vector<OpDef> defineComparison() {
  return {comparisonOperator<std::equal_to<>>(Op::Equal),
          comparisonOperator<std::greater<>>(Op::Greater),
          comparisonOperator<std::greater_equal<>>(Op::GreaterEqual)};
}

}  // namespace assay
