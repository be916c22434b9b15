#include "bounds/judgement.h"

#include <algorithm>
#include <cmath>

#include "bounds/chunks.h"

namespace assay {
namespace {

/// Calls `found` with the index of each wrong element, until it returns false. `accepts` is given
/// an index, the model's value and the device's.
template <class T, class Accepts, class Found>
void scan(const Envelope& expected, const DeviceTensor& device, Accepts accepts, Found found) {
  forEachChunk<T>(expected.value, device.values, [&](int64_t first, auto models, auto actuals) {
    for (int64_t i = 0; i < std::ssize(actuals); ++i) {
      const int64_t index = first + i;
      const ElementState state = device.stateAt(index);
      if (state == ElementState::Known && accepts(index, models[i], actuals[i])) continue;
      if (state != ElementState::NotDumped && !allowsAnything(expected, index) && !found(index))
        return false;
    }
    return true;
  });
}

template <class Found>
void forEachWrong(const Envelope& expected, const DeviceTensor& device, Found found) {
  const IntervalTest test(device.values.type());
  if (expected.lower) {
    const auto lower = viewReals(expected.lower);
    const auto upper = viewReals(expected.upper);
    const auto within = [&](int64_t i, double model, double actual) {
      if (actual == model || (std::isnan(actual) && std::isnan(model))) return true;
      if (expected.parts.empty()) return test.accepts({lower[i], upper[i]}, actual);
      return std::ranges::any_of(expected.parts, [&](const Envelope& part) {
        return test.accepts(part.intervalAt(i), actual);
      });
    };
    return scan<double>(expected, device, within, found);
  }
  if (device.states.empty() && identical(expected.value, device.values)) return;
  if (isFloat(device.values.type())) {
    const auto same = [&](int64_t, double model, double actual) {
      return test.accepts({model, model}, actual);
    };
    return scan<double>(expected, device, same, found);
  }
  const auto equal = [](int64_t, int64_t model, int64_t actual) { return model == actual; };
  scan<int64_t>(expected, device, equal, found);
}

}  // namespace

bool allowsAnything(const Envelope& expected, int64_t index) {
  if (expected.parts.empty()) return expected.isUnconstrained(index);
  return std::ranges::any_of(expected.parts,
                             [&](const Envelope& part) { return part.isUnconstrained(index); });
}

Judgement judge(const Envelope& expected, const DeviceTensor& device) {
  Judgement judgement{.dumped = device.values.size()};
  if (expected.unconstrained || !device.states.empty()) {
    for (int64_t i = 0; i < device.values.size(); ++i) {
      if (device.stateAt(i) == ElementState::NotDumped) {
        --judgement.dumped;
      } else if (allowsAnything(expected, i)) {
        ++judgement.undecided;
      }
    }
  }
  forEachWrong(expected, device, [&](int64_t index) {
    ++judgement.wrong;
    if (device.stateAt(index) == ElementState::Unknown) ++judgement.unknown;
    return true;
  });
  return judgement;
}

std::vector<int64_t> wrongElements(const Envelope& expected, const DeviceTensor& device,
                                   int64_t limit) {
  std::vector<int64_t> indices;
  if (limit <= 0) return indices;
  forEachWrong(expected, device, [&](int64_t index) {
    indices.push_back(index);
    return std::ssize(indices) < limit;
  });
  return indices;
}

}  // namespace assay
