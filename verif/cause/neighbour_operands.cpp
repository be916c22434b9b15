#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cause/datapath.h"
#include "cause/neighbours.h"
#include "core/elements.h"
#include "core/shape.h"

namespace assay {
namespace {

constexpr int64_t kChannelBlock = 16;
/// Of a list of operands, only the first few are tried.
constexpr size_t kMaxOperands = 8;

/// One operand, and the faults that its role suggests.
class OperandFaults {
 public:
  OperandFaults(const Operation& operation, size_t index, Faults& faults)
      : operation_(operation),
        def_(operation.def()),
        index_(index),
        value_(operation.operand(index)),
        name_(operandName(def_, index)),
        width_(bitWidth(value_.type())),
        faults_(faults) {}

  void add() {
    switch (operation_.roleOf(index_)) {
      case Role::InputZeroPoint:
      case Role::WeightZeroPoint:
      case Role::OutputZeroPoint: return addZeroPoint();
      case Role::Bias: return addBias();
      case Role::Multiplier: return addMultiplier();
      case Role::Shift: return addShift();
      case Role::Table: return addTable();
      case Role::Indices: return addIndices();
      case Role::Weight: addKernelOrders(); return addData();
      case Role::Data:
      case Role::PadValue: return addData();
      default: return;
    }
  }

 private:
  Edit to(std::string formula) const { return valueEdit(name_, std::move(formula)); }
  Edit readAt(std::string index) const { return readEdit(name_, std::move(index)); }
  bool isInteger() const { return !isFloat(value_.type()) && value_.type() != DType::Bool; }

  void addZeroPoint() {
    if (!hasDatapath(operation_)) return;
    const int64_t given = integerAt(value_, 0);
    Variants others(faults_, "wrong-zero-point", 5);
    for (size_t k = 0; k < operation_.operands.size(); ++k) {
      const Role role = operation_.roleOf(k);
      const bool is_zero_point = role == Role::InputZeroPoint || role == Role::WeightZeroPoint ||
                                 role == Role::OutputZeroPoint;
      if (!is_zero_point || integerAt(operation_.operand(k), 0) == given) continue;
      const std::string other = operandName(def_, k);
      if (k > index_)
        others.add(fmt::format("swaps {} and {}", name_, other),
                   {operandEdit(name_, other), operandEdit(other, name_)});
      others.add(fmt::format("takes {} for {}", other, name_), operandEdit(name_, other));
    }
    for (const int offset : {128, -128})
      others.add(fmt::format("offsets {} by {}", name_, offset), to(fmt::format("v + {}", offset)));
    if (given == 0) return;
    others.add(fmt::format("applies {} twice", name_), to("2 * v"));
    Variants(faults_, "zero-point-ignored", 1).add(fmt::format("takes {} as 0", name_), to("0"));
    Variants signs(faults_, "zero-point-sign", 2);
    signs.add(fmt::format("negates {}", name_), to("-v"));
    if (given < 0)
      signs.add(fmt::format("reads {} as an unsigned byte", name_), to("unsigned(v, 8)"));
    if (operation_.roleOf(index_) == Role::OutputZeroPoint || !def_.hasInput(Role::OutputZeroPoint))
      return;
    const std::string last = operandName(def_, def_.inputIndex(Role::OutputZeroPoint));
    Variants(faults_, "zero-point-ignored", 4)
        .add("takes both zero points as 0", {to("0"), valueEdit(last, "0")});
    Variants(faults_, "zero-point-sign", 5)
        .add("negates both zero points", {to("-v"), valueEdit(last, "-v")});
  }

