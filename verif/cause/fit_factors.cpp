// A factor of a sum that is read from the wrong place leaves no copy of its values in the dump. But
// the error of each sum is linear in what was read, so a few sums tell where that was.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "cause/datapath.h"
#include "cause/fitting.h"
#include "cause/neighbours.h"
#include "cause/region.h"
#include "core/elements.h"
#include "core/shape.h"

namespace assay {
namespace {

/// The sums that must agree on one distance.
constexpr size_t kSumsPerGroup = 8;
constexpr size_t kMaxSamples = 4096;
constexpr int64_t kMaxLength = 128;
constexpr int64_t kMaxChanges = 4'000'000;
constexpr int64_t kMaxProducts = 200'000'000;

class FactorFitter {
 public:
  FactorFitter(const Site& site, std::vector<int64_t> places)
      : site_(site), operation_(site.operation()), places_(std::move(places)), terms_(operation_) {
    for (size_t k = 0; k < 2; ++k) {
      factors_[k] = realsOf(operation_.operand(k));
      const double zero_point = operation_.zeroPointOf(k);
      for (double& value : factors_[k]) value -= zero_point;
    }
    findGains();
  }

  /// Sums are grouped by what a pointer is set up for: a channel of weights, a batch of inputs.
  void findOffset(size_t factor, Faults& faults) {
    const Evidence& evidence = site_.evidence;
    const Shape& shape = operation_.shape();
    const bool is_dense =
        factor == 1 && summedWeightAxis(operation_) + 1 == operation_.operand(1).shape().size() &&
        operation_.hasWindow();
    const int64_t batch = elementCount(shape) / shape[0];
    std::map<int64_t, std::vector<int64_t>> groups;
    for (const int64_t index : sampleOf(evidence.wrong(), kMaxSamples - 3)) {
      const int64_t place = places_[index];
      if (place < 0 || !isInformative(index) || !std::isnormal(gains_[place % shape.back()]))
        continue;
      groups[is_dense ? place % shape.back() : place / batch].push_back(index);
    }
    std::erase_if(groups, [](const auto& group) { return group.second.size() < kSumsPerGroup; });
    if (groups.empty()) return;

    // The later groups are the likeliest to be read from outside the tensor.
    const auto first = groups.begin();
    const auto second = std::next(first, groups.size() > 1 ? 1 : 0);
    const std::optional<int64_t> offset = offsetOf(factor, sampleOf(first->second, kSumsPerGroup));
    const std::optional<int64_t> next =
        offset && second != first ? offsetOf(factor, sampleOf(second->second, kSumsPerGroup))
                                  : offset;
    if (!next) return;
    const int64_t drift = second == first ? 0 : (*next - *offset) / (second->first - first->first);
    const int64_t start = *offset - drift * first->first;
    const std::string name = operandName(operation_.def(), factor);
    std::string effect = fmt::format("reads its {} {} elements too {}", name, std::abs(start),
                                     start < 0 ? "early" : "late");
    const int64_t step = operation_.operand(factor).size() / operation_.operand(factor).dim(0);
    if (drift != 0) {
      effect = fmt::format("{} with {} elements from one {} to the next, not {}",
                           start == 0 ? "reads its " + name : effect + ", and", step + drift,
                           is_dense ? "output channel" : "batch", step);
    }
    const double bits = 9 + bitsFor(static_cast<double>(std::abs(start))) +
                        bitsFor(static_cast<double>(std::abs(drift)));
    Variants(faults, factor == 1 ? "wrong-weights" : "read-address", bits)
        .add(effect, readEdit(name, drift == 0 ? fmt::format("i + {}", start)
                                               : fmt::format("i + {} + at[0] * {}", start, drift)))
        .is_fitted = true;
  }

