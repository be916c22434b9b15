#include "generate/data_sets.h"

#include <array>
#include <cmath>

#include "core/arithmetic.h"
#include "core/float_format.h"
#include "core/real_math.h"
#include "core/shape.h"
#include "ops/op_def.h"
#include "ops/window.h"

namespace assay::generate {
namespace {

using samples::NodeText;

constexpr int64_t kMinResults = 1000;

/// The specification's set_data.
class Sequence {
 public:
  explicit Sequence(uint32_t number) : multiplier_((8 * number + 1) * 0x705A5E75U) {}

  double operator[](int64_t index) {
    while (std::ssize(values_) <= index) {
      state_ = state_ * multiplier_ + 1;
      const float magnitude =
          static_cast<float>(state_ & INT32_MAX) / static_cast<float>(INT32_MAX);
      values_.push_back(state_ >> 31 == 0 ? magnitude : -magnitude);
    }
    return values_[index];
  }

 private:
  uint32_t multiplier_;
  uint32_t state_ = 1;
  std::vector<float> values_;
};

/// The specification's B: the largest value of a factor's type whose square the result's holds.
double largestFactor(DType factor, DType result) {
  const FloatFormat format = formatOf(valueTypeOf(factor));
  const double root = std::min(format.normal_max, std::sqrt(formatOf(result).normal_max));
  const double step = std::ldexp(1, std::ilogb(root) - format.fraction_bits);
  return std::floor(root / step) * step;
}

/// The specification's tosa_pro_fp_data, for one set and kernel size.
class DataSet {
 public:
  DataSet(int set, int64_t terms, double largest)
      : set_(set),
        terms_(terms),
        largest_(largest),
        sequences_{Sequence(3 * set), Sequence(3 * set + 1), Sequence(3 * set + 2)} {}

  /// `p` is 0 for data, 1 for weights and 2 for a bias; `k` is the place in the sum, and `i` that
  /// in the tensor.
  double at(size_t p, int64_t k, int64_t i) {
    const auto terms = static_cast<double>(terms_);
    Sequence& own = sequences_[p];
    if (set_ == 1) {
      const double scale =
          p == 2 ? largest_ * largest_ / (terms + 1) : largest_ / std::sqrt(terms + 1);
      return scale * ((own[2 * i] < 0 ? -0.75 : 0.75) + 0.25 * own[2 * i + 1]);
    }
    if (p == 2) return 0;
    // In sets 0 and 4, either the data or the weight at each index is zero.
    const bool is_zero = (sequences_[0][i] < 0) == (p == 0);
    const double scale = largest_ / std::sqrt(terms);
    switch (set_) {
      case 0: return is_zero ? 0 : sequences_[1][i];
      case 2: return k == 0 ? 1 : own[i] / std::sqrt(terms);
      case 3:
        if (k == 0) return own[2 * i] < 0 ? -16 : 16;
        return kExp.precise(2 * own[2 * i]) * own[2 * i + 1];
      case 4:
        if (k == terms_ / 2) return is_zero ? -0.5 : 0.5;
        return is_zero ? 0 : scale * sequences_[1][i];
      default: return scale * own[i];
    }
  }

 private:
  int set_;
  int64_t terms_;
  double largest_;
  std::array<Sequence, 3> sequences_;
};

/// For each axis of an operand, after how many elements the place in the sum repeats.
Shape periodsOf(const NodeText& node, size_t operand) {
  const Shape& shape = node.inputs[operand].shape;
  Shape periods(shape.size(), 1);
  const auto keep = [&](size_t from, size_t to) {
    std::copy(&shape[from], &shape[to] + 1, &periods[from]);
    return periods;
  };
  const OpDef& def = defOf(node.op);
  const bool is_depthwise = def.window.kind == WindowDef::Kind::Depthwise;
  if (def.family == Family::Reduction) return keep(node.attributes.axis, node.attributes.axis);
  if (def.family == Family::Fourier) return keep(1, 2);
  if (def.family == Family::MatrixProduct) {
    const size_t axis = operand == 1 && node.op == Op::Matmul ? 1 : 2;
    return keep(axis, axis);
  }
  if (operand == 1) return is_depthwise ? keep(0, 1) : keep(1, shape.size() - 1);
  std::ranges::copy(kernelSizeOf(node.op, node.attributes, node.inputs[1].shape), &periods[1]);
  return is_depthwise ? periods : keep(shape.size() - 1, shape.size() - 1);
}

/// FFT2D has the real and the imaginary parts as two operands, which go into the same sums.
bool hasTwoParts(const OpDef& def) {
  return def.family == Family::Fourier && def.inputs.size() == 2;
}

int64_t termsOf(const NodeText& node) {
  if (isPool(node.op)) return elementCount(node.attributes.kernel);
  return elementCount(periodsOf(node, 0)) * (hasTwoParts(defOf(node.op)) ? 2 : 1);
}

void raiseBatch(NodeText& node) {
  const Shape& result = node.outputs.front().shape;
  const int64_t batch = ceilDivide(kMinResults, elementCount(result) / result.front());
  node.inputs[0].shape.front() = batch;
  if (isOf(Family::MatrixProduct, node.op) || hasTwoParts(defOf(node.op)))
    node.inputs[1].shape.front() = batch;
  for (samples::TensorText& output : node.outputs) output.shape.front() = batch;
}

}  // namespace

bool hasDataSets(Op op) {
  const OpDef& def = defOf(op);
  const bool is_average = def.family == Family::Pool && def.accumulator_column != kAnyType &&
                          !def.window.is_in_operands;
  return def.sumsProducts() || def.family == Family::Fourier || is_average || op == Op::ReduceSum;
}

void fillWithDataSet(NodeText& node, int set) {
  raiseBatch(node);
  const OpDef& def = defOf(node.op);
  const bool is_fft = hasTwoParts(def);
  const size_t factors = is_fft || def.sumsProducts() ? 2 : 1;
  const DType result = node.outputs.front().type;
  DataSet data(set, termsOf(node),
               std::min(largestFactor(node.inputs[0].type, result),
                        largestFactor(node.inputs[factors - 1].type, result)));

  for (size_t operand = 0; operand < factors; ++operand) {
    samples::TensorText& tensor = node.inputs[operand];
    const Shape periods = periodsOf(node, operand);
    const int64_t count = elementCount(tensor.shape);
    tensor.values.resize(count);
    for (int64_t i = 0; i < count; ++i) {
      const Shape at = coordinatesOf(i, tensor.shape);
      int64_t k = 0;
      for (size_t axis = 0; axis < at.size(); ++axis)
        k = k * periods[axis] + at[axis] % periods[axis];
      // The imaginary parts go on where the real ones end.
      tensor.values[i] =
          is_fft ? data.at(0, k, i + (operand == 1 ? count : 0)) : data.at(operand, k, i);
    }
  }
  if (!def.hasInput(Role::Bias)) return;
  samples::TensorText& bias = node.inputs[def.inputIndex(Role::Bias)];
  bias.values.resize(elementCount(bias.shape));
  for (int64_t i = 0; i < std::ssize(bias.values); ++i) bias.values[i] = data.at(2, 0, i);
}

}  // namespace assay::generate
