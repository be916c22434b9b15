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

/// The running sums of neighbouring output elements, each formed as the specification orders:
/// a term at a time, with every product and every sum rounded to the accumulator's type, or
/// checked against its range. Vectorising across the sums changes none of that.
class Sums {
 public:
  Sums(OpContext& context, DType accumulator, int64_t width);

  /// Adds products to an fp16 accumulator without first rounding them to fp16.
  void keepFp16ProductsExact() { rounds_products_ = false; }

  /// Starts from zero, for the output's elements from that index on.
  void start(int64_t first_element);

  /// Each adds one term to every sum. The pointers are to `width` values.
  void add(const double* terms);
  void addProducts(const double* a, const double* b);
  void addProducts(double a, const double* b);

  /// Converts the sums to the output's type, and adds the bias in that.
  void addBias(const double* bias);

  Reals& values() { return sums_; }
  /// Writes the sums to the output.
  void store(size_t output = 0);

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

/// Elements of a tensor, less a zero point, in scratch memory.
class RealBuffer {
 public:
  RealBuffer(OpContext& context, int64_t size) : storage_(context.scratch(DType::Fp64, {size})) {}

  /// Fills the buffer from the element at `first` on.
  const double* load(const Tensor& tensor, int64_t first = 0, double zero_point = 0);
  double* data() { return storage_.mutableData<double>(); }

 private:
  Tensor storage_;
};

/// The value of a zero point operand.
double zeroPointOf(const OpContext& context, size_t index);

}  // namespace assay
