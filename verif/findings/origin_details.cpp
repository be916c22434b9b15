#include "findings/origin_details.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "bounds/metrics.h"
#include "core/elements.h"
#include "core/shape.h"
#include "findings/heat_maps.h"

namespace assay {
namespace {

constexpr size_t kListedElements = 8;
constexpr int kMostBins = 33;

std::string formatAllowed(const Envelope& expected, int64_t index) {
  const Interval legal = expected.intervalAt(index);
  if (!(legal.lower < legal.upper)) return {};
  return fmt::format("[{:.10g}, {:.10g}]", legal.lower, legal.upper);
}

std::vector<WrongElement> listFirst(const Origin& origin, std::span<const int64_t> wrong) {
  const auto first = wrong.first(std::min(wrong.size(), kListedElements));
  const std::vector<ElementSource> sources =
      origin.run.locate(origin.key, {first.begin(), first.end()});
  const Tensor& actual = origin.device.values;
  std::vector<WrongElement> elements;
  for (size_t k = 0; k < first.size(); ++k) {
    const int64_t index = first[k];
    const bool is_known = origin.device.stateAt(index) == ElementState::Known;
    elements.push_back(
        {coordinatesOf(index, actual.shape()), formatElement(origin.expected().value, index),
         is_known ? formatElement(actual, index) : "X", formatAllowed(origin.expected(), index),
         k < sources.size() ? sources[k] : ElementSource()});
  }
  return elements;
}

int64_t countUnwritten(const Origin& origin, std::span<const int64_t> wrong) {
  // A source is far larger than an element, so they are asked for in batches.
  constexpr size_t kBatch = size_t{1} << 14;
  int64_t count = 0;
  for (; !wrong.empty(); wrong = wrong.subspan(std::min(wrong.size(), kBatch))) {
    const auto batch = wrong.first(std::min(wrong.size(), kBatch));
    count += std::ranges::count_if(origin.run.locate(origin.key, {batch.begin(), batch.end()}),
                                   &ElementSource::is_unwritten);
  }
  return count;
}

std::vector<HistogramBin> histogramOf(std::span<const double> errors, bool is_integer) {
  if (errors.empty()) return {};
  const auto [lowest, highest] = std::ranges::minmax(errors);
  if (lowest == highest) return {{lowest, highest, std::ssize(errors)}};
  // An integer bin holds whole numbers, both of its ends included.
  const double range = highest - lowest + (is_integer ? 1 : 0);
  const double width = is_integer ? std::ceil(range / kMostBins) : range / kMostBins;
  const int count = is_integer ? static_cast<int>(std::ceil(range / width)) : kMostBins;
  std::vector<HistogramBin> bins;
  for (int k = 0; k < count; ++k) {
    const double from = lowest + k * width;
    bins.push_back({from, from + width - (is_integer ? 1 : 0), 0});
  }
  for (const double error : errors) {
    ++bins[std::min(static_cast<int>((error - lowest) / width), count - 1)].count;
  }
  return bins;
}

void countBits(uint64_t expected, uint64_t actual, std::vector<BitErrors>& bits) {
  for (uint64_t flipped = expected ^ actual; flipped != 0; flipped &= flipped - 1) {
    const auto bit = static_cast<size_t>(std::countr_zero(flipped));
    if (bit < bits.size()) ++((actual >> bit & 1) != 0 ? bits[bit].set : bits[bit].cleared);
  }
}

void measureErrors(const Origin& origin, std::span<const int64_t> wrong, OriginFinding& finding) {
  const Envelope& expected = origin.expected();
  const Tensor& device = origin.device.values;
  finding.bits.resize(bitWidth(device.type()));
  std::vector<double> errors;
  for (const int64_t index : wrong) {
    if (origin.device.stateAt(index) != ElementState::Known) continue;
    countBits(bitsAt(expected.value, index), bitsAt(device, index), finding.bits);
    const double actual = realAt(device, index);
    const double error = errorAt(expected.value, device, index);
    if (!std::isfinite(error)) continue;
    errors.push_back(error);
    finding.max_error = std::max(finding.max_error, std::abs(error));

    if (!expected.lower) continue;
    const Interval legal = expected.intervalAt(index);
    const double radius = (legal.upper - legal.lower) / 2;
    const double times = std::abs(actual - (legal.lower + radius)) / radius;
    if (std::isfinite(times)) finding.times_bound = std::max(finding.times_bound, times);
  }
  finding.histogram = histogramOf(errors, !isFloat(device.type()));
}

}  // namespace

OriginFinding describeOrigin(const Origin& origin) {
  if (!origin.run.wrongChecksum(origin.key).empty()) return {};
  const Judgement judgement = judge(origin.expected(), origin.device);
  const std::vector<int64_t> wrong = wrongElements(origin.expected(), origin.device);
  OriginFinding finding{
      .dumped_elements = judgement.dumped,
      .wrong_elements = judgement.wrong,
      .unknown_elements = judgement.unknown,
      .within_bounds_if_fused = origin.within_bounds_if_fused,
      .first_wrong = listFirst(origin, wrong),
      .heat_maps = heatMapsOf(origin.device.values.shape(), wrong),
  };
  measureErrors(origin, wrong, finding);
  const auto is_from_writes = [](const WrongElement& element) {
    return element.source.is_unwritten || !element.source.time.empty();
  };
  if (std::ranges::any_of(finding.first_wrong, is_from_writes))
    finding.unwritten_elements = countUnwritten(origin, wrong);
  return finding;
}

}  // namespace assay
