#include "ops/sums.h"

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

Sums::Sums(OpContext& context, DType accumulator, int64_t width)
    : context_(context),
      type_(storageIn(context.mode(), accumulator)),
      storage_(context.scratch(DType::Fp64, {width})),
      sums_(storage_.mutableData<double>(), width),
      integers_(isFloat(type_) ? Tensor() : context.scratch(DType::Int64, {width})) {
  if (context.attributes().block_size == kBlockSize && type_ == DType::Fp32)
    block_sums_.setZero(width);
}

void Sums::start(int64_t first_element) {
  context_.environment().checkpoint();
  sums_.setZero();
  has_overflowed_.clear();
  first_element_ = first_element;
  term_count_ = 0;
}

template <class Terms>
void Sums::accumulate(const Terms& terms) {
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

void Sums::add(const double* terms) { accumulate(Eigen::ArrayXd::Map(terms, sums_.size())); }

void Sums::addProducts(const double* a, const double* b) {
  accumulate(Eigen::ArrayXd::Map(a, sums_.size()) * Eigen::ArrayXd::Map(b, sums_.size()));
}

void Sums::addProducts(double a, const double* b) {
  accumulate(a * Eigen::ArrayXd::Map(b, sums_.size()));
}

void Sums::wrapOverflows() {
  const int bits = bitWidth(type_);
  const IntegerRange range = signedRange(bits);
  if (sums_.abs().maxCoeff() <= static_cast<double>(range.highest)) return;
  has_overflowed_.resize(sums_.size());
  for (Eigen::Index i = 0; i < sums_.size(); ++i) {
    const auto sum = static_cast<int64_t>(sums_[i]);
    if (range.contains(sum)) continue;
    context_.require(has_overflowed_[i], kSumOverflowRule, first_element_ + i, term_count_, sum,
                     type_);
    has_overflowed_[i] = true;
    sums_[i] = static_cast<double>(signExtend(sum, bits));
  }
}

void Sums::addBias(const double* bias) {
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

void Sums::store(size_t output) {
  const auto count = static_cast<size_t>(sums_.size());
  if (!integers_)
    return storeElements<double>(context_.output(output), first_element_, {sums_.data(), count});
  auto* integers = integers_.mutableData<int64_t>();
  for (Eigen::Index i = 0; i < sums_.size(); ++i) integers[i] = static_cast<int64_t>(sums_[i]);
  storeElements<int64_t>(context_.output(output), first_element_, {integers, count});
}

const double* RealBuffer::load(const Tensor& tensor, int64_t first, double zero_point) {
  loadElements<double>(tensor, first, {data(), static_cast<size_t>(storage_.size())});
  if (zero_point != 0) Reals(data(), storage_.size()) -= zero_point;
  return data();
}

double zeroPointOf(const OpContext& context, size_t index) {
  return realAt(context.input(index), 0);
}

}  // namespace assay
