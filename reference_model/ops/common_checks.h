// Checks that several operators make.
#pragma once

#include <optional>

#include "ops/op_check.h"

namespace assay {

inline constexpr Rule kAxisRule{"axis", CheckKind::ErrorIf,
                                "axis is {axis}, but the input has rank {rank}"};
inline constexpr Rule kBroadcastRankRule{
    "broadcast-rank", CheckKind::ErrorIf,
    "the operands have shapes {first} and {second}, but their ranks must be equal"};
inline constexpr Rule kBroadcastRule{
    "broadcast", CheckKind::ErrorIf,
    "shapes {first} and {second} differ along axis {axis}, where neither is 1"};
inline constexpr Rule kZeroPointRule{
    "zero-point", CheckKind::ErrorIf,
    "{operand} is {found}, but only INT8 may have a zero point, not {type}"};
inline constexpr Rule kDimensionRule{
    "dimension", CheckKind::ErrorIf,
    "{dimension} is {first_size} in {first}, but {second_size} in {second}"};
inline constexpr Rule kLengthRule{"length", CheckKind::ErrorIf,
                                  "{name} has {found} entries, but needs {expected}"};

/// kAxisRule, against the first operand. Returns whether the axis is usable.
bool checkAxis(OpCheck& check);

/// The output has the first operand's shape.
std::vector<Shape> checkSameShape(OpCheck& check);
/// kBroadcastRankRule and kBroadcastRule, on the first `count` operands.
std::vector<Shape> checkBroadcastOf(OpCheck& check, size_t count);
std::vector<Shape> checkBroadcast(OpCheck& check);

/// kZeroPointRule.
void checkZeroPoint(OpCheck& check, size_t index);
/// kDimensionRule: an axis of one operand must be as long as an axis of another.
void checkDimension(OpCheck& check, std::string_view dimension, size_t first, int first_axis,
                    size_t second, int second_axis);
/// kLengthRule, on an attribute. Returns whether the length is right.
bool checkLength(OpCheck& check, std::string_view name, const std::vector<int64_t>& list,
                 size_t expected);
/// kLengthRule, on a shape operand. Returns its entries if their number is right and they are
/// known.
std::optional<Shape> checkedShapeOperand(OpCheck& check, size_t index, size_t expected_length);

}  // namespace assay