  void addBias() {
    Variants dropped(faults_, "bias-dropped", 1);
    dropped.add("adds no bias", to("0"));
    for (int64_t first = kChannelBlock; first < operation_.shape().back(); first += kChannelBlock) {
      Edit edit = to("0");
      edit.where = Formula(fmt::format("c >= {}", first));
      dropped.add(fmt::format("adds no bias from channel {} on", first), edit);
    }
    Variants others(faults_, "wrong-bias", 4);
    others.add("adds its bias twice", to("2 * v"));
    others.add("subtracts its bias", to("-v"));
    others.add("adds half its bias", to("v / 2"));
    for (int times = 3; times <= 9; ++times)
      others.add(fmt::format("adds its bias {} times", times), to(fmt::format("{} * v", times)));
    if (!isInteger()) return;
    addNarrowings(name_, width_);
    // The bias is declared in one width and read in another.
    others.add("reads every other word of its bias", readAt("2 * i"));
    others.add("reads its bias as words of half the width",
               {readAt("i / 2"),
                to(fmt::format("i % 2 ? v >> {0} : wrap(v, {0})", width_ > 32 ? 32 : 16))});
  }

  void addMultiplier() {
    Variants truncated(faults_, "truncated-multiplier", 4);
    for (int bits = width_ * 3 / 4; bits >= 8; --bits) {
      for (const bool rounds : {false, true}) {
        Fault& fault = truncated.add(
            fmt::format("{} its multiplier to the top {} of {} bits",
                        rounds ? "rounds" : "truncates", bits, width_),
            to(fmt::format("{0}(v, 1 << {1}) << {1}", rounds ? "half_up" : "down", width_ - bits)));
        // Where the bits in question are zeros, neighbouring widths fit too.
        fault.shared_effect = "drops the low bits of its multiplier";
        if (bits % 8 == 0) fault.bits = 4;
      }
    }
    if (value_.size() == 1) return;
    Variants one(faults_, "per-tensor-scale", 1);
    const std::string shift = operandName(def_, def_.inputIndex(Role::Shift));
    one.add("scales every channel as it should scale the first",
            {readAt("0"), readEdit(shift, "0")});
    one.add("scales every channel as it should scale the last",
            {readAt("size - 1"), readEdit(shift, "size - 1")});
  }

  void addShift() {
    if (!hasDatapath(operation_) ||
        (unitOf(def_) == Unit::Multiply && operation_.operand(0).type() != DType::Int32))
      return;
    addShiftOffsets();
    if (unitOf(def_) != Unit::Scale) return;
    // Kernels hold the shift relative to a multiplier with 31 fraction bits.
    Variants others(faults_, "wrong-scale", 5);
    others.add("never shifts left", to("max(v, 31)"));
    others.add("never shifts right", to("min(v, 31)"));
    others.add("shifts the wrong way", to("62 - v"));
    others.add("keeps 5 bits of its shift", to("v % 32"));
  }

  void addShiftOffsets() {
    Variants offsets(faults_, "shift-off-by-one", 3);
    offsets.add("shifts by one bit too many", to("v + 1"));
    offsets.add("shifts by one bit too few", to("max(v - 1, 0)"));
    Variants farther(faults_, "wrong-scale", 6);
    for (const int bits : {2, 3, 4, 5, 7, 8, 15, 16}) {
      farther.add(fmt::format("shifts by {} bits too many", bits), to(fmt::format("v + {}", bits)));
      farther.add(fmt::format("shifts by {} bits too few", bits),
                  to(fmt::format("max(v - {}, 0)", bits)));
    }
  }

  void addTable() {
    Variants entries(faults_, "table-index", 1);
    const std::string input = operandName(def_, 0);
    if (operation_.operand(0).type() == DType::Int8) {
      entries.add("indexes by the unsigned byte", readAt("i ^ 128"));
    } else {
      entries.add("does not interpolate", valueEdit(input, "v & ~127"));
      entries.add("takes the nearest entry", valueEdit(input, "min(v + 64, 32767) & ~127"));
      entries.add("indexes by the unsigned value", valueEdit(input, "wrap(v + 32768, 16)"));
    }
    for (int distance = 1; distance <= 4; ++distance) {
      for (const int offset : {distance, -distance}) {
        entries.add(fmt::format("reads {} {} too {}", distance, distance == 1 ? "entry" : "entries",
                                offset > 0 ? "high" : "low"),
                    readAt(fmt::format("clip(i + {}, 0, size - 1)", offset)));
      }
    }
  }

