// The six REDUCE operators.
#include <algorithm>
#include <cmath>
#include <functional>

#include "core/float_format.h"
#include "core/shape.h"
#include "ops/accumulator.h"
#include "ops/common_checks.h"
#include "ops/dot_product_bound.h"
#include "ops/op_def.h"
#include "ops/type_names.h"

namespace assay {
namespace {

using namespace type_names;

std::vector<Shape> check(OpCheck& check) {
  if (!checkAxis(check)) return {};
  Shape shape = check.input(0).shape;
  shape[check.attributes().axis] = 1;
  return {shape};
}

AxisSplit splitOf(const OpContext& context) {
  return splitAt(context.input(0).shape(), static_cast<int>(context.attributes().axis));
}

/// Calls `step(acc, row)` for each position along the axis in turn, a row being the elements that
/// lie side by side after the axis.
template <class Step>
void reduce(OpContext& context, DType acc_type, double initial, Step step) {
  const AxisSplit split = splitOf(context);
  RowReader input(context, context.input(0), split.inner);
  Accumulator acc(context, acc_type, split.inner);
  for (int64_t outer = 0; outer < split.outer; ++outer) {
    acc.start(initial);
    for (int64_t i = 0; i < split.length; ++i) step(acc, input.read(outer * split.length + i));
    acc.writeNext();
  }
}

template <class Combine>
void reduceBy(OpContext& context, double initial, Combine combine) {
  reduce(context, context.input(0).type(), initial, [&](Accumulator& acc, const Reals& row) {
    acc.values() = acc.values().binaryExpr(row, combine);
  });
}

/// A double cannot hold every INT64, so these are reduced one result at a time. `combine` is given
/// the result so far and the next element, and returns their exact combination.
template <class Combine>
void reduceInt64(OpContext& context, Combine combine) {
  const AxisSplit split = splitOf(context);
  Tensor& output = context.output();
  for (int64_t i = 0; i < output.size(); ++i) {
    const int64_t* values = context.input(0).data<int64_t>() +
                            i / split.inner * split.length * split.inner + i % split.inner;
    int64_t result = values[0];
    bool has_overflowed = false;
    for (int64_t k = 1; k < split.length; ++k) {
      const WideInteger exact = combine(result, values[k * split.inner]);
      result = static_cast<int64_t>(exact);
      if (!has_overflowed)
        has_overflowed =
            !context.require(exact == result, kSumOverflowRule, i, k + 1, exact, Int64);
    }
    output.mutableData<int64_t>()[i] = result;
  }
}

bool hasInt64Input(const OpContext& context) { return context.input(0).type() == Int64; }

// Booleans are 0 and 1, so ANY is their maximum and ALL their minimum.
void maximum(OpContext& context) {
  if (hasInt64Input(context)) return reduceInt64(context, std::ranges::max);
  const bool ignore_nan = context.ignoresNan();
  reduceBy(context, ignore_nan ? NAN : -HUGE_VAL,
           [&](double a, double b) { return maximumOf(a, b, ignore_nan); });
}

void minimum(OpContext& context) {
  if (hasInt64Input(context)) return reduceInt64(context, std::ranges::min);
  const bool ignore_nan = context.ignoresNan();
  reduceBy(context, ignore_nan ? NAN : HUGE_VAL,
           [&](double a, double b) { return minimumOf(a, b, ignore_nan); });
}

void product(OpContext& context) {
  const DType type = context.output().storage();
  reduceBy(context, 1, [&](double a, double b) { return roundTo(type, a * b); });
}

DType sumAccumulator(const OpContext& context) {
  return context.input(0).type() == Bf16 ? Fp32 : context.input(0).type();
}

void sum(OpContext& context) {
  if (hasInt64Input(context)) return reduceInt64(context, std::plus<WideInteger>());
  reduce(context, sumAccumulator(context), 0,
         [](Accumulator& acc, const Reals& row) { acc.add(row); });
}

OpDef reduction(Op op, std::vector<TypeRow> rows, void (*evaluate)(OpContext&)) {
  return {.op = op,
          .family = Family::Reduction,
          .window = kNoWindow,
          .variation = op == Op::ReduceProduct ? Variation::Multilinear : Variation::Increasing,
          .inputs = {anyRank(Role::Data, "input", 0, 1)},
          .outputs = {anyRank(Role::Data, "output", 0, 1)},
          .rows = std::move(rows),
          .rules = {&kAxisRule},
          .check = check,
          .evaluate = evaluate};
}

OpDef productOperator() {
  OpDef def = reduction(Op::ReduceProduct, floatRows(), product);
  // The largest magnitude that a partial product can reach, in any order of the factors.
  def.bound = [](OpContext& context) {
    reduceBy(context, 1, [](double a, double b) { return a * maximumOf(std::abs(b), 1.0, false); });
  };
  def.accuracy = [](const OpContext& context) {
    return Accuracy{.kind = Accuracy::Kind::ReduceProduct, .n = splitOf(context).length};
  };
  return def;
}

OpDef sumOperator() {
  OpDef def = reduction(Op::ReduceSum, rowsOf({Int32, Int64}) + floatRows(), sum);
  def.rules.push_back(&kSumOverflowRule);
  def.bound = [](OpContext& context) {
    useMagnitudes(context, 0);
    sum(context);
  };
  def.accuracy = [](const OpContext& context) {
    return dotProductAccuracy(context, splitOf(context).length, sumAccumulator(context));
  };
  return def;
}

}  // namespace

std::vector<OpDef> defineReduce() {
  const auto ordered = rowsOf({Int8, Int16, Int32, Int64}) + floatRows();
  return {reduction(Op::ReduceAll, rowsOf({Bool}), minimum),
          reduction(Op::ReduceAny, rowsOf({Bool}), maximum),
          reduction(Op::ReduceMax, ordered, maximum),
          reduction(Op::ReduceMin, ordered, minimum),
          productOperator(),
          sumOperator()};
}

}  // namespace assay
