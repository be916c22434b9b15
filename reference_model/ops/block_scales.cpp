#include "ops/block_scales.h"

#include "core/block_scaled.h"
#include "ops/op_context.h"

namespace assay {

std::vector<TypeRow> blockScaledRows() {
  std::vector<TypeRow> rows;
  rows.reserve(kBlockScaledTypes.size());
  for (const DType type : kBlockScaledTypes) rows.push_back(TypeRow({type}));
  return rows;
}

TypeRow scaledValuesRow(std::vector<DType> columns) {
  std::vector<DType> joined = columns;
  DType& values = blockScaledOf(joined.front()) != DType::Unknown ? joined.front() : joined.back();
  values = blockScaledOf(values);
  TypeRow row(joined);
  row.types = std::move(columns);
  return row;
}

std::vector<TypeRow> scaledValuesRows() {
  std::vector<TypeRow> rows = blockScaledRows();
  for (TypeRow& row : rows) row.types[0] = valueTypeOf(row.types[0]);
  return rows;
}

void addScaledForm(OpDef& def, std::vector<TypeRow> rows) {
  OpDef form = def;
  form.attributes = attributeNames(def.op);
  form.inputs.insert(form.inputs.begin() + 1, scalesOf(def.inputs[0], "input_scale"));
  form.outputs.push_back(scalesOf(def.outputs[0], "output_scale"));
  form.rows = std::move(rows);
  def.scaled_form = std::make_shared<const OpDef>(std::move(form));
}

Accuracy accuracyToBlocks(const OpContext& context) {
  const bool is_e4m3 = valueTypeOf(context.declaredOutput().type) == DType::Fp8E4M3;
  return {.kind = Accuracy::Kind::Ulp, .ulp = is_e4m3 ? 2.0 : 1.0};
}

bool checkWholeBlocks(OpCheck& check, std::string_view operand, const Shape& shape) {
  return !check.failIf(!hasWholeBlocks(shape), kWholeBlocksRule, operand, shape);
}

void checkBlockSize(OpCheck& check, bool has_scales) {
  const int64_t found = check.attributes().block_size;
  const int64_t expected = has_scales ? kBlockSize : 1;
  check.failIf(found != expected, kBlockSizeRule, found, expected);
}

void checkScales(OpCheck& check, size_t index) {
  const std::string_view name = findOperator(check.op())->input(index).name;
  const Shape& shape = check.input(index).shape;
  if (!checkWholeBlocks(check, name, shape)) return;
  const Shape& scales = check.input(index + 1).shape;
  check.failIf(scales != scaleShapeOf(shape), kScaleShapeRule, name, scales, shape,
               scaleShapeOf(shape));
}

std::vector<Shape> withScaleShapes(const OpCheck& check, std::vector<Shape> shapes) {
  if (check.outputCount() == 2 && !shapes.empty()) shapes.push_back(scaleShapeOf(shapes[0]));
  return shapes;
}

}  // namespace assay