  void addIndices() {
    Variants indices(faults_, "read-address", 5);
    const int64_t last = operation_.operand(0).shape()[1] - 1;
    for (const int offset : {1, -1})
      indices.add(fmt::format("offsets its indices by {}", offset),
                  to(fmt::format("clip(v + {}, 0, {})", offset, last)));
    for (const int bits : {8, 7, 16, 15})
      indices.add(fmt::format("keeps {} bits of its indices", bits),
                  to(fmt::format("unsigned(v, {})", bits)));
  }

  void addKernelOrders() {
    const Shape& shape = value_.shape();
    const size_t y =
        def_.window.kind == WindowDef::Kind::Depthwise ? 0 : shape.size() - (def_.window ? 3 : 2);
    const size_t x = y + 1;
    Variants orders(faults_, "kernel-order", 3);
    const auto flip = [&](std::string_view how, std::initializer_list<size_t> axes) {
      std::string index = "i";
      for (const size_t axis : axes) {
        if (shape[axis] == 1) return;
        index += fmt::format(" + (shape[{0}] - 1 - 2 * at[{0}]) * step[{0}]", axis);
      }
      orders.add(fmt::format("flips its kernel {}", how), readAt(index));
    };
    if (def_.window) {
      flip("in height and width", {y, x});
      flip("in height", {y});
      flip("in width", {x});
      if (def_.window.axes == 3) flip("along all three axes", {1, y, x});
    }
    if (shape[y] == 1 || shape[y] != shape[x]) return;
    orders.add(def_.window ? "transposes its kernel" : "transposes its second operand",
               readAt(fmt::format("i + (at[{1}] - at[{0}]) * (step[{0}] - step[{1}])", y, x)));
  }

  void addNarrowings(const std::string& what, int width) {
    Variants narrow(faults_, "narrow-value", 6);
    for (const int bits : {32, 16, 8, 24}) {
      if (bits >= width) continue;
      for (const char* overflow : {"wrap", "saturate"})
        narrow.add(fmt::format("{}s its {} to {} bits", overflow, what, bits),
                   valueEdit(what, fmt::format("{}(v, {})", overflow, bits)));
      narrow.add(fmt::format("keeps the low {} bits of its {}, with no sign", bits, what),
                 valueEdit(what, fmt::format("unsigned(v, {})", bits)));
    }
  }

  void addEncodings(const std::string& what, DType type) {
    Variants encodings(faults_, "wrong-encoding", 7);
    const int width = bitWidth(type);
    if (type == DType::Bool) {
      encodings.add("inverts its " + what, valueEdit(what, "!v"));
      return;
    }
    encodings.add("negates its " + what, valueEdit(what, "-v"));
    encodings.add("loses the sign of its " + what, valueEdit(what, "abs(v)"));
    Variants(faults_, "wrong-limits", 6)
        .add(fmt::format("takes negative values of its {} as 0", what),
             valueEdit(what, "max(v, 0)"));
    if (width == 16)
      encodings.add("swaps the bytes of its " + what, bitsEdit(what, "v >> 8 | v << 8"));
    if (width == 32)
      encodings.add("reverses the bytes of its " + what,
                    bitsEdit(what, "v >> 24 | v >> 8 & 0xff00 | (v & 0xff00) << 8 | v << 24"));
    if (isFloat(type)) return;
    encodings.add("flips the top bit of its " + what,
                  bitsEdit(what, fmt::format("v ^ 1 << {}", width - 1)));
    if (width == 8)
      encodings.add("swaps the nibbles of its " + what, bitsEdit(what, "v >> 4 | v << 4"));
    const int64_t highest = signedRange(width).highest;
    Variants(faults_, "wrong-limits", 6)
        .add(fmt::format("clips its {} at {}", what, -highest),
             valueEdit(what, fmt::format("max(v, {})", -highest)));
    addNarrowings(what, width);
  }

