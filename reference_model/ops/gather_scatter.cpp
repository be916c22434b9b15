// GATHER, the two ROW_GATHERs and SCATTER. Their REQUIREs count elements of the indices.
#include <algorithm>
#include <cstring>

#include "core/elements.h"
#include "core/shape.h"
#include "ops/block_scales.h"
#include "ops/common_checks.h"
#include "ops/op_context.h"
#include "ops/op_def.h"
#include "ops/range_context.h"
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

/// Judges the range of every index, and returns whether all are in it.
bool requireIndices(RangeContext& context, size_t operand, int64_t row_count) {
  const RangeTensor& indices = context.input(operand);
  const Range allowed = Range::integers(0, context.inputShape(0)[1] - row_count);
  bool holds = true;
  for (int64_t cell = 0; cell < std::ssize(indices.cells); ++cell) {
    context.setCell(indices.grid, cell);
    holds &= context.require(kIndexRange, indices.cells[cell], allowed, static_cast<int>(operand));
  }
  return holds;
}

/// Each channel of a result has the ranges of the rows that its index can select.
void gatherRanges(RangeContext& context, size_t output, int64_t row_count) {
  const RangeTensor& values = context.input(output);
  RangeTensor rows = coarsened(values, {1, values.grid[1], values.grid[2]});
  RangeTensor indices = context.input(indicesOf(context)).rangesOnly();
  if (rows.grid[1] == 1) return context.setCells(rows.grid, std::move(rows.cells), output);
  if (row_count > 1 || saturatingMultiply(std::ssize(indices.cells), std::ssize(rows.cells)) >
                           context.precision().max_terms) {
    indices = coarsened(indices, {1, 1});
  }
  const int64_t channels = rows.grid[2];
  std::vector<Range> cells(indices.cells.size() * channels);
  for (size_t cell = 0; cell < indices.cells.size(); ++cell) {
    const Range selected = indices.cells[cell] + Range::integers(0, row_count - 1);
    for (auto row = static_cast<int64_t>(selected.lowest); row <= selected.highest; ++row) {
      for (int64_t c = 0; c < channels && selected.has(row); ++c)
        cells[cell * channels + c] =
            join(cells[cell * channels + c], rows.cells[row * channels + c]);
    }
  }
  context.setCells({indices.grid[0], indices.grid[1], channels}, std::move(cells), output);
}

void transferGather(RangeContext& context) {
  if (!context.areSizesKnown()) return;
  const size_t indices = indicesOf(context);
  const int64_t row_count = context.declaredOutput().shape[1] / context.inputShape(indices)[1];
  if (!requireIndices(context, indices, row_count)) return;
  for (size_t i = 0; i < context.outputCount(); ++i) gatherRanges(context, i, row_count);
}

/// Whether no two of the ranges share a value.
bool areDisjoint(std::vector<Range> ranges) {
  // Past this many comparisons of overlapping ranges, they are taken to share one.
  int64_t comparisons_left = 1 << 22;
  std::erase_if(ranges, std::mem_fn(&Range::isEmpty));
  std::ranges::sort(ranges, {}, &Range::lowest);
  for (auto a = ranges.begin(); a != ranges.end(); ++a) {
    for (auto b = a + 1; b != ranges.end() && b->lowest <= a->highest; ++b) {
      if (--comparisons_left < 0 || (*a - *b).has(0)) return false;
    }
  }
  return true;
}

/// `range_of(cell)` gives the indices of each batch in turn.
template <class RangeOf>
bool differInEachBatch(const Shape& grid, RangeOf range_of) {
  std::vector<Range> batch(grid[1]);
  for (int64_t n = 0; n < grid[0]; ++n) {
    for (int64_t w = 0; w < grid[1]; ++w) batch[w] = range_of(n * grid[1] + w);
    if (!areDisjoint(batch)) return false;
  }
  return true;
}

bool cannotRepeat(const RangeTensor& indices) {
  if (indices.grid[1] < indices.shape[1]) return false;
  if (differInEachBatch(indices.grid, [&](int64_t cell) { return indices.cells[cell]; }))
    return true;
  // Indices such as start + [0, 1, 2] overlap, but differ for each value of what a batch shares.
  return std::ranges::any_of(indices.tables, [&](const CaseTable& table) {
    if (table.first.row_length > 1 || table.second.row_length > 1) return false;
    for (int64_t index = 0; index < table.cases(); ++index) {
      if (!differInEachBatch(indices.grid, [&](int64_t cell) { return table.at(cell, index); }))
        return false;
    }
    return true;
  });
}

void transferScatter(RangeContext& context) {
  const bool is_in_range = requireIndices(context, 1, 1);
  context.require(kIndexRepeat, cannotRepeat(context.input(1)));
  if (!is_in_range) return;
  const Shape grid = channelGrid(commonGrid(context.input(0).grid, context.input(2).grid));
  RangeTensor written = coarsened(context.input(2), grid);
  written.shape = context.inputShape(0);
  RangeTensor both = join(coarsened(context.input(0), grid), written, elementCount(grid));
  context.setCells(both.grid, std::move(both.cells));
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
      .transfer = transferGather,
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
          .transfer = transferGather,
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
          .transfer = transferScatter,
          .restrict_to_1_0 = keepIntegersToTheirProfile,
      },
  };
}

}  // namespace assay
