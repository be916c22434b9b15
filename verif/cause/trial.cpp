#include "cause/trial.h"

#include <algorithm>
#include <cmath>

#include "core/elements.h"

namespace assay {
namespace {

constexpr size_t kFirstProbes = 8;
constexpr size_t kMostProbes = 48;
constexpr size_t kMisfitSamples = 1024;

/// No more than `count`, evenly spread.
std::vector<int64_t> sampleOf(const std::vector<int64_t>& indices, size_t count) {
  std::vector<int64_t> sample(std::min(count, indices.size()));
  for (size_t i = 0; i < sample.size(); ++i)
    sample[i] = indices[i * indices.size() / sample.size()];
  return sample;
}

double relativeDistance(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  if (!std::isfinite(a) || !std::isfinite(b)) return 1;
  return std::abs(a - b) / (std::abs(a) + std::abs(b));
}

}  // namespace

Trial::Trial(const Evidence& evidence, std::span<const Stage> stages)
    : evidence_(evidence),
      stages_(stages),
      test_(evidence.actual().type()),
      whole_(stages, Box::whole(evidence.actual().shape())),
      misfit_without_fault_(misfit(evidence.origin.expected().value)) {
  for (const int64_t index : sampleOf(evidence.wrong, kFirstProbes)) {
    probes_.push_back(probeAt(index));
  }
}

Trial::Probe Trial::probeAt(int64_t index) const {
  return {index, std::ranges::binary_search(evidence_.wrong, index),
          Cone(stages_, Box::element(index, evidence_.actual().shape()))};
}

bool Trial::passes(Probe& probe, size_t stage, const Fault& fault) {
  const Envelope predicted = probe.cone.resultWith(stage, fault, work_);
  if (predicted.isUnconstrained(0)) return !probe.is_wrong;
  return evidence_.isKnown(probe.index) &&
         test_.accepts(predicted.intervalAt(0), realAt(evidence_.actual(), probe.index));
}

bool Trial::isWithinReach(const Fault& fault) const {
  for (int64_t i = 0; fault.can_give && i < evidence_.actual().size(); ++i) {
    if (evidence_.isKnown(i) && !fault.can_give(realAt(evidence_.actual(), i))) return false;
  }
  return true;
}

double Trial::misfit(const Tensor& predicted) const {
  const std::vector<int64_t> sample = sampleOf(evidence_.wrong, kMisfitSamples);
  double total = 0;
  for (const int64_t index : sample) {
    total += relativeDistance(realAt(predicted, index), realAt(evidence_.actual(), index));
  }
  return total / static_cast<double>(sample.size());
}

double Trial::misfitOf(size_t stage, const Fault& fault) {
  if (evidence_.origin.expected().isExact()) return 0;
  return misfit(whole_.resultWith(stage, fault, work_).value);
}

std::optional<double> Trial::run(size_t stage, const Fault& fault) {
  for (auto probe = probes_.begin(); probe != probes_.end(); ++probe) {
    if (passes(*probe, stage, fault)) continue;
    probes_.splice(probes_.begin(), probes_, probe);
    return {};
  }
  if (stage + 1 == stages_.size() && !isWithinReach(fault)) return {};

  const Envelope predicted = whole_.resultWith(stage, fault, work_);
  const std::vector<int64_t> refuting = wrongElements(predicted, evidence_.origin.device, 1);
  if (!refuting.empty()) {
    // What refutes one fault mostly refutes its neighbours too.
    probes_.push_front(probeAt(refuting[0]));
    if (probes_.size() > kMostProbes) probes_.pop_back();
    return {};
  }
  // A fault explains nothing by allowing more: it has to predict the wrong values.
  if (std::ranges::any_of(evidence_.wrong, [&](int64_t i) { return predicted.isUnconstrained(i); }))
    return {};
  const double distance = misfit(predicted.value);
  if (2 * distance > misfit_without_fault_) return {};
  return distance;
}

}  // namespace assay