  void addSigns() {
    if (!isInteger() || width_ > 32) return;
    Variants signs(faults_, "signed-as-unsigned", 3);
    const Edit as_unsigned = to(fmt::format("unsigned(v, {})", width_));
    const Unit unit = unitOf(def_);
    if (def_.sumsProducts()) {
      signs.add(fmt::format("reads its {} factor as unsigned", index_ == 0 ? "first" : "second"),
                as_unsigned);
    } else if (index_ == 0 && hasDatapath(operation_) && unit != Unit::ShiftRight &&
               !operation_.node.attributes.input_unsigned) {
      Edits edits{as_unsigned};
      if (unit == Unit::Multiply)
        edits.push_back(valueEdit(operandName(def_, 1), std::string(as_unsigned.formula.text())));
      if (width_ < 32 || unit == Unit::Scale)
        signs.add("reads its signed input as unsigned", edits);
    }
    const bool compares =
        hasAttribute(def_.op, "nan_mode") ||
        (operation_.type() == DType::Bool && def_.variation != Variation::Equality);
    if (index_ == 0 && compares && unit != Unit::Cast && !hasAttribute(def_.op, "min_val")) {
      // With their top bits flipped, signed numbers are ordered as the unsigned ones were.
      const std::string flip = fmt::format("v ^ 1 << {}", width_ - 1);
      Edits edits;
      for (size_t k = 0; k < operation_.operands.size() && operation_.roleOf(k) == Role::Data; ++k)
        edits.push_back(bitsEdit(operandName(def_, k), flip));
      if (operation_.type() == value_.type() && def_.family != Family::IndexReduction)
        edits.push_back(bitsEdit(target::kResult, flip));
      signs.add("compares signed values as unsigned", edits);
    }
    const auto zero_point = static_cast<int64_t>(operation_.zeroPointOf(index_));
    if (zero_point == 0) return;
    Variants centred(faults_, "narrow-value", 5);
    for (const char* overflow : {"wrap", "saturate"}) {
      centred.add(
          fmt::format("{}s its {} to 8 bits after it takes off the zero point", overflow, name_),
          to(fmt::format("{0}(v - {1}, 8) + {1}", overflow, zero_point)));
    }
  }

  void addBroadcasts() {
    const Shape& own = value_.shape();
    const Shape& wide = operation_.shape();
    if (!operation_.isElementwise() || value_.size() == 1) return;
    if (own == wide) {
      Variants(faults_, "wrong-broadcast", 6)
          .add(fmt::format("takes operand {} for a scalar", index_ + 1), readAt("0"));
      return;
    }
    Variants broadcasts(faults_, "wrong-broadcast", 3);
    const auto add = [&](std::string_view how, const std::string& index) {
      broadcasts.add(fmt::format("reads operand {} {}", index_ + 1, how),
                     readAt(fmt::format("{} % {}", index, value_.size())));
    };
    add("as its first element everywhere", "0");
    if (value_.size() != own.back() || own.back() != wide.back())
      add("over and over in storage order", "i");
    for (size_t axis = 0; axis < wide.size(); ++axis) {
      if (own[axis] == 1 && wide[axis] > 1)
        add(fmt::format("along axis {}, where it should repeat", axis),
            fmt::format("at[{}]", axis));
    }
    Variants others(faults_, "wrong-broadcast", 6);
    others.add(fmt::format("repeats each element of operand {} in storage order", index_ + 1),
               readAt(fmt::format("i / (size / {})", value_.size())));
    // One axis of the operand does not advance.
    const Shape steps = stridesOf(own);
    for (size_t stuck = 0; stuck < own.size(); ++stuck) {
      std::string index = "0";
      for (size_t axis = 0; axis < own.size(); ++axis) {
        if (axis != stuck && own[axis] > 1)
          index += fmt::format(" + at[{}] * {}", axis, steps[axis]);
      }
      if (own[stuck] > 1 && own[stuck] < value_.size())
        others.add(fmt::format("broadcasts operand {} along axis {} too", index_ + 1, stuck),
                   readAt(index));
    }
  }

  void addTieBreak() {
    if (def_.family != Family::IndexReduction) return;
    const int64_t axis = operation_.node.attributes.axis;
    Variants(faults_, "tie-break", 1)
        .add("takes the last of equal extremes",
             {readAt(fmt::format("i + (shape[{0}] - 1 - 2 * at[{0}]) * step[{0}]", axis)),
              valueEdit(target::kResult, fmt::format("{} - v", value_.shape()[axis] - 1))});
  }

