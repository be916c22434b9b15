#include "fast/epilogue_builder.h"

#include <algorithm>
#include <cstring>
#include <limits>

namespace assay::fast {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr Bounds kNoBounds{-kInfinity, kInfinity, std::numeric_limits<double>::quiet_NaN()};

DType resultLaneOf(LaneOp op, DType lane) {
  switch (op) {
    case LaneOp::Equal:
    case LaneOp::Greater:
    case LaneOp::GreaterEqual:
    case LaneOp::ToInt32:
    case LaneOp::ScaleInt48: return DType::Int32;
    case LaneOp::ToOddFp32:
    case LaneOp::ToFp32: return DType::Fp32;
    case LaneOp::ToFp64: return DType::Fp64;
    default: return lane;
  }
}

bool endsInClamp(LaneOp op) { return op == LaneOp::Scale || op == LaneOp::ScaleInt48; }

}  // namespace

IntegerRange rangeOf(DType integer_type) {
  return integer_type == DType::Bool ? IntegerRange{0, 1} : signedRange(bitWidth(integer_type));
}

EpilogueBuilder::EpilogueBuilder(const Kernels& kernels, Mode mode, int64_t elements, int64_t width)
    : kernels_(kernels), mode_(mode) {
  epilogue_.rows = elements / width;
  epilogue_.width = width;
  entries_.reserve(8);
}

Value EpilogueBuilder::append(Entry entry, DType lane, IntegerRange range) {
  if (lane == DType::Fp64) epilogue_.widest_lane = 8;
  entry.instruction.lane = lane;
  entries_.push_back(std::move(entry));
  return {{static_cast<int>(entries_.size()) - 1}, lane, range, /*is_computed=*/true};
}

Value EpilogueBuilder::produced(DType lane, IntegerRange range) {
  epilogue_.produced_size = sizeOf(lane);
  return append({.is_dropped = true}, lane, range);
}

Value EpilogueBuilder::load(size_t input, DType type, std::vector<Axis> axes) {
  Entry entry;
  Axis& inner = axes.front();
  entry.instruction.input = input;
  entry.instruction.runs_along_row = inner.stride != 0;
  inner = {inner.length / epilogue_.width, inner.stride * epilogue_.width};
  if (inner.length == 1 && axes.size() > 1) axes.erase(axes.begin());
  entry.instruction.row_axes = std::move(axes);
  Value value =
      append(std::move(entry), laneOf(mode_, type), isFloat(type) ? kInt32Range : rangeOf(type));
  value.is_computed = false;
  return value;
}

template <class T>
Slot EpilogueBuilder::constant(T value) {
  auto& lanes = epilogue_.constants.emplace_back().lanes;
  for (size_t at = 0; at < lanes.size(); at += sizeof value)
    std::memcpy(&lanes[at], &value, sizeof value);
  return {static_cast<int>(epilogue_.constants.size()) - 1, true};
}

Value EpilogueBuilder::integer(int64_t value) {
  return {constant(static_cast<int32_t>(value)), DType::Int32, {value, value}};
}

Value EpilogueBuilder::real(DType lane, double value) {
  return {lane == DType::Fp32 ? constant(static_cast<float>(value)) : constant(value), lane};
}

Value EpilogueBuilder::apply(LaneOp op, std::initializer_list<Value> operands, IntegerRange range,
                             const LaneConstants& constants, std::vector<int32_t> table,
                             std::vector<int32_t> shifts) {
  const DType lane = std::rbegin(operands)->lane;
  Entry entry{op,
              0,
              0,
              false,
              {kernels_.lanes(op, lane), {}, {}, constants, std::move(table), std::move(shifts)}};
  Instruction& instruction = entry.instruction;
  instruction.constants.table = instruction.table.data();
  instruction.constants.shifts = instruction.shifts.data();
  for (const Value& operand : operands) {
    instruction.operands[entry.operand_count++] = operand.slot;
    if (!operand.slot.is_constant) ++entries_[operand.slot.index].uses;
  }
  return append(std::move(entry), resultLaneOf(op, lane), range);
}

Value EpilogueBuilder::clamp(const Value& value, IntegerRange range) {
  if (covers(range, value.range)) return value;
  return apply(LaneOp::Clamp, {value},
               {range.clip(value.range.lowest), range.clip(value.range.highest)},
               {boundsOf(range)});
}

