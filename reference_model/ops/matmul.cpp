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
