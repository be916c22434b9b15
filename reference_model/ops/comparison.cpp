// EQUAL, GREATER and GREATER_EQUAL.
#include "ops/elementwise.h"
#include "ops/elementwise_def.h"

namespace assay {
namespace {

// A double holds every INT32, and compares as false with a NaN, as the specification asks.
template <class Relation>
void compare(OpContext& context) {
  forEachChunk<double, int64_t>(context, 2, [](Chunk<double, int64_t>& c) {
    c.result = c.a.binaryExpr(c.b, [](double a, double b) -> int64_t { return Relation()(a, b); });
  });
}

OpDef comparisonOperator(Op op, void (*evaluate)(OpContext&)) {
  OpDef def = binaryOperator(op, rowsOf({DType::Int32}) + floatRows(), evaluate);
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
