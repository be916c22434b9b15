// COND_IF and WHILE_LOOP. Where a fault changes a condition, each side follows its own path.
#include "core/elements.h"
#include "diff/walker.h"

namespace assay {
namespace {

constexpr Sides kReferenceOnly{.device = false};
constexpr Sides kDeviceOnly{.reference = false};
/// A fault can make a loop endless. This many turns that the reference does not take are followed.
constexpr int64_t kMaxExtraIterations = 10'000;

/// A condition on both sides. A side that does not run, or is not known, copies the other.
struct Condition {
  bool reference;
  bool device;
  bool is_known = true;
};

Condition conditionOf(const ValuePair& value, Sides sides) {
  const auto holds = [](const Tensor& tensor) { return integerAt(tensor, 0) != 0; };
  const bool either = holds(sides.reference ? value.reference : value.device.value);
  if (!sides.device) return {either, either};
  const Interval device = value.device.intervalAt(0);
  if (value.device.isUnconstrained(0) || device.lower != device.upper)
    return {either, either, false};
  return {either, device.lower != 0};
}

std::vector<ValuePair> unconstrained(std::vector<ValuePair> values, const char* reason) {
  for (ValuePair& value : values) {
    value.device = unconstrainedEnvelope(value.device.value);
    value.reason = reason;
  }
  return values;
}

constexpr const char* kUnknownPath = "the dump does not show which way the device's condition went";

/// The results of two paths as one. They differ because of a fault, or of legal rounding.
std::vector<ValuePair> joined(const std::vector<ValuePair>& reference,
                              std::vector<ValuePair> device, const ValuePair& condition) {
  for (size_t k = 0; k < device.size(); ++k) {
    device[k].reference = reference[k].reference;
    device[k].follows_fault = device[k].follows_fault || condition.follows_fault;
  }
  return device;
}

}  // namespace

Walker::Values Walker::runNested(const BlockRun& run, const Frame& frame, Sides sides,
                                 Values inputs) {
  const bool is_second = frame.role == "else" || frame.role == "body";
  const std::string& name = run.block().node(frame.node).attributes.blocks[is_second ? 1 : 0];
  std::vector<Frame> frames(run.place.frames.begin(), run.place.frames.end());
  frames.push_back(frame);
  return runBlock({&model_.traverserOf(name)->linked(), frames}, sides, std::move(inputs));
}

Walker::Values Walker::runCondIf(const BlockRun& run, NodeId id, Values operands) {
  const ValuePair test = operands.front();
  operands.erase(operands.begin());
  const auto branch = [&](bool holds, Sides sides, Values inputs) {
    return runNested(run, {&run.block(), id, holds ? "then" : "else", 0}, sides, std::move(inputs));
  };

  const Condition condition = conditionOf(test, run.sides);
  if (!condition.is_known)
    return unconstrained(branch(condition.device, run.sides, operands), kUnknownPath);
  if (condition.reference == condition.device) {
    return branch(condition.device, run.sides, std::move(operands));
  }
  const Values reference = branch(condition.reference, kReferenceOnly, operands);
  return joined(reference, branch(condition.device, kDeviceOnly, operands), test);
}

Walker::Values Walker::runWhileLoop(const BlockRun& run, NodeId id, Sides sides, int64_t turn,
                                    Values values) {
  bool is_known = true;
  for (;; ++turn) {
    const ValuePair test = runNested(run, {&run.block(), id, "cond", turn}, sides, values).front();
    const Condition condition = conditionOf(test, sides);
    is_known = is_known && condition.is_known;
    if (condition.reference != condition.device) {
      const Values reference =
          condition.reference ? continueLoop(run, id, kReferenceOnly, turn, values) : values;
      if (condition.device) values = continueLoop(run, id, kDeviceOnly, turn, std::move(values));
      values = joined(reference, std::move(values), test);
      break;
    }
    if (!condition.device) break;
    if (!sides.reference && ++extra_iterations_ > kMaxExtraIterations) {
      return unconstrained(std::move(values), "on the device's values the loop does not end");
    }
    values = runNested(run, {&run.block(), id, "body", turn}, sides, std::move(values));
  }
  return is_known ? values : unconstrained(std::move(values), kUnknownPath);
}

Walker::Values Walker::continueLoop(const BlockRun& run, NodeId id, Sides sides, int64_t turn,
                                    Values values) {
  values = runNested(run, {&run.block(), id, "body", turn}, sides, std::move(values));
  return runWhileLoop(run, id, sides, turn + 1, std::move(values));
}

}  // namespace assay