Value EpilogueBuilder::require(const Value& value, IntegerRange range) {
  if (covers(range, value.range)) return value;
  return apply(LaneOp::CheckBounds, {value, value}, range, {boundsOf(range)});
}

Value EpilogueBuilder::clamp(const Value& value, const Bounds& bounds) {
  Value clamped = apply(LaneOp::Clamp, {value}, kInt32Range, {bounds});
  clamped.is_computed = false;
  return clamped;
}

Value EpilogueBuilder::canonical(const Value& value) { return clamp(value, kNoBounds); }

Value EpilogueBuilder::roundTo(DType type, Value value) {
  if (mode_ != Mode::Normal) return value;
  if (value.lane == DType::Fp64)
    value = apply(type == DType::Fp32 ? LaneOp::ToFp32 : LaneOp::ToOddFp32, {value});
  if (type == DType::Fp32) return value;
  return apply(type == DType::Fp16 ? LaneOp::RoundToFp16 : LaneOp::RoundToBf16, {value});
}

/// A clamp is free as part of the scaling before it.
void EpilogueBuilder::foldClamps() {
  for (Entry& entry : entries_) {
    const Slot operand = entry.instruction.operands[0];
    if (entry.op != LaneOp::Clamp || operand.is_constant) continue;
    Entry& before = entries_[operand.index];
    if (!endsInClamp(before.op) || before.uses != 1) continue;
    const Bounds outer = entry.instruction.constants.bounds;
    Bounds& inner = before.instruction.constants.bounds;
    inner.low = std::clamp(inner.low, outer.low, outer.high);
    inner.high = std::clamp(inner.high, outer.low, outer.high);
    // The scaling moves to the clamp's place, which is where later instructions look.
    entry = {before.op, before.operand_count, entry.uses, false, std::move(before.instruction)};
    before = {.is_dropped = true};
  }
}

void EpilogueBuilder::foldIntoStore(Value& result, DType storage) {
  if (result.slot.is_constant) return;
  Entry& last = entries_[result.slot.index];
  const Bounds bounds = last.instruction.constants.bounds;
  const bool clamps_floats = last.op == LaneOp::Clamp && isFloat(storage) && result.lane == storage;
  const bool requantises = last.op == LaneOp::Scale && storage == DType::Int8 &&
                           bounds.low >= INT8_MIN && bounds.high <= INT8_MAX;
  if (last.uses > 0 || (!clamps_floats && !requantises)) return;
  result.slot = last.instruction.operands[0];
  // The store takes the instruction's place as a user of its operand.
  if (!result.slot.is_constant) --entries_[result.slot.index].uses;
  epilogue_.on_store = std::move(last.instruction);
  last = {.is_dropped = true};
}

void EpilogueBuilder::assignRegisters(const Value& result) {
  std::vector<int> free_registers;
  const auto take = [&] {
    if (free_registers.empty()) return epilogue_.registers++;
    const int index = free_registers.back();
    free_registers.pop_back();
    return index;
  };
  const auto placed = [&](Slot slot) {
    return slot.is_constant ? slot : entries_[slot.index].instruction.result;
  };
  if (!result.slot.is_constant) ++entries_[result.slot.index].uses;

  for (Entry& entry : entries_) {
    if (entry.is_dropped && entry.uses == 0) continue;
    Instruction& instruction = entry.instruction;
    // Widening in place would overwrite what is still to be read.
    const bool widens = entry.op == LaneOp::ToFp64;
    if (widens) instruction.result.index = take();
    for (Slot& operand : std::span(instruction.operands).first(entry.operand_count)) {
      const bool is_last_use = !operand.is_constant && --entries_[operand.index].uses == 0;
      operand = placed(operand);
      if (is_last_use) free_registers.push_back(operand.index);
    }
    if (!widens) instruction.result.index = take();
  }
  epilogue_.result = placed(result.slot);
}

Epilogue EpilogueBuilder::finish(Value result, DType storage) {
  if (isFloat(storage) && result.is_computed) result = canonical(result);
  foldClamps();
  foldIntoStore(result, storage);
  assignRegisters(result);
  epilogue_.result_lane = result.lane;
  epilogue_.instructions.reserve(entries_.size());
  for (Entry& entry : entries_) {
    if (!entry.is_dropped) epilogue_.instructions.push_back(std::move(entry.instruction));
  }
  return std::move(epilogue_);
}

}  // namespace assay::fast
