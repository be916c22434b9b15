#include "locate/pattern.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>

#include "core/elements.h"
#include "core/float_format.h"

namespace assay {
namespace {

constexpr int64_t kSampleSize = 4096;
constexpr int64_t kExcerptSize = 128;

/// One from each of `count` equal stretches, at a place in it that follows no channel or row.
std::vector<int64_t> sampleOf(int64_t size, int64_t count) {
  count = std::min(size, count);
  const int64_t stretch = size / count;
  std::vector<int64_t> indices(count);
  for (int64_t i = 0; i < count; ++i) {
    const uint64_t scrambled = static_cast<uint64_t>(i) * 0x9E3779B97F4A7C15 >> 32;
    indices[i] =
        i * stretch + i * (size % count) / count + static_cast<int64_t>(scrambled % stretch);
  }
  return indices;
}

/// Sums over pairs of an expected and an actual value.
struct Moments {
  double count = 0;
  double x = 0;
  double y = 0;
  double xx = 0;
  double yy = 0;
  double xy = 0;
  double squared_error = 0;

  void add(double expected, double actual) {
    count += 1;
    x += expected;
    y += actual;
    xx += expected * expected;
    yy += actual * actual;
    xy += expected * actual;
    squared_error += (actual - expected) * (actual - expected);
  }
  double varianceOfExpected() const { return xx / count - x * x / (count * count); }

