#include "cosim/simulation.h"

#include <fmt/format.h>

#include <algorithm>

#include "cause/explain.h"
#include "core/elements.h"
#include "core/shape.h"
#include "core/text.h"
#include "findings/analysis.h"
#include "findings/origin_details.h"
#include "testcase/test_locator.h"

namespace assay {
namespace {

Submission explainOrigin(const Origin& origin) {
  const OriginFinding details = describeOrigin(origin);
  const CauseFinding cause = explain(origin).cause;
  const WrongElement& first = details.first_wrong.front();
  return {TensorState::Origin, cause.name,
          fmt::format(
              "{} of {} elements are wrong, the first at {}: expected {}, got {}. Cause: {}{}{}",
              details.wrong_elements, details.dumped_elements, formatShape(first.coordinates),
              first.expected, first.actual, cause.name, cause.description.empty() ? "" : ". ",
              cause.description)};
}

}  // namespace

void requireIndex(int64_t index, int64_t count, std::string_view what, const std::string& tensor) {
  if (index >= 0 && index < count) return;
  throw CannotRun(fmt::format("tensor {}: there is no {} {}, as there are {}", quote(tensor), what,
                              index, count));
}

Simulation::Simulation(const Path& test) : path_(test), test_({.descriptor = locateTest(test)}) {
  const Evaluation result = recordTensors(test_.model(), test_.inputs(), expected_);
  if (result.status != GraphStatus::Valid) {
    refuseFile(test, fmt::format("the test is {}, so no device can be judged by it\n{}",
                                 nameOf(result.status), describe(result.diagnostics)));
  }
  TensorKeys keys;
  for (TensorId id = 0; id < std::ssize(expected_); ++id) {
    keys_.push_back(keys.of({&block(), {}}, id));
    // A variable that nothing writes keeps its first value.
    if (!expected_[id]) expected_[id] = block().tensor(id).value;
  }
}

TensorId Simulation::idOf(const std::string& tensor) const {
  const TensorId id = block().find(tensor);
  if (id == kNone || !expected_[id])
    refuseFile(test_.descriptor().graphPath(),
               "the main block has no value named " + quote(tensor));
  return id;
}

const Node& Simulation::producerOf(const std::string& tensor) const {
  const NodeId producer = block().tensors[idOf(tensor)].producer;
  if (producer == kNone)
    throw CannotRun(fmt::format("tensor {} is not the result of one node", quote(tensor)));
  return block().node(producer);
}

void Simulation::put(const std::string& tensor, int64_t index, std::optional<uint64_t> bits) {
  const TensorId id = idOf(tensor);
  const Tensor& reference = expected_[id];
  requireIndex(index, reference.size(), "element", tensor);
  DeviceTensor& device = device_[keys_[id]];
  if (!device.values) {
    device = {Tensor::zeros(reference.type(), reference.shape()),
              std::vector(reference.size(), ElementState::NotDumped)};
  }
  setBits(device.values, index,
          reference.type() == DType::Bool ? bits.value_or(0) & 1 : bits.value_or(0));
  device.states[index] = bits ? ElementState::Known : ElementState::Unknown;
}

Submission Simulation::submit(const std::string& tensor) {
  const TensorKey& key = keys_[idOf(tensor)];
  if (!has(key))
    throw CannotRun(
        fmt::format("tensor {} is submitted, but no element of it was put", quote(tensor)));
  std::optional<Submission> submission;
  const auto on_origin = [&](const Origin& origin) {
    if (origin.key == key) submission = explainOrigin(origin);
  };
  const std::vector<TensorFinding> findings =
      diffRun(test_.model(), test_.inputs(), *this, {.on_origin = on_origin}).tensors;
  const auto finding = std::find_if(findings.rbegin(), findings.rend(),
                                    [&](const TensorFinding& f) { return f.key == key; });
  if (finding == findings.rend() || finding->state == TensorState::Unobserved) {
    throw CannotRun(fmt::format("tensor {} plays no part in the test", quote(tensor)));
  }
  if (!submission) submission = {finding->state, "", finding->note};
  const std::string coverage =
      finding->coverage < 1 ? fmt::format(" in the {:.3g}% that was put", 100 * finding->coverage)
                            : "";
  submission->message =
      fmt::format("{}: {}{}{}{}", quote(tensor), nameOf(submission->state), coverage,
                  submission->message.empty() ? "" : ": ", submission->message);
  return *submission;
}

Findings Simulation::finish(bool only_dumped) {
  const AnalysisOptions options{.only_dumped = only_dumped};
  Analysis analysis(test_.model(), options);
  analysis.add(test_.inputs(), *this, {"the simulation"});
  Findings findings = analysis.finish();
  if (std::ranges::count(findings.unjudged, Unjudged::Kind::Run, &Unjudged::kind) > 0) {
    throw CannotRun("no result of any operator was put, so there is nothing to judge");
  }
  findings.test = path_.native();
  return findings;
}

}  // namespace assay
