#include "prove/relations.h"

#include <algorithm>
#include <map>

#include "core/elements.h"
#include "core/shape.h"
#include "ops/op_def.h"
#include "ops/range_arithmetic.h"
#include "prove/cases.h"

namespace assay {
namespace {

/// How many nodes back a relation is looked for.
constexpr int kMaxDepth = 4;
constexpr int kMaxConditionDepth = 10;

/// Further from zero than any difference of two integers, and than any ordinal.
constexpr WideInteger kFar = WideInteger{1} << 65;

/// The node that makes a tensor. For an input or a variable, its operator is Unknown.
struct Producer {
  Producer(const BlockRanges& ranges, TensorId tensor) : id(ranges.block.tensors[tensor].producer) {
    if (id == kNone || ranges.block.tensor(tensor).is_variable) return;
    node = &ranges.block.node(id);
    op = node->op;
    operands = ranges.block.nodes[id].inputs;
  }

  NodeId id;
  const Node* node = nullptr;
  Op op = Op::Unknown;
  std::span<const TensorId> operands;
};

class Matcher {
 public:
  explicit Matcher(const BlockRanges& ranges) : ranges_(ranges), block_(ranges.block) {}

  /// Compilers often repeat a node, and so equal tensors need not be the same one.
  bool areEqual(TensorId a, TensorId b, int depth = kMaxDepth) const {
    // A variable may have been written between two readings.
    if (block_.tensor(a).is_variable || block_.tensor(b).is_variable) return false;
    if (a == b) return true;
    if (block_.isConstant(a) && block_.isConstant(b))
      return block_.tensor(a).value && identical(block_.tensor(a).value, block_.tensor(b).value);
    const Producer x(ranges_, a);
    const Producer y(ranges_, b);
    return depth > 0 && areSameFunction(a, b) && block_.tensor(a).shape == block_.tensor(b).shape &&
           std::ranges::equal(x.operands, y.operands,
                              [&](TensorId p, TensorId q) { return areEqual(p, q, depth - 1); });
  }

  /// The relation, if no element of `a` is less than that of `b`.
  std::optional<Difference> atLeast(TensorId a, TensorId b, int depth = kMaxDepth) const {
    const Difference not_negative{Range::integers(0, kFar)};
    if (areEqual(a, b)) return not_negative;
    const Producer x(ranges_, beforeReshapes(a));
    const Producer y(ranges_, beforeReshapes(b));
    if (x.op == Op::ReduceMax && areEqual(x.operands[0], b))
      return Difference{not_negative.range, static_cast<int>(x.node->attributes.axis)};
    if (y.op == Op::ReduceMin && areEqual(y.operands[0], a))
      return Difference{not_negative.range, static_cast<int>(y.node->attributes.axis)};

    if (depth == 0) return std::nullopt;
    // A NaN that is ignored would break a chain of inequalities.
    const auto is_number = [&](TensorId link) {
      return ranges_.tensors[link] && !ranges_.tensors[link]->hull().may_be_nan;
    };
    const auto is_above_b = [&](TensorId p) {
      return areEqual(p, b) || (atLeast(p, b, depth - 1) && is_number(p));
    };
    const auto is_below_a = [&](TensorId q) {
      return areEqual(a, q) || (atLeast(a, q, depth - 1) && is_number(q));
    };
    if (x.op == Op::ReduceMax || x.op == Op::Maximum) {
      if (std::ranges::any_of(x.operands, is_above_b)) return not_negative;
    }
    if (y.op == Op::ReduceMin || y.op == Op::Minimum) {
      if (std::ranges::any_of(y.operands, is_below_a)) return not_negative;
    }
    if (!areSameIncreasingFunction(a, b)) return std::nullopt;
    return atLeast(Producer(ranges_, a).operands[0], Producer(ranges_, b).operands[0], depth - 1);
  }

  /// The range of a - b, if `b` is (a / c) * c.
  std::optional<Difference> remainder(TensorId a, TensorId b) const {
    const Producer product(ranges_, b);
    if (product.op != Op::Mul || !ranges_.is_exact[product.id]) return std::nullopt;
    const SharedRanges& shift = ranges_.tensors[product.operands[2]];
    if (!shift || shift->hull() != Range::integer(0)) return std::nullopt;
    for (const size_t side : {0U, 1U}) {
      const Producer quotient(ranges_, product.operands[side]);
      if (quotient.op != Op::Intdiv || !ranges_.is_exact[quotient.id] ||
          !areEqual(quotient.operands[0], a) ||
          !areEqual(quotient.operands[1], product.operands[1 - side])) {
        continue;
      }
      const Range dividend = ranges_.tensors[a]->hull();
      const WideInteger most =
          absoluteOf(ranges_.tensors[quotient.operands[1]]->hull()).highest - 1;
      return Difference{
          Range::integers(dividend.lowest < 0 ? -most : 0, dividend.highest > 0 ? most : 0)};
    }
    return std::nullopt;
  }

