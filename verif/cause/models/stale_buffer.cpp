#include <fmt/format.h>
#include <algorithm>
#include "cause/models.h"
#include "cause/runs.h"
#include "core/elements.h"
#include "core/shape.h"
#include "core/text.h"

namespace assay {
namespace {

/// How many earlier tensors are read if there is a cause already.
constexpr int kRecentTensors = 2;
/// The comparisons that the search for a repeat may take, for each element.
constexpr int64_t kComparisonsPerElement = 32;

bool holdSame(const DeviceTensor& a, int64_t i, const DeviceTensor& b, int64_t j) {
  return a.stateAt(i) == b.stateAt(j) && bitsAt(a.values, i) == bitsAt(b.values, j);
}

/// The run holds the elements of `source` that lie `distance` before. With no source, the result's.
Fault faultOf(Run run, const std::string& what, const Tensor& source, int64_t distance) {
  Fault fault = Fault::computing(
      fmt::format("leaves elements {} to {} holding {}", run.start, run.end - 1, what),
      {parameter("first_element", run.start), parameter("elements", run.length())},
      [=](const Operation& whole, const Box& box) {
        return replaceElements(whole, box, [&](int64_t index) -> std::optional<uint64_t> {
          if (!run.contains(index)) return {};
          return bitsAt(source ? source : whole.result.value, index - distance);
        });
      });
  fault.shared_effect = distance == 0 ? "leaves part of an earlier tensor in its result"
                                      : "repeats a run of its result";
  return fault;
}

Fault repeatFault(Run run, const Tensor& source) {
  return faultOf(run, fmt::format("the {} before them", run.length()), source, run.length());
}

/// Whether the whole result is a CLAMP's own input, and is wrong far and wide. Then it is more
/// likely that the CLAMP did nothing than that a buffer is stale.
bool passesInputOn(const Evidence& evidence, const TensorDecl& source, Run run) {
  const Span& span = evidence.origin.span;
  const std::vector<int64_t>& wrong = evidence.wrong;
  if (span.nodes().empty() || run.length() < evidence.actual().size()) return false;
  return span.block().node(span.nodes().back()).op == Op::Clamp &&
         span.block().node(span.nodes().back()).inputs[0] == source.name &&
         std::ssize(wrong) >= kConvincingElements &&
         2 * (wrong.back() - wrong.front()) > run.length();
}

std::optional<Fault> findEarlierTensor(const Evidence& evidence) {
  const Origin& origin = evidence.origin;
  int read = 0;
  for (size_t i = origin.earlier.size(); i-- > 0;) {
    const EarlierTensor& earlier = origin.earlier[i];
    const int64_t size = std::min(elementCount(earlier.declared->shape), evidence.actual().size());
    if (earlier.declared->type != evidence.actual().type() || size <= evidence.wrong.back())
      continue;
    if (evidence.is_explained && ++read > kRecentTensors) break;
    const DeviceTensor old = origin.run.load(earlier.key);
    const auto run = runAroundWrong(evidence, {0, size}, [&](int64_t index) {
      return holdSame(origin.device, index, old, index);
    });
    if (!run) continue;
    Fault fault = faultOf(*run, fmt::format("those of {}", quote(earlier.key)), old.values, 0);
    fault.parameters.push_back(parameter("source", earlier.key));
    if (passesInputOn(evidence, *earlier.declared, *run)) fault.rarity = Rarity::Rare;
    return fault;
  }
  return {};
}

std::optional<Fault> findRepeat(const Evidence& evidence) {
  const DeviceTensor& device = evidence.origin.device;
  const int64_t first = evidence.wrong.front();
  const int64_t end = evidence.wrong.back() + 1;
  const int64_t step = std::ssize(evidence.wrong) < kConvincingElements ? kShortestRun : 1;
  int64_t comparisons = kComparisonsPerElement * device.values.size();
  int64_t length = 0;
  const std::function<bool(int64_t)> repeats = [&](int64_t index) {
    --comparisons;
    return holdSame(device, index, device, index - length);
  };
  for (length = kShortestRun; length <= first && comparisons > 0; length += step) {
    if (length < end - first || !repeats(first)) continue;
    const Run limits{std::max(length, end - length),
                     std::min(first + length, device.values.size())};
    const auto run = runAroundWrong(evidence, limits, repeats);
    if (!run || run->length() < length) continue;
    const int64_t start = std::min(first, run->end - length);
    return repeatFault({start, start + length}, device.values);
  }
  return {};
}

Faults detect(const Evidence& evidence) {
  Faults faults;
  if (auto fault = findEarlierTensor(evidence)) faults.push_back(std::move(*fault));
  if (auto fault = findRepeat(evidence)) faults.push_back(std::move(*fault));
  return faults;
}

Faults variants(const Operation& operation) {
  if (operation.result.value.size() < 2 * kShortestRun) return {};
  return {repeatFault({kShortestRun, 2 * kShortestRun}, {})};
}

}  // namespace

FaultModel staleBufferModel() {
  return {.name = "stale-buffer",
          .site = FaultSite::Memory,
          .shown_by = "a run in which every tensor has a buffer of its own, cleared beforehand",
          .variants = variants,
          .detect = detect};
}

}  // namespace assay
