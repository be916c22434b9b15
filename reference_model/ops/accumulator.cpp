#include "ops/accumulator.h"

#include <cassert>

#include "core/elements.h"
#include "core/float_format.h"

namespace assay {
namespace {

template <class Values>
auto roundedToFp32(const Values& values) {
  return values.template cast<float>().template cast<double>();
}

/// Going through float does no harm to the sum or the product of two values of 16 bits.
template <class Narrow, class Values>
auto roundedTo(const Values& values) {
  return values.unaryExpr(
      [](double value) -> double { return static_cast<float>(Narrow(static_cast<float>(value))); });
}

}  // namespace

Accumulator::Accumulator(OpContext& context, DType acc_type, int64_t width)
    : context_(context),
      type_(storageIn(context.mode(), acc_type)),
      storage_(context.scratch(DType::Fp64, {width})),
      sums_(storage_.mutableData<double>(), width),
      integers_(isFloat(type_) ? Tensor() : context.scratch(DType::Int64, {width})) {
  if (context.attributes().block_size == kBlockSize && type_ == DType::Fp32)
    block_sums_.setZero(width);
}

void Accumulator::start(double initial) {
  context_.environment().checkpoint();
  sums_.setConstant(initial);
  has_overflowed_.clear();
  term_count_ = 0;
}

template <class Terms>
void Accumulator::accumulate(const Terms& terms) {
  assert(terms.size() == sums_.size());
  ++term_count_;
  if (block_sums_.size() > 0) {
    block_sums_ = roundedToFp32(block_sums_ + roundedToFp32(terms));
    if (term_count_ % kBlockSize != 0) return;
    sums_ = roundedToFp32(sums_ + block_sums_);
    block_sums_.setZero();
  } else if (type_ == DType::Fp32) {
    sums_ = roundedToFp32(sums_ + roundedToFp32(terms));
  } else if (type_ == DType::Fp16) {
    if (rounds_products_) {
      sums_ = roundedTo<Eigen::half>(sums_ + roundedTo<Eigen::half>(terms));
    } else {
      sums_ = roundedTo<Eigen::half>(sums_ + terms);
    }
  } else if (type_ == DType::Bf16) {
    sums_ = roundedTo<Eigen::bfloat16>(sums_ + roundedTo<Eigen::bfloat16>(terms));
  } else {
    sums_ += terms;
    if (integers_) wrapOverflows();
  }
}

void Accumulator::add(const Reals& terms) { accumulate(terms); }

void Accumulator::addProducts(const Reals& a, const Reals& b) { accumulate(a * b); }

void Accumulator::addProducts(double a, const Reals& b) { accumulate(a * b); }

void Accumulator::wrapOverflows() {
  const int bits = bitWidth(type_);
  const IntegerRange range = signedRange(bits);
  if (sums_.abs().maxCoeff() <= static_cast<double>(range.highest)) return;
  has_overflowed_.resize(sums_.size());
  for (Eigen::Index i = 0; i < sums_.size(); ++i) {
    const auto sum = static_cast<int64_t>(sums_[i]);
    if (range.contains(sum)) continue;
    if (!has_overflowed_[i])
      context_.require(false, kSumOverflowRule, first_element_ + i, term_count_, sum, type_);
    has_overflowed_[i] = true;
    sums_[i] = static_cast<double>(signExtend(sum, bits));
  }
}

void Accumulator::addBias(const Reals& bias) {
  const DType type = context_.output().storage();
  for (Eigen::Index i = 0; i < sums_.size(); ++i) {
    if (integers_) {
      const auto sum = static_cast<int64_t>(sums_[i]);
      const auto addend = static_cast<int64_t>(bias[i]);
      context_.require(signedRange(bitWidth(type)).contains(sum + addend), kBiasOverflowRule,
                       first_element_ + i, sum, addend, type);
    } else if (type != type_) {
      sums_[i] = roundTo(type, sums_[i]);
    }
    sums_[i] += bias[i];
  }
}

void Accumulator::writeNext() {
  assert(first_element_ + sums_.size() <= context_.output().size());
  const auto count = static_cast<size_t>(sums_.size());
  if (integers_) {
    auto* integers = integers_.mutableData<int64_t>();
    for (Eigen::Index i = 0; i < sums_.size(); ++i) integers[i] = static_cast<int64_t>(sums_[i]);
    storeElements<int64_t>(context_.output(), first_element_, {integers, count});
  } else {
    storeElements<double>(context_.output(), first_element_, {sums_.data(), count});
  }
  first_element_ += sums_.size();
}

RowReader::RowReader(OpContext& context, const Tensor& tensor, int64_t row_length,
                     double zero_point)
    : tensor_(tensor),
      zero_point_(zero_point),
      storage_(context.scratch(DType::Fp64, {row_length})),
      row_(storage_.mutableData<double>(), row_length) {}

Reals& RowReader::read(int64_t row) {
  assert(row >= 0 && (row + 1) * row_.size() <= tensor_.size());
  loadElements<double>(tensor_, row * row_.size(), {row_.data(), static_cast<size_t>(row_.size())});
  if (zero_point_ != 0) row_ -= zero_point_;
  return row_;
}

FactorMatrix::FactorMatrix(OpContext& context, const Tensor& tensor, int64_t terms, int64_t width,
                           bool is_transposed, double zero_point)
    : terms_(terms),
      width_(width),
      is_transposed_(is_transposed),
      reader_(context, tensor, is_transposed ? terms : width, zero_point),
      storage_(context.scratch(DType::Fp64, {terms, width})) {}

void FactorMatrix::load(int64_t index) {
  if (index == loaded_) return;
  loaded_ = index;
  Eigen::Map<Eigen::ArrayXXd> factors(storage_.mutableData<double>(), width_, terms_);
  if (is_transposed_) {
    for (int64_t i = 0; i < width_; ++i) factors.row(i) = reader_.read(index * width_ + i);
  } else {
    for (int64_t i = 0; i < terms_; ++i) factors.col(i) = reader_.read(index * terms_ + i);
  }
}

double zeroPointOf(const OpContext& context, size_t index) {
  return realAt(context.input(index), 0);
}

}  // namespace assay
