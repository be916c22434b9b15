// MATMUL, and MATMUL_T, which has each matrix of B transposed. From 1.1 on, the operands have any
// number of batch axes, which are aligned at the last and broadcast. That is Arm's tools' form, and
// takes in that of the draft's text.
#include <numeric>

#include "core/row_walker.h"
#include "core/shape.h"
#include "ops/accumulator.h"
#include "ops/common_checks.h"
#include "ops/dot_product_bound.h"
#include "ops/op_def.h"
#include "ops/range_sums.h"
#include "ops/type_names.h"

namespace assay {
namespace {

using namespace type_names;

enum Input : uint8_t { kA, kB, kAZp, kBZp };

constexpr Rule kBatch{"batch", CheckKind::ErrorIf,
                      "A has the batch axes {a} and B has {b}, which do not broadcast",
                      Edition::Tosa11};

/// The axes before the matrix, with as many 1s in front as make them `count`.
Shape batchOf(const Shape& shape, size_t count) {
  Shape batch(shape.begin(), shape.end() - 2);
  batch.insert(batch.begin(), count - batch.size(), 1);
  return batch;
}

std::vector<Shape> check(OpCheck& check) {
  const Shape& a = check.input(kA).shape;
  const Shape& b = check.input(kB).shape;
  const int b_last = static_cast<int>(b.size()) - 1;
  const bool is_transposed = check.op() == Op::MatmulT;
  // The pseudocode of 1.0.2 has this condition inverted; its comment and argument table do not.
  checkZeroPoint(check, kAZp);
  checkZeroPoint(check, kBZp);
  if (check.edition() == Edition::Tosa10) checkDimension(check, "N", kA, 0, kB, 0);
  checkDimension(check, "C", kA, static_cast<int>(a.size()) - 1, kB,
                 is_transposed ? b_last : b_last - 1);

  Shape result = batchOf(a, std::max(a.size(), b.size()) - 2);
  const Shape other = batchOf(b, result.size());
  for (size_t axis = 0; axis < result.size() && check.edition() != Edition::Tosa10; ++axis) {
    if (result[axis] == 1) result[axis] = other[axis];
    if (other[axis] == 1 || other[axis] == result[axis]) continue;
    check.failIf(true, kBatch, batchOf(a, a.size() - 2), batchOf(b, b.size() - 2));
    return {};
  }
  result.insert(result.end(), {a[a.size() - 2], b[is_transposed ? b_last - 1 : b_last]});
  return {result};
}

/// Which of an operand's matrices goes into the output's matrix `n`.
int64_t broadcastMatrix(int64_t n, const Shape& operand, const Shape& output) {
  const Shape batch = batchOf(output, output.size() - 2);
  const Shape position = coordinatesOf(n, batch);
  const Shape strides = broadcastStrides(batchOf(operand, batch.size()));
  return std::inner_product(position.begin(), position.end(), strides.begin(), int64_t{0});
}

/// All of a row's W columns are in one `acc`.
void evaluate(OpContext& context) {
  const TensorDecl& output = context.declaredOutput();
  const int64_t height = output.shape[output.shape.size() - 2];
  const int64_t channels = context.input(kA).shape().back();
  const int64_t width = output.shape.back();
  RowReader a(context, context.input(kA), channels, zeroPointOf(context, kAZp));
  FactorMatrix b(context, context.input(kB), channels, width, context.op() == Op::MatmulT,
                 zeroPointOf(context, kBZp));
  Accumulator acc(context, output.type, width);
  // The specification allows the extra precision, and with it the bits are those of Arm's model.
  if (!context.attributes().rounds_each_step) acc.keepFp16ProductsExact();

  for (int64_t n = 0; n < elementCount(output.shape) / (height * width); ++n) {
    const int64_t a_matrix = broadcastMatrix(n, context.input(kA).shape(), output.shape);
    b.load(broadcastMatrix(n, context.input(kB).shape(), output.shape));
    for (int64_t h = 0; h < height; ++h) {
      const Reals& value = a.read(a_matrix * height + h);
      acc.start();
      for (int64_t c = 0; c < channels; ++c) acc.addProducts(value[c], b[c]);
      acc.writeNext();
    }
  }
}

void bound(OpContext& context) {
  useMagnitudes(context, kA);
  useMagnitudes(context, kB);
  evaluate(context);
}

Accuracy accuracy(const OpContext& context) {
  return dotProductAccuracy(context, context.input(kA).shape().back(),
                            context.declaredOutput().type);
}

/// Which sums can differ in range: those for which a row of A or a column of B does.
Shape resultGrid(const RangeContext& context, const RangeTensor& a, const RangeTensor& b) {
  const auto grid_of = [](const RangeTensor& x) { return x.value ? x.shape : x.grid; };
  Shape of_a = grid_of(a);
  Shape of_b = grid_of(b);
  if (context.op() == Op::MatmulT) std::swap(of_b.back(), of_b.end()[-2]);
  of_a.back() = of_b.end()[-2] = 1;
  return commonGrid(commonGrid(Shape(context.declaredOutput().shape.size(), 1), of_a), of_b);
}

void transfer(RangeContext& context) {
  const Shape& shape = context.declaredOutput().shape;
  const int64_t depth = context.inputShape(kA).back();
  const bool is_transposed = context.op() == Op::MatmulT;
  RangeTensor a = context.rawInput(kA);
  RangeTensor b = context.rawInput(kB);
  const auto is_affordable = [&] {
    const int64_t cells = elementCount(resultGrid(context, a, b));
    return cells <= context.precision().max_cells &&
           saturatingMultiply(cells, depth) <= context.precision().max_terms;
  };
  // Known weights are worth more than the differences between the rows of an activation.
  if (!is_affordable() && (!a.value || b.value))
    a = coarsened(context.input(kA), channelGrid(a.shape));
  if (!is_affordable() && !b.value) {
    Shape only_depth(b.shape.size(), 1);
    only_depth.end()[is_transposed ? -1 : -2] = depth;
    if (a.value) b = coarsened(b, only_depth);
  }

  const Shape grid = resultGrid(context, a, b);
  const int64_t width = grid.back();
  const size_t batch_axes = shape.size() - 2;
  RowRanges a_rows(context, kA, a);
  RowRanges b_rows(context, kB, b);
  SumFinisher finisher(context, context.outputType(), depth);
  finisher.allowForProducts(true);
  std::vector<Range> cells(elementCount(grid));
  for (int64_t first = 0; first < std::ssize(cells); first += width) {
    context.environment().checkpoint();
    const Shape position = coordinatesOf(first, grid);
    const auto matrix_of = [&](const RangeTensor& operand) {
      const Shape strides = broadcastStrides(batchOf(operand.shape, batch_axes));
      return std::inner_product(strides.begin(), strides.end(), position.begin(), int64_t{0});
    };
    a_rows.load(matrix_of(a) * shape[batch_axes] + position[batch_axes]);
    const int64_t b_matrix = matrix_of(b);
    std::vector<SumRange> sums(width);
    for (int64_t row = 0; row < (is_transposed ? width : depth); ++row) {
      b_rows.load(b_matrix * b.shape.end()[-2] + row);
      for (int64_t i = 0; i < (is_transposed ? depth : width); ++i)
        sums[is_transposed ? row : i].addProduct(a_rows[is_transposed ? i : row], b_rows[i]);
    }
    for (int64_t x = 0; x < width; ++x) {
      context.setCell(grid, first + x);
      cells[first + x] = finisher.finish(sums[x]);
    }
  }
  context.setCells(grid, std::move(cells));
}

// The columns are A, B and the output.
std::vector<TypeRow> matmulRows() {
  const std::vector<TypeRow> rows = {{{Int8, Int8, Int32}},      {{Int16, Int16, Int48}},
                                     {{Fp8E4M3, Fp8E4M3, Fp16}}, {{Fp8E5M2, Fp8E5M2, Fp16}},
                                     {{Fp16, Fp16, Fp16}},       {{Fp16, Fp16, Fp32}},
                                     {{Bf16, Bf16, Fp32}},       {{Fp32, Fp32, Fp32}}};
  return rows + draftRows({{{Fp8E4M3, Fp8E4M3, Fp32}},
                           {{Fp8E5M2, Fp8E5M2, Fp32}},
                           {{Fp8E4M3, Fp8E5M2, Fp16}},
                           {{Fp8E4M3, Fp8E5M2, Fp32}},
                           {{Fp8E5M2, Fp8E4M3, Fp16}},
                           {{Fp8E5M2, Fp8E4M3, Fp32}}});
}

void restrictToOneBatchAxis(OpDef& def) {
  for (Operand* matrices : {&def.inputs[kA], &def.inputs[kB], &def.outputs.front()})
    matrices->min_rank = matrices->max_rank = 3;
}

void addMixedRows(OpDef& def) {
  const std::vector<DType> floats = mixedFloats();
  for (const DType a : floats) {
    for (const DType b : floats) {
      if (a != Fp32 && b != Fp32)
        def.rows.push_back({{a, b, a == Fp16 && b == Fp16 ? Fp16 : Bf16}});
      def.rows.push_back({{a, b, Fp32}});
    }
  }
}

OpDef productOperator(Op op, std::vector<TypeRow> rows) {
  return {
      .op = op,
      .family = Family::MatrixProduct,
      .window = kNoWindow,
      .variation = Variation::Multilinear,
      .inputs = {anyRank(Role::Data, "A", 0, 2), anyRank(Role::Weight, "B", 1, 2),
                 singleConstant(Role::InputZeroPoint, "A_zp", 0),
                 singleConstant(Role::WeightZeroPoint, "B_zp", 1)},
      .outputs = {anyRank(Role::Data, "output", 2, 2)},
      .rows = std::move(rows),
      .rules = {&kZeroPointRule, &kDimensionRule, &kBatch, &kSumOverflowRule},
      .check = check,
      .evaluate = evaluate,
      .bound = bound,
      .accuracy = accuracy,
      .transfer = transfer,
      .restrict_to_1_0 = restrictToOneBatchAxis,
      .add_mixed_rows = op == Op::MatmulT ? addMixedRows : nullptr,
  };
}

}  // namespace

std::vector<OpDef> defineMatmul() {
  return {productOperator(Op::Matmul, matmulRows()),
          productOperator(Op::MatmulT, {{{Int8, Int8, Int32}}, {{Int16, Int16, Int48}}})};
}

}  // namespace assay