  /// Matching pursuit over the changes "position p of this axis is read from position q".
  void fitMap(size_t factor, size_t axis, Faults& faults) {
    const Shape& shape = operation_.operand(factor).shape();
    const int64_t length = shape[axis];
    if (length == 1 || length > kMaxLength || site_.model.work > site_.max_work) return;
    const std::vector<int64_t> elements = informativeSample(length);
    std::vector<double> residual;
    residual.reserve(elements.size());
    for (const int64_t index : elements) residual.push_back(errorAt(index));
    const std::vector<double> changes = changesAlong(factor, axis, elements);
    const std::vector<int64_t> sources = pursue(changes, length, residual);
    if (sources.empty()) return;

    const std::string name = operandName(operation_.def(), factor);
    const auto [moved, words] =
        describeMap(sources, axisNames(operation_, factor)[axis], "nothing");
    // A mirrored tensor is left to the observations, as a mirrored result is.
    if (factor == 0 && sources.front() == length - 1 &&
        std::ranges::is_sorted(sources, std::greater()))
      return;
    Edit edit = readEdit(
        name, fmt::format("{0}[at[{1}]] < 0 ? -1 : i + ({0}[at[{1}]] - at[{1}]) * step[{1}]",
                          sources, axis));
    edit.fill = operation_.zeroPointOf(factor);
    Variants(faults, factor == 1 ? "wrong-weights" : "read-address",
             12 + 2 * static_cast<double>(moved) * bitsFor(static_cast<double>(length)))
        .add(fmt::format("reads, in its {}, {}", name, words), edit)
        .is_fitted = true;
  }

 private:
  double errorAt(int64_t index) const {
    return realAt(site_.evidence.actual(), index) - realAt(site_.evidence.expected().value, index);
  }
  double gainAt(int64_t index) const { return gains_[places_[index] % operation_.shape().back()]; }
  int64_t depth() const {
    return std::max<int64_t>(operation_.operand(1).size() / operation_.shape().back(), 1);
  }

  /// Wrong elements, and others from all over the tensor, as many as an axis of that length allows.
  std::vector<int64_t> informativeSample(int64_t length) const {
    const auto count = static_cast<size_t>(std::min(
        {int64_t{1021}, kMaxChanges / length / (length + 1), kMaxProducts / 4 / length / depth()}));
    std::vector<int64_t> elements = sampleOf(site_.evidence.wrong(), count);
    for (size_t k = 0; k < count / 2; ++k)
      elements.push_back(static_cast<int64_t>(k * 1'000'003 % places_.size()));
    std::erase_if(elements, [&](int64_t i) {
      return places_[i] < 0 || isHeldOut(i) || !isInformative(i) || !std::isnormal(gainAt(i));
    });
    return elements;
  }

  /// What each change adds to each element, as [p][q][element]. The last q stands for no source.
  std::vector<double> changesAlong(size_t factor, size_t axis,
                                   const std::vector<int64_t>& elements) {
    const Shape& shape = operation_.operand(factor).shape();
    const int64_t length = shape[axis];
    const int64_t step = stridesOf(shape)[axis];
    const int64_t count = std::ssize(elements);
    std::vector<double> changes(length * (length + 1) * count);
    site_.model.work += 4 * count * length * (depth() + length);
    for (int64_t e = 0; e < count; ++e) {
      for (const TermRun& run : terms_.of(places_[elements[e]])) {
        for (int64_t k = 0; k < run.count; ++k) {
          const std::array at{run.input + k * run.input_step, run.weight + k * run.weight_step};
          const int64_t p = at[factor] / step % length;
          const double* own = &factors_[factor][at[factor]];
          const double other = factors_[1 - factor][at[1 - factor]] * gainAt(elements[e]);
          for (int64_t q = 0; q <= length; ++q)
            changes[(p * (length + 1) + q) * count + e] +=
                ((q == length ? 0 : own[(q - p) * step]) - *own) * other;
        }
      }
    }
    return changes;
  }

  /// Each position in turn takes the source that leaves the least error. Empty if much is left.
  static std::vector<int64_t> pursue(const std::vector<double>& changes, int64_t length,
                                     std::vector<double>& residual) {
    constexpr int kPasses = 4;
    const int64_t count = std::ssize(residual);
    const auto change = [&](int64_t p, int64_t q) {
      return changes.data() + (p * (length + 1) + q) * count;
    };
    const auto energy = [&] {
      return std::inner_product(residual.begin(), residual.end(), residual.begin(), 0.0);
    };
    const double at_first = energy();
    std::vector<int64_t> sources(length);
    std::iota(sources.begin(), sources.end(), 0);
    for (int pass = 0; pass < kPasses && (pass == 0 || energy() < at_first); ++pass) {
      for (int64_t p = 0; p < length; ++p) {
        for (int64_t e = 0; e < count; ++e) residual[e] += change(p, sources[p])[e];
        double least = energy();
        sources[p] = p;
        for (int64_t q = 0; q <= length; ++q) {
          double left = 0;
          for (int64_t e = 0; e < count; ++e)
            left += (residual[e] - change(p, q)[e]) * (residual[e] - change(p, q)[e]);
          if (left < least) sources[p] = q;
          least = std::min(least, left);
        }
        for (int64_t e = 0; e < count; ++e) residual[e] -= change(p, sources[p])[e];
      }
    }
    std::ranges::replace(sources, length, -1);
    return 4 * energy() < at_first ? sources : std::vector<int64_t>();
  }

