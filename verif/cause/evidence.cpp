#include "cause/evidence.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "cause/box.h"
#include "cause/fault.h"
#include "core/arithmetic.h"
#include "core/elements.h"

namespace assay {
namespace {

constexpr size_t kSamples = 1024;
/// What it takes to say that an element is X, infinite or NaN.
constexpr double kSpecialValueBits = 8;

double distanceOf(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isfinite(a) && std::isfinite(b) ? std::abs(a - b)
                                              : std::numeric_limits<double>::infinity();
}

/// What it takes to say which `some` of `all` are meant.
double bitsToPick(double some, double all) {
  // The logarithm of all / (all - some), for each of the others, adds up to about the second term.
  return some * bitsFor(all / some) + 1.44 * some * (1 - some / all);
}

/// The ends of the result's type, or those of a CLAMP that makes it.
Interval limitsOf(const Origin& origin) {
  const DType type = origin.device.values.type();
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (!origin.span.nodes().empty()) {
    const Node& last = origin.span.block().node(origin.span.nodes().back());
    if (hasAttribute(last.op, "min_val")) return {last.attributes.min_val, last.attributes.max_val};
  }
  if (isFloat(type) || type == DType::Bool) return {-kInfinity, kInfinity};
  const IntegerRange range = signedRange(bitWidth(type));
  return {static_cast<double>(range.lowest), static_cast<double>(range.highest)};
}

}  // namespace

Evidence::Evidence(const Origin& origin)
    : origin_(&origin),
      expected_(origin.expected()),
      limits_(limitsOf(origin)),
      wrong_(wrongElements(expected_, origin.device)) {
  measure();
}

Evidence Evidence::against(Envelope prediction) const {
  Evidence other = *this;
  if (const std::optional<double> tolerance = origin_->tolerance) {
    prediction =
        copyWithIntervals({.value = prediction.value, .unconstrained = prediction.unconstrained});
    for (double& lower : mutableReals(prediction.lower)) lower -= *tolerance;
    for (double& upper : mutableReals(prediction.upper)) upper += *tolerance;
  }
  other.wrong_ = wrongElements(prediction, origin_->device);
  if (prediction.unconstrained) {
    // A fault explains nothing by allowing anything, unless the device gave X there.
    for (int64_t i = 0; i < actual().size(); ++i) {
      if (prediction.isUnconstrained(i) && isKnown(i) && !origin_->expected().isUnconstrained(i))
        other.wrong_.push_back(i);
    }
    std::ranges::sort(other.wrong_);
  }
  other.expected_ = std::move(prediction);
  other.measure();
  return other;
}

double Evidence::bitsOf(int64_t index) const {
  const double value = realAt(actual(), index);
  const double error = distanceOf(value, realAt(expected_.value, index));
  if (!isKnown(index) || std::isinf(error)) return kSpecialValueBits;
  if (isLimit(value)) return 1;
  const DType type = actual().type();
  if (!isFloat(type)) return 1 + bitsFor(error);
  // A float is told to within the width of its legal values.
  const Interval legal = origin_->expected().intervalAt(index);
  const double unit =
      std::max((legal.upper - legal.lower) / 2,
               std::ldexp(std::max(std::abs(value), error), -formatOf(type).fraction_bits));
  return 1 + bitsFor(error / unit);
}

std::optional<double> Evidence::saturationBits() const {
  const int64_t channels = channelsOf(actual().shape());
  std::map<int64_t, double> limits;
  for (const int64_t index : wrong_) {
    if (!isKnown(index) || !isLimit(realAt(actual(), index))) return std::nullopt;
    limits[index % channels] = realAt(actual(), index);
  }
  if (limits.empty() || actual().size() == channels) return std::nullopt;
  for (const auto& [channel, limit] : limits) {
    for (int64_t i = channel; i < actual().size(); i += channels) {
      if (isKnown(i) && realAt(actual(), i) != limit) return std::nullopt;
    }
  }
  const auto count = static_cast<double>(limits.size());
  // A fault that strikes all channels has not been fitted to any.
  if (std::ssize(limits) == channels) return bits_;
  return count + bitsToPick(count, static_cast<double>(channels));
}

void Evidence::measure() {
  bits_ = 0;
  if (wrong_.empty()) return;
  const std::vector<int64_t> sample = sampleOf(wrong_, kSamples);
  for (const int64_t index : sample) bits_ += bitsOf(index);
  const auto wrong = static_cast<double>(wrong_.size());
  const auto size = static_cast<double>(actual().size());
  bits_ *= wrong / static_cast<double>(sample.size());
  bits_ += bitsToPick(wrong, size);
}

double Evidence::misfitAt(int64_t index, double value) const {
  if (!isKnown(index)) return 0;
  const double device = realAt(actual(), index);
  const double distance = distanceOf(device, value);
  if (distance == 0 || std::isinf(distance)) return distance == 0 ? 0 : 1;
  double error = distanceOf(device, realAt(expected_.value, index));
  if (std::isinf(error)) error = std::abs(device);
  return error > distance ? distance / error : 1;
}

double Evidence::misfitOf(const Tensor& predicted) const {
  const std::vector<int64_t> sample = sampleOf(wrong_, kSamples);
  double total = 0;
  for (const int64_t index : sample) total += misfitAt(index, realAt(predicted, index));
  return total / static_cast<double>(sample.size());
}

std::vector<int64_t> Evidence::probes(size_t count) const {
  // An odd step keeps the samples from falling into one channel.
  std::vector<int64_t> pool = sampleOf(wrong_, kSamples - 3);
  const auto is_weak = [&](int64_t index) {
    return !isKnown(index) || isLimit(realAt(actual(), index));
  };
  if (std::ranges::count_if(pool, std::not_fn(is_weak)) >= static_cast<int64_t>(count))
    std::erase_if(pool, is_weak);
  std::vector<int64_t> largest = pool;
  std::ranges::stable_sort(largest, std::greater(), [&](int64_t index) { return bitsOf(index); });
  largest.resize((largest.size() + 7) / 8);
  largest = sampleOf(largest, count / 2);
  std::erase_if(pool, [&](int64_t index) { return std::ranges::count(largest, index) > 0; });
  pool = sampleOf(pool, count - largest.size());
  // The largest errors and the typical ones take turns, as two faults may have one kind each.
  for (size_t k = 0; k < largest.size(); ++k)
    pool.insert(pool.begin() + std::min(2 * k, pool.size()), largest[k]);
  return pool;
}

std::vector<int64_t> sampleOf(const std::vector<int64_t>& items, size_t count) {
  std::vector<int64_t> sample(std::min(count, items.size()));
  for (size_t i = 0; i < sample.size(); ++i)
    sample[i] = items[(2 * i + 1) * items.size() / (2 * sample.size())];
  return sample;
}

}  // namespace assay
