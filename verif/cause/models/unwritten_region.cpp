#include <fmt/format.h>
#include <algorithm>
#include "cause/models.h"
#include "cause/runs.h"
#include "core/elements.h"

namespace assay {
namespace {

constexpr int64_t kChannelStep = 8;

/// The byte that the memory held before; none for X.
using Filler = std::optional<uint8_t>;

uint64_t patternOf(Filler filler, DType type) {
  return (uint64_t{filler.value_or(0)} * 0x0101010101010101) &
         (~uint64_t{0} >> (64 - bitWidth(type)));
}

Fault faultOf(const std::string& where, std::vector<NamedText> parameters, Filler filler,
              std::function<bool(int64_t)> is_inside) {
  const std::string held = filler ? fmt::format("0x{:02x}", *filler) : "X";
  parameters.push_back(parameter("fill", held));
  Fault fault = Fault::computing(
      fmt::format("leaves {} unwritten, holding {}", where, held), std::move(parameters),
      [filler, is_inside = std::move(is_inside)](const Operation& whole, const Box& box) {
        return replaceElements(whole, box, [&](int64_t index) -> std::optional<uint64_t> {
          if (!is_inside(index)) return {};
          return patternOf(filler, whole.type());
        });
      });
  fault.shared_effect = fmt::format("leaves part of its result unwritten, holding {}", held);
  return fault;
}

Fault runFault(Run run, Filler filler) {
  return faultOf(fmt::format("elements {} to {}", run.start, run.end - 1),
                 {parameter("first_element", run.start), parameter("elements", run.length())},
                 filler, [=](int64_t index) { return run.contains(index); });
}

Fault channelFault(int64_t first, int64_t channels, Filler filler) {
  return faultOf(fmt::format("the channels from {} on", first), {parameter("first_channel", first)},
                 filler, [=](int64_t index) { return index % channels >= first; });
}

/// The first channel of a region that has all the wrong elements and `holds` throughout.
std::optional<int64_t> unwrittenChannels(const Evidence& evidence,
                                         const std::function<bool(int64_t)>& holds) {
  const Tensor& actual = evidence.actual();
  const int64_t channels = channelsOf(actual.shape());
  int64_t first = channels;
  for (const int64_t index : evidence.wrong) first = std::min(first, index % channels);
  first -= first % kChannelStep;
  // Any single byte is a repeated byte.
  const bool is_one_byte =
      actual.size() / channels * (channels - first) == 1 && bitWidth(actual.type()) <= 8;
  if (is_one_byte && evidence.isKnown(evidence.wrong.front())) return {};
  for (int64_t index = first; index < actual.size(); ++index) {
    const bool is_dumped = evidence.stateAt(index) != ElementState::NotDumped;
    if (index % channels >= first && is_dumped && !holds(index)) return {};
  }
  return first;
}

Faults detect(const Evidence& evidence) {
  const Tensor& actual = evidence.actual();
  Filler filler;
  if (evidence.isKnown(evidence.wrong.front())) {
    filler = static_cast<uint8_t>(bitsAt(actual, evidence.wrong.front()));
  }
  const uint64_t pattern = patternOf(filler, actual.type());
  const auto holds = [&](int64_t index) {
    return evidence.isKnown(index) ? filler && bitsAt(actual, index) == pattern : !filler;
  };
  if (const auto run = runAroundWrong(evidence, {0, actual.size()}, holds)) {
    return {runFault(*run, filler)};
  }
  if (const auto first = unwrittenChannels(evidence, holds)) {
    return {channelFault(*first, channelsOf(actual.shape()), filler)};
  }
  return {};
}

Faults variants(const Operation& operation) {
  const int64_t size = operation.result.value.size();
  const int64_t channels = channelsOf(operation.shape());
  Faults faults;
  for (const uint8_t byte : {uint8_t{0x00}, uint8_t{0xff}}) {
    if (size >= kShortestRun) faults.push_back(runFault({size - kShortestRun, size}, byte));
    faults.push_back(channelFault((channels - 1) / kChannelStep * kChannelStep, channels, byte));
  }
  return faults;
}

}  // namespace

FaultModel unwrittenRegionModel() {
  return {.name = "unwritten-region",
          .site = FaultSite::Memory,
          .shown_by = "a run in which the result's buffer is first filled with another byte",
          .variants = variants,
          .detect = detect};
}

}  // namespace assay