  bool isInformative(int64_t index) const {
    const Evidence& evidence = site_.evidence;
    return evidence.isKnown(index) && !evidence.isLimit(realAt(evidence.actual(), index)) &&
           !evidence.isLimit(realAt(evidence.expected().value, index));
  }

  /// The operators between the sums and the dump scale each channel by about this much.
  void findGains() {
    struct Moments {
      double count = 0, sum = 0, result = 0, squares = 0, products = 0;
    };
    const int64_t channels = operation_.shape().back();
    std::vector<Moments> all(channels);
    for (int64_t i = 0; i < std::ssize(places_); ++i) {
      const double result = realAt(site_.evidence.expected().value, i);
      if (places_[i] < 0 || site_.evidence.isLimit(result)) continue;
      const double sum = realAt(site_.stage().value.value, places_[i]);
      Moments& own = all[places_[i] % channels];
      own = {own.count + 1, own.sum + sum, own.result + result, own.squares + sum * sum,
             own.products + sum * result};
    }
    for (const Moments& own : all)
      gains_.push_back((own.count * own.products - own.sum * own.result) /
                       (own.count * own.squares - own.sum * own.sum));
  }

  double sumAt(std::span<const TermRun> runs, size_t factor, int64_t offset) const {
    double sum = 0;
    for (const TermRun& run : runs) {
      for (int64_t k = 0; k < run.count; ++k) {
        std::array at{run.input + k * run.input_step, run.weight + k * run.weight_step};
        at[factor] += offset;
        if (at[factor] >= 0 && at[factor] < std::ssize(factors_[factor]))
          sum += factors_[0][at[0]] * factors_[1][at[1]];
      }
    }
    return sum;
  }

  std::optional<int64_t> offsetOf(size_t factor, const std::vector<int64_t>& elements) {
    const int64_t reach = std::min(std::ssize(factors_[factor]), kMaxProducts / depth() / 2);
    if (site_.model.work > site_.max_work) return {};
    site_.model.work += 4 * reach * depth();
    std::vector<int64_t> offsets(2 * reach + 1);
    for (int64_t k = 0; k < std::ssize(offsets); ++k)
      offsets[k] = k % 2 == 0 ? k / 2 : -(k + 1) / 2;
    for (const int64_t index : elements) {
      const std::span<const TermRun> runs = terms_.of(places_[index]);
      const double gain = gainAt(index);
      const double error = errorAt(index);
      const double right = sumAt(runs, factor, 0);
      // Both results are rounded, and the gain is only an estimate.
      const double slack =
          (isFloat(site_.evidence.actual().type()) ? 0 : 1.5) + 0.02 * std::abs(error);
      std::erase_if(offsets, [&](int64_t offset) {
        return !(std::abs((sumAt(runs, factor, offset) - right) * gain - error) <= slack);
      });
    }
    return offsets.empty() ? std::nullopt : std::optional(offsets[0]);
  }

  const Site& site_;
  const Operation& operation_;
  /// For each element of the dump, that of the operator's result.
  std::vector<int64_t> places_;
  Terms terms_;
  /// The input and the weights, less their zero points.
  std::array<std::vector<double>, 2> factors_;
  std::vector<double> gains_;
};

}  // namespace

void fitFactorAddresses(const Site& site, Faults& faults) {
  if (!site.operation().def().sumsProducts()) return;
  std::vector<int64_t> places = site.model.trace(site.position);
  if (places.empty()) return;
  FactorFitter fitter(site, std::move(places));
  for (const size_t factor : {0, 1}) fitter.findOffset(factor, faults);
  for (const size_t factor : {0, 1}) {
    for (size_t axis = site.operation().operand(factor).shape().size(); axis-- > 0;)
      fitter.fitMap(factor, axis, faults);
  }
}

}  // namespace assay
