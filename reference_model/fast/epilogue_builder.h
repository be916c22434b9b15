#pragma once

#include <initializer_list>

#include "fast/epilogue.h"

namespace assay::fast {

/// What an epilogue has computed or loaded so far.
struct Value {
  /// Until the epilogue is finished, a register's index is that of its instruction.
  Slot slot;
  DType lane = DType::Unknown;
  /// For Int32 lanes: all that they can hold. A check that this proves is left out.
  IntegerRange range = kInt32Range;
  /// For float lanes: a NaN in them has yet to be made the canonical one.
  bool is_computed = false;
};

IntegerRange rangeOf(DType integer_type);
constexpr bool covers(IntegerRange outer, IntegerRange inner) {
  return outer.contains(inner.lowest) && outer.contains(inner.highest);
}
constexpr Bounds boundsOf(IntegerRange range) {
  return {static_cast<double>(range.lowest), static_cast<double>(range.highest), 0};
}

class EpilogueBuilder {
 public:
  EpilogueBuilder(const Kernels& kernels, Mode mode, int64_t elements, int64_t width);

  Mode mode() const { return mode_; }

  /// The tile of an Anchor. It must come first.
  Value produced(DType lane, IntegerRange range = kInt32Range);
  /// An input of the step, of the given declared type.
  Value load(size_t input, DType type, std::vector<Axis> axes);
  Value integer(int64_t value);
  Value real(DType lane, double value);

  /// An operation on lanes like its last operand's. `table` and `shifts` become its constants'.
  Value apply(LaneOp op, std::initializer_list<Value> operands, IntegerRange range = kInt32Range,
              const LaneConstants& constants = {}, std::vector<int32_t> table = {},
              std::vector<int32_t> shifts = {});
  /// These two emit nothing if the value's range makes them needless.
  Value clamp(const Value& value, IntegerRange range);
  Value require(const Value& value, IntegerRange range);
  /// For floats. Without bounds, it only makes NaNs canonical.
  Value clamp(const Value& value, const Bounds& bounds);
  Value canonical(const Value& value);
  /// Rounds a computed float to its declared type, unless the mode keeps it in fp64.
  Value roundTo(DType type, Value value);

  Epilogue finish(Value result, DType storage);

 private:
  struct Entry {
    LaneOp op = LaneOp::Spread;
    size_t operand_count = 0;
    int uses = 0;
    bool is_dropped = false;
    Instruction instruction;
  };

  Value append(Entry entry, DType lane, IntegerRange range);
  template <class T>
  Slot constant(T value);
  void foldClamps();
  void foldIntoStore(Value& result, DType storage);
  void assignRegisters(const Value& result);

  const Kernels& kernels_;
  Mode mode_;
  Epilogue epilogue_;
  std::vector<Entry> entries_;
};

}  // namespace assay::fast