 private:
  bool areSameFunction(TensorId a, TensorId b) const {
    const Producer x(ranges_, a);
    const Producer y(ranges_, b);
    if (x.op == Op::Unknown || x.op != y.op || !ranges_.is_exact[x.id] || !ranges_.is_exact[y.id] ||
        block_.tensor(a).type != block_.tensor(b).type) {
      return false;
    }
    return std::ranges::all_of(attributeNames(x.op), [&](std::string_view name) {
      return attributeOf(x.node->attributes, name) == attributeOf(y.node->attributes, name);
    });
  }

  bool areSameIncreasingFunction(TensorId a, TensorId b) const {
    if (!areSameFunction(a, b)) return false;
    const Producer x(ranges_, a);
    const Producer y(ranges_, b);
    if (x.op != Op::Cast && x.op != Op::Rescale && x.op != Op::Clamp && x.op != Op::Add)
      return false;
    const DType operand_type = block_.tensor(x.operands[0]).type;
    const auto is_same_scalar = [&](TensorId p, TensorId q) {
      return elementCount(block_.tensor(p).shape) == 1 && areEqual(p, q);
    };
    return operand_type == block_.tensor(y.operands[0]).type &&
           defOf(*x.node).variationOf(x.node->attributes, operand_type, block_.tensor(a).type) ==
               Variation::Monotone &&
           std::ranges::equal(x.operands.subspan(1), y.operands.subspan(1), is_same_scalar);
  }

  /// The earliest tensor of the same shape from which RESHAPEs lead to this one.
  TensorId beforeReshapes(TensorId tensor) const {
    TensorId earliest = tensor;
    for (int depth = 0; depth < kMaxDepth; ++depth) {
      const Producer producer(ranges_, tensor);
      if (producer.op != Op::Reshape && producer.op != Op::Identity) break;
      tensor = producer.operands[0];
      if (block_.tensor(tensor).shape == block_.tensor(earliest).shape) earliest = tensor;
    }
    return earliest;
  }

  const BlockRanges& ranges_;
  const LinkedBlock& block_;
};

/// Collects what follows from knowing that every element of a tensor lies in a range.
class Assumptions {
 public:
  explicit Assumptions(const BlockRanges& ranges) : ranges_(ranges) {}

  void add(TensorId tensor, const Range& range, int depth = kMaxConditionDepth) {
    const SharedRanges& value = ranges_.tensors[tensor];
    if (!value || isFloat(value->type) || depth == 0) return;
    const auto [entry, is_new] = limits_.try_emplace(tensor, range);
    if (!is_new) entry->second = meet(entry->second, range);
    for (const CaseTable& table : value->tables) excludeCases(table, range);

    const Producer producer(ranges_, tensor);
    const auto add_to_operands = [&](const Range& implied, size_t count) {
      for (const TensorId operand : producer.operands.first(count))
        add(operand, implied, depth - 1);
    };
    const Range at_least = Range::integers(range.lowest, kFar);
    const Range at_most = Range::integers(-kFar, range.highest);
    switch (producer.op) {
      case Op::Identity:
      case Op::Reshape: return add_to_operands(range, 1);
      case Op::LogicalNot: return add_to_operands(Range::integer(1) - range, 1);
      case Op::ReduceAll:
      case Op::ReduceMin: return add_to_operands(at_least, 1);
      case Op::ReduceAny:
      case Op::ReduceMax: return add_to_operands(at_most, 1);
      case Op::LogicalAnd: return add_to_operands(at_least, 2);
      case Op::LogicalOr: return add_to_operands(at_most, 2);
      case Op::Equal:
      case Op::Greater:
      case Op::GreaterEqual:
        return addComparison(producer, meet(range, anyValue(DType::Bool)), depth);
      default: return;
    }
  }

