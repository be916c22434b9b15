#pragma once

#include <Eigen/Core>

#include "core/arithmetic.h"
#include "ops/op_context.h"

namespace assay {

inline constexpr Rule kSumOverflowRule{
    "accumulator-overflow", CheckKind::Require,
    "after {terms} terms the sum is {sum}, which does not fit {type}"};
inline constexpr Rule kBiasOverflowRule{"bias-overflow", CheckKind::Require,
                                        "the sum {sum} plus the bias {bias} does not fit {type}"};

/// Elements as doubles. Those hold every operand, product and partial sum of an integer
/// accumulator exactly, as it has at most 48 bits, and so one kernel serves all types.
using Reals = Eigen::Map<Eigen::ArrayXd>;

/// The specification's `acc`, for `width` neighbouring elements of the output at once. Each is
/// summed a term at a time, with every product and every sum rounded to the accumulator's type, or
/// checked against its range. Working on many side by side changes none of that.
class Accumulator {
 public:
  Accumulator(OpContext& context, DType acc_type, int64_t width);

  /// Adds products to an fp16 accumulator without first rounding them to fp16.
  void keepFp16ProductsExact() { rounds_products_ = false; }

  void start(double initial = 0);
  /// acc = apply_add_s(acc, term)
  void add(const Reals& terms);
  /// acc = apply_add_s(acc, apply_mul_s(a, b))
  void addProducts(const Reals& a, const Reals& b);
  void addProducts(double a, const Reals& b);
  /// acc = apply_add_s(static_cast<out_t>(acc), bias)
  void addBias(const Reals& bias);

  Reals& values() { return sums_; }
  /// tensor_write, to the elements of the output that follow those written last.
  void writeNext();

 private:
  template <class Terms>
  void accumulate(const Terms& terms);
  void wrapOverflows();

  OpContext& context_;
  /// Fp64 for a float accumulator in precise mode.
  DType type_;
  Tensor storage_;
  Reals sums_;
  Tensor integers_;
  /// The sums of the current block's terms, if the node's block_size has them summed apart.
  Eigen::ArrayXd block_sums_;
  /// So that an element that overflows again is counted once.
  std::vector<bool> has_overflowed_;
  int64_t first_element_ = 0;
  int64_t term_count_ = 0;
  bool rounds_products_ = true;
};

/// The specification's tensor_read, for a row of neighbouring elements at once, and the
/// apply_sub_s of a zero point.
class RowReader {
 public:
  RowReader(OpContext& context, const Tensor& tensor, int64_t row_length, double zero_point = 0);

  /// The row at that row-major index. It is valid until the next is read.
  Reals& read(int64_t row);

 private:
  const Tensor& tensor_;
  double zero_point_;
  Tensor storage_;
  Reals row_;
};

/// A matrix in a tensor, less a zero point, held so that each term of a sum has its row of factors.
class FactorMatrix {
 public:
  FactorMatrix(OpContext& context, const Tensor& tensor, int64_t terms, int64_t width,
               bool is_transposed, double zero_point);

  /// Reads the matrix at that index: [terms, width], or [width, terms] if it is transposed.
  void load(int64_t index);
  Reals operator[](int64_t term) {
    return {storage_.mutableData<double>() + term * width_, width_};
  }

 private:
  int64_t terms_;
  int64_t width_;
  bool is_transposed_;
  RowReader reader_;
  Tensor storage_;
  int64_t loaded_ = -1;
};

/// The value of a zero point operand.
double zeroPointOf(const OpContext& context, size_t index);

}  // namespace assay
