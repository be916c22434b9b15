#include "bounds/rounding_errors.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>

#include "bounds/accuracy_rule.h"
#include "bounds/chunks.h"
#include "core/block_scaled.h"

namespace assay {
namespace {

using Kind = Accuracy::Kind;
using Chunk = std::array<double, kChunkLength>;

/// The direction in which a trial's errors lean.
enum class Lean : uint8_t { Inward, Up, Random, Down, Outward };

/// The first trials lean one way in all functions, and the others their own way in each.
Lean leanOf(size_t trial, Op op) {
  constexpr size_t kUniformTrials = 4;
  constexpr size_t kLeans = 5;
  if (trial < kUniformTrials) return static_cast<Lean>(trial);
  size_t mixed = trial;
  for (const char letter : nameOf(op)) mixed = (mixed * 31 + letter) % 1009 * trial;
  return static_cast<Lean>(mixed % kLeans);
}

/// Half of the trials really round each result to its type, so that equal values get equal errors,
/// and overflow as that type does. The others stand for devices that keep more between operators.
constexpr bool roundsIn(size_t trial) { return trial % 4 >= 2; }

/// How an operator's errors are made.
enum class Method : uint8_t {
  /// To the nearest value of the type.
  Nearest,
  /// Toward zero.
  Truncated,
  /// By all that the rule allows: an approximated function.
  Approximated,
  /// By a random share of what the rule allows, which is more than rounding to nearest takes.
  Coarse,
  Summed,
};

Method methodOf(const ErrorSource& source) {
  const Accuracy& accuracy = source.accuracy;
  if (source.is_quantised) return Method::Coarse;
  if (accuracy.kind == Kind::DotProduct) return Method::Summed;
  if (accuracy.kind == Kind::FromBlock || accuracy.ulp_lower > 0) return Method::Truncated;
  if (accuracy.kind != Kind::Ulp) return Method::Approximated;
  if (accuracy.ulp <= 0.5) return Method::Nearest;
  return source.operand_count == 1 ? Method::Approximated : Method::Coarse;
}

/// The errors of one result, a chunk at a time.
class ChunkErrors {
 public:
  explicit ChunkErrors(const ErrorSource& source)
      : source_(source),
        type_(source.precise.type()),
        format_(formatOf(type_)),
        rule_(source.accuracy, valueTypeOf(type_)),
        method_(methodOf(source)) {}

  /// Finds the sizes of the errors, which all trials share.
  void start(int64_t first, size_t length) {
    precise_ = viewReals(source_.precise).subspan(first, length);
    if (method_ == Method::Summed) {
      sizeSums(first);
    } else if (source_.is_quantised) {
      sizeBlocks();
    } else if (method_ == Method::Approximated || method_ == Method::Coarse) {
      sizeByRule(first);
    }
  }

  void add(size_t trial, std::span<double> values, const double* random) const {
    if (method_ == Method::Summed) {
      addToSums(trial, values, random);
    } else if (method_ == Method::Nearest || method_ == Method::Truncated) {
      round(trial, values, random);
    } else {
      lean(leanOf(trial, source_.op), values, random);
    }
    if (!roundsIn(trial) && !saturates(type_)) return;
    for (double& value : values) {
      if (std::abs(value) > format_.normal_max) value = roundTo(type_, value);
    }
  }

 private:
  void sizeByRule(int64_t first) {
    const double least_step = ulpAt(format_, format_.normal_min);
    for (size_t i = 0; i < precise_.size(); ++i) {
      const double bound = source_.bounds ? viewReals(source_.bounds)[first + i] : 0;
      const double allowed = rule_.errorBound(precise_[i], bound);
      size_[i] = std::isfinite(allowed) ? allowed : 0;
      // The rule would let EXP of a mask's -60000 be far from 0, but no method gives that.
      if (source_.accuracy.kind == Kind::AbsError && std::abs(precise_[i]) < format_.normal_min) {
        size_[i] = std::min({size_[i], least_step, std::abs(precise_[i])});
      }
    }
  }

  void sizeBlocks() {
    for (size_t first = 0; first < precise_.size(); first += kBlockSize) {
      const auto block = precise_.subspan(first, kBlockSize);
      double largest = 0;
      for (const double value : block) largest = std::max(largest, std::abs(value));
      // Values whose scales are another result are already divided by them.
      const double scale = isBlockScaled(type_) ? blockScaleFor(valueTypeOf(type_), largest) : 1;
      for (size_t i = 0; i < block.size(); ++i) {
        const double allowed = rule_.errorBound(block[i] / scale, 0) * scale;
        size_[first + i] = std::isfinite(allowed) ? allowed : 0;
      }
    }
  }

