#include <fmt/format.h>
#include <algorithm>
#include <array>
#include "cause/models.h"
#include "cause/runs.h"
#include "core/elements.h"

namespace assay {
namespace {

constexpr std::array<int64_t, 4> kGroups{1, 4, 8, 16};

struct StuckBit {
  int bit;
  bool level;
  /// It strikes one lane of every `group` channels.
  int64_t group;
  int64_t lane;
  int64_t channels;

  uint64_t mask() const { return uint64_t{1} << bit; }
  uint64_t force(uint64_t bits) const { return level ? bits | mask() : bits & ~mask(); }
  bool strikes(int64_t index) const { return index % channels % group == lane; }
};

Fault faultOf(const StuckBit& stuck) {
  const auto compute = [=](const Operation& whole, const Box& box) {
    return replaceElements(whole, box, [&](int64_t index) -> std::optional<uint64_t> {
      const uint64_t bits = bitsAt(whole.result.value, index);
      if (!stuck.strikes(index) || stuck.force(bits) == bits) return {};
      return stuck.force(bits);
    });
  };
  const int level = stuck.level ? 1 : 0;
  std::string effect = fmt::format("has bit {} stuck at {}", stuck.bit, level);
  if (stuck.group > 1) effect += fmt::format(" in lane {} of every {}", stuck.lane, stuck.group);
  return Fault::computing(std::move(effect),
                          {parameter("bit", stuck.bit), parameter("level", level),
                           parameter("group", stuck.group), parameter("lane", stuck.lane)},
                          compute);
}

/// The low bits of a legal float are not known beforehand. So this goes backwards: each wrong
/// element must be legal with the bit flipped.
bool reproduces(const StuckBit& stuck, const Evidence& evidence) {
  const Tensor& actual = evidence.actual();
  const IntervalTest test(actual.type());
  Tensor flipped = Tensor::zeros(actual.type(), {1});
  const auto is_explained = [&](int64_t index) {
    if (!stuck.strikes(index) || !evidence.isKnown(index)) return false;
    setBits(flipped, 0, bitsAt(actual, index) ^ stuck.mask());
    // A double cannot tell large INT64 values apart.
    const Envelope& expected = evidence.origin.expected();
    if (!isFloat(actual.type()) && !expected.lower)
      return integerAt(flipped, 0) == integerAt(expected.value, index);
    return test.accepts(expected.intervalAt(index), realAt(flipped, 0));
  };
  if (!std::ranges::all_of(evidence.wrong, is_explained)) return false;
  for (int64_t index = 0; index < actual.size(); ++index) {
    if (!stuck.strikes(index) || !evidence.isKnown(index)) continue;
    if (const uint64_t bits = bitsAt(actual, index); stuck.force(bits) != bits) return false;
  }
  return true;
}

/// A lane may hold just one element, as in a classifier's result. A flipped bit there counts if
/// other lanes are right, unless it is the lowest: any slip in rounding flips that one.
bool isTelling(const StuckBit& stuck, int64_t size) {
  const bool strikes_several = size > stuck.channels || stuck.lane + stuck.group < stuck.channels;
  return strikes_several || (size > 1 && stuck.bit > 0);
}

Faults detect(const Evidence& evidence) {
  const Tensor& actual = evidence.actual();
  const int64_t first = evidence.wrong.front();
  const int64_t channels = channelsOf(actual.shape());
  Faults faults;
  for (int bit = 0; bit < bitWidth(actual.type()); ++bit) {
    const bool level = ((bitsAt(actual, first) >> bit) & 1) != 0;
    for (const int64_t group : kGroups) {
      const StuckBit stuck{bit, level, group, first % channels % group, channels};
      if (isTelling(stuck, actual.size()) && reproduces(stuck, evidence)) {
        faults.push_back(faultOf(stuck));
      }
      if (group >= channels) break;
    }
  }
  return faults;
}

Faults variants(const Operation& operation) {
  const int64_t channels = channelsOf(operation.shape());
  Faults faults;
  for (const int64_t group : kGroups) {
    for (int64_t lane = 0; lane < std::min(group, channels); ++lane) {
      for (int bit = 0; bit < bitWidth(operation.type()); ++bit) {
        faults.push_back(faultOf({bit, false, group, lane, channels}));
        faults.push_back(faultOf({bit, true, group, lane, channels}));
      }
    }
    if (group >= channels) break;
  }
  return faults;
}

}  // namespace

FaultModel stuckBitModel() {
  return {.name = "stuck-bit",
          .site = FaultSite::Result,
          .shown_by = "results with all bits 0 and then all bits 1, passed through IDENTITY",
          .variants = variants,
          .detect = detect};
}

}  // namespace assay
