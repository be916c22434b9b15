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
  if (!expected.unconstrained || dumped.states.empty()) return;
  expected.unconstrained = expected.unconstrained.clone();
  for (int64_t i = 0; i < expected.unconstrained.size(); ++i) {
    if (dumped.states[i] == ElementState::Unknown)
      expected.unconstrained.mutableData<uint8_t>()[i] = 0;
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
std::string whyUndecidable(const ValuePair& value, const ProducedTensor& produced,
                           const Judgement& judgement, const TensorFinding& finding) {
  if (agreesFully(finding.accumulated, judgement)) return {};
  if (judgement.wrong > 0) {
    return value.follows_fault ? "" : "it was made from other operands than the device gave out";
  }
  if (value.reason.empty() && agreesFully(finding.local, judgement)) return {};
  if (judgement.undecided > 0) {
    const std::string_view unbounded =
        produced.is_carried ? "the error bound carried through the operators before it has no limit"
                            : "an overflow or a NaN lifts the accuracy rule";
    return fmt::format("{} of {} elements may hold anything: {}", judgement.undecided,
                       judgement.dumped, value.reason.empty() ? unbounded : value.reason);
  }
  if (finding.op == nameOf(Op::CastToBlockScaled) && finding.type != DType::Fp8UE8M0) {
    return "its values follow scales that may each be a step from the reference's";
  }
  if (produced.is_carried && isWiderThan(kWidestCleanBound, value.device)) {
    return "the error that the operators before it may add up to is too large to tell";
  }
  if (produced.is_carried && isUnlikelyRounding(finding)) {
    return "the worst case of the operators before it allows this much, but rounding seldom gives "
           "it";
  }
  return {};
}

/// The device's values where it gave them. Elsewhere the expected ones stand in, but are
/// unconstrained if they were X or may share the fault of the rest.
Envelope fillGaps(const Envelope& expected, const DeviceTensor& dumped, bool is_origin) {
  Envelope filled = expected.lower ? copyWithIntervals(expected) : Envelope();
  filled.value = dumped.values.clone();
  filled.unconstrained = {};
  for (int64_t i = 0; i < filled.value.size(); ++i) {
    const ElementState state = dumped.states[i];
    if (state != ElementState::Known) {
      setBits(filled.value, i, bitsAt(expected.value, i));
      if (state == ElementState::Unknown || is_origin || expected.isUnconstrained(i))
        filled.setUnconstrained(i);
    } else if (filled.lower) {
      mutableReals(filled.lower)[i] = mutableReals(filled.upper)[i] = realAt(filled.value, i);
    }
  }
  return filled;
}

void adoptDeviceValues(ValuePair& value, const DeviceTensor& dumped, const TensorFinding& finding) {
  const bool is_origin = finding.state == TensorState::Origin;
  const bool equals_reference = finding.accumulated && finding.accumulated->different == 0;
  value.follows_fault = is_origin || (value.follows_fault && !equals_reference);
  if (dumped.states.empty()) {
    // Sharing the reference's elements lets the next operators see at once that the sides agree.
    const bool is_same = equals_reference && identical(value.reference, dumped.values);
    value.device = {is_same ? value.reference : dumped.values};
    value.reason.clear();
    return;
  }
  value.device = fillGaps(value.device, dumped, is_origin);
  if (value.device.unconstrained && value.reason.empty()) {
    const bool has_x = std::ranges::count(dumped.states, ElementState::Unknown) > 0;
    value.reason = fmt::format("they depend on {} {}", has_x ? "X values in" : "undumped parts of",
                               quote(finding.name));
  }
}

}  // namespace

void Inspector::inspect(BlockRun& run, ProducedTensor produced) {
  ValuePair& value = run.values[produced.tensor];
  if (produced.expected && identical(produced.expected, value.device.value)) produced.expected = {};
  if (!value.device.unconstrained) value.reason.clear();
  value.finding = record(run, produced);
  if (produced.dumped && produced.expected)
    value.device = recentred(value.device, produced.expected);
  if (produced.dumped || produced.node != kNone) {
    limits_.apply(run, produced.tensor, !value.reason.empty(), value.device);
  }
  if (produced.dumped) compare(run, produced);
  if (produced.fed) {
    const bool is_same = identical(value.reference, produced.fed);
    value = {value.reference, {is_same ? value.reference : produced.fed}, false, {}, value.finding};
  }
}

int Inspector::record(const BlockRun& run, const ProducedTensor& produced) {
  const LinkedBlock& block = run.block();
  const TensorDecl& declared = block.tensor(produced.tensor);
  if (!produced.dumped && block.isConstant(produced.tensor)) return -1;
  const bool is_nested = !run.place.frames.empty();
  const int position = static_cast<int>(findings_.size());
  if (is_nested) {
    const auto [latest, is_new] = latest_.try_emplace(&declared, position);
    if (!is_new && !run.has_dumped_tensors) return latest->second;
    latest->second = position;
  }
  findings_.push_back({
      .name = is_nested ? run.keys[produced.tensor] : declared.name,
      .key = run.keys[produced.tensor],
      .type = declared.type,
      .shape = declared.shape,
      .block = block.block->name,
      .node = produced.node,
      .op = std::string(produced.node == kNone ? "INPUT" : nameOf(block.node(produced.node).op)),
      .inputs = produced.sources,
      .is_output = !is_nested && block.tensors[produced.tensor].is_output,
      .is_fed = static_cast<bool>(produced.fed),
  });
  return position;
}

void Inspector::compare(BlockRun& run, const ProducedTensor& produced) {
  const DeviceTensor& dumped = *produced.dumped;
  ValuePair& value = run.values[produced.tensor];
  TensorFinding& finding = findings_[value.finding];
  if (value.reason.empty()) forbidUnknowns(dumped, value.device);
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
    reportOrigin(run, produced);
  } else {
    finding.note = whyUndecidable(value, produced, judgement, finding);
    const bool inherits = value.follows_fault && !agreesFully(finding.accumulated, judgement);
    finding.state = inherits ? TensorState::Inherited : TensorState::Clean;
    if (!finding.note.empty()) finding.state = TensorState::Undecidable;
  }
  adoptDeviceValues(value, dumped, finding);
  earlier_.push_back({run.keys[produced.tensor], &run.block().tensor(produced.tensor)});
}

void Inspector::reportOrigin(const BlockRun& run, const ProducedTensor& produced) {
  if (!options_.on_origin) return;
  const ValuePair& value = run.values[produced.tensor];
  const SpanFinder finder(run, device_, evaluator_, [&](TensorId tensor, Envelope& envelope) {
    if (tensor == produced.tensor && produced.expected)
      envelope = recentred(envelope, produced.expected);
    limits_.apply(run, tensor, !value.reason.empty(), envelope);
    if (tensor == produced.tensor && value.reason.empty())
      forbidUnknowns(*produced.dumped, envelope);
  });
  const Span span = finder.spanOf(produced.tensor);
  options_.on_origin({run.keys[produced.tensor], span, *produced.dumped, earlier_, device_,
                      value.finding, finder.fusionThatFits(produced.tensor, *produced.dumped),
                      findings_});
}

}  // namespace assay
