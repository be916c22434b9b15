#include "ops/common_checks.h"
#include "ops/dot_product_bound.h"
#include "ops/op_def.h"
#include "ops/sums.h"
#include "ops/type_names.h"

namespace assay {
namespace {

using namespace type_names;

enum Input : uint8_t { kA, kB, kAZp, kBZp };

std::vector<Shape> check(OpCheck& check) {
  // The pseudocode of 1.0.2 has this condition inverted; its comment and argument table do not.
  checkZeroPoint(check, kAZp);
  checkZeroPoint(check, kBZp);
  checkDimension(check, "N", kA, 0, kB, 0);
  checkDimension(check, "C", kA, 2, kB, 1);
  const Shape& a = check.input(kA).shape;
  return {{a[0], a[1], check.input(kB).shape[2]}};
}

void evaluate(OpContext& context) {
  const Tensor& a = context.input(kA);
  const Tensor& b = context.input(kB);
  const int64_t height = a.dim(1);
  const int64_t depth = a.dim(2);
  const int64_t width = b.dim(2);
  RealBuffer a_row(context, depth);
  RealBuffer b_matrix(context, depth * width);
  Sums sums(context, context.declaredOutput().type, width);
  // The specification allows the extra precision, and with it the bits are those of Arm's model.
  sums.keepFp16ProductsExact();
  for (int64_t n = 0; n < a.dim(0); ++n) {
    const double* b_values = b_matrix.load(b, n * depth * width, zeroPointOf(context, kBZp));
    for (int64_t row = n * height; row < (n + 1) * height; ++row) {
      const double* a_values = a_row.load(a, row * depth, zeroPointOf(context, kAZp));
      sums.start(row * width);
      for (int64_t c = 0; c < depth; ++c) sums.addProducts(a_values[c], b_values + c * width);
      sums.store();
    }
  }
}

void bound(OpContext& context) {
  useBoundOperands(context);
  evaluate(context);
}

Accuracy accuracy(const OpContext& context) {
  return dotProductAccuracy(context, context.input(kA).dim(2), context.declaredOutput().type);
}

}  // namespace

std::vector<OpDef> defineMatmul() {
  return {{
      .op = Op::Matmul,
      .inputs = {ofRank("A", 0, 3), ofRank("B", 0, 3), singleConstant("A_zp", 0),
                 singleConstant("B_zp", 0)},
      .outputs = {ofRank("output", 1, 3)},
      .rows = {{{Int8, Int32}},
               {{Int16, Int48}},
               {{Fp8E4M3, Fp16}},
               {{Fp8E5M2, Fp16}},
               {{Fp16, Fp16}},
               {{Fp16, Fp32}},
               {{Bf16, Fp32}},
               {{Fp32, Fp32}}},
      .rules = {&kZeroPointRule, &kDimensionRule, &kSumOverflowRule},
      .check = check,
      .evaluate = evaluate,
      .bound = bound,
      .accuracy = accuracy,
  }};
}

}  // namespace assay