  /// The share of the actual values' variance that a rising line through the expected ones
  /// explains.
  double explainedByLine() const {
    const double covariance = xy / count - x * y / (count * count);
    const double spreads = varianceOfExpected() * (yy / count - y * y / (count * count));
    return covariance > 0 && spreads > 0 ? covariance * covariance / spreads : 0;
  }
  /// The same for the expected values as they are.
  double explainedAsTheyAre() const {
    return varianceOfExpected() > 0 ? 1 - squared_error / count / varianceOfExpected() : 0;
  }
};

/// The bits that a share of explained variance saves on so many normally distributed values.
double bitsOfVariance(double explained, double count) {
  constexpr double kMaxExplained = 1 - 1.0 / 4096;
  if (!(explained > 0) || count <= 0) return 0;
  return -count / 2 * std::log2(1 - std::min(explained, kMaxExplained));
}

}  // namespace

bool Pattern::suits(const Tensor& expected) {
  return expected.size() > 0 && !isBlockScaled(expected.type()) &&
         expected.type() != DType::Shape && expected.storage() == expected.type();
}

Pattern::Pattern(Tensor expected) : expected_(std::move(expected)) {
  assert(suits(expected_));
  indices_ = sampleOf(expected_.size(), kSampleSize);
  double sum_of_sizes = 0;
  for (const int64_t index : indices_) {
    values_.push_back(realAt(expected_, index));
    if (std::isfinite(values_.back())) sum_of_sizes += std::abs(values_.back());
  }
  const auto count = static_cast<double>(indices_.size());
  if (isFloat(expected_.type())) {
    // Half of the fraction's bits outlast the rounding of many layers.
    tolerance_ = std::ldexp(1, -(formatOf(expected_.type()).fraction_bits + 1) / 2);
    typical_size_ = sum_of_sizes / count;
  }

  // Chance is taken to know how often each value occurs, but not where, nor which the rarer values
  // are. So the zeros after a ReLU say next to nothing.
  std::array<double, 256> counts{};
  for (const double value : values_) counts[symbolOf(value)] += 1;
  const auto used = static_cast<double>(256 - std::ranges::count(counts, 0));
  const auto commonest = std::ranges::max_element(counts) - counts.begin();
  for (int symbol = 0; symbol < 256; ++symbol) {
    if (counts[symbol] == 0) continue;
    bits_of_symbol_[symbol] = std::log2(count / counts[symbol]) +
                              (symbol == commonest ? 0 : std::log2(256 / used) / counts[symbol]);
    information_ += counts[symbol] * bits_of_symbol_[symbol];
  }
}

uint8_t Pattern::symbolOf(double value) const {
  if (tolerance_ > 0) value = typical_size_ > 0 ? value / (4 * tolerance_ * typical_size_) : 0;
  auto bits = static_cast<uint64_t>(std::abs(value) < 0x1p62 ? std::llround(value) : 0);
  if (std::abs(value) <= 128) return static_cast<uint8_t>(bits);
  for (const int shift : {32, 16, 8}) bits += bits >> shift;
  return static_cast<uint8_t>(bits);
}

bool Pattern::isRight(double expected, double actual) const {
  if (!std::isfinite(expected))
    return std::isnan(expected) ? std::isnan(actual) : actual == expected;
  return std::abs(actual - expected) <= tolerance_ * std::max(std::abs(expected), typical_size_);
}

Similarity Pattern::compare(const DeviceTensor& device) const {
  assert(device.values.size() == expected_.size());
  Similarity similarity;
  Moments moments;
  std::array<double, 256> right{};
  double all_bits = 0;
  double right_bits = 0;
  for (size_t i = 0; i < indices_.size(); ++i) {
    const ElementState state = device.stateAt(indices_[i]);
    if (state == ElementState::NotDumped) continue;
    const double actual = realAt(device.values, indices_[i]);
    const uint8_t symbol = symbolOf(values_[i]);
    ++similarity.compared;
    all_bits += bits_of_symbol_[symbol];
    if (state == ElementState::Known && isRight(values_[i], actual)) {
      right[symbol] += 1;
      right_bits += bits_of_symbol_[symbol];
    } else {
      ++similarity.wrong;
    }
    if (state == ElementState::Known && std::isfinite(values_[i]) && std::isfinite(actual)) {
      moments.add(values_[i], actual);
      similarity.error += std::abs(actual - values_[i]);
    }
  }

  // One model of a fault: each element is kept with some probability, and is otherwise anything.
  const auto wrong = static_cast<double>(similarity.wrong);
  const auto compared = static_cast<double>(similarity.compared);
  const double kept = all_bits > 0 ? std::min(right_bits / all_bits, 1 - wrong / compared / 2) : 0;
  similarity.bits = wrong > 0 ? wrong * std::log2(1 - kept) : 0;
  for (size_t symbol = 0; symbol < right.size(); ++symbol) {
    similarity.bits +=
        right[symbol] * std::log2(kept * std::exp2(bits_of_symbol_[symbol]) + 1 - kept);
  }
  similarity.share = kept;
  // The other: all elements are disturbed a little. A line costs two values to fit, and one more
  // goes to the size of the errors. Neither can say more than the whole tensor does.
  if (wrong > 0 && moments.count > 0) {
    const double line = moments.explainedByLine();
    const double plain = moments.explainedAsTheyAre();
    const double bits =
        std::max(bitsOfVariance(line, moments.count - 3), bitsOfVariance(plain, moments.count - 1));
    similarity.bits = std::max(similarity.bits, std::min(bits, all_bits * 0.9));
    // Unrelated tensors of one network share some variance, through their channels' means.
    if (line > 0) similarity.share = std::max(kept, line * line * moments.count / compared);
  }
  if (moments.count > 0) similarity.error /= moments.count;

  if (similarity.wrong * 2 <= similarity.compared) {
    countAll(device, similarity);
  } else {
    const double scale =
        static_cast<double>(expected_.size()) / static_cast<double>(indices_.size());
    similarity.compared = std::llround(compared * scale);
    similarity.wrong = std::llround(wrong * scale);
  }
  return similarity;
}

void Pattern::countAll(const DeviceTensor& device, Similarity& similarity) const {
  similarity.compared =
      expected_.size() - std::ranges::count(device.states, ElementState::NotDumped);
  similarity.wrong = 0;
  if (device.states.empty() && identical(expected_, device.values.reshaped(expected_.shape())))
    return;
  if (device.states.empty() && tolerance_ == 0 && storageBytes(expected_.type()) == 1) {
    const std::span<const std::byte> ours = expected_.bytes();
    similarity.wrong =
        std::transform_reduce(ours.begin(), ours.end(), device.values.bytes().begin(), int64_t{0},
                              std::plus(), std::not_equal_to());
    return;
  }
  const size_t size = storageBytes(expected_.type());
  for (int64_t i = 0; i < expected_.size(); ++i) {
    const ElementState state = device.stateAt(i);
    if (state == ElementState::NotDumped) continue;
    const bool is_same = std::memcmp(expected_.data<std::byte>() + i * size,
                                     device.values.data<std::byte>() + i * size, size) == 0;
    const bool is_right =
        is_same || (tolerance_ > 0 && isRight(realAt(expected_, i), realAt(device.values, i)));
    if (state == ElementState::Unknown || !is_right) ++similarity.wrong;
  }
}

DeviceTensor Pattern::excerptOf(const DeviceTensor& tensor) {
  const std::vector<int64_t> indices = sampleOf(tensor.values.size(), kExcerptSize);
  DeviceTensor excerpt{Tensor::zeros(tensor.values.type(), {std::ssize(indices)})};
  for (int64_t i = 0; const int64_t index : indices) {
    setBits(excerpt.values, i++, bitsAt(tensor.values, index));
    if (!tensor.states.empty()) excerpt.states.push_back(tensor.states[index]);
  }
  return excerpt;
}

}  // namespace assay
