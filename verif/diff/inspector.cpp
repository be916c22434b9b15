#include "diff/inspector.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/elements.h"
#include "core/text.h"
#include "diff/span_finder.h"

namespace assay {
namespace {

/// Past this share of the values, a carried bound would hide faults that matter.
constexpr double kWidestCleanBound = 1.0 / 32;

/// Rounding and overflow may allow any value, but never X.
void forbidUnknowns(const DeviceTensor& dumped, Envelope& expected) {
  if (!expected.open || dumped.states.empty()) return;
  expected.open = expected.open.clone();
  for (int64_t i = 0; i < expected.open.size(); ++i) {
    if (dumped.states[i] == ElementState::Unknown) expected.open.mutableData<uint8_t>()[i] = 0;
  }
}

bool agreesFully(const std::optional<Metrics>& metrics, const Judgement& judgement) {
  return metrics && metrics->different == 0 && metrics->compared == judgement.dumped;
}

/// Whether fewer than two thirds of a float's fraction bits are right, on average.
bool isUnlikelyRounding(const TensorFinding& finding) {
  constexpr double kDecibelsPerBit = 6.02;
  return isFloat(finding.type) &&
         finding.local->sqnr < kDecibelsPerBit * formatOf(finding.type).fraction_bits * 2 / 3;
}

/// Why an acceptable tensor is not known to be right; empty if it is.
std::string whyUndecidable(const Tracked& value, const Arrival& arrival, const Judgement& judgement,
                           const TensorFinding& finding) {
  if (agreesFully(finding.accumulated, judgement)) return {};
  if (judgement.wrong > 0) {
    return value.follows_fault ? "" : "it was made from other operands than the device gave out";
  }
  if (value.doubt.empty() && agreesFully(finding.local, judgement)) return {};
  if (judgement.undecided > 0) {
    const std::string_view unbounded =
        arrival.is_carried ? "the error bound carried through the operators before it has no limit"
                           : "an overflow or a NaN lifts the accuracy rule";
    return fmt::format("{} of {} elements may hold anything: {}", judgement.undecided,
                       judgement.dumped, value.doubt.empty() ? unbounded : value.doubt);
  }
  if (finding.op == nameOf(Op::CastToBlockScaled) && finding.type != DType::Fp8UE8M0) {
    return "its values follow scales that may each be a step from the reference's";
  }
  if (arrival.is_carried && isWiderThan(kWidestCleanBound, value.device)) {
    return "the error that the operators before it may add up to is too large to tell";
  }
  if (arrival.is_carried && isUnlikelyRounding(finding)) {
    return "the worst case of the operators before it allows this much, but rounding seldom gives "
           "it";
  }
  return {};
}

/// The device's values where it gave them. Elsewhere the expected ones stand in, but are open if
/// they were X or may share the fault of the rest.
Envelope fillGaps(const Envelope& expected, const DeviceTensor& dumped, bool is_origin) {
  Envelope filled = expected.lower ? copyWithIntervals(expected) : Envelope();
  filled.value = dumped.values.clone();
  filled.open = {};
  for (int64_t i = 0; i < filled.value.size(); ++i) {
    const ElementState state = dumped.states[i];
    if (state != ElementState::Known) {
      setBits(filled.value, i, bitsAt(expected.value, i));
      if (state == ElementState::Unknown || is_origin || expected.isOpen(i)) filled.setOpen(i);
    } else if (filled.lower) {
      mutableReals(filled.lower)[i] = mutableReals(filled.upper)[i] = realAt(filled.value, i);
    }
  }
  return filled;
}

void adoptDeviceValues(Tracked& value, const DeviceTensor& dumped, const TensorFinding& finding) {
  const bool is_origin = finding.state == TensorState::Origin;
  const bool equals_reference = finding.accumulated && finding.accumulated->different == 0;
  value.follows_fault = is_origin || (value.follows_fault && !equals_reference);
  if (dumped.states.empty()) {
    // Sharing the reference's elements lets the next operators see at once that the sides agree.
    const bool is_same = equals_reference && identical(value.reference, dumped.values);
    value.device = {is_same ? value.reference : dumped.values};
    value.doubt.clear();
    return;
  }
  value.device = fillGaps(value.device, dumped, is_origin);
  if (value.device.open && value.doubt.empty()) {
    const bool has_x = std::ranges::count(dumped.states, ElementState::Unknown) > 0;
    value.doubt = fmt::format("they depend on {} {}", has_x ? "X values in" : "undumped parts of",
                              quote(finding.name));
  }
}

}  // namespace

void Inspector::inspect(BlockRun& run, Arrival arrival) {
  Tracked& value = run.values[arrival.tensor];
  if (arrival.expected && identical(arrival.expected, value.device.value)) arrival.expected = {};
  if (!value.device.open) value.doubt.clear();
  value.finding = record(run, arrival);
  if (arrival.dumped && arrival.expected) value.device = recentred(value.device, arrival.expected);
  if (arrival.dumped || arrival.node != kNone) {
    limits_.apply(run, arrival.tensor, !value.doubt.empty(), value.device);
  }
  if (arrival.dumped) compare(run, arrival);
  if (arrival.fed) {
    const bool is_same = identical(value.reference, arrival.fed);
    value = {value.reference, {is_same ? value.reference : arrival.fed}, false, {}, value.finding};
  }
}

int Inspector::record(const BlockRun& run, const Arrival& arrival) {
  const LinkedBlock& block = run.block();
  const TensorDecl& declared = block.tensor(arrival.tensor);
  if (!arrival.dumped && block.isConstant(arrival.tensor)) return -1;
  const bool is_nested = !run.place.frames.empty();
  const int position = static_cast<int>(findings_.size());
  if (is_nested) {
    const auto [latest, is_new] = latest_.try_emplace(&declared, position);
    if (!is_new && !run.has_dumped_tensors) return latest->second;
    latest->second = position;
  }
  findings_.push_back({
      .name = is_nested ? run.keys[arrival.tensor] : declared.name,
      .key = run.keys[arrival.tensor],
      .type = declared.type,
      .shape = declared.shape,
      .block = block.block->name,
      .node = arrival.node,
      .op = std::string(arrival.node == kNone ? "INPUT" : nameOf(block.node(arrival.node).op)),
      .inputs = arrival.sources,
      .is_output = !is_nested && block.tensors[arrival.tensor].is_output,
      .is_fed = static_cast<bool>(arrival.fed),
  });
  return position;
}

void Inspector::compare(BlockRun& run, const Arrival& arrival) {
  const DeviceTensor& dumped = *arrival.dumped;
  Tracked& value = run.values[arrival.tensor];
  TensorFinding& finding = findings_[value.finding];
  if (value.doubt.empty()) forbidUnknowns(dumped, value.device);
  const Judgement judgement = judge(value.device, dumped);
  if (judgement.dumped == 0) return adoptDeviceValues(value, dumped, finding);

  finding.coverage =
      static_cast<double>(judgement.dumped) / static_cast<double>(dumped.values.size());
  finding.local = measure(value.device.value, dumped);
  if (value.reference) {
    const bool sides_agree = value.reference.data<void>() == value.device.value.data<void>();
    finding.accumulated = sides_agree ? finding.local : measure(value.reference, dumped);
  }

  if (judgement.wrong > 0 && (!options_.may_blame || options_.may_blame(finding.key))) {
    finding.state = TensorState::Origin;
    reportOrigin(run, arrival);
  } else {
    finding.note = whyUndecidable(value, arrival, judgement, finding);
    const bool inherits = value.follows_fault && !agreesFully(finding.accumulated, judgement);
    finding.state = inherits ? TensorState::Inherited : TensorState::Clean;
    if (!finding.note.empty()) finding.state = TensorState::Undecidable;
  }
  adoptDeviceValues(value, dumped, finding);
  earlier_.push_back({run.keys[arrival.tensor], &run.block().tensor(arrival.tensor)});
}

void Inspector::reportOrigin(const BlockRun& run, const Arrival& arrival) {
  if (!options_.on_origin) return;
  const Tracked& value = run.values[arrival.tensor];
  const SpanFinder finder(run, device_, evaluator_, [&](TensorId tensor, Envelope& envelope) {
    if (tensor == arrival.tensor && arrival.expected)
      envelope = recentred(envelope, arrival.expected);
    limits_.apply(run, tensor, !value.doubt.empty(), envelope);
    if (tensor == arrival.tensor && value.doubt.empty()) forbidUnknowns(*arrival.dumped, envelope);
  });
  const Span span = finder.spanOf(arrival.tensor);
  options_.on_origin({run.keys[arrival.tensor], span, *arrival.dumped, earlier_, device_,
                      value.finding, finder.fusionThatFits(arrival.tensor, *arrival.dumped)});
}

}  // namespace assay
