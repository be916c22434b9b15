// GATHER, the two ROW_GATHERs and SCATTER. Their REQUIREs count elements of the indices.
#include <algorithm>
#include <cstring>

#include "core/elements.h"
#include "ops/block_scales.h"
#include "ops/common_checks.h"
#include "ops/op_context.h"
#include "ops/op_def.h"
#include "ops/type_names.h"

namespace assay {
namespace {

using namespace type_names;

constexpr Rule kIndexRange{"index-range", CheckKind::Require,
                           "the index is {index}, but must be 0 to {highest}"};
constexpr Rule kIndexRepeat{"index-repeat", CheckKind::Require,
                            "index {index} occurs more than once in batch {batch}"};
constexpr Rule kRowCount{"row-count", CheckKind::ErrorIf,
                         "row_count is {row_count}, but must be at least 1"};

/// The indices follow the values, and any scales that those have.
template <class Node>
size_t indicesOf(const Node& node) {
  return node.outputCount();
}

/// Calls `visit` with the position of each index in range, and the row of [N, K] that it selects.
/// In range is an index from which there are `row_count` rows.
template <class Visit>
void forEachIndex(OpContext& context, int64_t row_count, Visit visit) {
  const Tensor& indices = context.input(indicesOf(context));
  const int64_t rows = context.input(0).dim(1);
  const int64_t highest = rows - row_count;
  context.countElementsOfInput(indicesOf(context));
  for (int64_t position = 0; position < indices.size(); ++position) {
    const int64_t index = indices.type() == Int32 ? indices.data<int32_t>()[position]
                                                  : indices.data<int64_t>()[position];
    if (context.require(0 <= index && index <= highest, kIndexRange, position, index, highest)) {
      visit(position, position / indices.dim(1) * rows + index);
    }
  }
}

void copyRows(const Tensor& from, int64_t from_row, Tensor& to, int64_t to_row, int64_t count) {
  const size_t size = from.dim(2) * storageBytes(from.storage());
  std::memcpy(to.mutableData<std::byte>() + to_row * size, from.data<std::byte>() + from_row * size,
              count * size);
}

std::vector<Shape> checkGather(OpCheck& check) {
  checkDimension(check, "N", 0, 0, indicesOf(check), 0);
  const Shape& values = check.input(0).shape;
  return {{values[0], check.input(indicesOf(check)).shape[1], values[2]}};
}

std::vector<Shape> checkRowGather(OpCheck& check) {
  std::vector<Shape> shapes = checkGather(check);
  const Tensor* operand = check.value(indicesOf(check) + 1);
  if (operand == nullptr) return {};
  const int64_t row_count = integerAt(*operand, 0);
  if (check.failIf(row_count < 1, kRowCount, row_count)) return {};
  shapes[0][1] *= row_count;
  return shapes;
}

int64_t rowCountOf(const OpContext& context) {
  return context.op() == Op::Gather ? 1 : integerAt(context.input(indicesOf(context) + 1), 0);
}

/// Whether the indices are known, and so is the number of rows, which may be dynamic.
bool canCheckIndices(const OpContext& context) {
  const Tensor& values = context.input(0);
  return context.input(indicesOf(context)) && values.rank() == 3 && values.dim(1) > 0;
}

void checkKnownGather(OpContext& context) {
  if (canCheckIndices(context) && context.input(context.inputCount() - 1))
    forEachIndex(context, std::max<int64_t>(rowCountOf(context), 1), [](int64_t, int64_t) {});
}

void gather(OpContext& context) {
  const int64_t row_count = rowCountOf(context);
  for (size_t i = 0; i < context.outputCount(); ++i)
    std::ranges::fill(context.output(i).mutableBytes(), std::byte{0});
  forEachIndex(context, row_count, [&](int64_t position, int64_t row) {
    for (size_t i = 0; i < context.outputCount(); ++i)
      copyRows(context.input(i), row, context.output(i), position * row_count, row_count);
  });
}

std::vector<Shape> checkScatter(OpCheck& check) {
  checkDimension(check, "N", 0, 0, 1, 0);
  checkDimension(check, "N", 0, 0, 2, 0);
  checkDimension(check, "W", 1, 1, 2, 1);
  checkDimension(check, "C", 0, 2, 2, 2);
  return checkSameShape(check);
}

/// As forEachIndex, with the REQUIRE that no row is written twice.
template <class Visit>
void forEachWrite(OpContext& context, Visit visit) {
  const int64_t rows = context.input(0).dim(1);
  std::vector<bool> is_written(context.input(1).dim(0) * rows, false);
  forEachIndex(context, 1, [&](int64_t position, int64_t row) {
    context.require(!is_written[row], kIndexRepeat, position, row % rows, row / rows);
    is_written[row] = true;
    visit(position, row);
  });
}

void checkKnownScatter(OpContext& context) {
  if (canCheckIndices(context)) forEachWrite(context, [](int64_t, int64_t) {});
}

void scatter(OpContext& context) {
  Tensor& output = context.output();
  std::memcpy(output.mutableData<std::byte>(), context.input(0).data<std::byte>(),
              output.bytes().size());
  forEachWrite(context, [&](int64_t position, int64_t row) {
    copyRows(context.input(2), position, output, row, 1);
  });
}

/// The columns are the values and the indices.
std::vector<TypeRow> indexedRows(Op op) {
  std::vector<TypeRow> rows;
  for (const DType index : {Int32, Int64}) {
    for (const TypeRow& plain : dataMovementRows() + blockScaledRows()) {
      const DType type = plain.types[0];
      if (isBlockScaled(type) && op == Op::RowGatherBlockScaled) continue;
      if (type == Int64 && index == Int32 && op != Op::RowGather) continue;
      // ROW_GATHER's extensions are deduced from its types.
      const Features deduced = type == Int16 && op == Op::RowGather ? kExtInt16 : 0;
      TypeRow& row =
          rows.emplace_back(TypeRow({type, index}, isFloat(type) ? 0 : kAnyProfile | deduced));
      if (type == Bool) row.since = Edition::Tosa11;
    }
  }
  return rows;
}

OpDef rowGatherBlockScaled(OpDef def) {
  def.op = Op::RowGatherBlockScaled;
  def.family = Family::BlockScaled;
  def.variation = Variation::Unknown;
  def.rows = indexedRows(def.op);
  def.rules.insert(def.rules.end(), {&kBlockSizeRule, &kWholeBlocksRule, &kScaleShapeRule});
  def.check = [](OpCheck& check) {
    checkBlockSize(check, check.outputCount() == 2);
    if (check.outputCount() == 2) checkScales(check, 0);
    return withScaleShapes(check, checkRowGather(check));
  };
  std::vector<TypeRow> rows;
  for (const DType index : {Int32, Int64}) {
    for (const DType type : kBlockScaledTypes)
      rows.push_back(scaledValuesRow({valueTypeOf(type), index}));
  }
  addScaledForm(def, rows);
  return def;
}

void keepIntegersToTheirProfile(OpDef& def) {
  for (TypeRow& row : def.rows) row = TypeRow(row.types);
}

}  // namespace

std::vector<OpDef> defineGatherScatter() {
  constexpr Operand kIndices = ofRank(Role::Indices, "indices", 1, 2);
  const OpDef row_gather{
      .op = Op::RowGather,
      .family = Family::GatherScatter,
      .window = kNoWindow,
      .variation = Variation::Increasing,
      .inputs = {ofRank(Role::Data, "values", 0, 3), kIndices,
                 singleConstant(Role::Size, "row_count", 0, Int32)},
      .outputs = {ofRank(Role::Data, "output", 0, 3)},
      .rows = indexedRows(Op::RowGather),
      .rules = {&kDimensionRule, &kRowCount, &kIndexRange},
      .check = checkRowGather,
      .check_known = checkKnownGather,
      .evaluate = gather,
  };
  return {
      {
          .op = Op::Gather,
          .family = Family::GatherScatter,
          .window = kNoWindow,
          .variation = Variation::Increasing,
          .inputs = {ofRank(Role::Data, "values", 0, 3), kIndices},
          .outputs = {ofRank(Role::Data, "output", 0, 3)},
          .rows = indexedRows(Op::Gather),
          .rules = {&kDimensionRule, &kIndexRange},
          .check = checkGather,
          .check_known = checkKnownGather,
          .evaluate = gather,
          .restrict_to_1_0 = keepIntegersToTheirProfile,
      },
      row_gather,
      rowGatherBlockScaled(row_gather),
      {
          .op = Op::Scatter,
          .family = Family::GatherScatter,
          .window = kNoWindow,
          .variation = Variation::Increasing,
          .inputs = {ofRank(Role::Data, "values_in", 0, 3), kIndices,
                     ofRank(Role::Data, "input", 0, 3)},
          .outputs = {ofRank(Role::Data, "values_out", 0, 3)},
          .rows = indexedRows(Op::Scatter),
          .rules = {&kDimensionRule, &kIndexRange, &kIndexRepeat},
          .check = checkScatter,
          .check_known = checkKnownScatter,
          .evaluate = scatter,
          .restrict_to_1_0 = keepIntegersToTheirProfile,
      },
  };
}

}  // namespace assay
