#include "diff/inspector.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/elements.h"
#include "core/text.h"
#include "diff/span_finder.h"

namespace assay {
namespace {

/// A copy of `others` with the elements that the dump holds.
Tensor withDumped(const Tensor& others, const DeviceTensor& dumped) {
  Tensor merged = others.clone();
  const Tensor values =
      others.storage() == DType::Fp64 ? copyAsReals(dumped.values) : dumped.values;
  const size_t width = storageBytes(merged.storage());
  for (size_t i = 0; i < dumped.states.size(); ++i) {
    if (dumped.states[i] != ElementState::Known) continue;
    std::ranges::copy(values.bytes().subspan(i * width, width), &merged.mutableBytes()[i * width]);
  }
  return merged;
}

/// Puts in the device's values where it gave them. Elsewhere the expected ones stand in, but are
/// unconstrained if they were X or may share the fault of the rest.
void fillGaps(LegalResults& legal, const DeviceTensor& dumped, const TensorFinding& finding) {
  const Envelope& expected = legal.envelope;
  Envelope filled{withDumped(expected.value, dumped)};
  if (expected.lower) {
    filled.lower = withDumped(expected.lower, dumped);
    filled.upper = withDumped(expected.upper, dumped);
  }
  bool is_suspect = false;
  for (int64_t i = 0; i < filled.value.size(); ++i) {
    if (dumped.states[i] == ElementState::Known) continue;
    const bool suspects =
        dumped.states[i] == ElementState::Unknown || finding.state == TensorState::Origin;
    if (suspects || expected.isUnconstrained(i)) filled.setUnconstrained(i);
    is_suspect = is_suspect || suspects;
  }
  legal.envelope = std::move(filled);
  if (is_suspect && legal.reason.empty()) {
    const bool has_x = std::ranges::count(dumped.states, ElementState::Unknown) > 0;
    legal.reason = fmt::format("they depend on {} {}", has_x ? "X values in" : "undumped parts of",
                               quote(finding.name));
  }
  if (!legal.samples) return;
  legal.samples.margin = {};
  legal.samples.precise = withDumped(legal.samples.precise, dumped);
  for (Tensor& trial : legal.samples.trials) trial = withDumped(trial, dumped);
}

double coverageOf(const DeviceTensor& dumped) {
  if (dumped.states.empty()) return 1;
  const int64_t gaps = std::ranges::count(dumped.states, ElementState::NotDumped);
  return static_cast<double>(dumped.values.size() - gaps) /
         static_cast<double>(dumped.values.size());
}

}  // namespace

void Inspector::inspect(BlockRun& run, const ProducedTensor& produced) {
  DeviceValue& value = run.values.local(produced.tensor);
  if (!value.legal.envelope.unconstrained) value.legal.reason.clear();
  value.finding = record(run, produced);
  if (produced.dumped) {
    compare(run, produced);
  } else if (const Tolerance* limit = limits_.find(run, produced.tensor);
             limit != nullptr && produced.node != kNone) {
    evaluator_.allow(*limit, value.legal);
  }
  if (produced.fed) {
    has_diverged_ = has_diverged_ || !identical(value.legal.envelope.value, produced.fed);
    value = {{{produced.fed}}, false, value.finding};
  }
  if (!value.legal.envelope.unconstrained) value.legal.reason.clear();
  if (options_.known_faults) {
    options_.known_faults->note(run.block(), produced.tensor, value.legal.envelope);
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
      .name = is_nested ? run.keys[produced.tensor].path : declared.name,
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
  DeviceValue& value = run.values.local(produced.tensor);
  const Tensor model = value.legal.envelope.value;
  TensorFinding& finding = findings_[value.finding];
  finding.coverage = coverageOf(dumped);
  if (finding.coverage == 0) return;
  finding.local = measure(model, dumped);
  finding.accumulated = accumulatedOf(run, produced, *finding.local);
  const bool equals_reference = finding.accumulated && finding.accumulated->different == 0;

  const bool has_other_reference = produced.expected && !identical(produced.expected, model);
  const Tolerance* limit = limits_.find(run, produced.tensor);
  Decision decision = decide(value.legal, dumped,
                             {.limit = limit,
                              .reference = has_other_reference ? produced.expected : Tensor(),
                              .follows_fault = value.follows_fault});
  finding.grounds = decision.grounds;
  finding.note = decision.note;
  finding.state =
      value.follows_fault && !equals_reference ? TensorState::Inherited : TensorState::Clean;
  if (decision.legality == Legality::Undecidable) {
    finding.state = TensorState::Undecidable;
  } else if (decision.legality == Legality::Illegal) {
    if (!options_.may_blame || options_.may_blame(finding.key)) {
      finding.state = TensorState::Origin;
      reportOrigin(run, produced, std::move(decision));
    } else if (!value.follows_fault && !equals_reference) {
      finding.state = TensorState::Undecidable;
      finding.note = "it was made from other operands than the device gave out";
    }
  }

  value.follows_fault =
      finding.state == TensorState::Origin || (value.follows_fault && !equals_reference);
  if (dumped.states.empty()) {
    value.legal = {{dumped.values}};
  } else {
    if (limit != nullptr) evaluator_.allow(*limit, value.legal);
    fillGaps(value.legal, dumped, finding);
  }
  has_diverged_ = has_diverged_ || !identical(model, value.legal.envelope.value);
  earlier_.push_back({run.keys[produced.tensor], &run.block().tensor(produced.tensor)});
}

std::optional<Metrics> Inspector::accumulatedOf(const BlockRun& run, const ProducedTensor& produced,
                                                const Metrics& local) {
  if (!has_diverged_ || run.block().isConstant(produced.tensor)) return local;
  reference_.evaluate(evaluator_.intervals().kernels().buffers().room());
  return reference_.distanceOf(run.keys[produced.tensor]);
}

void Inspector::reportOrigin(BlockRun& run, const ProducedTensor& produced, Decision decision) {
  if (!options_.on_origin) return;
  DeviceValue& value = run.values.local(produced.tensor);
  // The search for a cause needs the memory more.
  if (produced.dumped->states.empty()) value.legal.samples = {};
  const SpanFinder finder(run, device_, evaluator_.intervals(), options_.known_faults.get());
  const Span span = finder.spanOf(produced.tensor, std::move(decision.expected),
                                  !decision.tolerance && decision.grounds.basis != Basis::Trials);
  Origin origin{
      run.keys[produced.tensor], span, *produced.dumped, earlier_, device_, value.finding};
  if (decision.grounds.basis == Basis::Bound || decision.grounds.basis == Basis::Exact) {
    origin.within_bounds_if_fused = finder.fusionThatFits(produced.tensor, *produced.dumped);
  }
  origin.tensors = findings_;
  origin.tolerance = decision.tolerance;
  options_.on_origin(origin);
}

}  // namespace assay