  // The specification allows each of n additions an ulp of the sum of all the terms' magnitudes.
  // Here each is truncated at the size of a likely partial sum: on the line from the start to the
  // end, plus a random walk that is pinned at both. The result is truncated too.
  void sizeSums(int64_t first) {
    const Accuracy& accuracy = source_.accuracy;
    const FloatFormat accumulator = formatOf(accuracy.accumulator);
    const auto terms = static_cast<double>(accuracy.terms);
    // 1.1 multiplies the bound where it lets a device add with fewer bits, or in several passes.
    const double relaxation = accuracy.abs_bound / static_cast<double>(2 * accuracy.ksb);
    const double each = std::ldexp(relaxation, -accumulator.fraction_bits - 1);
    const double all = terms * each;
    const auto squares = viewReals(source_.bounds).subspan(first);
    const auto biases = source_.bias ? viewReals(source_.bias) : std::span<const double>();
    size_t channel = biases.empty() ? 0 : static_cast<size_t>(first) % biases.size();
    for (size_t i = 0; i < precise_.size(); ++i) {
      const double sum = precise_[i];
      const double bias = biases.empty() ? 0 : biases[channel];
      if (++channel >= biases.size()) channel = 0;
      const double last = ulpAt(format_, sum) / 2;
      // The sum may be rounded to the result's type before the bias is added.
      const double before_bias = bias == 0 ? 0 : ulpAt(format_, sum - bias) / 2;
      const double partial_squared = (sum * sum + bias * bias) / 3 + squares[i] / 6;
      const double variance = all * all * squares[i] / 4 + all * each * partial_squared +
                              last * last + before_bias * before_bias;
      const bool is_finite = variance < HUGE_VAL;
      size_[i] = is_finite ? std::sqrt(variance) : 0;
      drift_[i] = is_finite ? -all * sum / 2 - std::copysign(last, sum) : 0;
      bias_drift_[i] = is_finite ? -all * bias / 2 : 0;
      // A pinned walk strays by at most half of a free one's deviation, and thrice that is rare.
      const double room = std::max(accumulator.normal_max - std::abs(sum - bias), 0.0);
      may_overflow_[i] = is_finite && 2.25 * squares[i] > room * room;
      has_terms_[i] = squares[i] > 0;
    }
    flushed_terms_ = std::sqrt(terms) * accumulator.normal_min / 2;
  }

  void addToSums(size_t trial, std::span<double> values, const double* random) const {
    // An accumulator that starts with the bias truncates at that size all along.
    const double bias_side = roundsIn(trial) ? 1 : -1;
    const double flushed = flushesIn(trial) ? flushed_terms_ : 0;
    for (size_t i = 0; i < values.size(); ++i) {
      const double size = has_terms_[i] ? std::max(size_[i], flushed) : size_[i];
      values[i] += drift_[i] + bias_side * bias_drift_[i] + size * random[i];
    }
    for (size_t i = 0; roundsIn(trial) && i < values.size(); ++i) {
      if (may_overflow_[i]) values[i] = std::copysign(HUGE_VAL, values[i]);
    }
  }

  void round(size_t trial, std::span<double> values, const double* random) const {
    const bool truncates = method_ == Method::Truncated;
    for (size_t i = 0; i < values.size(); ++i) {
      const double ulp = ulpAt(format_, values[i]);
      // Adding this leaves no bits below the type's last place.
      const double shift = ulp * 0x1.8p52;
      const double nearest = (values[i] + shift) - shift;
      if (nearest == values[i] || !std::isfinite(nearest)) continue;
      const double outward = std::copysign(ulp, values[i]);
      if (!roundsIn(trial)) {
        values[i] += (ulp * random[i] - (truncates ? outward : 0)) / 2;
      } else {
        const bool steps_back = truncates && std::abs(nearest) > std::abs(values[i]);
        values[i] = steps_back ? nearest - outward : nearest;
      }
    }
  }

  void lean(Lean direction, std::span<double> values, const double* random) const {
    for (size_t i = 0; i < values.size(); ++i) {
      const double outward = std::copysign(1.0, values[i]);
      const std::array sides{-outward, 1.0, std::copysign(1.0, random[i]), -1.0, outward};
      const double share = method_ == Method::Coarse ? std::abs(random[i]) : 1;
      values[i] += sides[static_cast<size_t>(direction)] * share * size_[i];
    }
  }

  const ErrorSource& source_;
  DType type_;
  FloatFormat format_;
  AccuracyRule rule_;
  Method method_;

  std::span<const double> precise_;
  /// The largest error that has a random sign or leans.
  Chunk size_{};
  /// The rest is for sums. Truncation pulls them toward zero by the first two.
  Chunk drift_{};
  Chunk bias_drift_{};
  std::array<bool, kChunkLength> may_overflow_{};
  std::array<bool, kChunkLength> has_terms_{};
  /// The error of an accumulator that flushes subnormal products and partial sums.
  double flushed_terms_ = 0;
};

void flush(std::span<double> values, double limit) {
  for (double& value : values) value = std::abs(value) < limit ? std::copysign(0.0, value) : value;
}

}  // namespace

void flushSubnormals(Tensor& reals) {
  flush(mutableReals(reals), IntervalTest(reals.type()).flushLimit());
}

const double* RoundingErrors::draw() {
  constexpr size_t kPlaces = 1 << 13;
  if (table_.empty()) {
    table_.resize(kPlaces + kChunkLength);
    const size_t half = table_.size() / 2;
    // The second half mirrors the first, so that no bias builds up over a large tensor.
    for (size_t i = 0; i < half; ++i) {
      table_[i] = static_cast<double>(engine_() >> 11) * 0x1p-52 - 1;
      table_[table_.size() - 1 - i] = -table_[i];
    }
  }
  return table_.data() + engine_() % (kPlaces + 1);
}

void RoundingErrors::addTo(std::span<Tensor> trials, const ErrorSource& source) {
  assert(source.precise.storage() == DType::Fp64);
  const double flush_limit = IntervalTest(source.precise.type()).flushLimit();
  ChunkErrors errors(source);
  for (int64_t first = 0; first < source.precise.size(); first += kChunkLength) {
    const auto length = static_cast<size_t>(std::min(kChunkLength, source.precise.size() - first));
    errors.start(first, length);
    for (size_t trial = 0; trial < trials.size(); ++trial) {
      const std::span<double> values = mutableReals(trials[trial]).subspan(first, length);
      errors.add(trial, values, draw());
      if (flushesIn(trial)) flush(values, flush_limit);
    }
  }
}

}  // namespace assay