  /// A term adds nothing if its weight equals its zero point, or if it is the reduction's identity.
  void addDroppedTails() {
    const bool reduces = def_.family == Family::Reduction || def_.family == Family::IndexReduction;
    if (!reduces && (operation_.roleOf(index_) != Role::Weight)) return;
    const size_t axis = reduces ? operation_.node.attributes.axis : summedWeightAxis(operation_);
    const int64_t length = value_.shape()[axis];
    if (reduces) {
      // Repeating the first element changes no extreme.
      Variants dropped(faults_, "dropped-terms", 5);
      std::set<int64_t> starts = lastBlockStarts(length, 2);
      starts.insert(length - 1);
      for (const int64_t start : starts) {
        dropped.add(
            fmt::format("leaves out the elements from {} on", start),
            unitOf(def_) == Unit::Sum
                ? to(fmt::format("at[{}] >= {} ? 0 : v", axis, start))
                : readAt(fmt::format("at[{0}] >= {1} ? i - at[{0}] * step[{0}] : i", axis, start)));
      }
      return;
    }
    if (def_.window.kind == WindowDef::Kind::Depthwise) return;
    const double nothing = operation_.zeroPointOf(index_);
    Variants blocks(faults_, "dropped-block", 4);
    for (const int64_t start : lastBlockStarts(length, 4)) {
      blocks
          .add(fmt::format("leaves the input channels from {} on out of its sums", start),
               to(fmt::format("at[{}] >= {} ? {} : v", axis, start, nothing)))
          .shared_effect = "leaves the last block of input channels out of its sums";
    }
  }

  void addData() {
    if (isBlockScaled(value_.type())) return;
    addSigns();
    addBroadcasts();
    addTieBreak();
    addDroppedTails();
    addEncodings(name_, value_.type());
    if (index_ == 0 && !isBlockScaled(operation_.type()))
      addEncodings(target::kResult, operation_.type());
    const bool is_amount = index_ == 1 && !def_.hasInput(Role::Shift) &&
                           std::ranges::count(def_.rules, "shift-range", &Rule::name) > 0;
    if (is_amount) addShiftOffsets();
    if (value_.size() > 1) return;
    Variants constants(faults_, "wrong-constant", 5);
    for (const char* other : {"0", "1"})
      constants.add(fmt::format("takes {} as {}", name_, other), to(other));
    constants.add("doubles " + name_, to("2 * v"));
    constants.add("halves " + name_, to("v / 2"));
    if (!isInteger()) constants.add("inverts " + name_, to("1 / v"));
  }

