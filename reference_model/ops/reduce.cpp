// The six REDUCE operators.
#include <algorithm>
#include <cmath>
#include <functional>

#include "core/float_format.h"
#include "core/real_math.h"
#include "core/shape.h"
#include "ops/accumulator.h"
#include "ops/common_checks.h"
#include "ops/dot_product_bound.h"
#include "ops/op_def.h"
#include "ops/range_sums.h"
#include "ops/row_stream.h"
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
  RowStream<double> input(context, context.input(0), split.inner);
  Accumulator acc(context, acc_type, split.inner);
  for (int64_t outer = 0; outer < split.outer; ++outer) {
    acc.start(initial);
    for (int64_t i = 0; i < split.length; ++i) step(acc, Reals(input.next().data(), split.inner));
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

DType sumAccumulator(DType input) { return input == Bf16 ? Fp32 : input; }

void sum(OpContext& context) {
  if (hasInt64Input(context)) return reduceInt64(context, std::plus<WideInteger>());
  reduce(context, sumAccumulator(context.input(0).type()), 0,
         [](Accumulator& acc, const Reals& row) { acc.add(row); });
}

void transferExtreme(RangeContext& context) {
  const bool is_maximum = context.op() == Op::ReduceMax || context.op() == Op::ReduceAny;
  const bool ignore_nan = context.ignoresNan();
  context.mapRows([&](const RangeContext::Row& row) {
    Range result = row.member.value_or(row.cells.front());
    for (const Range& cell : row.cells)
      result =
          is_maximum ? maximumOf(result, cell, ignore_nan) : minimumOf(result, cell, ignore_nan);
    return result;
  });
}

/// The factors may come in any order, so every product of some of them must stay in the type.
void transferProduct(RangeContext& context) {
  const DType type = context.outputType();
  const FloatFormat format = formatOf(type);
  const double unit = std::ldexp(1.0, -format.fraction_bits);
  context.mapRows([&](const RangeContext::Row& row) {
    Range product = Range::real(1);
    double largest = 1;
    double smallest = 1;
    for (const Range& cell : row.cells) {
      const auto raised = [&](double x) { return power(x, static_cast<double>(row.times)); };
      const Range size = absoluteOf(cell);
      if (!cell.isFinite()) return anyValue(type);
      const double low = size.low() * (1 - unit);
      const double high = size.high() * (1 + unit);
      largest *= raised(std::max(high, 1.0));
      smallest *= raised(std::min(low, 1.0));
      if (largest > format.normal_max) return anyValue(type);
      product = product * Range::reals(cell.lowest < 0 ? -raised(high) : raised(low), raised(high));
    }
    // What underflows loses its precision, and the other factors can scale that error up.
    const double error = smallest < format.normal_min ? format.normal_min * largest : 0;
    const double low = product.lowest < 0 ? product.low() - error : error > 0 ? 0 : product.low();
    return flushed(type, representable(type, Range::reals(low, product.high() + error)));
  });
}

Range integerSumOf(RangeContext& context, const RangeContext::Row& row) {
  const auto repeated = [](const Range& term, int64_t times) {
    return Range::integers(term.lowest * times, term.highest * times, term.step);
  };
  Range sum = Range::integer(0);
  Range partial;
  for (const Range& cell : row.cells) {
    partial = join(partial, sum + cell);
    sum = sum + repeated(cell, row.times);
    partial = join(partial, sum);
  }
  if (row.member) sum = meet(sum, *row.member + repeated(row.hull(), row.length() - 1));
  const DType type = context.outputType();
  context.accumulate(type, partial);
  context.require(kSumOverflowRule, partial, anyValue(type));
  return wrappedTo(type, sum);
}

void transferSum(RangeContext& context) {
  const DType type = context.outputType();
  if (!isFloat(type))
    return context.mapRows(
        [&](const RangeContext::Row& row) { return integerSumOf(context, row); });
  SumFinisher finisher(context, sumAccumulator(type),
                       context.inputShape()[context.attributes().axis]);
  context.mapRows([&](const RangeContext::Row& row) {
    SumRange sum;
    for (const Range& cell : row.cells) sum.append(SumRange::of(endsOf(type, cell)), row.times);
    if (!row.member) return finisher.finish(sum);
    SumRange with_member = SumRange::of(endsOf(type, *row.member));
    if (row.length() > 1)
      with_member.append(SumRange::of(endsOf(type, row.hull())), row.length() - 1);
    return meet(finisher.finish(sum), finisher.finish(with_member));
  });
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
          .evaluate = evaluate,
          .transfer = transferExtreme};
}

OpDef productOperator() {
  OpDef def = reduction(Op::ReduceProduct, floatRows(), product);
  def.transfer = transferProduct;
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
  def.transfer = transferSum;
  def.rules.push_back(&kSumOverflowRule);
  def.bound = [](OpContext& context) {
    useMagnitudes(context, 0);
    sum(context);
  };
  def.accuracy = [](const OpContext& context) {
    return dotProductAccuracy(context, splitOf(context).length,
                              sumAccumulator(context.input(0).type()));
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
