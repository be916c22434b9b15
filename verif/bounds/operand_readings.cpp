#include "bounds/operand_readings.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "bounds/chunks.h"

namespace assay {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <class Test>
bool anyElement(const Tensor& tensor, Test test) {
  bool found = false;
  forEachChunk<double>(tensor, [&](int64_t, std::span<double> values) {
    found = std::ranges::any_of(values, test);
    return !found;
  });
  return found;
}

/// A copy in which `change` has been applied to each element's interval. Single values must stay
/// so.
template <class Change>
Envelope changed(const Envelope& envelope, Change change) {
  Envelope copy = copyWithIntervals(envelope);
  const auto lower = mutableReals(copy.lower);
  const auto upper = mutableReals(copy.upper);
  for (size_t i = 0; i < lower.size(); ++i) change(lower[i], upper[i]);
  return envelope.lower ? copy : Envelope{.value = copy.lower, .unconstrained = copy.unconstrained};
}

/// The hull, made fit to compute with.
Envelope asOperand(const Envelope& envelope) {
  const DType type = envelope.value.type();
  if (!envelope.lower && !(envelope.unconstrained && isFloat(type))) return envelope;
  const double largest = IntervalTest(type).overflowLimit();
  Envelope operand = copyWithIntervals(envelope);
  const auto lower = mutableReals(operand.lower);
  const auto upper = mutableReals(operand.upper);
  for (int64_t i = 0; i < operand.value.size(); ++i) {
    if (upper[i] > largest) upper[i] = kInfinity;
    if (lower[i] < -largest) lower[i] = -kInfinity;
    // In this type an overflow is a NaN, which no interval with numbers in it can hold.
    if (type == DType::Fp8E4M3 && std::isinf(upper[i] - lower[i])) operand.setUnconstrained(i);
    if (!operand.isUnconstrained(i)) continue;
    const double value = realAt(operand.value, i);
    lower[i] = upper[i] = std::isfinite(value) ? value : 1;
  }
  return operand;
}

bool mayBeSubnormal(const Envelope& operand) {
  if (!operand.lower) return hasSubnormal(operand.value);
  return hasSubnormal(operand.lower) || hasSubnormal(operand.upper);
}

Envelope flushed(const Envelope& operand) {
  const double limit = IntervalTest(operand.value.type()).flushLimit();
  return changed(operand, [&](double& lower, double& upper) {
    if (std::abs(lower) < limit) lower = std::copysign(0.0, lower);
    if (std::abs(upper) < limit) upper = std::copysign(0.0, upper);
  });
}

/// The hull of the kept and the flushed values.
Envelope keptOrFlushed(const Envelope& operand) {
  const double limit = IntervalTest(operand.value.type()).flushLimit();
  return changed(copyWithIntervals(operand), [&](double& lower, double& upper) {
    if (lower > 0 && lower < limit) lower = 0.0;
    if (upper < 0 && upper > -limit) upper = -0.0;
  });
}

/// Whether flushing an operand can do more than flush the result. It cannot where an operator only
/// moves or selects floats, and the result's flush is allowed for in any case.
bool feelsFlushing(const NodeIntervals& work, std::span<const Envelope> operands) {
  if (work.variation == Variation::Unknown) return false;
  if (std::ranges::none_of(operands, [](const Envelope& e) { return isFloat(e.value.type()); })) {
    return false;
  }
  return !isFloat(work.outputs[0].type) ||
         work.accuracy(valuesOf(operands)).kind != Accuracy::Kind::Exact;
}

/// The ways to read one data operand, of which there may be `room`. If `can_split` is false, there
/// is one.
std::vector<Envelope> choicesFor(const Envelope& operand, bool may_flush, bool can_split,
                                 size_t room) {
  const size_t each = may_flush ? 2 : 1;
  const bool keeps_parts =
      can_split && !operand.parts.empty() && operand.parts.size() * each <= room;
  std::vector<Envelope> choices;
  for (const Envelope& part : keeps_parts ? std::span(operand.parts) : std::span(&operand, 1)) {
    choices.push_back(asOperand(part));
    if (!may_flush || !mayBeSubnormal(choices.back())) continue;
    if (can_split && room >= 2) {
      choices.push_back(flushed(choices.back()));
    } else {
      choices.back() = keptOrFlushed(choices.back());
    }
  }
  return choices;
}

/// Adds the readings in which +0 is greater than -0.
void addSignedZeros(std::vector<OperandReading>& readings) {
  const auto has_negative_zero = [](const Envelope& operand) {
    return isFloat(operand.value.type()) &&
           anyElement(operand.lower ? operand.lower : operand.value,
                      [](double value) { return value == 0 && std::signbit(value); });
  };
  const auto tell_apart = [](double& lower, double& upper) {
    constexpr double kLeast = std::numeric_limits<double>::min();
    if (lower == 0) lower = std::copysign(kLeast, lower);
    if (upper == 0) upper = std::max(lower, std::copysign(kLeast, upper));
  };
  for (size_t k = readings.size(); k-- > 0;) {
    if (std::ranges::none_of(readings[k], has_negative_zero)) continue;
    OperandReading reading;
    for (const Envelope& operand : readings[k]) reading.push_back(changed(operand, tell_apart));
    readings.push_back(std::move(reading));
  }
}

}  // namespace

bool hasSubnormal(const Tensor& tensor) {
  const double limit = IntervalTest(tensor.type()).flushLimit();
  return limit > 0 &&
         anyElement(tensor, [&](double value) { return value != 0 && std::abs(value) < limit; });
}

std::vector<OperandReading> readingsOf(const NodeIntervals& work,
                                       std::span<const Envelope> operands) {
  const bool may_flush = feelsFlushing(work, operands);
  // A device flushes all of an operand's subnormals or none. But it may take each element from
  // another part, so parts stay apart only where a result depends on one element of an operand.
  const bool can_split =
      work.variation != Variation::BlockQuantised &&
      (work.def.family == Family::Elementwise || work.def.onlyMoves() ||
       std::ranges::all_of(operands, [](const Envelope& operand) { return operand.isExact(); }));

  std::vector<OperandReading> readings(1);
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!work.isDataOperand(i) && !operands[i].isExact()) throw NoInterval{};
    const size_t room = maxParts(work.results[0].value.size()) / readings.size();
    const std::vector<Envelope> choices = work.isDataOperand(i)
                                              ? choicesFor(operands[i], may_flush, can_split, room)
                                              : std::vector{operands[i]};
    const size_t count = readings.size();
    for (size_t k = count; k < count * choices.size(); ++k) readings.push_back(readings[k % count]);
    for (size_t k = 0; k < readings.size(); ++k) readings[k].push_back(choices[k / count]);
  }

  const bool compares = work.def.family == Family::IndexReduction ||
                        (work.outputs[0].type == DType::Bool && operands.size() == 2);
  if (may_flush && compares && work.kernels.edition() != Edition::Tosa10) addSignedZeros(readings);
  return readings;
}

}  // namespace assay
