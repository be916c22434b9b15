// Rows and checks for block scaling. It comes in two forms: as a tensor's type, and, in the
// operators named *_BLOCK_SCALED, as a tensor of values beside one of scales.
#pragma once

#include "ops/op_check.h"
#include "ops/op_def.h"

namespace assay {

inline constexpr Rule kWholeBlocksRule{
    "whole-blocks", CheckKind::ErrorIf,
    "{operand} has shape {found}, but needs a last axis of whole blocks of 32", Edition::Tosa11};
inline constexpr Rule kBlockSizeRule{"block-size", CheckKind::ErrorIf,
                                     "block_size is {found}, but must be {expected} here"};
inline constexpr Rule kScaleShapeRule{
    "scale-shape", CheckKind::ErrorIf,
    "the scales of {operand} have shape {found}, but its shape {shape} needs {expected}"};

/// One row of one column for each block-scaled type.
std::vector<TypeRow> blockScaledRows();
/// A row whose first or last column holds values that have their scales beside them.
TypeRow scaledValuesRow(std::vector<DType> columns);
/// One such row of one column for each type of values.
std::vector<TypeRow> scaledValuesRows();
/// The scales that go with an operand.
constexpr Operand scalesOf(Operand values, std::string_view name) {
  values.role = Role::BlockScale;
  values.name = name;
  values.fixed_type = DType::Fp8UE8M0;
  return values;
}

/// Gives an operator its second form, in which scales follow the first operand and the result.
void addScaledForm(OpDef& def, std::vector<TypeRow> rows);

/// The rule of a block-scaled result. It applies to the values, under the scale that a device
/// chose.
Accuracy accuracyToBlocks(const OpContext& context);

/// kWholeBlocksRule. Returns whether it holds.
bool checkWholeBlocks(OpCheck& check, std::string_view operand, const Shape& shape);
/// kBlockSizeRule. Without scales the size is 1.
void checkBlockSize(OpCheck& check, bool has_scales = true);
/// kWholeBlocksRule and kScaleShapeRule, on an operand and the scales that follow it.
void checkScales(OpCheck& check, size_t index);
/// Adds the shape of the scales to that of the first result, if the node has a second.
std::vector<Shape> withScaleShapes(const OpCheck& check, std::vector<Shape> shapes);

}  // namespace assay