  /// Null if the assumptions leave some element no value.
  SharedRanges applyTo(TensorId tensor, const SharedRanges& value) const {
    const auto limit = limits_.find(tensor);
    if (value->value || (limit == limits_.end() && value->tables.empty())) return value;
    RangeTensor narrowed = *value;
    if (limit != limits_.end()) {
      for (Range& cell : narrowed.cells) cell = meet(cell, limit->second);
    }
    for (CaseTable& table : narrowed.tables) dropExcludedCases(table, narrowed.cells);
    return std::ranges::any_of(narrowed.cells, &Range::isEmpty) ? nullptr
                                                                : share(std::move(narrowed));
  }

 private:
  void addComparison(const Producer& comparison, const Range& outcome, int depth) {
    const TensorId a = comparison.operands[0];
    const TensorId b = comparison.operands[1];
    if (!outcome.isSingle() || !ranges_.tensors[a] || !ranges_.tensors[b] ||
        isFloat(ranges_.tensors[a]->type)) {
      return;
    }
    const bool is_true = outcome.lowest == 1;
    const Range x = ranges_.tensors[a]->hull();
    const Range y = ranges_.tensors[b]->hull();
    const auto add_difference = [&](const Range& difference) {
      add(a, y + difference, depth - 1);
      add(b, x - difference, depth - 1);
    };
    if (comparison.op != Op::Equal) {
      const WideInteger least = comparison.op == Op::Greater ? 1 : 0;
      return add_difference(is_true ? Range::integers(least, kFar)
                                    : Range::integers(-kFar, least - 1));
    }
    if (is_true) return add_difference(Range::integer(0));
    if (y.isSingle()) add(a, meet(x, withoutZero(x - y) + y), depth - 1);
    if (x.isSingle()) add(b, meet(y, withoutZero(y - x) + x), depth - 1);
  }

  void excludeCases(const CaseTable& table, const Range& range) {
    if (table.second.id != 0) return;
    std::vector<bool> is_possible(table.cases(), false);
    for (const int64_t index :
         casesWhere(table, [&](const Range& x) { return !meet(x, range).isEmpty(); }))
      is_possible[index] = true;
    std::vector<bool>& excluded = excluded_[table.first.id];
    excluded.resize(table.cases());
    for (int64_t index = 0; index < table.cases(); ++index) {
      if (!is_possible[index]) excluded[index] = true;
    }
  }

  void dropExcludedCases(CaseTable& table, std::vector<Range>& cells) const {
    const auto excluded = excluded_.find(table.first.id);
    if (table.second.id != 0 || excluded == excluded_.end()) return;
    std::vector<Range> kept = *table.ranges;
    std::vector<Range> hulls(table.rows());
    for (int64_t i = 0; i < std::ssize(kept); ++i) {
      if (excluded->second[i % table.cases()]) kept[i] = {};
      hulls[i / table.cases()] = join(hulls[i / table.cases()], kept[i]);
    }
    for (size_t cell = 0; cell < cells.size(); ++cell)
      cells[cell] = meet(hulls[cell % hulls.size()], cells[cell]);
    table.ranges = std::make_shared<const std::vector<Range>>(std::move(kept));
  }

  const BlockRanges& ranges_;
  std::map<TensorId, Range> limits_;
  /// By the id of a partition: the cases that no element can be in.
  std::map<int64_t, std::vector<bool>> excluded_;
};

}  // namespace

std::optional<Difference> differenceOf(const BlockRanges& ranges, TensorId a, TensorId b) {
  const Matcher matcher(ranges);
  if (matcher.areEqual(a, b)) return Difference{Range::integer(0)};
  if (const auto above = matcher.atLeast(a, b)) return above;
  if (const auto below = matcher.atLeast(b, a))
    return Difference{-below->range, below->equal_along};
  return matcher.remainder(a, b);
}

std::optional<std::vector<SharedRanges>> assuming(const BlockRanges& ranges, TensorId condition,
                                                  bool is_true, std::span<const TensorId> tensors,
                                                  std::vector<SharedRanges> values) {
  const Range outcome = Range::integer(is_true ? 1 : 0);
  const SharedRanges& known = ranges.tensors[condition];
  if (!known || known->hull() == outcome) return values;
  if (!known->hull().contains(outcome)) return std::nullopt;
  Assumptions assumptions(ranges);
  assumptions.add(condition, outcome);
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = assumptions.applyTo(tensors[i], values[i]);
    if (!values[i]) return std::nullopt;
  }
  return values;
}

}  // namespace assay