  const Operation& operation_;
  const OpDef& def_;
  size_t index_;
  const Tensor& value_;
  std::string name_;
  int width_;
  Faults& faults_;
};

void addStuckBits(const std::string& target, DType type, int64_t channels,
                  std::optional<int64_t> channel, double bits, Faults& faults) {
  if (isBlockScaled(type)) return;
  const int width = bitWidth(type);
  for (const int64_t group : laneGroups(channels)) {
    for (int64_t lane = 0; lane < std::min(group, channels); ++lane) {
      for (int bit = 0; bit < width && (!channel || *channel % group == lane); ++bit) {
        for (const bool level : {false, true})
          faults.emplace_back(stuckBit(target, width, bit, level, group, lane)).bits += bits;
      }
    }
  }
}

}  // namespace

void addOperandFaults(const Operation& operation, Faults& faults) {
  for (size_t k = 0; k < std::min(operation.operands.size(), kMaxOperands); ++k)
    OperandFaults(operation, k, faults).add();
}

std::set<int64_t> lastBlockStarts(int64_t length, int64_t min_size) {
  std::set<int64_t> starts;
  for (int64_t size = min_size; size <= 64 && size < length; size *= 2)
    starts.insert((length - 1) / size * size);
  return starts;
}

std::vector<int64_t> laneGroups(int64_t channels) {
  std::vector<int64_t> groups{1};
  for (int64_t group = 4; group <= 32 && groups.back() < channels; group *= 2)
    groups.push_back(group);
  return groups;
}

Fault stuckBit(const std::string& target, int width, int bit, bool level, int64_t group,
               int64_t lane) {
  const bool is_result = target == target::kResult;
  std::string effect = fmt::format("has bit {}{} stuck at {}", bit,
                                   is_result ? "" : " of its " + target, level ? 1 : 0);
  std::string formula = fmt::format("v {}(1 << {})", level ? "| " : "& ~", bit);
  if (group > 1) {
    effect += fmt::format(" in lane {} of every {}", lane, group);
    formula = fmt::format("c % {} == {} ? {} : v", group, lane, formula);
  }
  return {.name = "stuck-bit",
          .effect = std::move(effect),
          .edits = {bitsEdit(target, std::move(formula))},
          .bits = bitsFor(2.0 * width) + bitsFor(static_cast<double>(group)) / 2,
          .is_in_memory = is_result};
}

void addStuckResultBits(const Operation& operation, std::optional<int64_t> channel,
                        Faults& faults) {
  addStuckBits(target::kResult, operation.type(), channelsOf(operation.shape()), channel, 6,
               faults);
}

void addStuckSumBits(const Operation& operation, Faults& faults) {
  if (!operation.def().sumsProducts() || !hasDatapath(operation)) return;
  Variants stuck(faults, "stuck-bit", 11);
  for (const auto& [step, width] :
       {std::pair(target::kSum, 32), std::pair(target::kProducts, 16)}) {
    for (int bit = 0; bit < width; ++bit) {
      for (const int level : {0, 1}) {
        Edit edit =
            valueEdit(step, fmt::format("wrap(v {}(1 << {}), {})", level == 1 ? "| " : "& ~", bit,
                                        bit + 1 == width ? width : 63));
        edit.terms = width == 16 ? 1 : 0;
        stuck.add(fmt::format("has bit {} of its {} stuck at {}", bit, step, level), edit);
      }
    }
  }
}

void addStuckOperandBits(const Operation& operation, std::optional<int64_t> channel,
                         Faults& faults) {
  for (size_t k = 0; k < std::min(operation.operands.size(), kMaxOperands); ++k) {
    const Tensor& operand = operation.operand(k);
    const Role role = operation.roleOf(k);
    const bool has_lanes = role == Role::Data || role == Role::Weight;
    if (!has_lanes && role != Role::Bias && role != Role::Multiplier && role != Role::Shift &&
        role != Role::Table)
      continue;
    const int64_t channels = has_lanes ? channelsOf(operand.shape()) : 1;
    const OpDef& def = operation.def();
    const bool keeps_channels = channels == channelsOf(operation.shape()) &&
                                (operation.isElementwise() || def.family == Family::Pool);
    // A wide operand of a sum has too many bits and lanes to try them all.
    const bool is_wide = bitWidth(operand.type()) > 16 && !keeps_channels;
    addStuckBits(operandName(def, k), operand.type(), is_wide ? 1 : channels,
                 keeps_channels ? channel : std::nullopt, 7, faults);
  }
}

void addDroppedTerms(const Operation& operation, Faults& faults) {
  const OpDef& def = operation.def();
  for (size_t axis = 1; canEditWindow(operation) && axis <= def.window.axes; ++axis) {
    const std::string line = axisName(axis, operation.shape().size());
    const WindowAxis window = operation.windowAxes()[axis + 2 - def.window.axes];
    const auto along = [&](std::string position) {
      return windowEdit(static_cast<int64_t>(axis), std::move(position));
    };
    Variants taps(faults, "dropped-terms", 7);
    for (int64_t tap = 0; tap < window.kernel && window.kernel > 1; ++tap)
      taps.add(fmt::format("leaves out {} {} of its window", line, tap),
               along(fmt::format("k == {} ? -1 : p", tap)));
    Variants halos(faults, "missing-halo", 7);
    for (int64_t height = 2;
         height < std::min<int64_t>(window.is_transposed ? window.input : window.output, 65) &&
         window.kernel > 1;
         ++height) {
      const std::string first = fmt::format("o / {0} * {0} * stride", height);
      const std::string last = fmt::format("(o / {0} + 1) * {0} * stride - 1", height);
      const auto add = [&](std::string_view what, std::string_view side, std::string position) {
        halos.add(fmt::format("reads {} in place of the {}s {} each stripe of {}", what, line, side,
                              height),
                  along(std::move(position)));
      };
      add("padding", "before", fmt::format("p < {} ? -1 : p", first));
      add("padding", "after", fmt::format("p > {} ? -1 : p", last));
      add("padding", "around", fmt::format("p < {} || p > {} ? -1 : p", first, last));
      add("its edge", "before", fmt::format("p < 0 ? p : max(p, {})", first));
      add("its edge", "after", fmt::format("p >= length ? p : min(p, {})", last));
    }
  }
  if (canEditWindow(operation)) {
    Variants single(faults, "dropped-terms", 8);
    single.add("keeps only the first element of its window", windowEdit(0, "k == 0 ? p : -1"));
    single.add("keeps only the last element of its window",
               windowEdit(0, "k == kernel - 1 ? p : -1"));
  }
  if (!def.sumsProducts() || isBlockScaled(operation.operand(1).type())) return;

  const Shape& shape = operation.operand(1).shape();
  const std::string name = operandName(def, 1);
  const bool is_depthwise = def.window.kind == WindowDef::Kind::Depthwise;
  const int64_t depth = is_depthwise ? 1 : shape[summedWeightAxis(operation)];
  const int64_t terms = def.window ? operation.operand(1).size() / operation.shape().back() : depth;
  const std::string channel = fmt::format("at[{}]", summedWeightAxis(operation));
  const std::string term = !def.window    ? channel
                           : is_depthwise ? "i / step[1]"
                                          : fmt::format("i % {}", terms);
  Variants dropped(faults, "dropped-terms", 7);
  const auto drop = [&](const std::string& what, const std::string& condition) {
    dropped.add(fmt::format("leaves {} out of its sums", what),
                valueEdit(name, fmt::format("{} ? {} : v", condition, operation.zeroPointOf(1))));
  };
  drop("all products", "1");
  std::set<int64_t> starts{terms - 1};
  for (int64_t block = 2; block < terms; block *= 2)
    starts.insert({(terms - 1) / block * block, block});
  for (const int64_t start : starts) {
    drop(fmt::format("the products from {} on", start), fmt::format("{} >= {}", term, start));
    drop(fmt::format("the first {} products", start), fmt::format("{} < {}", term, start));
    dropped.add(fmt::format("adds the products from {} on twice", start),
                valueEdit(name, fmt::format("{} >= {} ? 2 * v - {} : v", term, start,
                                            operation.zeroPointOf(1))));
  }
  for (int64_t tap = 0; tap < terms / depth && terms > depth; ++tap)
    drop(fmt::format("tap {}", tap), fmt::format("{} / {} == {}", term, depth, tap));
  for (int64_t block = 2; block < depth && terms > depth; block *= 2) {
    const int64_t start = (depth - 1) / block * block;
    drop(fmt::format("the input channels from {} on", start),
         fmt::format("{} >= {}", channel, start));
    drop(fmt::format("the first {} input channels", start), fmt::format("{} < {}", channel, start));
  }
  for (int64_t group = 2; group <= 64; group *= 2) {
    for (int64_t lane = 0; lane < std::min(group, terms); ++lane) {
      if (lane < depth && group < 2 * depth)
        drop(fmt::format("lane {} of every {} input channels", lane, group),
             fmt::format("{} % {} == {}", channel, group, lane));
      if (terms > depth && depth % group != 0 && group < 2 * terms)
        drop(fmt::format("product {} of every {}", lane, group),
             fmt::format("{} % {} == {}", term, group, lane));
    }
  }
}

std::string axisName(size_t axis, size_t rank) {
  if (axis + 1 == rank) return "channel";
  if (rank < 4) return axis + 2 == rank ? "row" : "batch";
  if (rank > 5) return fmt::format("axis-{} slice", axis);
  return axis == 0 ? "batch" : std::array{"column", "row", "plane"}[rank - 2 - axis];
}

}  // namespace assay
