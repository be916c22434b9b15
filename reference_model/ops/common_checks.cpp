#include "ops/common_checks.h"

#include "core/elements.h"
#include "ops/op_def.h"

namespace assay {
namespace {

std::string_view operandName(const OpCheck& check, size_t index) {
  return findOperator(check.op(), check.edition())->formFor(check.outputCount()).input(index).name;
}

}  // namespace

bool checkAxis(OpCheck& check) {
  const int64_t axis = check.attributes().axis;
  const int64_t rank = std::ssize(check.input(0).shape);
  return !check.failIf(axis < 0 || axis >= rank, kAxisRule, axis, rank);
}

std::vector<Shape> checkSameShape(OpCheck& check) { return {check.input(0).shape}; }

std::vector<Shape> checkBroadcastOf(OpCheck& check, size_t count) {
  Shape result = check.input(0).shape;
  for (size_t index = 1; index < count; ++index) {
    const Shape before = result;
    const Shape& other = check.input(index).shape;
    if (check.failIf(other.size() != before.size(), kBroadcastRankRule, before, other)) return {};
    for (size_t axis = 0; axis < other.size(); ++axis) {
      if (before[axis] == 1) result[axis] = other[axis];
      const bool clashes = other[axis] != 1 && other[axis] != result[axis];
      if (check.failIf(clashes, kBroadcastRule, before, other, axis)) return {};
    }
  }
  return {result};
}

std::vector<Shape> checkBroadcast(OpCheck& check) { return checkBroadcastOf(check, 2); }

void checkZeroPoint(OpCheck& check, size_t index) {
  const DType type = check.input(index).type;
  const Tensor* zero_point = type == DType::Int8 ? nullptr : check.value(index);
  if (zero_point == nullptr) return;
  const double value = realAt(*zero_point, 0);
  check.failIf(value != 0, kZeroPointRule, operandName(check, index), value, type);
}

void checkDimension(OpCheck& check, std::string_view dimension, size_t first, int first_axis,
                    size_t second, int second_axis) {
  const int64_t first_size = check.input(first).shape[first_axis];
  const int64_t second_size = check.input(second).shape[second_axis];
  check.failIf(first_size != second_size, kDimensionRule, dimension, first_size,
               operandName(check, first), second_size, operandName(check, second));
}

bool checkLength(OpCheck& check, std::string_view name, const std::vector<int64_t>& list,
                 size_t expected) {
  return !check.failIf(list.size() != expected, kLengthRule, name, list.size(), expected);
}

std::optional<Shape> checkedShapeOperand(OpCheck& check, size_t index, size_t expected_length) {
  const int64_t length = check.input(index).shape[0];
  const auto expected = static_cast<int64_t>(expected_length);
  if (check.failIf(length != expected, kLengthRule, operandName(check, index), length, expected)) {
    return std::nullopt;
  }
  const Tensor* value = check.value(index);
  return value == nullptr ? std::nullopt : std::optional(integersOf(*value));
}

}  // namespace assay
