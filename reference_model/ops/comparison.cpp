// EQUAL, GREATER and GREATER_EQUAL.
#include "ops/elementwise.h"
#include "ops/elementwise_def.h"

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

OpDef comparisonOperator(Op op, void (*evaluate)(OpContext&)) {
  const Variation variation = op == Op::Equal ? Variation::Equality : Variation::Monotone;
  OpDef def =
      binaryOperator(op, variation, rowsOf({DType::Int32, DType::Int64}) + floatRows(), evaluate);
  def.outputs.front().fixed_type = DType::Bool;
  return def;
}

}  // namespace

std::vector<OpDef> defineComparison() {
  return {comparisonOperator(Op::Equal, compare<std::equal_to<>>),
          comparisonOperator(Op::Greater, compare<std::greater<>>),
          comparisonOperator(Op::GreaterEqual, compare<std::greater_equal<>>)};
}

}  // namespace assay
