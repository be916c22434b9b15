#include "core/elements.h"
#include "ops/elementwise.h"
#include "ops/elementwise_def.h"
#include "ops/op_check.h"
#include "ops/range_context.h"
#include "ops/type_names.h"

namespace assay {
namespace {

using namespace type_names;

constexpr Rule kLength{"length", CheckKind::Require,
                       "the table has {found} entries, but {type} needs {expected}"};
constexpr Rule kSlope{
    "slope", CheckKind::Require,
    "input {input} falls between entries {base} and {next}, whose difference does not fit INT16"};

int64_t tableLength(DType type) { return type == Int8 ? 256 : 513; }

/// The length is a REQUIRE that is known beforehand, so like a level check it outranks any error.
void checkLength(OpCheck& check) {
  const DType type = check.input(0).type;
  const Shape& shape = check.input(1).shape;
  if (shape.size() != 1 || (type != Int8 && type != Int16)) return;
  check.failIf(shape[0] != tableLength(type), kLength, shape[0], type, tableLength(type));
}

/// Entries that a short table lacks read as 0.
std::vector<int64_t> entriesOf(const OpContext& context) {
  const Tensor& table = context.input(1);
  std::vector<int64_t> entries(tableLength(table.type()));
  loadElements<int64_t>(table, 0,
                        std::span(entries).first(std::min(table.size(), std::ssize(entries))));
  return entries;
}

/// No input escapes a table that is too steep between every two entries.
void checkKnownTable(OpContext& context) {
  if (!context.input(1) || context.input(0).type() == Int8) return;
  const std::vector<int64_t> table = entriesOf(context);
  const auto is_gentle = [](int64_t base, int64_t next) {
    return signedRange(16).contains(next - base);
  };
  context.require(std::ranges::adjacent_find(table, is_gentle) != table.end(), kSlope,
                  OpContext::kWholeNode, "-32768, like every other,", table[0], table[1]);
}

void evaluate(OpContext& context) {
  const std::vector<int64_t> table = entriesOf(context);
  if (context.input(0).type() == Int8) {
    return forEachChunk<int64_t>(context, 1, [&](IntegerChunk& c) {
      c.result = c.a.unaryExpr([&](int64_t value) { return table[value + 128]; });
    });
  }
  // apply_lookup_s: an INT16 is 9 bits of index and 7 of fraction, between two entries.
  forEachChunk<int64_t>(context, 1, [&](IntegerChunk& c) {
    const auto base = c.a.unaryExpr([&](int64_t value) { return table[(value >> 7) + 256]; });
    const auto next = c.a.unaryExpr([&](int64_t value) { return table[(value >> 7) + 257]; });
    const auto fraction = c.a.unaryExpr([](int64_t value) { return value & 127; });
    c.require(within(next - base, signedRange(16)), kSlope, c.a, base, next);
    c.result = base * 128 + (next - base) * fraction;
  });
}

void transfer(RangeContext& context) {
  context.exempt(kLength);
  const RangeTensor& table = context.input(1);
  const auto entry = [&](WideInteger index) -> const Range& {
    return table.cells[table.cellOf(static_cast<int64_t>(index))];
  };
  if (context.inputType() == Int8) {
    context.exempt(kSlope);
    return context.mapElements(1, [&](std::span<const Range> x) {
      Range result;
      for (WideInteger value = x[0].lowest; value <= x[0].highest; ++value) {
        if (x[0].has(value)) result = join(result, entry(value + 128));
      }
      return result;
    });
  }
  context.mapElements(1, [&](std::span<const Range> x) {
    Range result;
    for (WideInteger index = x[0].lowest >> 7; index <= x[0].highest >> 7; ++index) {
      const Range inputs = between(x[0], index * 128, index * 128 + 127);
      if (inputs.isEmpty()) continue;
      const Range& base = entry(index + 256);
      const Range slope = entry(index + 257) - base;
      const Range fractions = inputs - Range::integer(index * 128);
      const bool is_defined = context.require(kSlope, slope, anyValue(Int16), 0, inputs.low());
      result = join(result,
                    is_defined ? base * Range::integer(128) + slope * fractions : anyValue(Int32));
    }
    return result;
  });
}

}  // namespace

std::vector<OpDef> defineTable() {
  OpDef def =
      unaryOperator(Op::Table, Variation::Irregular, {{{Int8, Int8}}, {{Int16, Int32}, kExtInt16}},
                    evaluate, {&kLength, &kSlope});
  def.inputs.push_back(vectorConstant(Role::Table, "table", 0));
  def.outputs = {anyRank(Role::Data, "output", 1)};
  def.limits_operand_rank = false;
  def.check_known = checkKnownTable;
  def.check_level = checkLength;
  def.transfer = transfer;
  return {def};
}

}  // namespace assay
