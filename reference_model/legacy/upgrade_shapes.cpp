// 0.80 computes with shapes, which 1.0 cannot. No tensor of 0.80 has a dynamic shape, so all of
// them are constants.
#include <algorithm>

#include "core/arithmetic.h"
#include "core/elements.h"
#include "core/shape.h"
#include "legacy/upgrades.h"
#include "ops/common_checks.h"

namespace assay {
namespace {

constexpr Rule kShapeValue{"shape-value", CheckKind::Require,
                           "{first} and {second} give no value that a shape can hold"};

using Entries = std::optional<std::vector<int64_t>>;

bool checkAxisBelow(NodeUpgrade& node, size_t rank) {
  const int64_t axis = node.node().attributes.axis;
  return !node.failIf(axis < 0 || axis >= static_cast<int64_t>(rank), kAxisRule, axis,
                      node.input().shape.size());
}

Entries dimension(NodeUpgrade& node) {
  const Shape& shape = node.input().shape;
  if (!checkAxisBelow(node, shape.size()) || !node.checkRank("the output", node.output(), 0) ||
      !node.checkNotEmpty())
    return std::nullopt;
  return {{shape[node.node().attributes.axis]}};
}

Entries arithmetic(NodeUpgrade& node) {
  if (!node.checkRank("input1", node.input(0), 0) || !node.checkRank("input2", node.input(1), 0) ||
      !node.checkRank("the output", node.output(), 0))
    return std::nullopt;
  const int64_t a = integerAt(node.input(0).value, 0);
  const int64_t b = integerAt(node.input(1).value, 0);
  int64_t result = INT64_MAX;
  if (node.op() == Op::Add) result = a + b;
  if (node.op() == Op::Sub) result = a - b;
  if (node.op() == Op::Mul) result = saturatingMultiply(a, b);
  if (node.op() == Op::Intdiv && b != 0) result = a / b;
  // A file has 48 bits for each entry.
  if (node.failIf(!signedRange(48).contains(result), kShapeValue, a, b)) return std::nullopt;
  return {{result}};
}

/// CONCAT or REVERSE.
Entries rearranged(NodeUpgrade& node) {
  const bool is_concat = node.op() == Op::Concat;
  const size_t rank = is_concat && node.input().shape.empty() ? 0 : 1;
  if (!checkAxisBelow(node, 1)) return std::nullopt;
  std::vector<int64_t> entries;
  for (const TensorDecl* input : node.inputs()) {
    if (!node.checkRank("an operand", *input, rank)) return std::nullopt;
    node.charge(input->value.bytes().size());
    std::ranges::copy(integersOf(input->value), std::back_inserter(entries));
  }
  if (!is_concat) std::ranges::reverse(entries);
  if (!node.checkOutputShape("the input", {std::ssize(entries)})) return std::nullopt;
  return entries;
}

}  // namespace

void foldShape(NodeUpgrade& node) {
  const Op op = node.op();
  if (op == Op::Const) return node.finish(Op::ConstShape, {});
  // Any other source of a shape is an error, and is reported where it stands.
  const auto is_known = [](const TensorDecl* input) { return input->value && !input->is_variable; };
  if (op != Op::Dim && !std::ranges::all_of(node.inputs(), is_known)) return;
  const Entries entries = op == Op::Dim                           ? dimension(node)
                          : op == Op::Concat || op == Op::Reverse ? rearranged(node)
                                                                  : arithmetic(node);
  if (!entries) return;
  node.output().value = tensorOfIntegers(DType::Shape, node.output().shape, *entries);
  node.finish(Op::ConstShape, {});
}

std::vector<const Rule*> oldShapeRules() { return {&kAxisRule, &kShapeValue}; }

}  // namespace assay
